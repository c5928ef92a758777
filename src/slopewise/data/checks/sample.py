"""A few thousand rows to look at, which are the same on every route."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter
from slopewise.terms.columns import Column, Numbers, PlainColumn
from slopewise.terms.designs.matrix_design import MatrixDesign

_ROWS = 3000


def sample_columns(dataset: Dataset) -> tuple[dict[str, Any], Array]:
    return sample_rows(dataset)[:2]


def sample_rows(dataset: Dataset) -> tuple[dict[str, Any], Array, Array]:
    """The features, the target and the weights. A matrix without names has no columns."""
    plan = dataset.plan
    if isinstance(plan, MatrixDesign) and plan.names is None:
        return {}, np.zeros(0), np.zeros(0)
    first, *rest = parts = dataset.store.total(partial(_some, -(-dataset.rows // _ROWS)))
    target = np.concatenate([part.target for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    if isinstance(plan, MatrixDesign):
        lines = np.concatenate([part.matrix for part in parts], dtype=np.float64).T
        return dict(zip(plan.inputs, map(Numbers, lines), strict=True)), target, weights
    columns = {
        name: column.joined([part.columns[name] for part in rest])
        for name, column in first.columns.items()
    }
    return columns, target, weights


def _some(one_in: int, chunk: Chunk) -> list[Any]:
    """One row from each run of ``one_in``, by their places in all the data."""
    numbers = chunk.numbers
    runs = (
        np.arange(numbers[0] // one_in, numbers[-1] // one_in + 1) if len(chunk) else np.arange(0)
    )
    wanted = runs * one_in + scatter(runs, one_in, 0)
    if isinstance(numbers, range):
        rows = wanted[(wanted >= numbers.start) & (wanted < numbers.stop)] - numbers.start
    else:
        rows = np.flatnonzero(np.isin(numbers, wanted))
    plain: dict[str, Column] = {name: _plain(column) for name, column in chunk.columns.items()}
    return [replace(chunk, columns=plain).take(rows[chunk.weights[rows] > 0])]


def _plain(column: Column) -> PlainColumn:
    """Of text and vectors, only whether they are missing."""
    if isinstance(column, PlainColumn):
        return column
    return Numbers(np.where(column.missing, np.nan, 0))
