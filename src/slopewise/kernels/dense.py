"""Products with a tile of dense rows, centred on the fly.

``centre``, ``coef`` and ``gradient`` are padded to whole vectors, and ``scores`` to a whole tile.
While one tile is worked on, the next is prefetched, so that memory never stands idle.
"""

from slopewise.arrays import Array
from slopewise.kernels.lanes import (
    WIDTH,
    kernel,
    larger,
    load,
    load_some,
    multiply,
    multiply_add,
    prefetch,
    repeat,
    smaller,
    store,
    subtract,
    total,
    unsigned,
)

AHEAD = 32  # rows


@kernel
def add_scores_by_row(
    x: Array, step: int, rows: int, columns: int, centre: Array, coef: Array, scores: Array
) -> None:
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
            prefetch(x, a + AHEAD * step + j)
            prefetch(x, b + AHEAD * step + j)
        scores[i] += total(sum_a)
        scores[i + 1] += total(sum_b)
        scores[i + 2] += total(sum_c)
        scores[i + 3] += total(sum_d)


@kernel
def add_gradient_by_row(
    x: Array, step: int, rows: int, columns: int, centre: Array, slopes: Array, gradient: Array
) -> None:
    """``slopes`` must be zero past the last row."""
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
            prefetch(x, c + AHEAD * step + j)
            prefetch(x, d + AHEAD * step + j)


@kernel
def add_scores_by_column(
    x: Array, step: int, rows: int, columns: int, centre: Array, coef: Array, scores: Array
) -> None:
    for j in range(columns):
        mean, slope = repeat(centre[j]), repeat(coef[j])
        for i in range(0, rows, WIDTH):
            centred = subtract(load_some(x, j * step + i, rows - i), mean)
            store(scores, i, multiply_add(centred, slope, load(scores, i)))
            prefetch(x, (j + 2) * step + i)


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
            prefetch(x, at + rows)
        gradient[j] += total(even) + total(odd)


@kernel
def add_moments(
    x: Array, row_step: int, column_step: int, columns: int, weights: Array, sums: Array
) -> None:
    """The rows of ``sums``: a shift, sums of shifted values and of squares, minima and maxima."""
    rows, padded = len(weights), sums.shape[1]
    if column_step == 1:
        for i in range(rows):
            weight = repeat(weights[i])
            for j in range(0, columns, WIDTH):
                value = load_some(x, i * row_step + j, columns - j)
                shifted = subtract(value, load(sums, j))
                first, second = padded + j, 2 * padded + j
                store(sums, first, multiply_add(shifted, weight, load(sums, first)))
                weighted = multiply(shifted, weight)
                store(sums, second, multiply_add(shifted, weighted, load(sums, second)))
                if weights[i] > 0:
                    store(sums, 3 * padded + j, smaller(value, load(sums, 3 * padded + j)))
                    store(sums, 4 * padded + j, larger(value, load(sums, 4 * padded + j)))
                prefetch(x, (i + 8) * row_step + j)
        return
    for j in range(columns):
        shift, first_sum, second_sum = repeat(sums[0, j]), repeat(0.0), repeat(0.0)
        for i in range(0, rows, WIDTH):
            shifted = subtract(load_some(x, j * column_step + i, rows - i), shift)
            weighted = multiply(shifted, load_some(weights, i, rows - i))
            first_sum = multiply_add(weighted, repeat(1.0), first_sum)
            second_sum = multiply_add(weighted, shifted, second_sum)
            prefetch(x, j * column_step + i + 512)
        sums[1, j], sums[2, j] = total(first_sum), total(second_sum)
        sums[3, j], sums[4, j] = _range(x[j * column_step :], weights, sums[0, j])


@kernel
def _range(column: Array, weights: Array, member: float) -> tuple[float, float]:
    """The least and greatest value among rows with weight; ``member`` is one of those values."""
    low = high = member
    for start in range(0, len(weights), WIDTH):
        at = unsigned(start)
        if start + WIDTH <= len(weights):
            # Most vectors hold no new extreme, and pass with this one test.
            values = load(column, start)
            clipped = smaller(larger(values, repeat(low)), repeat(high))
            excess = subtract(larger(values, clipped), smaller(values, clipped))
            if total(excess) == 0:
                continue
        for i in range(unsigned(min(WIDTH, len(weights) - start))):
            if weights[at + i] > 0:
                low, high = min(low, column[at + i]), max(high, column[at + i])
    return low, high
