"""Least squares: one pass for the normal equations, then only the refinement that is needed.

Björck (1967), "Iterative refinement of linear least squares solutions I".
"""

import numpy as np

from slopewise.engine.blocks.moments import EPSILON
from slopewise.engine.objective import Objective
from slopewise.engine.objective.precise import evaluate_precisely
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.numerics.linalg import Factor

_ALWAYS_PRECISE = 5_000  # entries; this costs less than a millisecond
_NEVER_PRECISE = 50_000_000
_ILL_CONDITIONED = 1e6
_REFINEMENTS = 6


def least_squares(objective: Objective, is_rounded: bool = False) -> Solution:
    """Columns that were computed, and so rounded, have no digits for extended precision to save."""
    start, gram = objective.quadratic
    factor = Factor(gram)
    step = -factor.solve_each(start.gradient)
    params = start.params + step
    value = max(start.value + 0.5 * float(np.vdot(start.gradient, step)), 0.0)
    history = [start.value, value]

    entries = objective.source.shape.entries
    condition = factor.condition(gram)
    hard = condition > _ILL_CONDITIONED or len(objective.basis.derived) > 0
    precise = entries <= (_NEVER_PRECISE if hard and not is_rounded else _ALWAYS_PRECISE)
    # The relative error of the step; a near-perfect fit also loses its value to cancellation.
    error = 8 * EPSILON * condition
    if not (precise or hard) and error * start.value <= 1e-10 * value:
        gap = objective.relative(error**2 * start.value, value)
        return Solution("least-squares", params, value, gap, history)

    correction, gap = np.zeros_like(params), np.inf
    for _ in range(_REFINEMENTS):
        if precise:
            point = evaluate_precisely(objective, params, correction)
        else:
            point = objective.evaluate(params + correction)
        step = -factor.solve_each(point.gradient)
        decrease = -0.5 * float(np.vdot(point.gradient, step))
        previous, gap = gap, objective.relative(decrease, point.value)
        correction = correction + step
        history[-1] = value = max(point.value - decrease, 0.0)
        if not hard or gap > 0.01 * previous or gap == 0:
            break
    return Solution("least-squares", params, value, gap, history, correction)
