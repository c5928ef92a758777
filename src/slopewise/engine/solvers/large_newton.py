"""Newton's method where a Hessian costs many passes: cheaper steps go first."""

from dataclasses import replace
from typing import Literal

import numpy as np

from slopewise.engine.hessian import class_factors, preconditioners
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective
from slopewise.engine.objective.objective import COSTLY_HESSIAN
from slopewise.engine.objective.separation import UnsettledSeparation, has_minimum_near
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.newton import newton
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.arrays import Array

# How far to look for separation: "none" where a like fit has shown that there is none, and
# "value" where only the least value is wanted, which exists either way.
Diagnosis = Literal["full", "bounded", "none", "value"]
MANY_PARAMETERS = 600
_COSTLY = 4e9  # operations for one Hessian and its factor
_APPROACHING_STEPS, _FEW_STEPS = 120, 3
_SETTLED, _LAST_DIGITS = 1e-10, 1e-17  # gaps
_SHORT_STEP = 1e-3
_FIRST_DAMPING, _FADE = 100, 10  # in rows


def hessian_cost(objective: Objective, rows: int, size: int) -> float:
    """The operations that sum a Hessian over so many rows, and factor it."""
    shape = objective.source.shape
    per_row = shape.entries / max(shape.rows, 1)
    return rows * (per_row * size / max(objective.basis.size, 1)) ** 2 + size**3 / 3


def large_newton(objective: Objective, start: Array, diagnosis: Diagnosis) -> tuple[Solution, bool]:
    """The minimum, and whether separation has still to be looked for."""
    is_value = diagnosis == "value"
    if objective.size <= COSTLY_HESSIAN:
        return newton(objective, start, enough=_SETTLED * is_value), not is_value
    cost = hessian_cost(objective, objective.moments.rows, objective.size)
    is_costly = objective.size > MANY_PARAMETERS and cost > _COSTLY
    may_give_up = diagnosis != "full" and is_costly and objective.may_be_separated
    floor = _all_but_separated(objective) if may_give_up and diagnosis == "bounded" else -np.inf
    near, solve = _approach(objective, start, diagnosis, floor)
    if objective.separation_bound <= near.value < floor:
        raise UnsettledSeparation
    if is_value and near.gap <= _SETTLED:
        return replace(near, method="newton"), False
    if diagnosis == "none" and near.gap <= _SETTLED:
        step = solve(objective.evaluate(near.params).gradient)
        if np.abs(step).max() < _SHORT_STEP:  # no term is running off
            return replace(near, method="newton"), False
    if not may_give_up:
        found = newton(objective, near.params, enough=_SETTLED * is_value)
        return found.after(near), not is_value
    found = newton(objective, near.params, steps=_FEW_STEPS).after(near)
    if found.value < objective.separation_bound:
        return found, True
    if not (found.converged and has_minimum_near(objective, found.params)):
        raise UnsettledSeparation
    return found, False


def _all_but_separated(objective: Objective) -> float:
    """A loss below what so many parameters gain by fitting noise alone, which is a half each."""
    moments = objective.moments
    gain = 0.5 * objective.size * moments.least_weight / moments.weight
    return gain if objective.family.classifies else -np.inf


def _approach(
    objective: Objective, start: Array, diagnosis: Diagnosis, floor: float
) -> tuple[Solution, Solve]:
    """Also the last stand-in for the Hessian.

    A class's terms that run off lose their curvature, and then stall the others with huge steps.
    So a ridge, which fades with each renewal, is added to that stand-in alone.
    """
    by_class, basis = objective.family.has_free_shift, objective.basis
    tolerance = _SETTLED if diagnosis in ("none", "value") else _LAST_DIGITS
    may_stall = by_class and diagnosis != "none" and objective.may_be_separated
    ridge = _FIRST_DAMPING / objective.moments.rows if may_stall else 0.0
    latest: list[Solve] = []

    def curvature(params: Array) -> Solve:
        nonlocal ridge
        damped = objective
        if ridge:
            damping = Penalty(ridge * basis.scale**2, np.zeros(len(basis.scale)))
            damped, ridge = replace(objective, penalty=objective.penalty + damping), ridge / _FADE
        latest[:] = [
            (class_factors.by_class if by_class else preconditioners.rough)(damped, params)
        ]
        return latest[0]

    near = quasi_newton(
        objective,
        start,
        curvature,
        tolerance=tolerance,
        steps=_APPROACHING_STEPS,
        project=objective.without_shift,
        floor=max(floor, objective.separation_bound),
        is_crude=by_class,
    )
    return near, latest[0]
