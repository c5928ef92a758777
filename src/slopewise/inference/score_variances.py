"""The variance of each row's score, from the few levels that the row has."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.support.arrays import Array

_FREE_WORK = 1e6  # rows times parameters


def has_few_entries(objective: Objective) -> bool:
    """Whether looking up each pair of a row's levels is much less work than a root's product.

    It can cancel, so it is not for columns that are nearly collinear.
    """
    shape, basis = objective.source.shape, objective.basis
    if objective.family.outputs > 1 or len(basis.derived) or shape.rows * basis.size < _FREE_WORK:
        return False
    return 8 * shape.entries < shape.rows * basis.size and objective.source.first(_has_codes)


def _has_codes(block: Block) -> bool:
    return block.scattered is not None and block.scattered.values is None


def by_entries(covariance: Array, block: Block) -> Array:
    """``covariance`` is slots by slots."""
    assert block.scattered is not None
    dense, width = block.dense.explicit(), block.dense.width
    codes = block.scattered.slots.reshape(len(block), -1).T + width
    moved, variances = covariance[:width, :width] @ dense, np.zeros(len(block))
    for at, line in enumerate(codes):
        moved += 2 * covariance[:width].take(line, axis=1)
        variances += covariance[line, line] + 2 * covariance[line, codes[:at]].sum(axis=0)
    return variances + np.einsum("jn,jn->n", dense, moved)
