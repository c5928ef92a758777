"""Coordinate ascent on the dual, run until the ridge proves the gap small or progress stalls.

Shalev-Shwartz and Zhang (2013), "Stochastic dual coordinate ascent methods for regularized loss
minimization".
"""

from dataclasses import replace

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.engine.objective.dual import Dual, WholeRows, can_sweep
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.engine.solvers.wide_ridge import wide_ridge
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_GREATEST_REACH = 3  # the variance of a row's score, over that of its noise
_SWEEPS = 400
_TRIAL = 6
_BRISK = 0.3  # what two sweeps leave of the gain
_PATIENCE = 16
_STALLED = 0.2  # what doubling the sweeps leaves of the gain


def has_dual(objective: Objective) -> bool:
    """For a large sparse matrix, all under a ridge. On tall data a weak one slows the sweeps."""
    shape, moments = objective.source.shape, objective.moments
    is_large = shape.entries * objective.family.outputs >= shape.compiled_from
    if not (is_large and can_sweep(objective)) or objective.penalty.has_blocks:
        return False
    if not objective.term_ridge.all():
        return False
    if objective.basis.size > moments.rows:
        return True
    reach = _variances(objective) @ moments.deviation**2 / moments.rows
    return bool(reach * objective.typical_curvature < _GREATEST_REACH)


def _variances(objective: Objective) -> Array:
    ridge = objective.penalty.ridge
    return np.divide(
        1, ridge, out=np.zeros(len(ridge)), where=objective.basis.slots_in_use & (ridge > 0)
    )


@np.errstate(over="ignore", invalid="ignore")
def dual_ascent(objective: Objective, dual: Dual | None = None) -> Solution:
    """Gains say when to look; only the gradient over all rows says that the answer is good."""
    dual, best = dual or Dual(objective, _variances(objective), WholeRows.of(objective)), None
    rows, levels = dual.rows, objective.start()[:, :1]
    history = [
        rows.loss(objective.family, np.broadcast_to(levels + rows.offset, rows.target.shape))
    ]
    gains, promising = list[float](), 0.5 * TOLERANCE * history[0]
    for done in range(1, _SWEEPS + 1):
        progress.report("Fitting")
        gains.append(dual.sweep())
        if done == _TRIAL and gains[-1] > max(_BRISK * gains[-3], promising):
            # Columns that most rows share slow the sweeps down, but not L-BFGS.
            start = objective.basis.parameters(dual.coef)
            other = wide_ridge(objective, start, impatient=True)
            if other.converged:
                return replace(other, method="dual-ascent", history=history + other.history)
        if done == 2:  # the loss is by now near its last value, which may be far below the first
            promising = TOLERANCE * rows.loss(objective.family, dual.scores)
        stalled = done >= _PATIENCE and not gains[-1] < _STALLED * gains[done // 2]
        if gains[-1] > promising and not stalled and done < _SWEEPS:
            continue
        point = objective.evaluate(objective.basis.parameters(dual.coef))
        if point.value <= history[-1]:
            best = point
            history.append(best.value)
        gap = objective.gap_bound(best := best or objective.at_start)
        if gap <= 0.5 * TOLERANCE or stalled or not gains[-1] > 0:
            break
        promising = gains[-1] * max(0.5 * TOLERANCE / gap, 1e-4)
    assert best is not None
    return Solution("dual-ascent", best.params, best.value, gap, history)
