"""How far to go along a descent direction."""

from collections.abc import Callable

import numpy as np

from slopewise.engine.objective import Point
from slopewise.support.arrays import Array

_SUFFICIENT = 1e-4
_NOISE = 1e-9
_STILL_STEEP = 0.3
_LONGEST = 8


def line_search(
    evaluate: Callable[[Array], Point], start: Point, step: Array, extend: bool = True
) -> Point | None:
    """A lower point along ``step``, or None if rounding hides any."""
    slope, length = float(np.vdot(start.gradient, step)), 1.0
    for _ in range(40):
        point = evaluate(start.params + (step if length == 1 else length * step))
        rise, new_slope = point.value - start.value, float(np.vdot(point.gradient, step))
        # Near the minimum values are all rounding, but slopes still tell.
        flatter = abs(new_slope) <= 0.5 * abs(slope) and rise <= _NOISE * abs(start.value)
        if rise <= _SUFFICIENT * length * slope or flatter:
            if extend and length == 1 and new_slope < _STILL_STEEP * slope:
                return _extend(evaluate, start, step, point)
            return point
        parabola = -slope * length / (2 * (rise - slope * length)) if np.isfinite(rise) else 0
        length *= min(max(parabola, 0.1), 0.5)
    return None


def _extend(evaluate: Callable[[Array], Point], start: Point, step: Array, best: Point) -> Point:
    """Where probabilities run towards 0 or 1, each Newton step gains only a factor of e."""
    length = 2.0
    while length <= _LONGEST:
        point = evaluate(start.params + length * step)
        if not point.value < best.value:
            break
        best, length = point, 2 * length
        if np.vdot(point.gradient, step) >= 0:
            break
    return best
