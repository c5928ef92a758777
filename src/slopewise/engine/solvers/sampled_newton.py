"""Newton's method for many rows: gradients from all of them, and Hessians from a sample."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective
from slopewise.engine.objective.conditioning import is_well_conditioned
from slopewise.engine.objective.separation import UnsettledSeparation, find_separation
from slopewise.engine.solvers.newton import newton
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.sources import Source
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import RESOLVED_IN_SINGLE, Factor

_STEPS = 25
_WITHIN_NOISE = 3e-4  # a gap; the sample's own minimum lies further from the true one
_SLACK = 5
_UNFELT = 1e-7  # a step that changes no standard error in its first eight digits
_FULL_PRECISION = 1e-16
_ONE_STEP_AWAY = 4e-14  # a gap from which the exact Hessian gives the last digits at once


class Guide:
    """A sample, whose Hessians are summed in float32 for as long as that resolves them."""

    def __init__(self, sample: Objective) -> None:
        self.sample = sample
        self._is_single = sample.has_rough_hessian
        self._latest: tuple[Array, Factor] | None = None
        self.has_full_rank = False
        self.start: Array | None = None  # unless the sample may have no minimum

    @classmethod
    def of(cls, sample: Objective, start: Array | None) -> "Guide":
        """Without a ``start``, it finds the sample's own minimum."""
        rowless = replace(sample, source=cast("Source", None), memo={})
        guide = sample.source.on_the_spot(partial(cls._prepared, rowless, start))
        guide.sample = sample
        return guide

    @classmethod
    def _prepared(cls, rowless: Objective, start: Array | None, source: Source) -> "Guide":
        guide = cls(sample := replace(rowless, source=source, memo={}))
        if guide._is_single:
            guide.factor(sample.start() if start is None else start)
        guide.has_full_rank = guide._is_single or is_well_conditioned(sample)
        if guide.has_full_rank:
            guide.start = guide._minimum() if start is None else start
        guide.sample = rowless  # it may have to travel back
        return guide

    def factor(self, params: Array) -> Factor:
        if self._latest is None or not np.array_equal(self._latest[0], params):
            self._latest = params, self._rough_factor(params) or Factor(self.sample.hessian(params))
        return self._latest[1]

    def curvature(self, params: Array) -> Solve:
        return self.factor(params).solve

    def _rough_factor(self, params: Array) -> Factor | None:
        if not self._is_single:
            return None
        factor = Factor(hessian := self.sample.rough_hessian(params))
        self._is_single = factor.condition(hessian) * RESOLVED_IN_SINGLE < 1
        return factor if self._is_single else None

    def _minimum(self) -> Array | None:
        sample = self.sample
        enough = 0 if sample.may_be_separated else _WITHIN_NOISE
        found = newton(sample, sample.start(), enough, factorise=self.factor)
        try:
            if sample.may_be_separated and find_separation(sample, found.params, found.value):
                return None
        except UnsettledSeparation:
            return None
        if self._latest is not None:  # the last step was too short to change the Hessian much
            self._latest = found.params, self._latest[1]
        return found.params


def sampled_newton(
    objective: Objective, guide: Guide, start: Array, tolerance: float
) -> tuple[Solution, bool]:
    """Also whether it got there.

    The last digits are for standard errors, so the Hessian that those need gives them too.
    """
    ends_exactly = tolerance < _FULL_PRECISION and objective.family.errors_use_hessian
    aim = _ONE_STEP_AWAY if ends_exactly else tolerance
    near = quasi_newton(
        objective, start, guide.curvature, tolerance=aim, steps=_STEPS, slack=_SLACK
    )
    if near.gap > aim or not ends_exactly:
        return near, near.gap <= aim
    found = _last_digits(objective, near.params).after(near)
    return found, found.converged


def _last_digits(objective: Objective, params: Array) -> Solution:
    point, hessian = objective.evaluate_with_hessian(params)
    step = -Factor(hessian).solve(point.gradient)
    if np.abs(step).max() > _UNFELT:
        return newton(objective, params + step)
    objective.keep_hessian(params, hessian)
    gap = objective.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)
    return Solution("newton", params + step, point.value, gap, [point.value, point.value])
