"""Carry a method on from where a few huge rows stalled it. ``objective.stalls`` says how."""

from collections.abc import Callable
from dataclasses import replace

from slopewise.engine.objective import Objective
from slopewise.engine.objective.far_cells import find_far_cells
from slopewise.engine.objective.stalls import hidden_descent
from slopewise.engine.solvers.steps.line_search import lasso_line_search
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.support.arrays import Array

Resume = Callable[[Objective, Array], tuple[Objective, Solution]]
_RESTARTS = 40


def past_stalls(
    objective: Objective, solution: Solution, resume: Resume
) -> tuple[Objective, Solution]:
    """``resume`` runs the method from given parameters, and may change the coordinates."""
    far, restarts = find_far_cells(objective), 0
    while far is not None and solution.value >= objective.separation_bound:
        coef = objective.basis.coefficients(solution.params)
        descent = hidden_descent(objective, far, coef)
        gap = objective.relative(descent.gain, solution.value)
        if gap <= 0.2 * TOLERANCE:
            break
        plain = replace(objective, basis=objective.basis.without_derived())
        start, step = plain.basis.parameters(coef), plain.basis.parameters(descent.step)
        if not plain.penalty.has_lasso:
            step = plain.without_shift(step)
        lower = lasso_line_search(plain.evaluate, plain.evaluate(start), step, plain.thresholds)
        if lower is None or restarts == _RESTARTS:
            return objective, replace(solution, gap=max(gap, solution.gap))
        objective, later = resume(plain, lower)
        history = solution.history + later.history
        solution, restarts = replace(later, method=solution.method, history=history), restarts + 1
    return objective, solution
