"""Loss and gradient of a one-score model, with the data read from memory once."""

from collections.abc import Callable
from functools import cache

from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import kernel, summing, unsigned
from slopewise.engine.kernels.products import (
    Matrix,
    add_tile_gradient,
    add_tile_scores,
    copy,
    empty_tile,
)
from slopewise.families.family import Constants, RowLoss
from slopewise.support.arrays import Array


@cache
def one_score_kernel(row_loss: RowLoss) -> Callable[..., tuple[float, float]]:
    variant = adopt(row_loss)

    def tile_losses(
        scores: Array, target: Array, weights: Array, constants: Constants, rows: int
    ) -> tuple[float, float]:
        loss = hits = 0.0
        for i in range(unsigned(rows)):
            # A row without weight must not overflow.
            score, weight = scores[i] if weights[i] > 0 else 0.0, weights[i]
            value, slope, _ = row_loss(score, target[i], constants)
            loss += weight * value
            hits += weight if (score > 0) == (target[i] > 0) else 0.0
            scores[i] = weight * slope
        return loss, hits

    losses = summing(tile_losses, variant)

    def loss_and_gradient(
        matrix: Matrix,
        centre: Array,
        coef: Array,
        constants: Constants,
        target: Array,
        weights: Array,
        scores: Array,
        gradient: Array,
    ) -> tuple[float, float]:
        """Return the loss and the weight of rows on their target's side, and add to ``gradient``.

        ``scores`` brings what the dense columns do not give, and leaves as the weighted slopes.
        """
        tile = empty_tile(matrix)
        loss = hits = 0.0
        for first in range(0, len(target), len(tile)):
            rows = min(len(tile), len(target) - first)
            copy(scores[first:], tile, rows)
            add_tile_scores(matrix, first, rows, centre, coef, tile)
            tile_loss, tile_hits = losses(tile, target[first:], weights[first:], constants, rows)
            loss, hits = loss + tile_loss, hits + tile_hits
            add_tile_gradient(matrix, first, rows, centre, tile, gradient)
            copy(tile, scores[first:], rows)
        return loss, hits

    return kernel(loss_and_gradient, variant)
