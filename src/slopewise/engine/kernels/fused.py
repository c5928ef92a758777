"""Loss and gradient of a one-score model, with the data read from memory once."""

import numpy as np

from slopewise.engine.kernels import dense, rowwise
from slopewise.engine.kernels.lanes import kernel, unsigned
from slopewise.support.arrays import Array


@kernel
def loss_and_gradient(
    x: Array,
    row_step: int,
    column_step: int,
    columns: int,
    centre: Array,
    coef: Array,
    is_logistic: bool,
    target: Array,
    weights: Array,
    scores: Array,
    gradient: Array,
) -> tuple[float, float]:
    """Return the loss and the weight of rows classed rightly, and add to ``gradient``.

    ``scores`` brings what the dense columns do not give, and leaves as the weighted derivatives.
    """
    by_row = column_step == 1
    # Row tiles fit the first-level cache. Column tiles need long runs, and fit the second.
    size = dense.tile_rows(columns) if by_row else 1024
    tile = np.zeros(size)
    loss = hits = 0.0
    for first in range(0, len(target), size):
        rows, part = min(size, len(target) - first), x[first * row_step :]
        for i in range(unsigned(rows)):
            tile[i] = scores[unsigned(first) + i]
        if by_row:
            dense.add_scores_by_row(part, row_step, rows, columns, centre, coef, tile)
        else:
            dense.add_scores_by_column(part, column_step, rows, columns, centre, coef, tile)
        if is_logistic:
            tile_loss, tile_hits = rowwise.logistic(tile, target[first:], weights[first:], rows)
        else:
            tile_loss, tile_hits = rowwise.squared(tile, target[first:], weights[first:], rows)
        loss, hits = loss + tile_loss, hits + tile_hits
        for past in range(rows, size):
            tile[past] = 0.0
        if by_row:
            dense.add_gradient_by_row(part, row_step, rows, columns, centre, tile, gradient)
        else:
            dense.add_gradient_by_column(part, column_step, rows, columns, centre, tile, gradient)
        for i in range(unsigned(rows)):
            scores[unsigned(first) + i] = tile[i]
    return loss, hits
