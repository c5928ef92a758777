"""The minimum without some of the rows, from the minimum with all of them.

The Hessian of the rows that stay is that of all, less that of the few that go. With squared loss
one step then arrives. Any other loss takes a few steps of L-BFGS with that same Hessian.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.engine.objective.separation import UnsettledSeparation, find_separation
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.newton import newton
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

Shares = Callable[[Block], Array]  # of each row's weight, that stays
_LEAST_PIVOT = 1e-4  # of that with all rows; with less, a parameter rests on those that go
# The start has seen the rows that go. At this gap it flatters their loss by about a millionth.
_TOLERANCE, _SLACK = 1e-10, 50
_QUICK_STEPS, _NEWTON_STEPS = 12, 12
_NEAR = 3.0  # in log-odds: no row that moved less has run off


class Refit:
    """Losses stay divided by the weight of all rows, so a prior keeps its strength."""

    def __init__(self, objective: Objective, params: Array) -> None:
        self._objective, self._params = objective, params
        none = Penalty.none(len(objective.basis.scale))
        self._bare = replace(objective, penalty=none) if objective.is_penalised else objective
        self._hessian = self._bare.hessian(params)
        self._pivots = Factor(self._with_penalty(self._hessian, objective)).pivots

    def step(self, shares: Shares, penalty: Penalty) -> Array | None:
        """To the new minimum. None unless the rows that stay determine it, and bound it."""
        source, params = self._objective.source, self._params
        staying = replace(
            self._objective, source=source.map(partial(kept, shares)), penalty=penalty, memo={}
        )
        rows = source.sample(partial(_lost, shares), source.shape.rows)
        if not rows.shape.rows:
            return None
        going = replace(self._bare, source=rows, memo={})
        factor = Factor(self._with_penalty(self._hessian - going.hessian(params), staying))
        if factor.damped or (factor.pivots < _LEAST_PIVOT * self._pivots).any():
            return None
        if staying.family.is_quadratic:
            gradient = staying.penalty_gradient(params) - going.evaluate_quadratic(params).gradient
            return -factor.solve_each(gradient)
        found = self._minimum(staying, factor)
        return None if found is None else found - params

    def _minimum(self, objective: Objective, factor: Factor) -> Array | None:
        near = quasi_newton(
            objective,
            self._params,
            lambda _: factor.solve,
            tolerance=_TOLERANCE,
            steps=_QUICK_STEPS,
            project=objective.without_shift,
            slack=_SLACK,
        )
        if near.gap <= _TOLERANCE and not self._may_have_run_off(objective, near.params):
            return near.params
        found = newton(objective, near.params, steps=_NEWTON_STEPS)
        try:
            is_unbounded = objective.may_be_separated and find_separation(
                objective, found.params, found.value
            )
        except UnsettledSeparation:
            return None
        return found.params if found.converged and not is_unbounded else None

    def _may_have_run_off(self, objective: Objective, params: Array) -> bool:
        if not objective.family.response.can_separate:
            return False
        change = objective.basis.coefficients(params - self._params)
        return bool(objective.source.reduce(partial(_far_moves, change)))

    @staticmethod
    def _with_penalty(hessian: Array, objective: Objective) -> Array:
        if not objective.is_penalised:
            return hessian
        own = objective.penalty_matrix
        return hessian + np.kron(np.eye(len(hessian) // len(own)), own)


def kept(shares: Shares, block: Block) -> Block:
    return block.weighted(block.weights * shares(block))


def _lost(shares: Shares, block: Block) -> Block:
    return block.weighted(block.weights * (1 - shares(block))).with_weight()


def _far_moves(change: Array, block: Block) -> int:
    return int(np.count_nonzero((np.abs(block.times(change)) > _NEAR) & (block.weights > 0)))
