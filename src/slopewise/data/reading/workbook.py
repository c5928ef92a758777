"""Spreadsheets, read as text and then by the same rules as CSV."""

from dataclasses import replace
from typing import Any

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.grid import Grid, to_table
from slopewise.data.reading.layout import HEAD_ROWS, TextRow, find_layout
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.table import Table
from slopewise.errors import InputError
from slopewise.support.notes import quote, unknown


def read_workbook(data: bytes, options: ReadOptions, expected: Expectation | None) -> Table:
    try:
        book = fastexcel.read_excel(data)
        name = _choose_sheet(book, options.sheet)
        columns = _cells(book, name)
    except fastexcel.FastExcelError as error:
        raise InputError(f"The file is not a readable workbook: {quote(error, 100)}.") from None
    head = zip(*(column[:HEAD_ROWS].fill_null("").to_pylist() for column in columns), strict=True)
    records = [TextRow(number, list(cells)) for number, cells in enumerate(head, 1)]
    records = [row for row in records if not row.cells[0].startswith("# ") or row.filled > 1]
    layout = find_layout(records, options.header, expected)
    first = layout.first_line or len(columns[0]) + 1
    grid = Grid([column[first - 1 :] for column in columns], lambda row: f"row {row + first}")
    others = len(book.sheet_names) - 1
    assumed = [f"sheet {quote(name)}" + (f" of {others + 1}" if others else "")]
    assumed.append("no header" if layout.header is None else "a header")
    return replace(to_table(grid, layout, assumed, expected is not None), separator=",")


def _choose_sheet(book: Any, wanted: str | int | None) -> str:
    names: list[str] = book.sheet_names
    if wanted is None:
        sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
        tables = (s.name for s in sheets if s.visible == "visible" and s.height > 1 and s.width > 1)
        return str(next(tables, names[0]))
    if str(wanted) in names:
        return str(wanted)
    if str(wanted).isdigit() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names)


def _cells(book: Any, name: str) -> list[Any]:
    def load(kind: str) -> list[Any]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
        return list(pa.table(sheet).columns)

    columns = []
    for text, number in zip(load("string"), load("float"), strict=True):
        # As text, a number cell is rounded to nine decimals; take its exact value instead.
        rounded = pc.and_(pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$"), number.is_valid())
        exact = pc.not_equal(pc.if_else(rounded, text, None).cast(pa.float64()), number)
        columns.append(pc.if_else(exact.fill_null(False), number.cast(pa.string()), text))
    return columns
