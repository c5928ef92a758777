"""Open Dask arrays and dataframes. Their partitions are read where they are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np

from slopewise.data.chunks import Account, Chunk, hashed
from slopewise.data.dataset import Opened
from slopewise.data.options import TableOptions
from slopewise.data.reading.frames import from_frame
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.table import Table
from slopewise.data.schema import Reading
from slopewise.data.stored import fill, summarised
from slopewise.data.streaming import open_parts
from slopewise.data.targets import distinct_labels, linear_target, to_labels
from slopewise.engine.sources.cluster import ClusterStore
from slopewise.errors import InputError
from slopewise.families.target import Label
from slopewise.support.inputs import is_dask, to_numbers, to_offset, to_weights
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.matrix import MatrixEncoder

_ROLES = {
    "weights": "(weights)",
    "offset": "(offset)",
    "cluster": "(clusters)",
    "groups": "(groups)",
}


def partitions(data: Any) -> list[Any]:
    if hasattr(data, "chunks"):
        return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().flat)
    return list(data.to_delayed())


def aligned_partitions(X: Any, others: list[Any]) -> list[tuple[Any, ...]]:
    """Each partition of ``X``, with the same rows of each of the others."""
    columns, sizes = [partitions(X)], X.chunks[0] if hasattr(X, "chunks") else (np.nan,)
    for values in others:
        if values is None:
            columns.append([None] * len(columns[0]))
            continue
        known = not is_dask(values) or (hasattr(values, "chunks") and not np.isnan(values.shape[0]))
        if known or values.npartitions != len(columns[0]):
            if np.isnan(sizes).any():
                sizes = dask.compute(*map(dask.delayed(len), columns[0]))
            values = (
                values.to_dask_array(lengths=True)
                if hasattr(values, "to_dask_array")
                else dask.array.asarray(values if is_dask(values) else np.asarray(values))
            )
            if values.shape[0] != sum(sizes):
                raise InputError(
                    f"X has {sum(sizes):,} rows, but another argument has {values.shape[0]}."
                )
            values = values.rechunk({0: tuple(sizes)})
        columns.append(partitions(values))
    return list(zip(*columns, strict=True))


def _table_reader(frame: Any, names: list[str], *others: Any) -> Callable[[], Table]:
    def read() -> Table:
        given = [np.asarray(values) for values in others if values is not None]
        lines = [line for values in given for line in (values.T if values.ndim > 1 else [values])]
        return from_frame(dict(frame.items()) | dict(zip(names, lines, strict=True)))

    return read


def open_frame(
    frame: Any, options: TableOptions, reading: ReadOptions, positive: Label | None
) -> Opened:
    """A dataframe that holds its own target."""
    parts = [dask.delayed(_table_reader)(part, []) for part in partitions(frame)]
    return open_parts(lambda: iter(parts), ClusterStore(), options, reading, positive)


def open_collection(
    X: Any, y: Any, classifies: bool, positive: Label | None, *per_row: Any
) -> Opened:
    """``per_row`` is the weights, offset, clusters and groups."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    rows, model = aligned_partitions(X, [y, *per_row]), "classes" if classifies else "linear"
    outputs = np.shape(y)[1] if np.ndim(y) > 1 else 1
    targets = (
        ("y",)
        if outputs == 1 or (classifies and hasattr(X, "chunks"))
        else tuple(f"y{n + 1}" for n in range(outputs))
    )
    if hasattr(X, "chunks"):
        store, reading = ClusterStore(), Reading(has_offset=per_row[1] is not None)
        makers = (
            store.bind(partial(_chunk, number, classifies), *row) for number, row in enumerate(rows)
        )
        return Opened(
            fill(store, makers, MatrixEncoder(X.shape[1]), reading, targets, model, positive)[0]
        )
    if set(targets) & set(X.columns):
        targets = tuple(f"({name})" for name in targets)
    roles: dict[str, Any] = {
        role: name
        for (role, name), values in zip(_ROLES.items(), per_row, strict=True)
        if values is not None
    }
    parts = [
        dask.delayed(_table_reader)(frame, [*targets, *roles.values()], *others)
        for frame, *others in rows
    ]
    options = TableOptions(
        targets,
        None if classifies else model,
        categorical=targets[:1] if classifies and outputs == 1 else None,
        **roles,
    )
    return open_parts(
        lambda: iter(parts), ClusterStore(), options, ReadOptions(), positive, keep_numbers=True
    )


def _chunk(
    number: int,
    classifies: bool,
    X: Any,
    y: Any,
    weights: Any,
    offset: Any,
    clusters: Any,
    groups: Any,
) -> Any:
    matrix = to_numbers(X, "X")
    rows, target = len(matrix), list[Column]()
    if rows and classifies:
        labels, codes = distinct_labels(to_labels(y, rows))
        target = [
            Numbers(labels[codes].astype(float))
            if labels.dtype.kind in "iuf"
            else Labels(codes, labels.tolist())
        ]
    elif rows:
        target = list(map(Numbers, linear_target(y, rows)[1].T))
    cluster_ids, group_ids = (
        None if labels is None or not rows else hashed(*_coded(labels))
        for labels in (clusters, groups)
    )
    chunk = Chunk(
        {},
        np.arange(rows),
        to_weights(weights, rows),
        target or [Numbers(np.zeros(0))],
        to_offset(offset, rows) if rows else None,
        cluster_ids,
        group_ids,
        matrix=matrix,
    )
    return summarised(chunk.with_weight(), Account(rows), number)


def _coded(labels: Any) -> tuple[list[Any], Any]:
    found, codes = np.unique(np.asarray(labels), return_inverse=True)
    return found.tolist(), codes
