"""L-BFGS, starting from an approximate Hessian instead of from nothing.

Nocedal (1980), "Updating quasi-Newton matrices with limited storage". With a Hessian from a sample:
Byrd, Chin, Neveitt and Nocedal (2011), "On the use of stochastic Hessian information in
optimization methods for machine learning".
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import daxpy

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Point
from slopewise.engine.solvers.line_search import line_search
from slopewise.engine.solvers.solution import Solution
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
    history, gap = [point.value], np.inf
    pairs: deque[Secant] = deque(maxlen=_MEMORY)
    solve, renewed, is_settled = curvature(point.params), 0, False

    def gap_along(step: Array) -> float:
        # Many steps betray curvature that the approximation overrates, by about their square.
        caution = max(1, (len(history) / 10) ** 2)
        return caution * objective.relative(
            -0.5 * float(np.vdot(point.gradient, step)), point.value
        )

    for taken in range(steps):
        if point.value < floor:
            break
        progress.report("Fitting")
        step = project(direction(point.gradient, pairs, solve, is_crude))
        previous, gap = gap, gap_along(step)
        is_far = is_crude and gap > _FAR
        wait = min(renewed + 2, _LONGEST_WAIT) if is_far else renewed + 2
        slow = gap > 0.1 * previous and taken >= renewed + wait
        enough = slack * tolerance if gap < _SURE * previous < np.inf else tolerance
        if (slow or gap <= enough) and taken > renewed:
            if not is_settled:
                solve, renewed = curvature(point.params), taken
                while is_far and len(pairs) > 1:
                    pairs.popleft()
                step = project(direction(point.gradient, pairs, solve, is_crude))
            gap = max(gap_along(step), gap_along(-solve(point.gradient)))
            is_settled = is_crude and gap <= _ALL_BUT_THERE * tolerance
        if gap <= enough:
            if enough == tolerance:
                break
            value = point.value + 0.5 * float(np.vdot(point.gradient, step))
            return Solution(
                "quasi-newton", point.params + step, value, gap / slack, [*history, value]
            )
        lower = line_search(objective.evaluate, point, step, extend=not is_crude)
        if lower is None:
            break
        remember(pairs, point, lower)
        point = lower
        history.append(point.value)
        if len(history) > _PATIENCE and history[-_PATIENCE] - point.value <= 1e-15 * abs(
            point.value
        ):
            break  # rounding hides any progress
    return Solution("quasi-newton", point.params, point.value, gap, history)


def remember(pairs: deque[Secant], before: Point, after: Point) -> None:
    move, change = after.params - before.params, after.gradient - before.gradient
    if (curvature := float(np.vdot(move, change))) > 0:
        pairs.append(Secant(move.ravel(), change.ravel(), curvature))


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
