"""Compare a model's predictions with known answers."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.data.reading.options import ReadOptions
from slopewise.data.targets import distinct_labels, linear_target, to_labels
from slopewise.engine.sources import MemorySource
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch, Surprises
from slopewise.model.scoring.data import open_batch, typists
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, to_weights
from slopewise.support.memory import Budget
from slopewise.support.notes import Note, count, listing, quote
from slopewise.support.threads import serial_blas

if TYPE_CHECKING:
    from slopewise.data.reading.typist import Typist


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: Model
    sums: metrics.Sums
    notes: list[Note] = field(default_factory=list)

    def figures(self) -> dict[str, Any]:
        return self.sums.figures(self.model.target)


def codes_of(model: Model, y: Any, rows: int) -> Array:
    labels, places = distinct_labels(to_labels(y, rows))
    return model.target.codes_of(labels.tolist())[places]


def evaluate(
    model: Model, data: Any, y: Any, weights: Any, offset: Any, options: ReadOptions
) -> Evaluation:
    """Without ``y``, the data is a table that holds the target."""
    if is_dask(data):
        return _evaluate_partitions(model, options, data, y, weights, offset)
    if y is None:
        budget = Budget.of(None) if weights is None and offset is None else Budget(sys.maxsize)
        return evaluate_tables(model, typists(model, data, options, budget), weights, offset)
    batch = open_batch(model, data, options, offset)
    rows, target = len(batch.block), model.target
    if target.classifies:
        values = codes_of(model, y, rows)
        if (values < 0).any():
            raise InputError(
                f"Row {np.argmax(values < 0) + 1} of y is not one of the model's classes, "
                f"{listing(map(quote, target.classes))}."
            )
    else:
        values = linear_target(y, rows)[1]
        if values.shape[1] != len(target.names):
            raise InputError(
                f"y has {count(values.shape[1], 'column')}, but the model predicts "
                f"{len(target.names)}."
            )
    batch = replace(
        batch, block=replace(batch.block, target=values, weights=to_weights(weights, rows))
    )
    return _checked(Evaluation(model, _score(batch, None), batch.surprises.notes()))


def _evaluate_partitions(
    model: Model, options: ReadOptions, data: Any, *per_row: Any
) -> Evaluation:
    from slopewise.data.collections import aligned_partitions
    from slopewise.engine.sources.cluster import ClusterStore

    def of_partition(X: Any, y: Any, weights: Any, offset: Any) -> tuple[None, list[Evaluation]]:
        return None, [evaluate(model, X, y, weights, offset, options)] if len(X) else []

    store = ClusterStore()
    _, found = store.filled(
        store.bind(of_partition, *row) for row in aligned_partitions(data, list(per_row))
    )
    if not (parts := [one for some in found for one in some]):
        raise InputError("There are no rows to evaluate on.")
    notes = dict.fromkeys(note for one in parts for note in one.notes if note.is_warning)
    return Evaluation(model, reduce(add, (one.sums for one in parts)), list(notes))


def evaluate_tables(
    model: Model,
    parts: Iterator["Typist"],
    weights: Any = None,
    offset: Any = None,
) -> Evaluation:
    from slopewise.data.chunks import Account
    from slopewise.data.remarks import reading_note
    from slopewise.model.scoring import tables

    sums: Any = None
    account, surprises, first = Account(), Surprises(), None
    for typist in parts:
        batch, read = tables.with_answers(model, typist)
        block = batch.block.weighted(batch.block.weights * to_weights(weights, len(batch.block)))
        part = _score(replace(batch, block=block).with_offset(offset), account.rows + read.rows)
        sums, first = part if sums is None else sums + part, first or typist
        account, surprises = account + read, surprises + batch.surprises
    assert first is not None
    return _checked(
        Evaluation(
            model, sums, [reading_note(first, account.rows), *account.notes(), *surprises.notes()]
        )
    )


@serial_blas
def _score(batch: Batch, all_rows: int | None) -> metrics.Sums:
    batch.check()
    return metrics.score(batch.scorer, MemorySource.of(batch.block, compiled=False), all_rows)


def _checked(evaluation: Evaluation) -> Evaluation:
    if not evaluation.sums.rows:
        raise InputError("There are no rows with a target to evaluate on.")
    return evaluation
