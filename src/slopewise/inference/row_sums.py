"""Hand a family the sums over a fit's rows that it asks for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.support.arrays import Array

_STEPS, _LONGEST_STEP = 100, 3.0


def fitted_rows(objective: Objective, coef: Array) -> FittedRows:
    """``coef`` is of the slots; a single one is a constant, for which no column is read."""
    return FittedRows(
        total=lambda term: objective.source.reduce(partial(_apply, term, objective.family, coef)),
        rows=objective.moments.rows,
        weight=objective.moments.weight,
    )


def _apply(term: Callable[[Rows], Any], family: Family, coef: Array, block: Block) -> Any:
    if coef.size > 1:
        scores = block.scores(coef)[0]
    else:
        scores = coef[0] + (np.zeros(len(block)) if block.offset is None else block.offset[:, 0])
    kept = slice(None) if block.weights.all() else block.weights > 0
    target, weights = block.target[kept], block.weights[kept]
    return term(
        Rows(scores[kept], family.expand(target)[0], weights, family.response.trials(target))
    )


def constant_score(objective: Objective) -> float:
    """The intercept of the model that has no terms, but has the offset."""
    moments = objective.moments
    if (
        own := objective.family.best_constant(fitted_rows(objective, np.zeros((1, 1))))
    ) is not None:
        return own
    score = float(objective.constant_scores[0] - moments.offset_sums[0] / moments.weight)
    low, high, unit = -np.inf, np.inf, objective.family.link.unit
    for _ in range(_STEPS if objective.source.has_offset else 0):
        rows = fitted_rows(objective, np.array([[score]]))
        slope, curvature = rows.total(partial(derivative_sums, objective.family))
        low, high = (score, high) if slope < 0 else (low, score)
        step = -slope / max(curvature, abs(slope) / (_LONGEST_STEP * unit), 1e-300)
        score = score + step if low <= score + step <= high else (low + high) / 2
        if abs(step) < 1e-5 * unit:
            break
    return float(score)


def derivative_sums(family: Family, rows: Rows) -> Array:
    scores, target = rows.scores[None], rows.target[None]
    return (
        np.vstack([family.slopes(scores, target), family.curvature(scores, target)]) @ rows.weights
    )
