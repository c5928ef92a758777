"""Tables that are already in memory. Neither pandas nor Polars is imported."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.arrow_types import plain
from slopewise.data.reading.tables.mixed import from_values
from slopewise.data.reading.tables.table import (
    Table,
    changed_names,
    clean_name,
    distinct_names,
    generated_names,
)
from slopewise.errors import InputError, InputTypeError
from slopewise.support import limits
from slopewise.support.notes import listing, quote


def from_frame(frame: Any) -> Table:
    """A dataframe, an Arrow table, a dict of columns or a list of dicts."""
    if isinstance(frame, list | tuple):
        return from_records(frame)
    if isinstance(frame, Mapping):
        return _from_columns(frame.items())
    from narwhals import dependencies as known

    if known.is_narwhals_dataframe(frame) or known.is_narwhals_lazyframe(frame):
        return from_frame(frame.to_native())
    if known.is_polars_lazyframe(frame):
        return from_frame(frame.collect())
    if known.is_dask_dataframe(frame):
        return from_frame(frame.compute())
    if known.is_pandas_like_dataframe(frame):
        return _from_columns(frame.items())
    if known.is_polars_dataframe(frame):
        return _from_columns((series.name, series) for series in frame.get_columns())
    return from_arrow(_to_arrow(frame))


def _to_arrow(frame: Any) -> Any:
    if hasattr(type(frame), "__arrow_c_stream__"):  # unlike pa.table, this does not import pandas
        return pa.RecordBatchReader.from_stream(frame).read_all()
    return pa.table(frame)


def from_records(rows: Collection[Any]) -> Table:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InputError(f"Row {number} is {quote(row)}, where the first has named values.")
    keys = dict.fromkeys(key for row in rows for key in row)
    if limits.is_mostly_empty(len(rows) * len(keys), sum(map(len, rows))):
        raise InputError(
            f"The {len(rows):,} records have {len(keys):,} different keys, and each has few of "
            "them. Give the records the same keys, or pass a sparse matrix."
        )
    table = _from_columns((key, [row.get(key) for row in rows]) for key in keys)
    return replace(table, rows=len(rows))


def _from_columns(named: Iterable[tuple[Any, Any]]) -> Table:
    pairs = [(name, to_column(values)) for name, values in named]
    if len({len(column) for _, column in pairs}) > 1:
        lengths = ", ".join(f"{quote(name)} has {len(column)}" for name, column in pairs[:8])
        raise InputError(f"The columns differ in length: {lengths}.")
    return _table(pairs)


def from_arrow(table: Any, needed: Collection[str] = ()) -> Table:
    """An index that pandas or Dask stored is left out, unless it is among ``needed``."""
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    pairs, indexes = [], []
    for field, column in zip(table.schema, table.columns, strict=True):
        is_index = field.name in stored or field.name.startswith("__index_level_")
        if is_index and clean_name(field.name) not in needed:
            indexes.append(field.name)
        else:
            pairs.append((field.name, plain(column, field.metadata)))
    assumed = (f"left out the stored index {listing(map(quote, indexes))}",) if indexes else ()
    return replace(_table(pairs), assumed=assumed)


def from_rows(rows: Any) -> Table:
    """A list of rows or an array, whose columns have no names."""
    matrix = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
    if matrix.ndim != 2:
        raise InputError(
            "Expected rows of equal length, such as [[1, 2], [3, 4]]. Reshape your data: for one "
            "row, wrap it in a list."
        )
    columns = [to_column(column) for column in matrix.T]
    return Table(dict(zip(generated_names(len(columns)), columns, strict=True)), len(matrix), False)


def is_plain_numbers(table: Table) -> bool:
    """Whether the table is a matrix: numbers only, and none missing."""
    columns = table.columns.values()
    floating = [column for column in columns if pa.types.is_floating(column.type)]
    whole = [column for column in columns if pa.types.is_integer(column.type)]
    return (
        len(floating) + len(whole) == len(columns)
        and not any(column.null_count for column in columns)
        and not any(pc.any(pc.is_nan(column)).as_py() for column in floating)
    )


def to_column(values: Any) -> Any:
    if isinstance(values, pa.ChunkedArray):
        return plain(values)
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(values, polars.Series):
        return _from_polars(values)
    if isinstance(values, str | bytes) or not hasattr(values, "__len__") or _is_wrapped(values):
        values = [values]
    if isinstance(values, list) and any(map(_is_array_type, set(map(type, values)))):
        values = list(map(_unwrapped, values))
    kind = getattr(values, "dtype", None)
    name = kind.type.__name__ if isinstance(kind, np.dtype) else None
    if hasattr(kind, "fill_value"):  # sparse, in pandas
        values = np.asarray(values)
    try:
        if isinstance(values, pa.Array):
            column = values
        elif name == "object_" and (text := _all_text(values)) is not None:
            column = text
        elif kind is None or name == "object_" or np.ndim(values) > 1:
            column = from_values(values.tolist() if hasattr(values, "tolist") else list(values))
        elif hasattr(values, "iloc") and name in ("int64", "float64") and _has_no_nan(values):
            column = pa.array(values.to_numpy())  # Arrow's own search for NaN is far slower
        else:
            column = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        column = from_values(list(values))  # such as categories of mixed types
    except pa.ArrowNotImplementedError as error:
        raise InputTypeError(f"A column has a type that cannot be used: {error}.") from None
    return plain(column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column]))


def _has_no_nan(series: Any) -> bool:
    return not np.isnan(series.to_numpy().min(initial=0))


def _all_text(values: Any) -> Any:
    """Objects that are all text or missing, without a look at each from Python. Else None."""
    try:
        return pa.array(values, pa.string(), from_pandas=True)
    except (pa.ArrowException, UnicodeError):
        return None


def _is_array_type(kind: type) -> bool:
    return hasattr(kind, "ndim") and hasattr(kind, "__len__")


def _is_wrapped(value: Any) -> bool:
    """An array or tensor of no dimensions stands for the one value that it holds."""
    return _is_array_type(type(value)) and value.ndim == 0


def _unwrapped(value: Any) -> Any:
    if not _is_wrapped(value):
        return value
    if np.ma.is_masked(value):
        return None
    return value[()] if isinstance(value, np.ndarray) else value.item()


def _from_polars(series: Any) -> Any:
    if str(series.dtype) in ("Int128", "UInt128", "Object"):  # which Arrow does not have
        return to_column(series.to_list())
    table = _to_arrow(series.to_frame())
    return plain(table.column(0), table.field(0).metadata)


def _table(pairs: list[tuple[Any, Any]]) -> Table:
    names = distinct_names(name for name, _ in pairs)
    columns = dict(zip(names, (column for _, column in pairs), strict=True))
    own = changed_names(names, (name for name, _ in pairs))
    unnamed = frozenset(new for new, (name, _) in zip(names, pairs, strict=True) if name == "")
    return Table(columns, len(pairs[0][1]) if pairs else 0, source_names=own, unnamed=unnamed)
