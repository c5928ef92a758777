"""Newton's method with the full Hessian.

For these models it is the method of Nelder and Wedderburn (1972), "Generalized linear models", with
the observed curvature.
"""

from collections.abc import Callable

import numpy as np

from slopewise.engine.objective import Objective, Point
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system import progress

_STEPS = 200
_NEAR = 1e-7  # from here the old Hessian is as good as a new one
_UNSEEN = 1e-14  # a step this small no longer changes the value


def newton(
    objective: Objective,
    start: Array,
    enough: float = 0,
    steps: int | None = None,
    factorise: Callable[[Array], Factor] | None = None,
) -> Solution:
    """Minimise to full precision, to a step that gains ``enough``, or until the classes are seen to
    be separated. ``factorise`` is a quicker way to the Hessian's factor at given parameters.
    """
    known: list[tuple[Point, Array]] = []

    def evaluate(params: Array) -> Point:
        """Where a pass is a round trip, bring the next Hessian along."""
        if factorise or not objective.source.is_remote:
            return objective.evaluate(params)
        known[:] = [*known[-1:], objective.evaluate_with_hessian(params)]
        return known[-1][0]

    point = evaluate(start)
    history, gap, steps_near = [point.value], np.inf, 0
    for _ in range(steps or _STEPS):
        if point.value < objective.separation_bound:
            return Solution("newton", point.params, point.value, 1.0, history)
        progress.report("Fitting")
        brought = [hessian for at, hessian in known if at is point]
        if factorise:
            factor = factorise(point.params)
        else:
            factor = Factor(brought[0] if brought else objective.kept_hessian(point.params))
        step = -factor.solve(point.gradient)
        gap = objective.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)
        if gap > _UNSEEN:
            lower = line_search(evaluate if gap > _NEAR else objective.evaluate, point, step)
            if lower is None:
                break
            point = lower
            history.append(point.value)
            if gap <= enough:
                break
            if gap > _NEAR:
                continue
            step = -factor.solve(point.gradient)
            gap = objective.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)
        if gap <= _UNSEEN:
            # A long step that gains nothing follows a flat direction; it is not a refinement.
            refinement = step if np.abs(step).max(initial=0) < 1e-3 else 0
            return Solution("newton", point.params + refinement, point.value, gap, history)
        steps_near += gap <= 1e-10  # where a direction is all but flat, steps stay this small
        if steps_near == 4:
            break
    return Solution("newton", point.params, point.value, gap, history)
