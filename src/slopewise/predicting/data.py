"""Open any kind of new data for a model, to predict it or to score it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slopewise import metrics
from slopewise.arrays import Array
from slopewise.datasets.targets import distinct_labels, linear_target, to_labels
from slopewise.encoders.matrix import MatrixEncoder
from slopewise.errors import InputError
from slopewise.inputs import is_frame, is_path, is_sparse, to_weights
from slopewise.model import Model
from slopewise.notes import Note, count, listing, quote
from slopewise.predicting.batch import Batch, Surprises, from_matrix
from slopewise.sources import MemorySource
from slopewise.tables.options import ReadOptions
from slopewise.threads import serial_blas


def open_batch(
    model: Model, data: Any, options: ReadOptions, offset: Any = None, owner: str = "slopewise"
) -> Batch:
    if isinstance(model.encoder, MatrixEncoder) and not (is_frame(data) or is_path(data)):
        return from_matrix(model, model.encoder, data, owner).with_offset(offset)
    from slopewise.predicting import tables

    return tables.from_table(model, _typist(model, data, options)).with_offset(offset)


def _typist(model: Model, data: Any, options: ReadOptions) -> Any:
    from slopewise.predicting import tables
    from slopewise.tables.read import read_table

    if is_sparse(data):
        raise InputError("This model was fitted on a table, so it needs a table or dense rows.")
    return tables.typist_for(model, read_table(data, options, tables.expectation(model)), options)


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
    if y is None:
        return evaluate_tables(model, iter([_typist(model, data, options)]), None, weights, offset)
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
                f"y has {count(values.shape[1], 'column')}, but the model predicts {len(target.names)}."
            )
    batch = replace(
        batch, block=replace(batch.block, target=values, weights=to_weights(weights, rows))
    )
    return _checked(Evaluation(model, _score(batch, None), batch.surprises.notes()))


def evaluate_tables(
    model: Model,
    typists: Iterator[Any],
    all_rows: int | None,
    weights: Any = None,
    offset: Any = None,
) -> Evaluation:
    from slopewise.datasets.chunks import Account
    from slopewise.datasets.remarks import reading_note
    from slopewise.predicting import tables

    sums: Any = None
    account, surprises, first = Account(), Surprises(), None
    for typist in typists:
        batch, read = tables.with_answers(model, typist)
        block = batch.block.weighted(batch.block.weights * to_weights(weights, len(batch.block)))
        part = _score(replace(batch, block=block).with_offset(offset), all_rows)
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
