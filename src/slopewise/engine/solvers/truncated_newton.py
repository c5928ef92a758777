"""Newton's method with conjugate gradients, for models whose Hessian is too large to form.

Dembo and Steihaug (1983), "Truncated-Newton algorithms for large-scale unconstrained optimization".
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from slopewise.engine.hessian.hessian import ByProducts, Solve, by_residual
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_STEPS = 200
_INNER_STEPS = 5000
_TARGET = 1e-10
_MOST_PASSES = 3000  # where there may be no minimum to find


def truncated_newton(
    objective: Objective, start: Array, preconditioner: Callable[[Array], Solve]
) -> Solution:
    point = objective.evaluate(start)
    history, gap = [point.value], 1.0
    tally = objective.source.tally
    last_pass = tally.passes + (_MOST_PASSES if objective.may_be_separated else np.inf)
    for _ in range(_STEPS):
        if tally.passes > last_pass:
            break
        if point.value < objective.separation_bound:
            return Solution("truncated-newton", point.params, point.value, 1.0, history)
        progress.report("Fitting")
        hessian = ByProducts(
            times=partial(objective.hessian_times, point.params),
            precondition=preconditioner(point.params),
            is_done=partial(by_residual, min(max(gap**0.5, 0.01), 0.2)),
            steps=_INNER_STEPS,
        )
        step, finished = hessian.attempt(-point.gradient)
        gap = objective.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)
        lower = line_search(objective.evaluate, point, step) if gap > 0 else None
        if lower is not None:
            point = lower
            history.append(point.value)
        if not finished and gap <= _TARGET:
            gap = np.inf  # an unfinished solve says nothing about the distance
            break
        if lower is None or gap <= _TARGET:
            break
    return Solution("truncated-newton", point.params, point.value, gap, history)
