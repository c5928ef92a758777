"""Loss and gradient of a model with a score for each class, with the data read once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from slopewise.engine.kernels import tiles
from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.engine.kernels.lanes import LINE, WIDTH
from slopewise.families.family import ClassLosses
from slopewise.support.arrays import Array

_TILE = 32


@cache
def class_kernel(class_losses: ClassLosses) -> Callable[..., tuple[float, float]]:
    def loss_and_gradient(
        matrix: tuple[Array, int, int, int],
        centre: Array,
        coef: Array,
        codes: Array,
        weights: Array,
        scores: Array,
        gradient: Array,
    ) -> tuple[float, float]:
        """As in ``fused``, with one line of ``scores`` for each class.

        ``coef`` and ``gradient`` are padded to a multiple of four lines, of two cache lines each.
        """
        x, row_step, column_step, columns = matrix
        tile, pitch = tiles.empty(_TILE, coef.shape[1])
        classes, own, ones = len(scores), np.zeros((len(coef), _TILE)), np.ones(_TILE)
        lines = own.reshape(-1)
        burst = -(-8 * WIDTH * _TILE // (LINE * len(coef)))  # each patch's share of the next tile
        loss = hits = 0.0
        for first in range(0, len(codes), _TILE):
            rows, part = min(_TILE, len(codes) - first), x[first * row_step :]
            tiles.fill(tile, pitch, part, row_step, column_step, columns, centre, ones[:rows])
            for k in range(classes):
                for i in range(unsigned(rows)):
                    own[k, i] = scores[k, unsigned(first) + i]
            for i in range(0, rows, 4):
                for k in range(0, classes, 2):
                    tiles.add_scores(own, k, i, coef, tile, pitch, columns)
            tile_loss, tile_hits = class_losses(own[:classes], codes[first:], weights[first:], rows)
            loss, hits, line = loss + tile_loss, hits + tile_hits, 0
            for j in range(0, columns, 2 * WIDTH):
                for k in range(0, classes, 4):
                    corner, span = k * gradient.shape[1] + j, range(j, j + rows * pitch, pitch)
                    tiles.add_patch(gradient, corner, lines, (k * _TILE, _TILE, 1), tile, span)
                    for _ in range(burst):
                        tiles.fetch(x, row_step, column_step, first + _TILE, _TILE, line)
                        line += 1
            for k in range(classes):
                for i in range(unsigned(rows)):
                    scores[k, unsigned(first) + i] = own[k, i]
        return loss, hits

    return kernel(loss_and_gradient, adopt(class_losses))
