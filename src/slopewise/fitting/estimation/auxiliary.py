"""A family's own parameters: a scale or theta, and an ordinal model's cuts.

They are found with the penalty held, by fitting the coefficients again at each value tried.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective, Point
from slopewise.engine.solvers.choose import Minimum
from slopewise.engine.solvers.quantile import exact_quantile
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.errors import SeparationError
from slopewise.families import Family
from slopewise.families.distributions.ordinal import Ordinal
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.candidates import Candidate, Solved
from slopewise.inference.cuts import CutSums, cut_sums
from slopewise.inference.row_sums import constant_score, fitted_rows
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

Found = TypeVar("Found", bound=Candidate)
_ROUNDS = 200
_TOO_WIDE, _NEAR_ENOUGH = 2.0, 1e-5  # a factor of a quantile's bandwidth, and a gap
_SMOOTHED = 1e-9  # the gap of a quantile that is too large to be fitted exactly
_REMEMBERED = 6  # candidates; a line search may return to one that it has passed
_FLAT = 1e-9  # the curvature along cuts that run off for ever, relative to the loss


class UnboundedCuts(SeparationError):
    cause = "the terms set the lower classes wholly apart from the higher"


def _unbounded() -> UnboundedCuts:
    return UnboundedCuts(
        f"No finite estimate exists without a penalty: {UnboundedCuts.cause}. Ask for no "
        "statistics, or give every term a penalty."
    )


def first_guess(objective: Objective) -> Family:
    """The family with the parameters that suit a model with no terms."""
    family = objective.family.started(objective.moments.target_sums / objective.moments.weight)
    if family.nuisance is None:
        return family
    return family.refined(fitted_rows(objective, np.array([[constant_score(objective)]])))


def first_tolerance(family: Family, tolerance: float) -> float:
    """For the minimum that ``settled`` goes on from."""
    return _NEAR_ENOUGH if isinstance(family, Quantile) else tolerance


def settled(minimum: Minimum, indicators: Array, tolerance: float = 1e-9) -> Minimum:
    """The minimum over the family's own parameters too."""
    if not minimum.objective.family.has_auxiliary:
        return minimum
    if isinstance(minimum.objective.family, Quantile):
        return _of_quantile(Solved(minimum, indicators), tolerance)
    found, gap = settle(Solved(minimum, indicators), tolerance)
    history = minimum.solution.history
    if minimum.objective.family.nuisance is None:  # a nuisance changes the loss's own scale
        history = [*history, found.solution.value]
    solution = replace(found.solution, gap=max(gap, found.solution.gap), history=history)
    return replace(minimum, objective=found.objective, solution=solution)


def _of_quantile(found: Solved, tolerance: float) -> Minimum:
    """The bandwidth need only suit the fit roughly, on the way to the exact minimum."""
    first = found.minimum
    for _ in range(_ROUNDS):
        family = found.objective.family
        better = family.refined(found.rows())
        if better.nuisance_values["bandwidth"] > family.nuisance_values["bandwidth"] / _TOO_WIDE:
            break
        found = found.refitted(better, _NEAR_ENOUGH)
    if tolerance >= _NEAR_ENOUGH:
        return replace(first, objective=found.objective, solution=found.solution)
    if (exact := exact_quantile(found.objective, found.solution)) is None:
        found = settle(found.refitted(better, _SMOOTHED), _SMOOTHED)[0]
        return replace(first, objective=found.objective, solution=found.solution)
    found = replace(found, minimum=replace(found.minimum, solution=exact))
    family = found.objective.family.refined(found.rows()).with_parameters(is_smoothed=False)
    return replace(first, objective=replace(found.objective, family=family), solution=exact)


def settle(first: Found, tolerance: float) -> tuple[Found, float]:
    """Also the relative gap that the family's own parameters leave."""
    family = first.objective.family
    if family.nuisance is not None:
        return _alternate(first, family.nuisance, tolerance)
    if isinstance(family, Ordinal) and len(family.cuts) > 1:
        tolerance = max(min(tolerance, 1e-12) if first.may_run_off else tolerance, 1e-17)
        return _Profile(first, tolerance).solve(np.array(family.cuts[1:]))
    return first, 0.0


def _alternate(found: Found, name: str, tolerance: float) -> tuple[Found, float]:
    """Between the coefficients and the nuisance, hastened by the secant method."""
    precision, earlier_at, earlier_move = math.sqrt(tolerance), math.nan, math.nan
    for _ in range(_ROUNDS):
        objective, family, coef = found.objective, found.objective.family, found.coef
        value, better = family.nuisance_values[name], family.refined(found.rows())
        at, move = math.log(value), math.log(better.nuisance_values[name] / value)
        if abs(move) <= max(precision, family.nuisance_slack):
            return found, 0.0
        slope = (move - earlier_move) / (at - earlier_at or math.nan)
        if abs(move) < 0.1 and -3 < slope < -0.05:
            better = better.with_parameters(**{name: value * math.exp(-move / slope)})
        found, earlier_at, earlier_move = found.refitted(better, tolerance), at, move
        # Where theta is huge, rounding moves it about, but then nothing depends on it.
        change = np.abs((found.coef - coef) * np.r_[1, objective.moments.deviation[1:]]).max()
        if change <= precision * (value if family.has_dispersion else family.link.unit):
            return found, 0.0
    return found, move**2


@dataclass
class _Profile(Generic[Found]):
    """The least objective as a function of the cuts. It is convex, since the whole is."""

    latest: Found
    tolerance: float
    _tried: dict[bytes, tuple[Found, CutSums]] = field(default_factory=dict)
    _least_curvature: float = math.inf

    def solve(self, start: Array) -> tuple[Found, float]:
        outer = quasi_newton(self, start, self._curvature, tolerance=self.tolerance, steps=_ROUNDS)
        if self.latest.may_run_off and self._least_curvature < _FLAT * outer.value:
            raise _unbounded()
        return self._at(outer.params)[0], outer.gap

    def _at(self, cuts: Array) -> tuple[Found, CutSums]:
        if (key := cuts.tobytes()) not in self._tried:
            if self._tried:
                family = self.latest.objective.family.with_parameters(cuts=(0.0, *cuts.tolist()))
                self.latest = self.latest.refitted(family, 1e-3 * self.tolerance)
            found = self.latest
            if found.may_run_off and found.solution.value < found.objective.separation_bound:
                raise _unbounded()
            self._tried = dict(list(self._tried.items())[-_REMEMBERED:])
            self._tried[key] = found, cut_sums(found.objective, found.coef)
        return self._tried[key]

    def evaluate(self, params: Array) -> Point:
        if not (np.diff(params, prepend=0) > 0).all():
            return Point(params, math.inf, np.zeros_like(params))
        found, sums = self._at(params)
        return Point(params, found.solution.value, sums.gradient)

    def relative(self, decrease: float, value: float) -> float:
        return self.latest.objective.relative(decrease, value)

    def _curvature(self, cuts: Array) -> Solve:
        found, sums = self._at(cuts)
        values, vectors = np.linalg.eigh(sums.hessian - found.yielded(sums.across))
        self._least_curvature = values[0]
        least = 1e-14 * sums.hessian.diagonal().max()
        return Factor((vectors * np.maximum(np.abs(values), least)) @ vectors.T).solve
