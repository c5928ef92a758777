"""Compare a model's predictions with known answers."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from slopewise.data.account import Account, ReadingRemarks
from slopewise.data.arguments import Arguments, to_answers, to_labels
from slopewise.data.formulas.domains import first_undefined
from slopewise.data.reading.options import ReadOptions
from slopewise.data.targets.coding import check_answers, code_target
from slopewise.data.targets.trials import with_given_trials
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.inference import metrics
from slopewise.inference.sample import Sample
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.data import open_batches, typed_tables
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, to_weights
from slopewise.support.notes import Note, count, listing, quote
from slopewise.support.system.memory import Budget
from slopewise.support.system.threads import serial_blas

if TYPE_CHECKING:
    from slopewise.data.typed import TypedTable

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: Model
    sums: metrics.Sums
    notes: list[Note] = field(default_factory=list)
    sample: Sample | None = None  # none of Dask data, whose rows have no one numbering

    def figures(self) -> dict[str, Any]:
        return self.sums.figures(self.model.target)


def coded(model: Model, y: Any, rows: int, trials: Any = None) -> tuple[Array, Array]:
    """``y`` as the model's target is stored, with -1 for a label that is no class; and the weight
    that the trials give each row.
    """
    if trials is None and model.schema.trials is not None:
        raise InputError("The model's target counts successes, so y needs its trials: pass trials.")
    target = model.target
    if target.classifies and len(target.names) > 1 and np.shape(y)[1:] == (len(target.names),):
        y = _named_classes(target.names, y, rows)
    answers = to_answers(y, rows, target.classifies)
    if not target.classifies and len(answers) != len(target.names):
        raise InputError(
            f"y has {count(len(answers), 'column')}, but the model predicts {len(target.names)}."
        )
    if len(answers) > 1 and set(given := Arguments(y=y).target_names(False)) == set(target.names):
        answers = tuple(answers[given.index(name)] for name in target.names)
    answers, weights = with_given_trials(target.family, answers, np.ones(rows), trials)
    check_answers(target.family, answers)
    if target.transform and (row := first_undefined(target.transform, answers[0])) is not None:
        message = f"Row {row + 1} of y gives {target.transform.label} no finite value."
        raise InputError(message, place=f"row {row + 1}")
    return code_target(target, answers), weights


def _named_classes(names: tuple[str, ...], one_hot: Any, rows: int) -> Array:
    """For a model whose classes were columns of a table: by their names, or else in order."""
    given = Arguments(y=one_hot).target_names(False)
    return np.array(given if set(given) == set(names) else names)[to_labels(one_hot, rows)]


def evaluate(model: Model, data: Any, arguments: Arguments, options: ReadOptions) -> Evaluation:
    """Without ``y``, the data is a table that holds the target."""
    return evaluate_each([model], data, [arguments], options)[0]


def evaluate_each(
    models: Sequence[Model],
    data: Any,
    arguments: Sequence[Arguments],
    options: ReadOptions,
    budget: Budget | None = None,
) -> list[Evaluation]:
    """The models of one fit, whose arguments differ only in ``y``. A file is read once for all."""
    if is_dask(data):
        pairs = zip(models, arguments, strict=True)
        return [_evaluate_partitions(model, options, data, own) for model, own in pairs]
    given = arguments[0]
    if given.y is not None:
        return list(
            map(_evaluate_batch, open_batches(models, data, options, given.offset), arguments)
        )
    if given.trials is not None:
        raise InputError("trials goes with y. Without y, the table's own column is read.")
    if given.weights is not None or given.offset is not None:
        budget = Budget(sys.maxsize)
    parts = typed_tables(models[0], data, options, budget or Budget.of(None))
    return _evaluate_tables(models, parts, given)


def _weighted(batch: Batch, weights: Any) -> Batch:
    block = batch.block
    return replace(batch, block=block.weighted(block.weights * to_weights(weights, len(block))))


def _evaluate_batch(batch: Batch, given: Arguments) -> Evaluation:
    batch = _weighted(answered_batch(batch, given.y, given.trials), given.weights)
    sums = _score(batch, None)
    sample = Sample.of_batch(batch, sums.mistakes.numbers)
    return _checked(Evaluation(batch.model, sums, batch.in_columns.notes(), sample))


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
    from slopewise.data.loading.dask_parts import paired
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


def _evaluate_tables(
    models: Sequence[Model], parts: Iterator["TypedTable"], given: Arguments
) -> list[Evaluation]:
    totals = [_RunningEvaluation(model) for model in models]
    for typed in parts:
        for total in totals:
            total.add(typed, given)
    return [total.evaluation() for total in totals]


class _RunningEvaluation:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._sums: Any = None
        self._samples: list[Sample] = []
        self._account, self._surprises, self._remarks = Account(), Surprises(), ReadingRemarks()

    def add(self, typed: "TypedTable", given: Arguments) -> None:
        from slopewise.model.scoring import tables

        batch, account = tables.with_answers(self._model, typed)
        before = self._account.rows
        self._account += account
        self._surprises += batch.in_columns
        self._remarks += typed.remarks()
        batch = _weighted(batch, given.weights).with_offset(given.offset)
        sums = _score(batch, self._account.rows)
        self._samples.append(Sample.of_batch(batch, sums.mistakes.numbers, before))
        sums = replace(sums, mistakes=sums.mistakes.after(before))
        self._sums = sums if self._sums is None else self._sums + sums

    def evaluation(self) -> Evaluation:
        account = self._account
        notes = [self._remarks.note(account.rows), *account.notes(), *self._surprises.notes()]
        return _checked(Evaluation(self._model, self._sums, notes, Sample.joined(self._samples)))


@serial_blas
def _score(batch: Batch, all_rows: int | None) -> metrics.Sums:
    batch.check()
    return metrics.score(batch.scorer, batch.source, all_rows)


def _checked(evaluation: Evaluation) -> Evaluation:
    if not evaluation.sums.rows:
        raise InputError("There are no rows with a target to evaluate on.")
    return evaluation
