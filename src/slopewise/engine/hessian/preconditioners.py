"""Cheap stand-ins for the inverse Hessian."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.elimination import ABSENT, Eliminated, measure_levels
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.objective import Objective
from slopewise.engine.objective.objective import LEAST_CURVATURE
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import RESOLVED_IN_SINGLE, Factor

_TRUST_IN_DIAGONAL = 0.1
_MOST_OTHERS, _MOST_CELLS = 1000, 1 << 24  # other slots, and those times the levels
_KEY = "elimination"


def full(objective: Objective, params: Array) -> Solve:
    return Factor(objective.hessian(params)).solve


def rough(objective: Objective, params: Array) -> Solve:
    factor = Factor(objective.rough_hessian(params))
    return factor.solve if factor.smallest_pivot > RESOLVED_IN_SINGLE else full(objective, params)


def diagonal(objective: Objective, params: Array) -> Solve:
    curvatures = objective.hessian_diagonal(params)
    ridge = objective.basis.pull_diagonal(objective.penalty.diagonal)
    # Where the ridge outweighs the data, trusting the data's diagonal only spreads the spectrum.
    curvatures = np.where(ridge > 0, ridge + _TRUST_IN_DIAGONAL * (curvatures - ridge), curvatures)
    inverse = 1 / np.maximum(curvatures, LEAST_CURVATURE)
    return lambda gradient: objective.without_shift(objective.without_shift(gradient) * inverse)


def by_elimination(objective: Objective, params: Array | None) -> Solve | None:
    """Of the largest category. None if there is none, or too many other terms.

    Levels that are nested in another term's leave directions that only the ridge holds, and a
    diagonal then takes thousands of steps. Without ``params``, it is from the last fit to these
    rows, as along a path.
    """
    basis, owner = objective.basis, (objective.source, objective.basis)
    if params is not None and (levels := _largest_category(objective)):
        objective.memo[_KEY] = owner, measure_levels(objective, levels, basis.coefficients(params))
    if not objective.has_kept(_KEY, owner):
        return None
    (gram, across, others), weight = objective.memo[_KEY][1], objective.moments.weight
    levels = gram.levels
    ridge = np.where(basis.slots_in_use, weight * objective.penalty.diagonal, ABSENT)
    system = LevelSystem(gram, ridge[levels.own])
    hessian = Eliminated(system, across, others + np.diag(ridge[levels.others]))
    order = np.r_[levels.others, levels.own]

    def solve(gradient: Array) -> Array:
        by_slot, step = np.zeros((2, 1, levels.slots))
        by_slot[:, basis.plain] = gradient * basis.scale[basis.plain]
        if basis.shift is not None:
            by_slot += gradient[0, 0] * basis.shift
        step[:, order] = hessian.solve(weight * by_slot[:, order])
        return basis.parameters(step)

    return solve


def _largest_category(objective: Objective) -> Levels | None:
    source = objective.source
    has_one_score = objective.family.outputs == 1
    if not has_one_score or len(objective.basis.derived) or not source.first(Block.has_codes):
        return None
    ends = np.array(objective.kept("ends of categories", source, partial(source.reduce, _ends)))
    spans = map(range, ends[:, 0].min(axis=0).tolist(), (ends[:, 1].max(axis=0) + 1).tolist())
    levels = Levels((max(spans, key=len),), source.shape.slots)
    others = len(levels.others)
    return levels if others <= _MOST_OTHERS and others * len(levels.own) <= _MOST_CELLS else None


def _ends(block: Block) -> list[Array]:
    """The first and last slot that each category has here."""
    if not len(block):
        return []
    assert block.scattered is not None
    codes = block.scattered.slots.reshape(len(block), -1).T
    return [block.dense.width + np.array([(line.min(), line.max()) for line in codes], int).T]
