"""``partial_fit``: a descent that is given its batches one call at a time.

The columns are scaled by the mean and deviation of all rows so far, and the weights that carry on
from call to call are those of the scaled columns.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.checks.remarks import describe_columns
from slopewise.data.dataset import Dataset, MemoryStore, Opened
from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.solvers.descent import Pace, descend_once
from slopewise.errors import InputError
from slopewise.fitting import refusals
from slopewise.fitting.descent.costs import Weighing
from slopewise.fitting.descent.descending import is_scaled, starting_weights
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import State
from slopewise.fitting.training import Trained
from slopewise.model import Model, Record, Result
from slopewise.model.scoring.batch import Batch
from slopewise.options.conflicts import PARTIAL_FIT
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, quote
from slopewise.support.system.threads import serial_blas
from slopewise.terms.columns import Numbers
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.table_design import TableDesign, texts_of

_STATUS = ("constant", "redundant")


@dataclass(frozen=True, eq=False, kw_only=True)
class Progress:
    """What the next call needs, beyond the model."""

    pace: Pace
    weight: float  # of all rows so far
    totals: Array  # their weighted target and exposure, for the baseline of a deviance

    @classmethod
    def of(cls, model: Model) -> "Progress":
        rows, target = model.record.rows, model.target
        has_rate = target.family.response.metrics == "deviance"
        rate = float(target.link.mean(np.array(model.baseline))) if has_rate else 0.0
        return cls(pace=Pace(), weight=rows, totals=rows * np.array([rate, 1.0]))


@serial_blas
def untrained(opened: Opened, spec: Spec) -> Model:
    """The starting weights, with the columns and levels of the first batch."""
    dataset, descent = opened.dataset, spec.descent
    assert descent is not None
    refusals.check(spec, dataset, PARTIAL_FIT)
    design = dataset.learn_design(spec.fit_intercept)
    problem = Problem(dataset, design, dataset.source(design), spec, State.of(spec))
    slots, moments = design.coef_slots, problem.moments
    problem, objective = _scaled(problem, moments.mean[slots], moments.deviation[slots])
    coef = objective.basis.coefficients(starting_weights(problem, objective, descent, None))
    record = Record(
        rows=0,
        alpha=0.0,
        settings={},
        result=_result([], None, opened.notes),
        status={},
        columns=describe_columns(dataset, design),
    )
    return Model(
        target=dataset.target,
        design=design,
        intercept=coef[:, 0],
        coef=coef[:, slots],
        centre=np.zeros(design.size),
        level=coef[:, 0],
        mean=moments.mean[slots],
        deviation=moments.deviation[slots],
        span=moments.span()[:, slots],
        threshold=0.5,
        schema=dataset.schema,
        record=record,
    )


@serial_blas
def advance(batch: Batch, spec: Spec, progress: Progress) -> tuple[Trained, Progress]:
    """One epoch over these rows."""
    model, design, descent = batch.model, batch.design, spec.descent
    assert descent is not None
    problem = _problem(batch, spec)
    weight = progress.weight + problem.moments.weight
    mean, deviation = _merged(model, problem, problem.moments.weight / weight)
    before = _scaled(problem, model.mean, model.deviation)[1].basis
    start = before.parameters(model.slot_coefficients(design, model.intercept, model.coef))
    objective = _scaled(problem, mean, deviation)[1]
    solution, pace = descend_once(objective, start, descent, progress.pace)
    coef, totals = objective.basis.coefficients(solution.params), progress.totals
    if model.target.family.response.metrics == "deviance":
        totals = totals + _totals(model, batch.block)
        model = replace(model, baseline=_baseline(model, totals))
    message = (
        f"partial_fit has made {count(pace.updates, 'update')}. The costs are the last call's."
    )
    notes = [note for note in model.record.result.notes if note.kind == "left_out"]
    notes.append(Note("descent", message))
    record = Record(
        rows=model.record.rows + problem.moments.rows,
        alpha=spec.given_alpha,
        settings=spec.to_plain(),
        result=_result(solution.history, solution.accuracy, notes),
        status={kind: [] for kind in _STATUS},
        penalised=spec.given_alpha > 0,
        weighted=model.record.weighted or problem.is_weighted,
        columns=model.record.columns,
    )
    span = problem.moments.span()[:, design.coef_slots]
    model = replace(
        model,
        design=_with_ranges(model.design, batch),
        intercept=coef[:, 0],
        coef=coef[:, design.coef_slots],
        centre=np.zeros(design.size),
        level=coef[:, 0],
        mean=mean,
        deviation=deviation,
        span=np.array([np.minimum(model.span[0], span[0]), np.maximum(model.span[1], span[1])]),
        threshold=float(spec.threshold),
        record=record,
    )
    weighing = Weighing(design, objective.penalty, problem.class_weights)
    return Trained(model, weighing=weighing), Progress(pace=pace, weight=weight, totals=totals)


def _problem(batch: Batch, spec: Spec) -> Problem:
    model = batch.model
    refusals.check_for_batch(spec, model.target, bool(texts_of(batch.design)))
    for column, level in batch.in_columns.unseen:
        raise InputError(
            f"The level {quote(level)} of {column} was not in the first batch, which settles the "
            "levels. Start with a batch that has them all.",
            column=column,
        )
    rows = Dataset(
        store=MemoryStore(),
        plan=model.design,  # type: ignore[arg-type]  # the design is given, so it is not read
        target=model.target,
        schema=model.schema,
        rows=len(batch.block),
        weights="none",
    )
    return Problem(rows, batch.design, batch.source, spec)


def _scaled(problem: Problem, mean: Array, deviation: Array) -> tuple[Problem, Objective]:
    """Under these statistics of the terms. One that is constant so far still has a weight."""
    problem, design, spec = copy(problem), problem.design, problem.spec
    problem.free = problem.has_coef.copy()
    problem.free[0] = spec.fit_intercept
    problem.spread, origin = np.ones(design.slots), np.zeros(design.slots)
    spread = np.where(deviation > 0, deviation, np.abs(mean))
    problem.spread[design.coef_slots] = np.where(spread > 0, spread, 1)
    origin[design.coef_slots] = mean
    shift = origin * ~design.indicators if spec.fit_intercept and is_scaled(problem) else None
    basis = Basis.of(problem.free, problem.units(spec.scale), shift)
    penalty = problem.penalty(spec.given_alpha)
    return problem, Objective(problem.raw_source, problem.family, problem.moments, basis, penalty)


def _merged(model: Model, problem: Problem, share: float) -> tuple[Array, Array]:
    """The mean and deviation of each term, of whose weight the batch has this ``share``."""
    slots, moments = problem.design.coef_slots, problem.moments
    step = moments.mean[slots] - model.mean
    within = (1 - share) * model.deviation**2 + share * moments.deviation[slots] ** 2
    mean, deviation = model.mean + share * step, np.sqrt(within + share * (1 - share) * step**2)
    return mean, np.where(deviation > 1e-14 * np.abs(mean), deviation, 0)  # else it is rounding


def _totals(model: Model, block: Block) -> Array:
    has_exposure = block.offset is not None and model.target.link.takes_exposure
    exposure = np.exp(block.offset[:, 0]) if has_exposure else 1.0  # type: ignore[index]
    return np.array([block.weights @ block.target[:, 0], np.sum(block.weights * exposure)])


def _baseline(model: Model, totals: Array) -> float:
    with np.errstate(divide="ignore"):  # no count may have been above zero yet
        return float(np.clip(model.target.link.scores(totals[0] / totals[1]), -700, 700))


def _with_ranges(design: Design, batch: Batch) -> Design:
    if not isinstance(design, TableDesign):
        return design
    features = []
    for feature in design.features:
        column, ends = batch.columns[feature.name], feature.range
        if ends and isinstance(column, Numbers):
            values = np.r_[ends, column.values[~column.missing]]
            ends = float(values.min()), float(values.max())
        features.append(replace(feature, range=ends))
    return replace(design, features=tuple(features))


def _result(costs: list[float], accuracy: list[float] | None, notes: list[Note]) -> Result:
    return Result(
        converged=False,
        passes=1,
        gap=np.inf,
        method="descent",
        history=costs,
        accuracy_history=accuracy,
        notes=notes,
    )
