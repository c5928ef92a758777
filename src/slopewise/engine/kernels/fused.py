"""Loss and gradient of a one-score model, with the data read from memory once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from slopewise.engine.kernels import dense, dense_columns
from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import kernel, summing, unsigned
from slopewise.engine.kernels.dense import Matrix
from slopewise.engine.kernels.lanes import least
from slopewise.families.family import Constants, RowLoss
from slopewise.support.arrays import Array

Answers = tuple[Array, Array, Constants]  # each row's target and weight, and the family's constants
Fused = Callable[[Matrix, Array, Array, Answers, Array, Array], tuple[float, float]]
_TILE_CELLS = 3200  # of each run; eight such tiles fit the second-level cache


@cache
def one_score_kernel(row_loss: RowLoss, is_by_row: bool) -> Fused:
    """It returns the loss and the weight of rows on their target's side, and adds to ``gradient``.

    ``lines`` brings the scores of the other columns, and leaves as the weighted slopes.
    """
    variant = adopt(row_loss)

    def tile_losses(lines: Array, answers: Answers, first: int, stop: int) -> tuple[float, float]:
        target, weights, constants = answers
        loss = hits = 0.0
        for i in range(unsigned(first), unsigned(stop)):
            # A row without weight must not overflow.
            score, weight = lines[i] if weights[i] > 0 else 0.0, weights[i]
            value, slope, _ = row_loss(score, np.float64(target[i]), constants)
            loss += weight * value
            hits += weight if (score > 0) == (target[i] > 0) else 0.0
            lines[i] = weight * slope
        return loss, hits

    losses = summing(tile_losses, variant)

    def by_row(
        matrix: Matrix, centre: Array, coef: Array, answers: Answers, lines: Array, gradient: Array
    ) -> tuple[float, float]:
        rows = matrix[2]
        run = (rows + 3) // 4
        tile = _TILE_CELLS // (matrix[3] + 12) + 1
        tile = (tile + 4) // 8 * 8 if tile > 4 else tile  # whole vectors of losses
        loss = hits = 0.0
        for first in range(0, run + tile if rows else 0, tile):
            span = first, least(first + tile, run + tile), tile
            dense.sweep(matrix, centre, coef, lines, gradient, span)
            lines[rows] = lines[rows + 1] = lines[rows + 2] = 0.0
            for k in range(4):
                top = k * run
                stop = least(top + least(first + tile, run), rows)
                tile_loss, tile_hits = losses(lines, answers, top + first, stop)
                loss, hits = loss + tile_loss, hits + tile_hits
        return loss, hits

    def by_column(
        matrix: Matrix, centre: Array, coef: Array, answers: Answers, lines: Array, gradient: Array
    ) -> tuple[float, float]:
        loss = hits = 0.0
        for first in range(0, matrix[2], dense_columns.TILE):
            stop = least(first + dense_columns.TILE, matrix[2])
            dense_columns.add_scores(matrix, centre, coef, lines, (first, stop))
            tile_loss, tile_hits = losses(lines, answers, first, stop)
            loss, hits = loss + tile_loss, hits + tile_hits
            dense_columns.add_gradient(matrix, centre, lines, gradient, (first, stop))
        return loss, hits

    return kernel(by_row if is_by_row else by_column, variant)
