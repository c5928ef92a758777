"""The same minimum from a rough Hessian, where an exact one would cost dozens of passes.

The Hessian may be old, or of a sample. L-BFGS mends it along the way, and every gradient is of all
the rows, so the minimum is exact. The secants are of the loss alone, and so outlast the strengths.
"""

from collections import deque

import numpy as np

from slopewise.engine.hessian.curvature import Curvature
from slopewise.engine.hessian.drawn_rows import drawn_rows
from slopewise.engine.solvers.steps.lbfgs import Secant, direction
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths.ridge import Ridge
from slopewise.support.arrays import Array

_MEMORY, _ROUGH_STEPS, _MOST_STEPS = 30, 6, 80
_SHARE = 0.03  # of what the steps have gained, below which another is not worth its pass
_MARGIN = 0.1  # of the tolerance, since a step gives only an estimate of the gap
# A row's curvature is left out below this share of its class's first, if even all rows with so
# little would tell no more than this about a score.
_FLAT, _IDLE = 0.02, 10.0
_MOVED = 0.1  # the share of the loss, by which a fit has left its curvature behind


class SecantRidge(Ridge):
    _secants: tuple[tuple[Array, Array], ...] = ()  # moves, and the changes of the loss's gradient

    @property
    def is_outdated(self) -> bool:
        if self._curvature is None or self.objective.family.is_quadratic:
            return False
        return abs(self.loss - self._measured_at) > _MOVED * self._measured_at

    def _new_curvature(self) -> Curvature:
        objective, coef, self._secants = self.objective, self.coef, ()
        drawn = drawn_rows(objective, self.coordinates, coef)
        least, moments = np.zeros(len(coef)), objective.moments
        if objective.family.has_free_shift:  # most rows are sure not to be of most classes
            shares = moments.target_sums / moments.weight
            least = np.minimum(_FLAT * shares * (1 - shares), _IDLE / moments.effective_rows)
        return self.gram_sums.roughly(objective.source, drawn, coef, least)

    def _step(self) -> tuple[Array, float]:
        """Also what it promises."""
        solve, gradient, pairs = self.precondition, self.point.gradient, deque[Secant]()
        for move, change in self._secants:
            whole = change + self.ridge * move
            if (curvature := float(np.vdot(move, whole))) > 0:
                pairs.append(Secant(move.ravel(), whole.ravel(), curvature))
        step = direction(gradient, pairs, solve)
        return step, -0.5 * float(np.vdot(gradient, step))

    def move(self, step: Array) -> bool:
        weights, gradient = self.point.params, self._loss_gradient
        if has_moved := super().move(step):
            secant = self.point.params - weights, self._loss_gradient - gradient
            self._secants = (*self._secants, secant)[-_MEMORY:]
        return has_moved

    def come_near(self, negligible: float) -> None:
        """Until a step would gain little beside those before it, or only a ``negligible`` value."""
        first = self.point.value
        for _ in range(_ROUGH_STEPS):
            step, gain = self._step()
            if gain < max(negligible, _SHARE * (first - self.point.value)) or not self.move(step):
                break

    def polish(self) -> Solution:
        """Newton's steps take over if these stall."""
        history = [self.point.value]
        for _ in range(_MOST_STEPS):
            if self.is_outdated:
                self._curvature = self._posterior = None
            step, gain = self._step()
            gap = self.objective.relative(gain, self.point.value)
            if gap <= _MARGIN * self.tolerance:
                return Solution("shrinkage", self.point.params, self.point.value, gap, history)
            if not self.move(step):
                break
            history.append(self.point.value)
        exact = Ridge(self.objective, self.coordinates, self.point.params, self.ridge)
        solution = exact.polish()
        self.point, self._curvature, self._posterior = exact.point, exact.curvature, None
        return solution
