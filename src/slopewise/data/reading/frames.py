"""Tables that are already in memory. Neither pandas nor Polars is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.table import Table, distinct_names, generated_names
from slopewise.errors import InputError, InputTypeError
from slopewise.support.notes import quote


def from_frame(frame: Any) -> Table:
    """A dataframe, an Arrow table, a dict of columns or a list of dicts."""
    if hasattr(frame, "collect"):  # a lazy Polars frame
        frame = frame.collect()
    if isinstance(frame, list | tuple):
        keys = dict.fromkeys(key for row in frame for key in row)
        frame = {key: [row.get(key) for row in frame] for key in keys}
    if isinstance(frame, Mapping) or hasattr(frame, "iloc"):
        pairs = [(name, to_column(values)) for name, values in frame.items()]
        if len({len(column) for _, column in pairs}) > 1:
            lengths = ", ".join(f"{quote(name)} has {len(column)}" for name, column in pairs[:8])
            raise InputError(f"The columns differ in length: {lengths}.")
        return _table([name for name, _ in pairs], [column for _, column in pairs])
    return from_arrow(pa.table(frame))


def from_arrow(table: Any) -> Table:
    fields, columns = [], []
    for field, column in zip(table.schema, table.columns, strict=True):
        if field.name.startswith("__index_level_"):
            continue
        # Unless it is an Enum, a Polars category lists its levels in no chosen order.
        if any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or {}):
            levels = column.cast(pa.dictionary(pa.int32(), pa.string())).cast(pa.string())
            column = _sorted_dictionary(levels)
        fields.append(field.name)
        columns.append(column)
    return _table(fields, columns)


def from_rows(rows: Any) -> Table:
    """A list of rows or an array, whose columns have no names."""
    matrix = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
    if matrix.ndim != 2:
        raise InputError(
            "Expected rows of equal length, such as [[1, 2], [3, 4]]. Reshape your data: for one "
            "row, wrap it in a list."
        )
    columns = [_plain(to_column(column)) for column in matrix.T]
    return Table(dict(zip(generated_names(len(columns)), columns, strict=True)), len(matrix), False)


def is_plain_numbers(table: Table) -> bool:
    """Whether the table is a matrix: numbers only, and none missing."""
    return all(
        not column.null_count
        and (
            pa.types.is_integer(column.type)
            or (pa.types.is_floating(column.type) and not pc.any(pc.is_nan(column)).as_py())
        )
        for column in table.columns.values()
    )


def to_column(values: Any) -> Any:
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values, str) or not hasattr(values, "__len__"):
        values = [values]
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # Mixed types, such as numbers and "?", are read as they would be from a file.
        column = pa.array([None if value is None else str(value) for value in values], pa.string())
    except pa.ArrowNotImplementedError as error:
        raise InputTypeError(f"A column has a type that cannot be used: {error}.") from None
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _sorted_dictionary(text: Any) -> Any:
    levels = text.unique().drop_null().sort()
    positions = pc.index_in(text, levels).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(positions, levels)])


def _plain(column: Any) -> Any:
    """One type for all kinds of text."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    texts = (pa.types.is_large_string, pa.types.is_string_view, pa.types.is_null)
    return column.cast(pa.string()) if any(test(kind) for test in texts) else column


def _table(labels: list[Any], columns: list[Any]) -> Table:
    named = dict(zip(distinct_names(labels), map(_plain, columns), strict=True))
    return Table(named, len(columns[0]) if columns else 0, typed=True)
