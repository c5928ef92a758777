"""``X'WX`` of a narrow dense block, where BLAS spends half of its time packing."""

from slopewise.engine.kernels import tiles
from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.engine.kernels.lanes import LINE, WIDTH
from slopewise.support.arrays import Array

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

    ``gram`` is square, in whole cache lines, with at least ``LINE`` rows and columns to spare.
    """
    width, used = len(gram), columns + len(extra)
    tile, pitch = tiles.empty(_TILE, width)
    for first in range(0, len(roots), _TILE):
        rows = min(_TILE, len(roots) - first)
        part, factors = x[first * row_step :], roots[first : first + rows]
        tiles.fill(tile, pitch, part, row_step, column_step, columns, centre, factors)
        for j in range(len(extra)):
            for i in range(rows):
                tile[unsigned(i * pitch + columns + j)] = extra[j, first + i] * factors[i]
        line = 0
        for left in range(0, used, 4):
            for right in range(left // WIDTH * WIDTH, used, 2 * WIDTH):
                span = range(right, right + rows * pitch, pitch)
                tiles.add_patch(gram, left * width + right, tile, (left, 1, pitch), tile, span)
                # Fetch the next tile a little at a time, while the arithmetic runs.
                for _ in range(WIDTH + 4):
                    tiles.fetch(x, row_step, column_step, first + _TILE, _TILE, line)
                    line = min(line + 1, columns * _TILE // LINE)
