"""The model with no terms, which a fit is measured against."""

from dataclasses import replace

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.choose import minimise
from slopewise.fitting.estimation.auxiliary import settled


def null_loss(objective: Objective) -> float:
    """Its mean loss. It keeps the intercept, the offset and a nuisance, and has cuts of its own."""
    if not objective.basis.has_intercept:
        return objective.at_start.value
    family, means = objective.family, objective.moments.target_sums / objective.moments.weight
    if family.response.is_ordered:
        objective = replace(objective, family=family.started(means), memo={})
    if objective.source.has_offset:
        alone, indicators = without_terms(objective), np.zeros(1, bool)
        found = minimise(alone, indicators)
        return (settled(found, indicators) if family.response.is_ordered else found).solution.value
    if not family.classifies:
        return objective.at_start.value
    # A row of each class stands for all of them, which spares a pass.
    scores = np.repeat(objective.constant_scores[:, None], len(means), axis=1)
    return float(objective.family.loss(scores, family.expand(np.arange(len(means)))) @ means)


def without_terms(objective: Objective) -> Objective:
    """Its passes read no column."""
    return Objective(
        source=objective.source.map(_without_columns),
        family=objective.family,
        moments=objective.moments.columns(np.zeros(1, np.intp)),
        basis=Basis.of(np.array([objective.basis.has_intercept]), np.ones(1)),
        penalty=Penalty.none(1),
    )


def _without_columns(block: Block) -> Block:
    return replace(block, dense=block.dense.columns(np.zeros(0, np.intp)), scattered=None)
