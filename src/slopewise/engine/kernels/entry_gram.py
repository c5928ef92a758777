"""The Gram matrix of rows that each have the same number of entries, among thousands of slots."""

from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.support.arrays import Array

_RUN = 2048  # rows


@kernel
def add_lower_gram(slots: Array, values: Array, weights: Array, lower: Array) -> None:
    """Half of ``X'WX``: the whole is ``lower + lower.T``. The inputs are rows by entries.

    It takes two entries at a time through a run of rows, so that the lines of ``lower`` that are
    being written, which belong to one or two terms, stay in the cache.
    """
    rows, entries = slots.shape
    for start in range(0, rows, _RUN):
        for first in range(entries % 2, entries, 2):
            for i in range(start, min(start + _RUN, rows)):
                slot, value = slots[i], values[i]
                upper, under = lower[slot[first]], lower[slot[first + 1]]
                a, b = weights[i] * value[first], weights[i] * value[first + 1]
                if a != 0 and b != 0:
                    for other in range(unsigned(first)):
                        at, x = slot[other], value[other]
                        upper[at] += a * x
                        under[at] += b * x
                elif a != 0 or b != 0:
                    line = upper if a != 0 else under
                    for other in range(unsigned(first)):
                        line[slot[other]] += (a + b) * value[other]
                upper[slot[first]] += 0.5 * a * value[first]
                under[slot[first]] += b * value[first]
                under[slot[first + 1]] += 0.5 * b * value[first + 1]
    if entries % 2:
        for i in range(rows):
            lower[slots[i, 0], slots[i, 0]] += 0.5 * weights[i] * values[i, 0] ** 2
