"""Sums and ranges of dense columns.

The lines of ``sums`` are: a shift, which is one row's values; the weighted sums of the shifted
values and of their squares; and the least and greatest values of the rows that have weight.
"""

import numpy as np

from slopewise.engine.kernels.compiler import kernel
from slopewise.engine.kernels.lanes import (
    WIDTH,
    larger,
    least,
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
    where_positive,
)
from slopewise.support.arrays import Array

_TILE = 16  # rows


@kernel
def by_row(x: Array, step: int, columns: int, weights: Array, sums: Array) -> None:
    line = sums.shape[1]
    for top in range(0, len(weights), _TILE):
        for j in range(0, columns, WIDTH):
            shift, first, second = load(sums, j), load(sums, line + j), load(sums, 2 * line + j)
            low, high = load(sums, 3 * line + j), load(sums, 4 * line + j)
            for i in range(top, least(top + _TILE, len(weights))):
                value = load_some(x, i * step + j, columns - j)
                shifted = subtract(value, shift)
                weighted = multiply(shifted, repeat(weights[i]))
                first = multiply_add(weighted, repeat(1.0), first)
                second = multiply_add(weighted, shifted, second)
                if weights[i] > 0:
                    low, high = smaller(value, low), larger(value, high)
                prefetch(x, (top + 2 * _TILE) * step + j * _TILE + (i - top) * WIDTH)
            for at, lanes in enumerate((first, second, low, high)):
                store(sums, (at + 1) * line + j, lanes)


@kernel
def by_column(x: Array, step: int, columns: int, weights: Array, sums: Array) -> None:
    rows, ends = len(weights), np.empty(2 * WIDTH)
    for j in range(columns):
        low = high = shift = repeat(sums[0, j])
        first = second = repeat(0.0)
        for i in range(0, rows, WIDTH):
            value, weight = load_some(x, j * step + i, rows - i), load_some(weights, i, rows - i)
            shifted = subtract(value, shift)
            weighted = multiply(shifted, weight)
            first = multiply_add(weighted, repeat(1.0), first)
            second = multiply_add(weighted, shifted, second)
            value = where_positive(weight, value, shift)
            low, high = smaller(value, low), larger(value, high)
            prefetch(x, j * step + i + 512)
        sums[1, j], sums[2, j] = total(first), total(second)
        store(ends, 0, low)
        store(ends, WIDTH, high)
        for end in ends:
            sums[3, j], sums[4, j] = min(sums[3, j], end), max(sums[4, j], end)
