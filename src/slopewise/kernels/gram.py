"""``X'WX`` of a narrow dense block, where BLAS spends half of its time packing."""

import numpy as np

from slopewise.arrays import Array
from slopewise.kernels.lanes import (
    WIDTH,
    kernel,
    load,
    load_some,
    multiply,
    multiply_add,
    prefetch,
    repeat,
    store,
    subtract,
    unsigned,
)

_TILE = 64


@kernel
def add_gram(
    x: Array,
    row_step: int,
    column_step: int,
    columns: int,
    centre: Array,
    extra: Array,
    roots: Array,
    gram: Array,
) -> None:
    """Add the upper triangle for the columns ``[x - centre, extra.T] * roots``.

    ``gram`` is square, in whole vectors, with at least ``WIDTH`` rows and columns to spare.
    """
    width, used = len(gram), columns + len(extra)
    pitch = width | WIDTH  # an odd number of cache lines, so that rows share no cache sets
    memory = np.zeros(_TILE * pitch + WIDTH)
    tile = memory[np.int64(-memory.ctypes.data % unsigned(64)) // 8 :]
    for first in range(0, len(roots), _TILE):
        rows = min(_TILE, len(roots) - first)
        if column_step == 1:
            for i in range(rows):
                root, at = repeat(roots[first + i]), (first + i) * row_step
                for j in range(0, columns, WIDTH):
                    centred = subtract(load_some(x, at + j, columns - j), load(centre, j))
                    store(tile, i * pitch + j, multiply(centred, root))
        else:
            for j in range(columns):
                for i in range(rows):
                    centred_value = x[unsigned(j * column_step + first + i)] - centre[j]
                    tile[unsigned(i * pitch + j)] = centred_value * roots[unsigned(first + i)]
        for j in range(len(extra)):
            for i in range(rows):
                tile[unsigned(i * pitch + columns + j)] = extra[j, first + i] * roots[first + i]
        line = 0
        for left in range(0, used, 4):
            for right in range(left // WIDTH * WIDTH, used, 2 * WIDTH):
                _add_patch(tile, pitch, rows, left, right, gram)
                # Fetch the next tile a little at a time, while the arithmetic runs.
                for _ in range(12):
                    if column_step == 1:
                        prefetch(x, (first + _TILE) * row_step + line * WIDTH)
                    else:
                        prefetch(x, line // 8 * column_step + first + _TILE + line % 8 * WIDTH)
                    line = min(line + 1, columns * _TILE // WIDTH)


@kernel
def _add_patch(tile: Array, pitch: int, rows: int, left: int, right: int, gram: Array) -> None:
    """Four by sixteen entries of ``tile' tile``, summed in registers."""
    width = len(gram)
    at = left * width + right
    a0, a1 = load(gram, at), load(gram, at + WIDTH)
    b0, b1 = load(gram, at + width), load(gram, at + width + WIDTH)
    c0, c1 = load(gram, at + 2 * width), load(gram, at + 2 * width + WIDTH)
    d0, d1 = load(gram, at + 3 * width), load(gram, at + 3 * width + WIDTH)
    for row in range(0, rows * pitch, pitch):
        near, far = load(tile, row + right), load(tile, row + right + WIDTH)
        a, b = repeat(tile[unsigned(row + left)]), repeat(tile[unsigned(row + left + 1)])
        c, d = repeat(tile[unsigned(row + left + 2)]), repeat(tile[unsigned(row + left + 3)])
        a0, a1 = multiply_add(a, near, a0), multiply_add(a, far, a1)
        b0, b1 = multiply_add(b, near, b0), multiply_add(b, far, b1)
        c0, c1 = multiply_add(c, near, c0), multiply_add(c, far, c1)
        d0, d1 = multiply_add(d, near, d0), multiply_add(d, far, d1)
    for near, far in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
        store(gram, at, near)
        store(gram, at + WIDTH, far)
        at += width
