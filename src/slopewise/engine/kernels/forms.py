"""A quadratic form of each sparse row, from the pairs of its entries."""

from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.support.arrays import Array


@kernel
def add_forms(starts: Array, slots: Array, values: Array, matrix: Array, forms: Array) -> None:
    """``matrix`` is symmetric."""
    for i in range(len(starts) - 1):
        stop, form = unsigned(starts[i + 1]), 0.0
        for first in range(unsigned(starts[i]), stop):
            line = matrix[unsigned(slots[first])]
            later = 0.0
            for second in range(first + unsigned(1), stop):
                later += line[unsigned(slots[second])] * values[second]
            form += values[first] * (2 * later + values[first] * line[unsigned(slots[first])])
        forms[i] += form
