"""The variance of each row's score, from the few levels or sparse entries that the row has."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.support.arrays import Array

_FREE_WORK = 1e6  # rows times parameters


def has_few_entries(objective: Objective) -> bool:
    """Whether looking up each pair of a row's entries is much less work than a root's product.

    It can cancel, so it is not for columns that are nearly collinear.
    """
    shape, basis = objective.source.shape, objective.basis
    if objective.family.outputs > 1 or len(basis.derived) or shape.rows * basis.size < _FREE_WORK:
        return False
    if objective.source.first(Block.has_codes):
        return 8 * shape.entries < shape.rows * basis.size
    is_sparse = shape.is_compiled and objective.source.first(Block.has_sparse_values)
    return is_sparse and 2 * shape.entries < shape.rows * basis.size


def by_entries(covariance: Array, block: Block) -> Array:
    """``covariance`` is slots by slots."""
    assert block.scattered is not None
    if block.scattered.values is not None:
        return _by_values(covariance, block)
    dense, width = block.dense.explicit(), block.dense.width
    codes = block.scattered.slots.reshape(len(block), -1).T + width
    moved, variances = covariance[:width, :width] @ dense, np.zeros(len(block))
    for at, line in enumerate(codes):
        moved += 2 * covariance[:width].take(line, axis=1)
        variances += covariance[line, line] + 2 * covariance[line, codes[:at]].sum(axis=0)
    return variances + np.einsum("jn,jn->n", dense, moved)


def _by_values(covariance: Array, block: Block) -> Array:
    from slopewise.engine.blocks.compiled import CompiledScatteredRows
    from slopewise.engine.kernels.forms import add_forms

    rows, dense, width = block.compiled().scattered, block.dense.explicit(), block.dense.width
    assert isinstance(rows, CompiledScatteredRows)
    moved = covariance[:width, :width] @ dense + 2 * rows.scores(covariance[:width, width:])
    variances = np.einsum("jn,jn->n", dense, moved)
    add_forms(*rows.entries, np.ascontiguousarray(covariance[width:, width:]), variances)
    return variances
