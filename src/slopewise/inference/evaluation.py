"""Compare a model's predictions with known answers."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from slopewise.data.account import Account, ReadingRemarks
from slopewise.data.arguments import Arguments, to_answers
from slopewise.data.domains import first_undefined
from slopewise.data.reading.options import ReadOptions
from slopewise.data.targets import check_answers, code_target
from slopewise.data.trials import with_given_trials
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.data import open_batch, typed_tables
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, to_weights
from slopewise.support.memory import Budget
from slopewise.support.notes import Note, count, listing, quote
from slopewise.support.threads import serial_blas

if TYPE_CHECKING:
    from slopewise.data.typed import TypedTable

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: Model
    sums: metrics.Sums
    notes: list[Note] = field(default_factory=list)

    def figures(self) -> dict[str, Any]:
        return self.sums.figures(self.model.target)


def coded(model: Model, y: Any, rows: int, trials: Any = None) -> tuple[Array, Array]:
    """``y`` as the model's target is stored, with -1 for a label that is no class; and the weight
    that the trials give each row.
    """
    if trials is None and model.schema.trials is not None:
        raise InputError("The model's target counts successes, so y needs its trials: pass trials.")
    target, answers = model.target, to_answers(y, rows, model.target.classifies)
    if not target.classifies and len(answers) != len(target.names):
        raise InputError(
            f"y has {count(len(answers), 'column')}, but the model predicts {len(target.names)}."
        )
    answers, weights = with_given_trials(target.family, answers, np.ones(rows), trials)
    check_answers(target.family, answers)
    if target.transform and (row := first_undefined(target.transform, answers[0])) is not None:
        message = f"Row {row + 1} of y gives {target.transform.label} no finite value."
        raise InputError(message, place=f"row {row + 1}")
    return code_target(target, answers), weights


def evaluate(model: Model, data: Any, arguments: Arguments, options: ReadOptions) -> Evaluation:
    """Without ``y``, the data is a table that holds the target."""
    if is_dask(data):
        return _evaluate_partitions(model, options, data, arguments)
    y, weights, offset = arguments.y, arguments.weights, arguments.offset
    if y is None:
        if arguments.trials is not None:
            raise InputError("trials goes with y. Without y, the table's own column is read.")
        budget = Budget.of(None) if weights is None and offset is None else Budget(sys.maxsize)
        return evaluate_tables(model, typed_tables(model, data, options, budget), weights, offset)
    batch = answered_batch(open_batch(model, data, options, offset), y, arguments.trials)
    weights = batch.block.weights * to_weights(weights, len(batch.block))
    batch = replace(batch, block=batch.block.weighted(weights))
    return _checked(Evaluation(model, _score(batch, None), batch.surprises.notes()))


def answered_batch(batch: Batch, y: Any, trials: Any = None) -> Batch:
    target = batch.model.target
    values, weights = coded(batch.model, y, len(batch.block), trials)
    if target.classifies and (values < 0).any():
        raise InputError(
            f"Row {np.argmax(values < 0) + 1} of y is not one of the model's classes, "
            f"{listing(map(quote, target.classes))}."
        )
    return replace(batch, block=replace(batch.block, target=values, weights=weights))


def on_partitions(
    function: Callable[[Any, Arguments], Result], data: Any, arguments: Arguments
) -> list[Result]:
    """``function`` of each partition of Dask data that has rows, computed where it lies."""
    from slopewise.data.dask_parts import paired
    from slopewise.engine.sources.cluster import ClusterStore

    def of_partition(pair: tuple[Any, dict[str, Any]]) -> tuple[None, list[Result]]:
        X, own = pair
        return None, [function(X, Arguments(**{"y": None} | own))] if len(X) else []

    store = ClusterStore()
    _, found = store.filled(
        store.bind(of_partition, one) for one in paired(data, arguments.given())
    )
    return [one for some in found for one in some]


def _evaluate_partitions(
    model: Model, options: ReadOptions, data: Any, arguments: Arguments
) -> Evaluation:
    if not (parts := on_partitions(partial(evaluate, model, options=options), data, arguments)):
        raise InputError("There are no rows to evaluate on.")
    notes = dict.fromkeys(note for one in parts for note in one.notes if note.is_warning)
    return Evaluation(model, reduce(add, (one.sums for one in parts)), list(notes))


def evaluate_tables(
    model: Model,
    parts: Iterator["TypedTable"],
    weights: Any = None,
    offset: Any = None,
) -> Evaluation:
    from slopewise.model.scoring import tables

    sums: Any = None
    account, surprises, remarks = Account(), Surprises(), ReadingRemarks()
    for typed in parts:
        batch, read = tables.with_answers(model, typed)
        block = batch.block.weighted(batch.block.weights * to_weights(weights, len(batch.block)))
        part = _score(replace(batch, block=block).with_offset(offset), account.rows + read.rows)
        sums = part if sums is None else sums + part
        account, surprises = account + read, surprises + batch.surprises
        remarks += typed.remarks()
    notes = [remarks.note(account.rows), *account.notes(), *surprises.notes()]
    return _checked(Evaluation(model, sums, notes))


@serial_blas
def _score(batch: Batch, all_rows: int | None) -> metrics.Sums:
    batch.check()
    return metrics.score(batch.scorer, batch.source, all_rows)


def _checked(evaluation: Evaluation) -> Evaluation:
    if not evaluation.sums.rows:
        raise InputError("There are no rows with a target to evaluate on.")
    return evaluation
