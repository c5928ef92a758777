"""The inverse Hessian of a ridge model with one large category, by a Schur complement.

Levels that are nested in another term's leave directions that only the ridge holds, and a diagonal
then takes thousands of steps.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_MOST_OTHERS, _MOST_CELLS = 1000, 1 << 24  # other slots, and those times the levels
_KEY = "elimination"


class _Curvature(NamedTuple):
    others: Array  # slots
    levels: Array
    gram: Array  # of the others
    across: Array  # the others by the levels; the first line is the levels' own diagonal


def remembered(objective: Objective) -> Solve | None:
    """From the curvature of the last fit to these rows, as along a path."""
    if not objective.has_kept(_KEY, (objective.source, objective.basis)):
        return None
    return _solver(objective, objective.memo[_KEY][1])


def measured(objective: Objective, params: Array) -> Solve | None:
    """None if the rows have no such category, or too many other terms."""
    basis, family, source = objective.basis, objective.family, objective.source
    if family.outputs > 1 or len(basis.derived) or not source.first(Block.has_codes):
        return None
    ends = np.array(objective.kept("ends of categories", source, partial(source.reduce, _ends)))
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    at, slots = int(np.argmax(high - low)), np.arange(source.shape.slots)
    levels = slots[low[at] : high[at] + 1]
    others = np.setdiff1d(slots, levels)
    if len(others) > _MOST_OTHERS or len(others) * len(levels) > _MOST_CELLS:
        return None
    sums = source.reduce(partial(_sums, family, basis.coefficients(params), others, levels, at))
    curvature = _Curvature(others, levels, *(one / objective.moments.weight for one in sums))
    objective.memo[_KEY] = (source, basis), curvature
    return _solver(objective, curvature)


def _codes(block: Block) -> Array:
    """Rows by categories, as slots."""
    assert block.scattered is not None
    return block.scattered.slots.reshape(len(block), -1) + np.int64(block.dense.width)


def _ends(block: Block) -> list[Array]:
    if not len(block):
        return []
    return [np.array([(line.min(), line.max()) for line in _codes(block).T]).T]


def _sums(
    family: Family, coef: Array, others: Array, levels: Array, at: int, block: Block
) -> tuple[Array, Array]:
    from scipy.sparse import csr_array

    if not len(block):
        return np.zeros((len(others), len(others))), np.zeros((len(others), len(levels)))
    weights, rest = block.curvatures(family, coef)[0], block.columns(others)
    assert rest.scattered is not None
    entries = weights, _codes(block)[:, at] - levels[0], np.arange(len(block) + 1)
    members = csr_array(entries, (len(block), len(levels)))
    across = [rest.dense.explicit() @ members, (rest.scattered.matrix.T @ members).toarray()]
    return rest.gram(weights), np.vstack(across)


def _solver(objective: Objective, curvature: _Curvature) -> Solve:
    basis, ridge = objective.basis, objective.penalty.diagonal
    used = basis.slots_in_use
    first, second = used[curvature.others], used[curvature.levels]
    others, levels = curvature.others[first], curvature.levels[second]
    roots = np.sqrt(curvature.across[0, second] + ridge[levels])
    across = curvature.across[first][:, second] / roots
    complement = curvature.gram[first][:, first] - across @ across.T
    factor = Factor(complement + np.diag(ridge[others]))

    def solve(gradient: Array) -> Array:
        by_slot = np.zeros(len(used))
        by_slot[basis.plain] = gradient[0] * basis.scale[basis.plain]
        if basis.shift is not None:
            by_slot += gradient[0, 0] * basis.shift
        own, step = by_slot[levels] / roots, np.zeros(len(used))
        step[others] = factor.solve(by_slot[others] - across @ own)
        step[levels] = (own - step[others] @ across) / roots
        return basis.parameters(step[None])

    return solve
