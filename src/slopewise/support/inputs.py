"""Recognise and check the arrays that estimators are given, without importing their libraries."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from slopewise.errors import InputError, InputTypeError
from slopewise.support.arrays import Array
from slopewise.support.devices import to_host
from slopewise.support.notes import count


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_dask(data: object) -> bool:
    return hasattr(data, "__dask_graph__")


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_frame(data: Any) -> bool:
    """Whether the data has named columns."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    if isinstance(data, np.ndarray) or is_sparse(data) or is_path(data):
        return False
    kind = type(data)
    if isinstance(data, Mapping) or (
        hasattr(kind, "schema") and hasattr(kind, "__arrow_c_stream__")
    ):
        return True  # Arrow's batches and streams too, which Narwhals does not know
    from narwhals import dependencies as known

    tests = (
        known.is_into_dataframe,
        known.is_polars_lazyframe,
        known.is_narwhals_lazyframe,
        known.is_dask_dataframe,
        known.is_duckdb_relation,
    )
    return any(test(data) for test in tests)


def to_numbers(values: Any, name: str) -> Array:
    """A NumPy array of real numbers. One that is that already is not copied."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(to_host(values))
        if array.dtype.kind in "OSU":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputTypeError(
            f"{name} must hold numbers in rows of equal length, but: {error}. For text columns, "
            "pass a dataframe."
        ) from None
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind not in "biuf":
        raise InputTypeError(f"{name} must hold numbers, not {array.dtype}. Pass a dataframe.")
    return array


def check_finite(values: Array, name: str) -> None:
    if not np.isfinite(values).all():
        row = int(np.argwhere(~np.isfinite(values))[0][0])
        raise InputError(f"{name} contains NaN or infinity, first in row {row + 1}.")


def check_length(values: Any, name: str, rows: int) -> None:
    if len(values) != rows:
        raise InputError(f"X has {count(rows, 'row')}, but {name} has {len(values):,}.")


def to_weights(values: Any, rows: int) -> Array:
    if values is None:
        return np.ones(rows) if rows < 1 << 16 else np.broadcast_to(1.0, rows)
    weights = to_numbers(values, "sample_weight").astype(np.float64, copy=False)
    if weights.ndim > 1:
        raise InputError("sample_weight must have one number for each row.")
    check_finite(np.atleast_1d(weights), "sample_weight")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"Weights cannot be negative, but row {row + 1} has {weights.flat[row]:g}."
        )
    if weights.ndim == 0:
        return np.broadcast_to(weights, rows)
    check_length(weights, "sample_weight", rows)
    return weights


def to_offset(values: Any, rows: int) -> Array | None:
    if values is None:
        return None
    offset = np.atleast_1d(to_numbers(values, "offset").astype(np.float64, copy=False))
    check_length(offset, "offset", rows)
    check_finite(offset, "offset")
    return offset[:, None] if offset.ndim == 1 else offset


def add_offsets(first: Array | None, second: Array | None) -> Array | None:
    return first if second is None else second if first is None else first + second


def fit_offset(offset: Array | None, outputs: int, is_softmax: bool) -> Array | None:
    """One column for each score. Softmax offsets may be given against the first class."""
    if offset is None or offset.shape[1] == outputs:
        return offset
    if is_softmax and offset.shape[1] == outputs - 1:
        return np.pad(offset, [(0, 0), (1, 0)])
    if offset.shape[1] == 1 and not is_softmax:
        return np.broadcast_to(offset, (len(offset), outputs))
    reason = " The same offset for every class would change nothing." if is_softmax else ""
    raise InputError(
        f"The offset has {count(offset.shape[1], 'column')}, but the model has "
        f"{count(outputs, 'score')}.{reason}"
    )
