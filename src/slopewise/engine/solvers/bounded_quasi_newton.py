"""L-BFGS for wide ridge models, run until the ridge proves the gap small.

Liu and Nocedal (1989), "On the limited memory BFGS method for large scale optimization".
"""

from collections import deque

import numpy as np

from slopewise.engine.hessian import preconditioners
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.line_search import line_search
from slopewise.engine.solvers.quasi_newton import Secant, direction, remember
from slopewise.engine.solvers.solution import TOLERANCE, Solution
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_MEMORY = 3  # with millions of parameters, each pair costs a tenth of a pass
_STEPS = 60  # a problem that needs more is better left to conjugate gradients
_TRIAL = 8
_RENEWAL = 10  # steps, that cost about as much as eliminating a category


def bounded_quasi_newton(objective: Objective, start: Array, impatient: bool = False) -> Solution:
    """``impatient`` gives up as soon as progress is too slow to finish in time."""
    point = objective.evaluate(start)
    history = [point.value]
    solve = preconditioners.by_elimination(objective, None) or preconditioners.diagonal(
        objective, start
    )
    pairs: deque[Secant] = deque(maxlen=_MEMORY)
    gaps = [objective.gap_bound(point)]
    for taken in range(_STEPS):
        if not 0.5 * TOLERANCE < gaps[-1] < np.inf:
            break
        on_course = gaps[0] * (TOLERANCE / gaps[0]) ** (taken / _STEPS)
        if impatient and taken >= _TRIAL and min(gaps) > on_course:
            break
        progress.report("Fitting")
        is_due = (taken + 1) % _RENEWAL == 0
        if is_due and (better := preconditioners.by_elimination(objective, point.params)):
            solve = better
            pairs.clear()
        lower = line_search(
            objective.evaluate,
            point,
            direction(point.gradient, pairs, solve, rescale=True),
            extend=False,
        )
        if lower is None:
            break
        remember(pairs, point, lower)
        point = lower
        history.append(point.value)
        gaps.append(objective.gap_bound(point))
    return Solution("truncated-newton", point.params, point.value, gaps[-1], history)
