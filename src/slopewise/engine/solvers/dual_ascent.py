"""Coordinate ascent on the dual, run until the ridge proves the gap small or progress stalls.

Shalev-Shwartz and Zhang (2013), "Stochastic dual coordinate ascent methods for regularized loss
minimization".
"""

from dataclasses import replace

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.engine.objective.dual import Dual
from slopewise.engine.solvers.bounded_quasi_newton import bounded_quasi_newton
from slopewise.engine.solvers.solution import TOLERANCE, Solution
from slopewise.support import progress

_SWEEPS = 400
_TRIAL = 6
_BRISK = 0.04  # what two sweeps leave of the gain
_PATIENCE = 16
_STALLED = 0.3  # what doubling the sweeps leaves of the gain


def dual_ascent(objective: Objective) -> Solution:
    """Gains say when to look; only the gradient over all rows says that the answer is good."""
    dual, best = Dual(objective), objective.at_start
    history, gains, promising = [best.value], list[float](), 0.5 * TOLERANCE * best.value
    for done in range(1, _SWEEPS + 1):
        progress.report("Fitting")
        gains.append(dual.sweep())
        if done == _TRIAL and gains[-1] > max(_BRISK * gains[-3], promising):
            # Columns that most rows share slow the sweeps down, but not L-BFGS.
            other = bounded_quasi_newton(objective, dual.params, impatient=True)
            if other.converged:
                return replace(other, method="dual-ascent", history=history + other.history)
        stalled = done >= _PATIENCE and not gains[-1] < _STALLED * gains[done // 2]
        if gains[-1] > promising and not stalled and done < _SWEEPS:
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            point = objective.evaluate(dual.params)
        if point.value <= best.value:
            best = point
            history.append(best.value)
        gap = objective.gap_bound(best)
        if gap <= 0.5 * TOLERANCE or stalled or not gains[-1] > 0:
            break
        promising = gains[-1] * max(0.3 * TOLERANCE / gap, 1e-4)
    return Solution("dual-ascent", best.params, best.value, gap, history)
