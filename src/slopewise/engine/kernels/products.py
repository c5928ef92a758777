"""Products of dense rows with one line of coefficients, or of slopes."""

import numpy as np

from slopewise.engine.kernels import dense
from slopewise.engine.kernels.compiler import inlined, kernel, unsigned
from slopewise.support.arrays import Array

Matrix = tuple[Array, int, int, int]  # its memory, its two steps, and its number of columns


@inlined
def empty_tile(matrix: Matrix) -> Array:
    """Row tiles fit the first-level cache. Column tiles need long runs, and fit the second."""
    return np.zeros(dense.tile_rows(matrix[3]) if matrix[2] == 1 else 1024)


@inlined
def add_tile_scores(
    matrix: Matrix, first: int, rows: int, centre: Array, coef: Array, tile: Array
) -> None:
    x, row_step, column_step, columns = matrix
    part = x[first * row_step :]
    if column_step == 1:
        dense.add_scores_by_row(part, row_step, rows, columns, centre, coef, tile)
    else:
        dense.add_scores_by_column(part, column_step, rows, columns, centre, coef, tile)


@inlined
def add_tile_gradient(
    matrix: Matrix, first: int, rows: int, centre: Array, tile: Array, gradient: Array
) -> None:
    x, row_step, column_step, columns = matrix
    part = x[first * row_step :]
    for past in range(rows, len(tile)):
        tile[past] = 0.0
    if column_step == 1:
        dense.add_gradient_by_row(part, row_step, rows, columns, centre, tile, gradient)
    else:
        dense.add_gradient_by_column(part, column_step, rows, columns, centre, tile, gradient)


@inlined
def copy(source: Array, target: Array, count: int) -> None:
    for i in range(unsigned(count)):
        target[i] = source[i]


@kernel
def add_scores(matrix: Matrix, centre: Array, coef: Array, scores: Array) -> None:
    tile = empty_tile(matrix)
    for first in range(0, len(scores), len(tile)):
        rows = min(len(tile), len(scores) - first)
        copy(scores[first:], tile, rows)
        add_tile_scores(matrix, first, rows, centre, coef, tile)
        copy(tile, scores[first:], rows)


@kernel
def add_gradient(matrix: Matrix, centre: Array, slopes: Array, gradient: Array) -> None:
    tile = empty_tile(matrix)
    for first in range(0, len(slopes), len(tile)):
        rows = min(len(tile), len(slopes) - first)
        copy(slopes[first:], tile, rows)
        add_tile_gradient(matrix, first, rows, centre, tile, gradient)
