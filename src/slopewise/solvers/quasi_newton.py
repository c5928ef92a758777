"""L-BFGS, starting from an approximate Hessian instead of from nothing."""

from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from slopewise import progress
from slopewise.arrays import Array
from slopewise.objective import Point
from slopewise.solvers.line_search import line_search
from slopewise.solvers.solution import Solution

Solve = Callable[[Array], Array]
_MEMORY = 20


class Smooth(Protocol):
    def evaluate(self, params: Array) -> Point: ...
    def relative(self, decrease: float, value: float) -> float: ...


def quasi_newton(
    objective: Smooth,
    start: Array,
    curvature: Callable[[Array], Solve],
    tolerance: float,
    steps: int,
) -> Solution:
    """``curvature(params)`` solves with an approximate Hessian there.

    It is renewed whenever progress slows, and before the gap is believed.
    """
    point = objective.evaluate(start)
    history, gap = [point.value], np.inf
    pairs: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    solve, renewed = curvature(point.params), 0

    def gap_along(step: Array) -> float:
        return objective.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)

    for taken in range(steps):
        progress.report("Fitting")
        step = _direction(point.gradient, pairs, solve)
        previous, gap = gap, gap_along(step)
        slow = gap > 0.1 * previous and taken >= 2 * renewed + 2
        if (slow or gap <= tolerance) and taken > renewed:
            solve, renewed = curvature(point.params), taken
            step = _direction(point.gradient, pairs, solve)
            gap = max(gap_along(step), gap_along(-solve(point.gradient)))
        if gap <= tolerance:
            break
        lower = line_search(objective.evaluate, point, step)
        if lower is None:
            break
        moved, turned = lower.params - point.params, lower.gradient - point.gradient
        if np.vdot(moved, turned) > 0:
            pairs.append((moved, turned))
        point = lower
        history.append(point.value)
    return Solution("quasi-newton", point.params, point.value, gap, history)


def _direction(gradient: Array, pairs: deque[tuple[Array, Array]], solve: Solve) -> Array:
    """The two-loop recursion."""
    direction, shares = -gradient, []
    for moved, turned in reversed(pairs):
        shares.append(np.vdot(moved, direction) / np.vdot(moved, turned))
        direction -= shares[-1] * turned
    direction = solve(direction)
    for (moved, turned), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - np.vdot(turned, direction) / np.vdot(moved, turned)) * moved
    return direction
