"""The columns that a model does not read. They still show which rows are the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.planning.identifiers import text_hashes
from slopewise.data.reading.tables.strings import to_numpy
from slopewise.data.reading.tables.table import Table
from slopewise.data.rows.row_hashes import column_hashes
from slopewise.support.arrays import Array
from slopewise.support.numerics import hashing
from slopewise.terms.columns import Column, Labels, Numbers

_FIRST_ROWS, _MOST_COLUMNS = 20_000, 8
_ALL_BUT_DISTINCT = 0.9  # as a share beside a table's counts is


def telling_columns(
    table: Table, unused: Iterable[str], used: Iterable[Column], is_weighted: bool
) -> tuple[str, ...]:
    """None if the used columns tell the first rows apart. Row numbers would tell any apart."""
    rows = min(table.rows, _FIRST_ROWS)
    names = [name for name in unused if not pa.types.is_nested(table.columns[name].type)]
    if not names or not (is_weighted or _has_twins(used, rows)):
        return ()
    most, found = rows * _ALL_BUT_DISTINCT if is_weighted else rows - 1, []
    for name in names:
        cells = table.columns[name]
        if 1 < len(pc.unique(cells[:rows])) <= most and not _counts_repeats(cells):
            found.append(name)
        if len(found) == _MOST_COLUMNS:
            break
    return tuple(found)


def _counts_repeats(cells: Any) -> bool:
    """Whether it is the count of a frequency table that was written out as repeated rows."""
    values, sizes = pc.value_counts(cells[: 50 * _FIRST_ROWS]).flatten()
    try:
        counts = to_numpy(values.cast(pa.int64()), np.int64, 0)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    is_cut = to_numpy(sizes, np.int64, 0) % np.maximum(counts, 1) > 0  # as the last may be
    return bool(counts.min() > 0 and np.count_nonzero(is_cut) <= len(counts) // 10)


def _has_twins(columns: Iterable[Column], rows: int) -> bool:
    total = np.zeros(rows, np.uint64)
    for column in columns:
        if isinstance(column, Numbers | Labels):
            total = hashing.mixed(total + column_hashes(column.take(np.arange(rows))))
    return len(np.unique(total)) < rows


def cell_hashes(table: Table, names: tuple[str, ...], is_all_rows: bool) -> Array:
    """Rows by columns. Separate parts agree on them."""
    return np.column_stack([_of_cells(table.columns[name], is_all_rows) for name in names])


def _of_cells(cells: Any, is_all_rows: bool) -> Array:
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    coded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
    codes = to_numpy(coded.indices.cast(pa.int32()), np.int32, -1)
    if is_all_rows:
        return codes.astype(np.uint64)
    hashes = text_hashes(coded.dictionary.cast(pa.string())) >> np.uint64(11)  # exact as floats
    return np.append(hashes, np.uint64(0))[codes]
