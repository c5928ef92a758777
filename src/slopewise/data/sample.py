"""A few thousand rows to look at, which are the same on every route."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.data.dataset import Dataset
from slopewise.support.arrays import Array
from slopewise.support.hashing import scatter
from slopewise.terms.columns import Column, Numbers, PlainColumn
from slopewise.terms.matrix_design import MatrixDesign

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
    chosen = (scatter(chunk.row_numbers, one_in, 0) == 0) & (chunk.weights > 0)
    plain: dict[str, Column] = {name: _plain(column) for name, column in chunk.columns.items()}
    return [replace(chunk, columns=plain).take(np.flatnonzero(chosen))]


def _plain(column: Column) -> PlainColumn:
    """Of text and vectors, only whether they are missing."""
    if isinstance(column, PlainColumn):
        return column
    return Numbers(np.where(column.missing, np.nan, 0))
