"""What a fit to all rows hands on to its folds, so that they do not repeat its work."""

import numpy as np

from slopewise.engine.objective.objective import COSTLY_HESSIAN
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.state import WarmStart

# A strength that has seen the held-out rows flatters their mean loss by about one over the rows.
_ROWS_FOR_A_STRENGTH = 500


def warm_start_of(problem: Problem, found: Fit) -> WarmStart | None:
    """A start leaks nothing, since a fold still goes on to its own minimum."""
    spec = problem.spec
    if spec.flexible or spec.descent:
        return None
    if found.roots:
        return WarmStart(roots=found.roots)
    affordable = problem.moments.rows // _ROWS_FOR_A_STRENGTH
    if found.starts:
        strengths = len(found.starts[0].variances) - spec.fit_intercept
        return WarmStart(starts=found.starts) if strengths <= affordable else None
    # A small fold costs little, and finds its separated terms for itself.
    is_small = found.objective.size <= COSTLY_HESSIAN
    alpha = found.alpha if spec.alpha == "cv" and affordable else None
    if (found.held.any() and is_small) or found.absorption or found.shrinkage:
        return WarmStart(alpha=alpha) if alpha else None
    return WarmStart(
        coef=found.coef,
        # Left free, a redundant slot could stand in for the held ones.
        held=found.held | found.is_redundant if found.held.any() else None,
        centre=np.zeros(0) if found.centre is None else found.centre,
        alpha=alpha,
    )
