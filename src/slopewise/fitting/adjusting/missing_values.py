"""Rows with missing values under ``missing="auto"``.

Filling a confounder's gaps leaves part of its effect to the columns that it is tied to, and so
makes findings. The tests therefore come from complete rows. What a gap means for a prediction is
learned from the others afterwards. A fit to all rows, filled, predicts instead where it is clearly
better on those rows, or where the complete rows are few.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis
from slopewise.engine.objective.units import loss_unit, pearson_sum
from slopewise.engine.solvers.choose import Minimum, minimise
from slopewise.fitting.estimation.left_out import CLEARLY, cost_of
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.weak_prior import plain_ridge
from slopewise.fitting.spec.spec import Spec
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing
from slopewise.terms import Category, Interaction, Product, RandomEffects, Term

_EVIDENT = 2.0  # the gain in log-likelihood that a few rows must show


def incomplete_rows(dataset: Dataset) -> int:
    if not any(survey.missing for survey in dataset.surveys):
        return 0
    return dataset.store.total(_count_incomplete)


def _count_incomplete(chunk: Chunk) -> int:
    return int(np.count_nonzero(_incomplete(chunk) & (chunk.weights > 0)))


def _incomplete(chunk: Chunk) -> Array:
    return ~chunk.complete()


def can_leave(dataset: Dataset, spec: Spec, incomplete: int) -> bool:
    """A penalised fit claims nothing about its coefficients, so it uses every row."""
    is_classical = spec.alpha in ("auto", 0) and spec.descent is None
    is_classical = is_classical and not (dataset.text_columns or spec.flexible)
    return bool(incomplete) and dataset.schema.missing == "auto" and is_classical


def fills_better(filled: Model, left: Model, dataset: Dataset, problem: Problem) -> bool:
    """Whether the ``filled`` fit predicts the rows with gaps clearly better than the one that
    ``left`` them out, as where another column can stand in. ``problem`` is the filled fit's.
    """
    rows, family = dataset.where(_incomplete), filled.target.family
    (own, weight), (other, _) = (
        rows.source(one.design).total(partial(_loss_sums, one.bind(), problem.class_weights))
        for one in (filled, left)
    )
    noise = 2 * own / weight if family.has_dispersion or family.checks_dispersion else 1.0
    # The filled fit has seen these rows, which flatters it by twice the cost of its parameters.
    flattery = 2 * cost_of(int(problem.free.sum()), problem.observations)
    seen = problem.observations * weight / problem.moments.weight
    needed = max(CLEARLY * own / weight, noise * _EVIDENT / seen)
    return not (other - own) / weight - noise * flattery < needed


@np.errstate(over="ignore", invalid="ignore")
def _loss_sums(scorer: Scorer, class_weights: Array | None, block: Block) -> Array:
    rows, family = _held(scorer, class_weights, block.with_weight()), scorer.target.family
    assert rows.offset is not None
    losses = family.loss(rows.offset.T, family.expand(rows.target))
    return np.array([losses @ rows.weights, rows.weights.sum()])


def with_gap_terms(model: Model, dataset: Dataset, complete: Problem) -> Model:
    """Fit the coefficients that only incomplete rows bear on, with all others held.

    A level that no complete row has starts as the average level. It then learns an effect of its
    own, but no interactions: a few rows would make those wild, and tie them to the references.
    """
    if not dataset.store.total(_count_incomplete):
        return model
    design, rows = model.design, dataset.where(_incomplete)
    coef, (is_new, is_held) = model.coef.copy(), np.zeros((2, design.size), bool)
    for term, coefs, _ in design.placed:
        coef[:, coefs], is_new[coefs] = _with_average_levels(term, coef[:, coefs])
        is_held[coefs] = is_new[coefs] & (len(term.columns) > 1) | isinstance(term, RandomEffects)
    scorer = replace(model, coef=coef).bind()
    source = rows.source(design).map(partial(_held, scorer, complete.class_weights))
    plain = replace(complete.spec, fit_intercept=False, class_weight=None)
    problem = Problem(rows, design, source, plain)
    was_empty = (~complete.free & (complete.moments.mean == 0))[complete.design.coef_slots]
    is_fitted = ((problem.free[design.coef_slots] & was_empty) | is_new) & ~is_held
    if is_fitted.any():
        slots = np.isin(np.arange(design.slots), design.coef_slots[is_fitted])
        ridge = plain_ridge(problem, problem.weak_alpha * _dispersion(model, complete), slots)
        objective = problem.objective(ridge, model.target.family)
        objective = replace(objective, basis=Basis.of(slots, problem.spread))
        found = minimise(objective, design.indicators)
        change = found.objective.basis.coefficients(found.solution.params)
        coef = coef + _evident_share(found, problem.observations) * change[:, design.coef_slots]
    learned = np.flatnonzero(is_fitted | is_new)
    constant = np.setdiff1d(model.record.status["constant"], learned).astype(int)
    status = model.record.status | {"constant": constant.tolist(), "gap": learned.tolist()}
    return replace(model, coef=coef, record=replace(model.record, status=status))


def _evident_share(found: Minimum, rows: float) -> float:
    """Of what so many ``rows`` with gaps ask for, the share that chance would not explain.

    That is James and Stein's factor, as empirical Bayes gives it. Most gaps mean nothing.
    """
    objective, family, noise = found.objective, found.objective.family, 1.0
    if family.has_dispersion or family.checks_dispersion:
        change = objective.basis.coefficients(found.solution.params)
        before, after = (
            objective.source.reduce(partial(pearson_sum, family, x)) for x in (0 * change, change)
        )
        # The terms have taken their own part of the noise, which is put back as it was.
        noise = after + before * min(objective.basis.size / rows, 1)
        noise /= objective.moments.weight * family.outputs
    chance = noise * objective.basis.size * (family.outputs - family.has_free_shift)
    gain = 2 * rows * (objective.at_start.value - found.solution.value)
    return 1 - chance / gain if gain > chance else 0.0


def _dispersion(model: Model, complete: Problem) -> float:
    scorer = model.bind(complete.design)
    objective = complete.objective(complete.penalty(0), model.target.family)
    source = complete.raw_source.map(partial(Block.centred, centre=scorer.centre))
    return loss_unit(replace(objective, source=source), scorer.coef)


def _with_average_levels(term: Term, coef: Array) -> tuple[Array, Array]:
    """Also which of the coefficients are of a level that has no share of the complete rows."""
    axes = _shares(term)
    if all(shares.all() for shares in axes):
        return coef, np.zeros(term.size, bool)
    table = coef.reshape(len(coef), *map(len, axes)).copy()
    is_new = np.zeros(table.shape[1:], bool)
    for axis, shares in enumerate(axes):
        along = np.moveaxis(table, 1 + axis, -1)
        along[..., shares == 0] = (along @ shares)[..., None]
        np.moveaxis(is_new, axis, -1)[..., shares == 0] = True
    return table.reshape(coef.shape), is_new.ravel()


def _shares(term: Term) -> list[Array]:
    """For each axis of its table of coefficients: the levels' shares, or ones for other places."""
    if isinstance(term, Category):
        return [term.feature.share_line[term.coef_slots]]
    if isinstance(term, Interaction):
        return [shares for part in term.parts for shares in _shares(part)]
    if isinstance(term, Product) and term.has_levels:
        return [one.share_line[1:] for one, _ in term.factors if one.is_category]
    return [np.ones(term.size)]


def _held(scorer: Scorer, class_weights: Array | None, block: Block) -> Block:
    weights = (
        block.weights if class_weights is None else block.weights * class_weights[block.target]
    )
    return replace(block, offset=scorer.scores(block).T, weights=weights)


def gap_notes(
    dataset: Dataset, incomplete: int, is_left: bool, is_tested: bool, is_withheld: bool
) -> list[Note]:
    """The rows with gaps may be left out of what predicts, or only of what is tested.

    ``is_withheld`` says that filling has cost a classical fit its p-values.
    """
    if not incomplete or not isinstance(dataset.plan, Plan):
        return []
    pairs = zip(dataset.plan.features, dataset.surveys, strict=True)
    gaps = {feature.name: survey.missing for feature, survey in pairs if survey.missing}
    places = listing(f"{name} ({rows:,})" for name, rows in gaps.items())
    has = "has" if incomplete == 1 else "have"
    start = f"{count(incomplete, 'row')} {has} missing values, in {places}."
    filling = 'missing number got the mean and an "is missing" term, and a missing label a level'
    if is_left:
        rest = (
            "The estimates come from the complete rows. The others are still predicted, by "
            "terms of their own, and count in the held-out figures."
        )
    elif is_tested:
        rest = (
            "The estimates and tests come from the complete rows. Predictions and coef_ come from "
            f"all rows, where a {filling} of its own."
        )
    else:
        rest = f"A {filling} of its own."
    if is_withheld:
        rest += (
            " Filled values can make false findings, and the complete rows are too few to test, so "
            "there are no p-values. For those, leave out the columns with most missing values."
        )
    return [Note("missing", f"{start} {rest}", tuple(gaps), incomplete)]
