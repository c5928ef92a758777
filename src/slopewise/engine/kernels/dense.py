"""Products with row-major dense rows, centred on the fly.

The rows are read as four runs side by side, since memory serves several streams faster than one.
``centre``, ``coef`` and ``gradient`` are padded to whole vectors, and ``lines`` by a cache line.
"""

from slopewise.engine.kernels.compiler import kernel
from slopewise.engine.kernels.lanes import (
    WIDTH,
    least,
    load,
    load_some,
    multiply_add,
    repeat,
    store,
    subtract,
    total,
)
from slopewise.support.arrays import Array

Matrix = tuple[Array, int, int, int]  # its memory, its step, its rows and its columns


@kernel
def sweep(
    matrix: Matrix,
    centre: Array,
    coef: Array,
    lines: Array,
    gradient: Array,
    span: tuple[int, int, int],
) -> None:
    """From ``first`` to ``stop`` in each run, add the rows' scores to ``lines``.

    Meanwhile add to ``gradient`` the rows that lie ``lag`` behind, whose ``lines`` are slopes by
    now. Those are in the cache, so their arithmetic fills the wait for memory. An empty ``coef``
    or ``gradient`` leaves its half out.
    """
    (x, step, rows, columns), (first, stop, lag) = matrix, span
    run = (rows + 3) // 4
    apart, last = run * step, (rows - 1) * step  # past the last row, it is read again
    for i in range(first, stop):
        adds_scores, adds_gradient = len(coef) > 0 and i < run, len(gradient) > 0 and i >= lag
        earlier = i - lag if adds_gradient else 0
        a, e = i * step, earlier * step
        b, c, d = least(a + apart, last), least(a + 2 * apart, last), least(a + 3 * apart, last)
        f, g, h = least(e + apart, last), least(e + 2 * apart, last), least(e + 3 * apart, last)
        sum_a = sum_b = sum_c = sum_d = repeat(0.0)
        of_e, of_f = repeat(lines[earlier]), repeat(lines[earlier + run])
        of_g, of_h = repeat(lines[earlier + 2 * run]), repeat(lines[earlier + 3 * run])
        for j in range(0, columns, WIDTH):
            mean, left = load(centre, j), columns - j
            if adds_scores:
                slope = load(coef, j)
                sum_a = multiply_add(subtract(load_some(x, a + j, left), mean), slope, sum_a)
                sum_b = multiply_add(subtract(load_some(x, b + j, left), mean), slope, sum_b)
                sum_c = multiply_add(subtract(load_some(x, c + j, left), mean), slope, sum_c)
                sum_d = multiply_add(subtract(load_some(x, d + j, left), mean), slope, sum_d)
            if adds_gradient:
                sums = load(gradient, j)
                sums = multiply_add(subtract(load_some(x, e + j, left), mean), of_e, sums)
                sums = multiply_add(subtract(load_some(x, f + j, left), mean), of_f, sums)
                sums = multiply_add(subtract(load_some(x, g + j, left), mean), of_g, sums)
                sums = multiply_add(subtract(load_some(x, h + j, left), mean), of_h, sums)
                store(gradient, j, sums)
        if adds_scores:
            lines[i] += total(sum_a)
            lines[i + run] += total(sum_b)
            lines[i + 2 * run] += total(sum_c)
            lines[i + 3 * run] += total(sum_d)
