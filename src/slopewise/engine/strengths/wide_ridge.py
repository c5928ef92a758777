"""The same minimum by L-BFGS, which takes fewer and cheaper passes where most weights overlap."""

import numpy as np

from slopewise.engine.objective import Point
from slopewise.engine.solvers.steps.lbfgs import Bounded, lbfgs
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths.ridge import Ridge
from slopewise.support.arrays import Array

_MEMORY, _MOST_STEPS = 6, 400
ROUGH_GAP = 1e-3


def quickest(fit: Ridge) -> Ridge:
    """For the steps after the learning. Levels' diagonals bound no gap, so they keep Newton's."""
    family, components = fit.objective.family, fit.coordinates.components
    has_levels = any(one.layout == "disjoint" for one in components)
    is_kept = family.is_quadratic or family.has_auxiliary or has_levels or not fit.is_coupled
    return fit if is_kept or isinstance(fit, WideRidge) else WideRidge(fit)


class WideRidge(Ridge):
    is_rough = False  # for a fold, whose few digits of held-out loss are all that is kept

    def __init__(self, first: Ridge) -> None:
        """It carries on from where ``first`` is."""
        vars(self).update(vars(first), point=first.point)

    def _gap(self, point: Point, step: Array) -> float:
        """No direction is flatter than its ridge, which bounds what the overlapping can gain."""
        gradient, overlaps = point.gradient, self.coordinates.overlaps
        centred = gradient - gradient[:, :1] * self._means
        squares = np.einsum("ij,ij->j", centred, centred)
        bound = squares @ (overlaps / np.where(overlaps, self.ridge, 1))
        decrease = 0.5 * max(float(bound), -float(np.vdot(gradient, step)))
        return self.objective.relative(decrease, point.value)

    def descend(self, tolerance: float) -> Solution:
        measured = self.point.value

        def renewed(point: Point, _: int) -> None:
            nonlocal measured
            self.point = point
            if point.value < 0.5 * measured:
                measured = point.value
                self.forget_curvature()

        pilot = Bounded(
            solve=self.precondition,
            renewed=renewed,
            bound=self._gap,
            is_enough=lambda gaps: gaps[-1] <= tolerance,
        )
        self.point, history = lbfgs(self.evaluate, self.point, pilot, _MOST_STEPS, _MEMORY)
        return Solution("shrinkage", self.point.params, self.point.value, pilot.gap, history)

    def approach(self, tolerance: float) -> None:
        self.descend(tolerance)

    def edf(self) -> Array:
        return self.posterior.edf if self.is_rough else super().edf()

    def polish(self) -> Solution:
        """Newton's steps take over if these stall."""
        tolerance = ROUGH_GAP if self.is_rough else 0.5 * self.tolerance
        found = self.descend(tolerance)
        return found if found.gap <= tolerance else super().polish()
