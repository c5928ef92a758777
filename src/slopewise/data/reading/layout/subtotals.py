"""Rows of totals among the others, as a report has after each group."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.tables.cells import MISSING_NUMBER, SUM_WORDS, is_figure
from slopewise.data.reading.tables.strings import flags, floats, matches
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.data.reading.values.findings import is_numeric
from slopewise.data.reading.values.numbers import read_numbers
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, quote

_BARE = rf"(?i)^\s*(?:{SUM_WORDS})\s*:?\s*$"
_LABEL = rf"(?i)^\s*(?:\S+\s+){{0,3}}(?:{SUM_WORDS}):?(?:\s+\S+){{0,3}}\s*$"  # "North total"
_ROWS_SEARCHED = 2000  # at each end; the rest only if these have a label
_COLUMNS_SEARCHED = 50
_ROUNDING = 0.005  # of a sum of figures that are shown rounded


def without_subtotals(table: Table, skip_bad_rows: bool) -> Table:
    """Rows that are labelled as totals are damage if their figures bear the label out."""
    columns = list(table.columns.values())[:_COLUMNS_SEARCHED]
    for cells in (x for at, x in enumerate(columns) if _has_total(x, is_first=not at)):
        text = cells.cast(pa.string())
        rows = np.flatnonzero(flags(matches(text, _LABEL)))
        if any(_are_sums(_numbers(column), rows) for column in columns):
            return _set_aside(table, text, rows, skip_bad_rows)
        if len(bare := np.flatnonzero(flags(matches(text, _BARE)))):
            message = (
                f"Rows that are labelled {quote(text[bare[0]].as_py())} are fitted like any "
                "others. If they sum up other rows, take them out of the file."
            )
            table = replace(table, notes=(*table.notes, Note("bad_rows", message)))
    return table


def _has_total(cells: Any, is_first: bool) -> bool:
    is_coded = pa.types.is_dictionary(cells.type)
    if not (len(cells) and pa.types.is_string(cells.type.value_type if is_coded else cells.type)):
        return False
    if not is_first and is_figure(cells[0].as_py() or ""):
        return False
    ends = cells[:_ROWS_SEARCHED], cells[max(len(cells) - _ROWS_SEARCHED, _ROWS_SEARCHED) :]
    return any(flags(matches(end.cast(pa.string()), _LABEL)).any() for end in ends)


def _numbers(cells: Any) -> Array:
    if pa.types.is_string(cells.type):
        return read_numbers(cells, MISSING_NUMBER).under(".")
    return floats(cells) if is_numeric(cells.type) else np.zeros(len(cells))


def _are_sums(values: Array, rows: Array) -> bool:
    """Whether most of these rows hold the sum of the run above them, or most of that below."""
    values = np.where(np.isfinite(values), values, 0)
    others, runs = values.copy(), np.searchsorted(rows, np.arange(len(values)))
    others[rows] = 0
    sums, addends = (np.bincount(runs, x, len(rows) + 1) for x in (others, others != 0))
    for side in (slice(None, -1), slice(1, None)):
        judged = addends[side] > 1  # not a grand total, which follows another
        agree = np.abs(sums[side] - values[rows]) < _ROUNDING * np.abs(values[rows])
        if 2 * np.count_nonzero(agree & judged) > np.count_nonzero(judged):
            return True
    return False


def _set_aside(table: Table, labels: Any, rows: Array, skip_bad_rows: bool) -> Table:
    def damage(row: int) -> Damage:
        reason = f"{table.where(row)}, {quote(labels[row].as_py())}, is a total of other rows."
        return Damage(table.place(row), reason)

    if not skip_bad_rows:
        place, reason = damage(int(rows[0]))
        cure = "Take the totals out of the file, or pass --skip-bad-rows."
        raise InputError(f"{reason} {cure}", place=place)
    return replace(table, damaged={row: damage(row) for row in rows.tolist()} | table.damaged)
