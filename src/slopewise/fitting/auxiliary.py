"""A family's own parameters: a scale or theta, and an ordinal model's cuts.

They are found with the penalty held, by fitting the coefficients again for each trial value.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slopewise.engine.objective import Objective, Point
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, Minimum, hessian_size, minimise
from slopewise.engine.solvers.quasi_newton import Solve, quasi_newton
from slopewise.errors import SeparationError
from slopewise.families import Family
from slopewise.families.ordinal import Ordinal
from slopewise.inference.cuts import cut_sums
from slopewise.inference.row_sums import constant_score, fitted_rows
from slopewise.support.arrays import Array
from slopewise.support.linalg import Factor

_ROUNDS = 200
_CHEAP_HESSIAN = 500  # parameters
_UNBOUNDED = 1e-9  # the curvature along cuts that run off for ever, relative to the loss


def has_auxiliary(family: Family) -> bool:
    return family.nuisance is not None or isinstance(family, Ordinal)


def first_guess(objective: Objective) -> Family:
    """The family with the parameters that suit a model with no terms."""
    family = objective.family.started(objective.moments.target_sums / objective.moments.weight)
    if family.nuisance is None:
        return family
    return family.refined(fitted_rows(objective, np.array([[constant_score(objective)]])))


def settle(minimum: Minimum, indicators: Array, tolerance: float) -> Minimum:
    """``tolerance`` is a relative gap. Raises ``SeparationError`` if the cuts are unbounded."""
    family = minimum.objective.family
    if family.nuisance is not None:
        found = _settle_nuisance(minimum, family.nuisance, indicators, tolerance)
    elif isinstance(family, Ordinal) and len(family.cuts) > 1:
        found = _Profile(minimum, indicators, tolerance).solve(np.array(family.cuts[1:]))
    else:
        return minimum
    return replace(found, redundant=minimum.redundant, separation=minimum.separation)


def _refit(minimum: Minimum, indicators: Array, tolerance: float, **fields: Any) -> Minimum:
    objective = replace(minimum.objective, family=replace(minimum.objective.family, **fields))
    return minimise(objective, indicators, tolerance, minimum.solution.params)


def _coefficients(minimum: Minimum) -> Array:
    return minimum.objective.basis.coefficients(minimum.solution.params)


def _settle_nuisance(minimum: Minimum, name: str, indicators: Array, tolerance: float) -> Minimum:
    """Alternate, and hasten that by the secant method."""
    precision, earlier, history = (
        math.sqrt(tolerance),
        (math.nan, math.nan),
        minimum.solution.history,
    )
    for _ in range(_ROUNDS):
        objective, coef = minimum.objective, _coefficients(minimum)
        value = getattr(objective.family, name)
        better = getattr(objective.family.refined(fitted_rows(objective, coef)), name)
        at, move = math.log(value), math.log(better / value)
        if abs(move) <= precision:
            break
        slope = (move - earlier[1]) / (at - earlier[0] or math.nan)
        is_steady = abs(move) < 0.1 and -3 < slope < -0.05
        earlier, value = (at, move), value * math.exp(-move / slope) if is_steady else better
        minimum = _refit(minimum, indicators, tolerance, **{name: value})
        # Where theta is huge, rounding moves it about, but then nothing depends on it.
        change = np.abs((_coefficients(minimum) - coef) * objective.basis.scale).max()
        if change <= precision * (value if objective.family.has_dispersion else 1) and change < abs(
            move
        ):
            break
    else:
        return replace(minimum, solution=replace(minimum.solution, gap=abs(move), history=history))
    return replace(minimum, solution=replace(minimum.solution, history=history))


@dataclass
class _Profile:
    """The least objective as a function of the cuts. It is convex, since the whole is."""

    latest: Minimum
    indicators: Array
    tolerance: float
    _tried: dict[bytes, Minimum] = field(default_factory=dict)
    _least_curvature: float = math.inf

    def solve(self, start: Array) -> Minimum:
        first = self._tried[start.tobytes()] = self.latest
        may_run_off = first.objective.may_be_separated
        tolerance = max(min(self.tolerance, 1e-12) if may_run_off else self.tolerance, 1e-17)
        self.tolerance = 1e-3 * tolerance
        outer = quasi_newton(self, start, self._curvature, tolerance, _ROUNDS)
        found = self._at(outer.params)
        if may_run_off and self._least_curvature < _UNBOUNDED * outer.value:
            raise SeparationError("The cuts are unbounded.")
        history = first.solution.history + outer.history[1:]
        gap = max(outer.gap, found.solution.gap)
        return replace(found, solution=replace(found.solution, gap=gap, history=history))

    def _at(self, cuts: Array) -> Minimum:
        if (key := cuts.tobytes()) not in self._tried:
            found = _refit(self.latest, self.indicators, self.tolerance, cuts=(0.0, *cuts.tolist()))
            if found.separation is not None:
                raise SeparationError("The cuts are unbounded.")
            self._tried = dict(list(self._tried.items())[-8:]) | {key: found}
            self.latest = found
        return self._tried[key]

    def evaluate(self, params: Array) -> Point:
        if not (np.diff(params, prepend=0) > 0).all():
            return Point(params, math.inf, np.zeros_like(params))
        found = self._at(params)
        gradient = cut_sums(found.objective, found.solution.params).gradient
        return Point(params, found.solution.value, gradient)

    def relative(self, decrease: float, value: float) -> float:
        return self.latest.objective.relative(decrease, value)

    def _curvature(self, cuts: Array) -> Solve:
        """The coefficients give way to the cuts; where that is costly, only the intercept does."""
        found = self._at(cuts)
        objective, params = found.objective, found.solution.params
        sums = cut_sums(objective, params)
        most = LARGEST_HESSIAN if objective.may_be_separated else _CHEAP_HESSIAN
        if hessian_size(objective) <= most and not objective.penalty.has_lasso:
            yielded = Factor(objective.hessian(params)).solve_each(sums.across) @ sums.across.T
        else:
            across = sums.across[:, 0]
            yielded = np.outer(across, across) / objective.hessian_diagonal(params)[0, 0]
        self._least_curvature = float(np.linalg.eigvalsh(sums.hessian - yielded)[0])
        return Factor(sums.hessian - yielded).solve
