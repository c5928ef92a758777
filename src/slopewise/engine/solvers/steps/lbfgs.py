"""L-BFGS, starting from an approximate Hessian instead of from nothing.

Nocedal (1980), "Updating quasi-Newton matrices with limited storage". With a Hessian from a sample:
Byrd, Chin, Neveitt and Nocedal (2011), "On the use of stochastic Hessian information in
optimization methods for machine learning".
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import daxpy

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Point
from slopewise.engine.solvers.steps.line_search import Evaluate, line_search
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_MEMORY = 20
_PATIENCE = 12
_FAR = 1e-4  # a gap from which the curvature still changes on the way
_SURE = 0.02  # the share of the gap that a step leaves, where the approximation is close
_ALL_BUT_THERE = 10  # tolerances, within which a crude curvature is not worth renewing again
_LONGEST_WAIT = 6  # steps


class Secant(NamedTuple):
    move: Array
    change: Array  # the change of the gradient
    curvature: float


class Differentiable(Protocol):
    def evaluate(self, params: Array) -> Point: ...
    def relative(self, decrease: float, value: float) -> float: ...


class Pilot(Protocol):
    """Supplies the approximate Hessian, and judges how far the minimum is."""

    gap: float

    def step(self, point: Point, pairs: deque[Secant], history: list[float]) -> Array | None:
        """None ends the run."""


def lbfgs(
    evaluate: Evaluate, point: Point, pilot: Pilot, steps: int, memory: int, extend: bool = False
) -> tuple[Point, list[float]]:
    """The last point, and the values on the way."""
    pairs, history = deque[Secant](maxlen=memory), [point.value]
    while len(history) <= steps and (step := pilot.step(point, pairs, history)) is not None:
        progress.report("Fitting")
        if (lower := line_search(evaluate, point, step, extend)) is None:
            break
        move, change = lower.params - point.params, lower.gradient - point.gradient
        if (curvature := float(np.vdot(move, change))) > 0:
            pairs.append(Secant(move.ravel(), change.ravel(), curvature))
        history.append((point := lower).value)
    return point, history


@dataclass(kw_only=True)
class Bounded:
    """For a ridge, which bounds the gap. The preconditioner may be of the wrong size."""

    solve: Solve
    renewed: Callable[[Point, int], Solve | None]  # a better one, after so many steps
    bound: Callable[[Point, Array], float]  # given the next step
    is_enough: Callable[[list[float]], bool]  # given the gaps so far
    gap: float = np.inf
    _gaps: list[float] = field(default_factory=list)

    def step(self, point: Point, pairs: deque[Secant], history: list[float]) -> Array | None:
        if better := self.renewed(point, len(history)):
            self.solve = better
            pairs.clear()
        step = direction(point.gradient, pairs, self.solve, rescale=True)
        self.gap = self.bound(point, step)
        self._gaps.append(self.gap)
        return None if self.is_enough(self._gaps) else step


@dataclass(kw_only=True)
class _Estimated:
    """The gap is what the next step promises. See ``quasi_newton``."""

    objective: Differentiable
    curvature: Callable[[Array], Solve]
    solve: Solve
    tolerance: float
    project: Solve
    floor: float
    is_crude: bool
    slack: float
    gap: float = np.inf
    trusted: Array | None = None  # a last step, that needs no check
    _renewed: int = 0
    _is_settled: bool = False

    def step(self, point: Point, pairs: deque[Secant], history: list[float]) -> Array | None:
        taken, tolerance = len(history) - 1, self.tolerance
        gained = history[-_PATIENCE] - point.value if taken >= _PATIENCE else np.inf
        if point.value < self.floor or gained <= 1e-15 * abs(point.value):
            return None
        # Many steps betray curvature that the approximation overrates, by about their square.
        caution = max(1, (len(history) / 10) ** 2)

        def gap_along(step: Array) -> float:
            decrease = -0.5 * float(np.vdot(point.gradient, step))
            return caution * self.objective.relative(decrease, point.value)

        step = self.project(direction(point.gradient, pairs, self.solve, self.is_crude))
        previous, self.gap = self.gap, gap_along(step)
        is_far = self.is_crude and self.gap > _FAR
        wait = min(self._renewed + 2, _LONGEST_WAIT) if is_far else self._renewed + 2
        is_slow = self.gap > 0.1 * previous and taken >= self._renewed + wait
        enough = self.slack * tolerance if self.gap < _SURE * previous < np.inf else tolerance
        if (is_slow or self.gap <= enough) and taken > self._renewed:
            if not self._is_settled:
                self.solve, self._renewed = self.curvature(point.params), taken
                while is_far and len(pairs) > 1:
                    pairs.popleft()
                step = self.project(direction(point.gradient, pairs, self.solve, self.is_crude))
            self.gap = max(gap_along(step), gap_along(-self.solve(point.gradient)))
            self._is_settled = self.is_crude and self.gap <= _ALL_BUT_THERE * tolerance
        if self.gap <= enough != tolerance:
            self.trusted, self.gap = step, self.gap / self.slack
        return None if self.gap <= enough else step


def quasi_newton(
    objective: Differentiable,
    start: Array,
    curvature: Callable[[Array], Solve],
    *,
    tolerance: float,
    steps: int,
    project: Solve = np.asarray,
    floor: float = -np.inf,
    is_crude: bool = False,
    slack: float = 1,
) -> Solution:
    """``curvature(params)`` solves with an approximate Hessian there.

    It is renewed whenever progress slows, and before the gap is believed. ``project`` takes from a
    step any part that changes no score, which rounding in the pairs would otherwise let grow.
    It gives up at a value below ``floor``. A crude ``curvature`` takes tens of steps. Its size is
    then learned from the pairs, and far from the minimum it is renewed often, and they with it.
    Where steps are cutting the gap fifty-fold, a last one is trusted to cut it by ``slack``.
    """
    point = objective.evaluate(start)
    pilot = _Estimated(
        objective=objective,
        curvature=curvature,
        solve=curvature(point.params),
        tolerance=tolerance,
        project=project,
        floor=floor,
        is_crude=is_crude,
        slack=slack,
    )
    point, history = lbfgs(objective.evaluate, point, pilot, steps, _MEMORY, extend=not is_crude)
    if (step := pilot.trusted) is None:
        return Solution("quasi-newton", point.params, point.value, pilot.gap, history)
    value = point.value + 0.5 * float(np.vdot(point.gradient, step))
    return Solution("quasi-newton", point.params + step, value, pilot.gap, [*history, value])


def direction(gradient: Array, pairs: deque[Secant], solve: Solve, rescale: bool = False) -> Array:
    """The two-loop recursion. ``rescale`` is for a ``solve`` of the wrong size."""
    if not pairs:
        return -solve(gradient)
    step, shares = -gradient.ravel(), []
    for move, change, curvature in reversed(pairs):
        shares.append(move @ step / curvature)
        step = daxpy(change, step, a=-shares[-1])
    step = solve(step.reshape(gradient.shape)).ravel()
    if rescale:
        _, change, curvature = pairs[-1]
        step *= curvature / np.vdot(change, solve(change.reshape(gradient.shape)))
    for (move, change, curvature), share in zip(pairs, reversed(shares), strict=True):
        step = daxpy(move, step, a=share - change @ step / curvature)
    return step.reshape(gradient.shape)
