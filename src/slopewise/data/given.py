"""Open the arguments of an estimator's ``fit`` as a dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.data.dataset import Opened
from slopewise.data.matrix import MatrixDataset
from slopewise.data.schema import Reading
from slopewise.data.targets import class_target, linear_target, to_ids
from slopewise.errors import InputError
from slopewise.families.target import Label, Target
from slopewise.support.arrays import Array
from slopewise.support.inputs import (
    fit_offset,
    is_dask,
    is_frame,
    is_path,
    to_offset,
    to_weights,
)
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.matrix_input import to_matrix


def open_given(
    X: Any,
    y: Any,
    classifies: bool,
    positive: Label | None,
    weights: Any = None,
    offset: Any = None,
    clusters: Any = None,
    groups: Any = None,
) -> Opened:
    if is_path(X):
        raise InputError(
            "X must be an array or a dataframe. To fit a file, call slopewise.fit(path)."
        )
    if is_dask(X):
        from slopewise.data.collections import open_collection

        return open_collection(X, y, classifies, positive, weights, offset, clusters, groups)
    table = names = None
    if is_frame(X):
        from slopewise.data.reading.frames import from_frame, is_plain_numbers

        table = from_frame(X)
        if is_plain_numbers(table):
            names = tuple(table.columns)
            X, table = (
                X
                if hasattr(X, "iloc")
                else np.array([c.to_numpy() for c in table.columns.values()]).T,
                None,
            )
    matrix = None if table else to_matrix(X)
    shape = (table.rows, len(table.columns)) if table else matrix.shape  # type: ignore[union-attr]
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if not size:
            raise InputError(
                f"X has 0 {what} (shape={tuple(shape)}) while a minimum of 1 is required."
            )
    rows = shape[0]
    weights = to_weights(weights, rows)
    if not weights.any():
        raise InputError("There are no rows to fit: every weight is zero.")
    target, values = class_target(y, weights, positive) if classifies else linear_target(y, rows)
    per_row = {
        "weights": weights,
        "offset": fit_offset(
            to_offset(offset, rows), target.family.outputs, target.family.has_free_shift
        ),
        "clusters": to_ids(clusters, "clusters", rows),
        "groups": to_ids(groups, "groups", rows),
    }
    reading = Reading(has_offset=offset is not None)
    if table:
        return _open_frame(table, target, values, reading, per_row)
    return Opened(
        MatrixDataset.of(matrix, MatrixEncoder(shape[1], names), target, reading, values, **per_row)
    )


def _open_frame(
    table: Any, target: Target, values: Array, reading: Reading, per_row: dict[str, Any]
) -> Opened:
    from slopewise.data.chunks import Chunk
    from slopewise.data.leaks import leak_notes
    from slopewise.data.options import TableOptions
    from slopewise.data.plan import Roles, make_plan
    from slopewise.data.reading.options import ReadOptions
    from slopewise.data.reading.typist import Typist
    from slopewise.data.remarks import column_notes, describe_columns
    from slopewise.data.table import TableDataset

    typist = Typist(table, ReadOptions())
    plan, columns = make_plan(typist, Roles(), TableOptions(), keep_numbers=True)
    chunk = Chunk(columns, np.arange(table.rows), target=values, **per_row).with_weight()
    reading = replace(reading, columns=tuple(table.columns), decimal=typist.mark)
    surveys = chunk.survey
    notes = [*plan.notes(), *column_notes(plan, surveys), *leak_notes(chunk, target)]
    return Opened(
        TableDataset(chunk, plan, target, reading), notes, describe_columns(plan, surveys, reading)
    )
