"""How much of its rows' noise a fit has taken up: its effective degrees of freedom for each row."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.hessian.conjugate_gradients import Progress, conjugate_gradients
from slopewise.engine.hessian.probes import probe, row_ranks
from slopewise.engine.hessian.products import hessian_products
from slopewise.engine.objective import Objective
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array

_FEW = 0.05  # parameters for each row, that it is harmless to count in full
_PROBED_ROWS, _MOST_PROBES, _MOST_STEPS = 1000, 16, 100
_NEAR = 0.02  # of the degrees of freedom that are left


def mean_leverage(problem: Problem, found: Fit) -> float:
    """Of one target, or the mean for several. A lasso has a degree for each term that it keeps."""
    objective, rows = found.objective, problem.distinct_rows
    if found.shrinkage:
        return found.shrinkage.edf / len(found.coef) / rows
    is_free = problem.free & ~found.is_redundant
    if objective.penalty.has_lasso:
        is_free &= found.coef[0] != 0
    count = np.count_nonzero(is_free)
    if count <= _FEW * rows or not objective.penalty.has_smooth_part:
        return float(count / rows)
    return _trace(objective, found.coef[:1], is_free) / rows


def _trace(objective: Objective, coef: Array, is_free: Array) -> float:
    """Of the hat matrix under a ridge, by Hutchinson's estimate."""
    objective = replace(objective, source=objective.source.apart())
    source, family, penalty = objective.source, objective.family, objective.penalty
    rows, weight = objective.moments.rows, objective.moments.weight
    if family.outputs > 1:  # several amounts have one hat matrix
        family = replace(family, outputs=1)
        source = source.map(lambda block: replace(block, target=block.target[:, :1], offset=None))
        objective = replace(objective, source=source, family=family)
    lines, ranks = (
        int(np.clip(_PROBED_ROWS // rows, 1, _MOST_PROBES)),
        row_ranks(objective, coef, coef),
    )
    right = source.total(partial(probe, family, coef, ranks, lines)) * is_free
    of_loss = hessian_products(objective, coef)
    diagonal = source.total(lambda block: block.gram_diagonal(block.curvatures(family, coef)))
    inverse = is_free / np.maximum(diagonal + weight * penalty.diagonal, 1e-300)

    def is_done(progress: Progress) -> Array:
        promised = np.maximum(max(progress.steps, 1) * progress.gain, progress.size)
        return (promised < _NEAR * (rows - progress.gained)) | (progress.size <= 1e-20 * rows)

    _, progress = conjugate_gradients(
        lambda change: (of_loss(change) + weight * penalty.gradient(change)) * is_free,
        lambda residual: residual * inverse,
        right,
        is_done,
        _MOST_STEPS,
    )
    return float(progress.gained.mean())
