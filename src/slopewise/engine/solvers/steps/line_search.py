"""How far to go along a descent direction.

Backtracking to Armijo's condition, and bisection to Wolfe's where that is not enough: Nocedal and
Wright (2006), "Numerical Optimization", chapter 3.
"""

from collections.abc import Callable

import numpy as np

from slopewise.engine.objective import Point
from slopewise.support.arrays import Array

Evaluate = Callable[[Array], Point]
_SUFFICIENT = 1e-4
_NOISE = 1e-9
_STILL_STEEP = 0.3
_AS_STEEP = 0.9
_LONGEST = 8
_BACKTRACKS = 40
_BISECTIONS = 150


def noise(point: Point) -> float:
    """A rise of the value that rounding could explain."""
    return _NOISE * abs(point.value) + 100 * point.rounding


def line_search(evaluate: Evaluate, start: Point, step: Array, extend: bool = True) -> Point | None:
    """A lower point along ``step``, or None if rounding hides any."""
    slope, length, too_long = float(np.vdot(start.gradient, step)), 1.0, None
    for _ in range(_BACKTRACKS):
        point = evaluate(start.params + (step if length == 1 else length * step))
        rise, new_slope = point.value - start.value, float(np.vdot(point.gradient, step))
        # Near the minimum values are all rounding, but slopes still tell.
        flatter = abs(new_slope) <= 0.5 * abs(slope) and rise <= noise(start)
        if rise <= _SUFFICIENT * length * slope or flatter:
            if extend and length == 1 and new_slope < _STILL_STEEP * slope:
                return _extend(evaluate, start, step, point)
            if too_long is not None and new_slope < _AS_STEEP * slope:
                return _bisect(evaluate, start, step, (length, too_long)) or point
            return point
        if rise > noise(start):
            too_long = length
        parabola = -slope * length / (2 * (rise - slope * length)) if 0 < rise < np.inf else 0
        length *= 0.5 if rise <= 0 else min(max(parabola, 0.1), 0.5)
    return None if too_long is None else _bisect(evaluate, start, step, (0, too_long))


def _extend(evaluate: Evaluate, start: Point, step: Array, best: Point) -> Point:
    """Where a loss is exponential, each Newton step gains only a factor of e."""
    length = 2.0
    while length <= _LONGEST:
        point = evaluate(start.params + length * step)
        if not point.value < best.value:
            break
        best, length = point, 2 * length
        if np.vdot(point.gradient, step) >= 0:
            break
    return best


def _bisect(
    evaluate: Evaluate, start: Point, step: Array, bracket: tuple[float, float]
) -> Point | None:
    """Find where the slope flattens, so that the next step sees what stopped this one.

    That may be one row with huge values, whose loss is flat up to a sharp corner.
    """
    (short, long), slope, best = bracket, float(np.vdot(start.gradient, step)), None
    for _ in range(_BISECTIONS):
        length = (short + long) / 2 if short else long / 1024
        if not short < length < long:
            break
        point = evaluate(start.params + length * step)
        new_slope = float(np.vdot(point.gradient, step))
        if point.value - start.value <= noise(start) and new_slope <= -0.5 * slope:
            short, best = length, point
            if new_slope >= 0.5 * slope:
                break
        else:
            long = length
    return best


def with_lasso(point: Point, thresholds: Array, heading: Array) -> Point:
    """Add the lasso. At zero, its slope is that on the side of ``heading``."""
    signs = np.sign(np.where(point.params == 0, heading, point.params))
    value = point.value + float(np.sum(np.abs(point.params) @ thresholds))
    return point._replace(value=value, gradient=point.gradient + thresholds * signs)


def lasso_line_search(
    evaluate: Evaluate, start: Point, step: Array, thresholds: Array
) -> Array | None:
    """``line_search`` on the sum of a smooth function and the lasso; only the parameters."""
    lower = line_search(
        lambda params: with_lasso(evaluate(params), thresholds, -step),
        with_lasso(start, thresholds, step),
        step,
        extend=False,
    )
    return None if lower is None else lower.params
