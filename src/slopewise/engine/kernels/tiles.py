"""Centred copies of a few dense rows, and products with them that are summed in registers.

A tile is flat, with its rows ``pitch`` apart. What lies past its columns is zero.
"""

import numpy as np

from slopewise.engine.kernels.compiler import inlined, kernel, unsigned
from slopewise.engine.kernels.lanes import (
    LINE,
    WIDTH,
    load,
    load_some,
    multiply,
    multiply_add,
    prefetch,
    repeat,
    store,
    subtract,
    total,
)
from slopewise.support.arrays import Array


@inlined
def empty(rows: int, width: int) -> tuple[Array, int]:
    """A tile and its pitch: an odd number of cache lines, so that rows share no cache sets."""
    pitch = width | LINE
    memory = np.zeros(rows * pitch + LINE)
    return memory[np.int64(-memory.ctypes.data % unsigned(8 * LINE)) // 8 :], pitch


@kernel
def fill(
    tile: Array,
    pitch: int,
    x: Array,
    row_step: int,
    column_step: int,
    columns: int,
    centre: Array,
    factors: Array,
) -> None:
    """With one row of ``(x - centre) * factor`` for each factor."""
    if column_step == 1:
        for i in range(len(factors)):
            factor = repeat(factors[i])
            for j in range(0, columns, WIDTH):
                centred = subtract(load_some(x, i * row_step + j, columns - j), load(centre, j))
                store(tile, i * pitch + j, multiply(centred, factor))
    else:
        for j in range(columns):
            for i in range(len(factors)):
                centred = x[unsigned(j * column_step + i)] - centre[j]
                tile[unsigned(i * pitch + j)] = centred * factors[unsigned(i)]


@inlined
def fetch(x: Array, row_step: int, column_step: int, first: int, rows: int, line: int) -> None:
    """Prefetch one cache line of the rows of a later tile."""
    if column_step == 1:
        prefetch(x, first * row_step + line * LINE)
    else:
        column, part = divmod(unsigned(line), unsigned(rows // LINE))
        prefetch(x, np.int64(column) * column_step + first + np.int64(part) * LINE)


@inlined
def add_patch(
    sums: Array, corner: int, lines: Array, steps: tuple[int, int, int], tile: Array, span: range
) -> None:
    """Add four lines times two vectors of the tile's columns to ``sums``, from flat ``corner``.

    ``steps`` gives where the lines start, how far apart they are, and how far their values are.
    ``span`` gives where the vectors are in each row.
    """
    width, (at, apart, onward) = sums.shape[1], steps
    a0, a1 = load(sums, corner), load(sums, corner + WIDTH)
    b0, b1 = load(sums, corner + width), load(sums, corner + width + WIDTH)
    c0, c1 = load(sums, corner + 2 * width), load(sums, corner + 2 * width + WIDTH)
    d0, d1 = load(sums, corner + 3 * width), load(sums, corner + 3 * width + WIDTH)
    for place in span:
        near, far = load(tile, place), load(tile, place + WIDTH)
        a, b = repeat(lines[unsigned(at)]), repeat(lines[unsigned(at + apart)])
        c, d = repeat(lines[unsigned(at + 2 * apart)]), repeat(lines[unsigned(at + 3 * apart)])
        a0, a1 = multiply_add(a, near, a0), multiply_add(a, far, a1)
        b0, b1 = multiply_add(b, near, b0), multiply_add(b, far, b1)
        c0, c1 = multiply_add(c, near, c0), multiply_add(c, far, c1)
        d0, d1 = multiply_add(d, near, d0), multiply_add(d, far, d1)
        at += onward
    for near, far in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
        store(sums, corner, near)
        store(sums, corner + WIDTH, far)
        corner += width


@inlined
def add_scores(
    scores: Array, k: int, i: int, coef: Array, tile: Array, pitch: int, columns: int
) -> None:
    """For lines ``k`` and ``k + 1`` of ``coef``, and four rows from ``i``."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = repeat(0.0)
    line, at = coef.shape[1], i * pitch
    for j in range(0, columns, WIDTH):
        one, other = load(coef, k * line + j), load(coef, (k + 1) * line + j)
        a, b = load(tile, at + j), load(tile, at + pitch + j)
        c, d = load(tile, at + 2 * pitch + j), load(tile, at + 3 * pitch + j)
        a0, a1 = multiply_add(a, one, a0), multiply_add(a, other, a1)
        b0, b1 = multiply_add(b, one, b0), multiply_add(b, other, b1)
        c0, c1 = multiply_add(c, one, c0), multiply_add(c, other, c1)
        d0, d1 = multiply_add(d, one, d0), multiply_add(d, other, d1)
    for one, other in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
        scores[unsigned(k), unsigned(i)] += total(one)
        scores[unsigned(k + 1), unsigned(i)] += total(other)
        i += 1
