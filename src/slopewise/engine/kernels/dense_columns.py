"""Products with column-major dense rows, four columns at a time. Padding is as in ``dense``."""

from slopewise.engine.kernels.compiler import kernel
from slopewise.engine.kernels.dense import Matrix
from slopewise.engine.kernels.lanes import (
    WIDTH,
    load,
    load_some,
    multiply_add,
    repeat,
    store,
    subtract,
    total,
)
from slopewise.support.arrays import Array

TILE = 2048  # rows


@kernel
def add_scores(
    matrix: Matrix, centre: Array, coef: Array, lines: Array, span: tuple[int, int]
) -> None:
    (x, step, _, columns), (start, end) = matrix, span
    last = columns - 1  # past it, it is read again, with a coefficient of zero
    for first in range(start, end, TILE):
        stop = min(first + TILE, end)
        for j in range(0, columns, 4):
            a, b = j * step, min(j + 1, last) * step
            c, d = min(j + 2, last) * step, min(j + 3, last) * step
            mean_a, mean_b = repeat(centre[j]), repeat(centre[j + 1])
            mean_c, mean_d = repeat(centre[j + 2]), repeat(centre[j + 3])
            of_a, of_b = repeat(coef[j]), repeat(coef[j + 1])
            of_c, of_d = repeat(coef[j + 2]), repeat(coef[j + 3])
            for i in range(first, stop, WIDTH):
                sums, left = load(lines, i), stop - i
                sums = multiply_add(subtract(load_some(x, a + i, left), mean_a), of_a, sums)
                sums = multiply_add(subtract(load_some(x, b + i, left), mean_b), of_b, sums)
                sums = multiply_add(subtract(load_some(x, c + i, left), mean_c), of_c, sums)
                sums = multiply_add(subtract(load_some(x, d + i, left), mean_d), of_d, sums)
                store(lines, i, sums)


@kernel
def add_gradient(
    matrix: Matrix, centre: Array, lines: Array, gradient: Array, span: tuple[int, int]
) -> None:
    (x, step, _, columns), (first, stop) = matrix, span
    last = columns - 1
    for j in range(0, columns, 4):
        a, b = j * step, min(j + 1, last) * step
        c, d = min(j + 2, last) * step, min(j + 3, last) * step
        mean_a, mean_b = repeat(centre[j]), repeat(centre[j + 1])
        mean_c, mean_d = repeat(centre[j + 2]), repeat(centre[j + 3])
        sum_a = sum_b = sum_c = sum_d = repeat(0.0)
        for i in range(first, stop, WIDTH):
            left = stop - i
            slopes = load_some(lines, i, left)
            sum_a = multiply_add(subtract(load_some(x, a + i, left), mean_a), slopes, sum_a)
            sum_b = multiply_add(subtract(load_some(x, b + i, left), mean_b), slopes, sum_b)
            sum_c = multiply_add(subtract(load_some(x, c + i, left), mean_c), slopes, sum_c)
            sum_d = multiply_add(subtract(load_some(x, d + i, left), mean_d), slopes, sum_d)
        gradient[j] += total(sum_a)
        gradient[j + 1] += total(sum_b)
        gradient[j + 2] += total(sum_c)
        gradient[j + 3] += total(sum_d)
