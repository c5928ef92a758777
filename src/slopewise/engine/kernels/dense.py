"""Products with a tile of dense rows, centred on the fly.

``centre``, ``coef`` and ``gradient`` are padded to whole vectors, and ``scores`` to a whole tile.
While one tile is worked on, the next is prefetched, so that memory never stands idle:
its first half with the scores and its second with the gradient, in the order of the addresses.
"""

from slopewise.engine.kernels.compiler import inlined, kernel
from slopewise.engine.kernels.lanes import (
    LINE,
    WIDTH,
    load,
    load_some,
    multiply_add,
    prefetch,
    repeat,
    store,
    subtract,
    total,
)
from slopewise.support.arrays import Array


@inlined
def tile_rows(columns: int) -> int:
    """For row-major data: as many rows as keep a tile in the first-level cache."""
    return max(4, min(3200 // max(columns, 1), 256) // 4 * 4)


@inlined
def _fetch_two_vectors(x: Array, position: int) -> None:
    for line in range(0, 2 * WIDTH, LINE):
        prefetch(x, position + line)


@kernel
def add_scores_by_row(
    x: Array, step: int, rows: int, columns: int, centre: Array, coef: Array, scores: Array
) -> None:
    ahead = tile_rows(columns) * step
    for i in range(0, rows, 4):
        # Past the last row, read it again: those scores are never used.
        a, b = i * step, min(i + 1, rows - 1) * step
        c, d = min(i + 2, rows - 1) * step, min(i + 3, rows - 1) * step
        sum_a = sum_b = sum_c = sum_d = repeat(0.0)
        for j in range(0, columns, WIDTH):
            mean, slope, left = load(centre, j), load(coef, j), columns - j
            sum_a = multiply_add(subtract(load_some(x, a + j, left), mean), slope, sum_a)
            sum_b = multiply_add(subtract(load_some(x, b + j, left), mean), slope, sum_b)
            sum_c = multiply_add(subtract(load_some(x, c + j, left), mean), slope, sum_c)
            sum_d = multiply_add(subtract(load_some(x, d + j, left), mean), slope, sum_d)
            _fetch_two_vectors(x, ahead + a // 2 + 2 * j)
        scores[i] += total(sum_a)
        scores[i + 1] += total(sum_b)
        scores[i + 2] += total(sum_c)
        scores[i + 3] += total(sum_d)


@kernel
def add_gradient_by_row(
    x: Array, step: int, rows: int, columns: int, centre: Array, slopes: Array, gradient: Array
) -> None:
    """``slopes`` must be zero past the last row."""
    ahead = tile_rows(columns) * step
    for i in range(0, rows, 4):
        a, b = i * step, min(i + 1, rows - 1) * step
        c, d = min(i + 2, rows - 1) * step, min(i + 3, rows - 1) * step
        of_a, of_b = repeat(slopes[i]), repeat(slopes[i + 1])
        of_c, of_d = repeat(slopes[i + 2]), repeat(slopes[i + 3])
        for j in range(0, columns, WIDTH):
            mean, sums, left = load(centre, j), load(gradient, j), columns - j
            sums = multiply_add(subtract(load_some(x, a + j, left), mean), of_a, sums)
            sums = multiply_add(subtract(load_some(x, b + j, left), mean), of_b, sums)
            sums = multiply_add(subtract(load_some(x, c + j, left), mean), of_c, sums)
            sums = multiply_add(subtract(load_some(x, d + j, left), mean), of_d, sums)
            store(gradient, j, sums)
            _fetch_two_vectors(x, ahead + (ahead + a) // 2 + 2 * j)


@kernel
def add_scores_by_column(
    x: Array, step: int, rows: int, columns: int, centre: Array, coef: Array, scores: Array
) -> None:
    for j in range(columns):
        mean, slope = repeat(centre[j]), repeat(coef[j])
        for i in range(0, rows, WIDTH):
            centred = subtract(load_some(x, j * step + i, rows - i), mean)
            store(scores, i, multiply_add(centred, slope, load(scores, i)))
            prefetch(x, (j + 1) * step + i)


@kernel
def add_gradient_by_column(
    x: Array, step: int, rows: int, columns: int, centre: Array, slopes: Array, gradient: Array
) -> None:
    """``slopes`` must be zero past the last row."""
    for j in range(columns):
        mean, even, odd = repeat(centre[j]), repeat(0.0), repeat(0.0)
        for i in range(0, rows, 2 * WIDTH):
            at, left = j * step + i, rows - i
            first, second = load_some(x, at, left), load_some(x, at + WIDTH, left - WIDTH)
            even = multiply_add(subtract(first, mean), load(slopes, i), even)
            odd = multiply_add(subtract(second, mean), load(slopes, i + WIDTH), odd)
        gradient[j] += total(even) + total(odd)
