"""Rows with gaps under ``missing="auto"``.

Filling a confounder's gaps leaves part of its effect to the columns that it is tied to, and so
makes findings. The estimates therefore come from complete rows, and what a gap means for a
prediction is learned from the others afterwards.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis
from slopewise.engine.solvers.choose import minimise
from slopewise.fitting.problem import Problem
from slopewise.fitting.settings import Settings
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing

_MOST_LOST = 1 / 3


def incomplete_rows(dataset: Dataset) -> int:
    if not any(survey.missing for survey in dataset.surveys):
        return 0
    return dataset.store.total(_count_incomplete)


def _count_incomplete(chunk: Chunk) -> int:
    return int(np.count_nonzero(_incomplete(chunk) & (chunk.weights > 0)))


def _incomplete(chunk: Chunk) -> Array:
    return ~chunk.complete()


def should_leave(dataset: Dataset, settings: Settings, incomplete: int, is_clustered: bool) -> bool:
    """A penalised fit claims nothing about its coefficients, so it uses every row."""
    is_classical = settings.alpha in ("auto", 0) and settings.descent is None
    is_classical = is_classical and not dataset.text_columns
    if not (incomplete and dataset.schema.missing == "auto" and is_classical):
        return False
    is_affordable = incomplete <= _MOST_LOST * dataset.surveys[0].rows
    return is_affordable or settings.asks_for_statistics(is_clustered)


def with_gap_terms(model: Model, dataset: Dataset, complete: Problem) -> Model:
    """Fit the coefficients that only incomplete rows bear on, with all others held."""
    if not incomplete_rows(dataset):
        return model
    design, rows = model.design, dataset.where(_incomplete)
    source = rows.source(design).map(partial(_held, model.bind(), complete.class_weights))
    plain = replace(complete.settings, fit_intercept=False, class_weight=None)
    problem = Problem(rows, design, source, plain)
    slots = problem.free & ~complete.free & (complete.moments.mean == 0)
    if not slots.any():
        return model
    objective = problem.objective(problem.weak_ridge(slots), model.target.family)
    found = minimise(replace(objective, basis=Basis.of(slots, problem.spread)), design.indicators)
    coef = found.objective.basis.coefficients(found.solution.params)[:, design.coef_slots]
    learned = np.flatnonzero(slots[design.coef_slots])
    constant = np.setdiff1d(model.record.status["constant"], learned).astype(int)
    status = model.record.status | {"constant": constant.tolist(), "gap": learned.tolist()}
    return replace(model, coef=model.coef + coef, record=replace(model.record, status=status))


def _held(scorer: Scorer, class_weights: Array | None, block: Block) -> Block:
    weights = (
        block.weights if class_weights is None else block.weights * class_weights[block.target]
    )
    return replace(block, offset=scorer.scores(block).T, weights=weights)


def gap_notes(dataset: Dataset, incomplete: int, left_out: bool, withheld: bool) -> list[Note]:
    """``withheld`` says that filling has cost the fit its p-values."""
    if not incomplete or not isinstance(dataset.plan, Plan):
        return []
    pairs = zip(dataset.plan.features, dataset.surveys, strict=True)
    gaps = {feature.name: survey.missing for feature, survey in pairs if survey.missing}
    places = listing(f"{name} ({rows:,})" for name, rows in gaps.items())
    start = f"{count(incomplete, 'row')} {'has' if incomplete == 1 else 'have'} gaps, in {places}."
    if left_out:
        rest = (
            "The estimates come from the complete rows. Rows with gaps are still predicted, by "
            "terms of their own, and count in the held-out figures."
        )
    else:
        rest = (
            'A missing number got the mean and an "is missing" term, and a missing label a '
            "level of its own."
        )
    if withheld:
        rest += (
            " Filled gaps can make false findings, so there are no p-values. For those, leave out "
            "the columns with most gaps, or pass --missing drop."
        )
    return [Note("missing", f"{start} {rest}", tuple(gaps), incomplete)]
