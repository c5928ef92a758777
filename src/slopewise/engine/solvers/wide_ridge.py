"""L-BFGS for wide ridge models, run until the ridge proves the gap small.

Liu and Nocedal (1989), "On the limited memory BFGS method for large scale optimization".
"""

import numpy as np

from slopewise.engine.hessian import preconditioners
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective, Point
from slopewise.engine.solvers.steps.lbfgs import Bounded, lbfgs
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.support.arrays import Array

_MEMORY = 3  # with millions of parameters, each pair costs a tenth of a pass
_STEPS = 60  # a problem that needs more is better left to conjugate gradients
_TRIAL = 8
_RENEWAL = 10  # steps, that cost about as much as eliminating a category


def wide_ridge(objective: Objective, start: Array, impatient: bool = False) -> Solution:
    """``impatient`` gives up as soon as progress is too slow to finish in time."""

    def renewed(point: Point, steps: int) -> Solve | None:
        return None if steps % _RENEWAL else preconditioners.by_elimination(objective, point.params)

    def is_enough(gaps: list[float]) -> bool:
        if not 0.5 * TOLERANCE < gaps[-1] < np.inf:
            return True
        on_course = gaps[0] * (TOLERANCE / gaps[0]) ** ((len(gaps) - 1) / _STEPS)
        return impatient and len(gaps) > _TRIAL and min(gaps) > on_course

    remembered = preconditioners.by_elimination(objective, None)
    pilot = Bounded(
        solve=remembered or preconditioners.diagonal(objective, start),
        renewed=renewed,
        bound=lambda point, _: objective.gap_bound(point),
        is_enough=is_enough,
    )
    point, history = lbfgs(objective.evaluate, objective.evaluate(start), pilot, _STEPS, _MEMORY)
    return Solution("truncated-newton", point.params, point.value, pilot.gap, history)
