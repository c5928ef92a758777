"""Spreadsheets. The table is found by the rules for text, and its cells keep their types."""

import contextlib
import io
import zipfile
import zlib
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import pyarrow as pa
import python_calamine as calamine

from slopewise.data.reading.formats.sheet_survey import PERCENT, XlsxPackage
from slopewise.data.reading.layout.grid import Grid, to_table
from slopewise.data.reading.layout.header import HEAD_ROWS, TextRow, find_layout
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.tables.arrow_types import plain
from slopewise.data.reading.tables.mixed import from_values, whole_if_possible
from slopewise.data.reading.tables.table import Table
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import count, quote, unknown

_DAMAGE = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ExpatError,
    ParseError,
    EOFError,
    KeyError,
    ValueError,
)


@dataclass(frozen=True)
class Sheet:
    """The range that a sheet uses. Rows and columns count from its corner."""

    title: str
    top: int  # the number of the first row, as the spreadsheet shows it
    rows: list[list[Any]]
    merged: list[tuple[range, range]]
    percent: frozenset[int]
    padded: dict[int, int]  # the digits that a column shows, as of a zip code


def read_workbook(data: bytes, options: ReadOptions, expected: Expectation | None) -> Table:
    try:
        sheet = _load(data, options.sheet)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The file is not a readable workbook: {quote(error, 100)}.") from None
    for rows, columns in sheet.merged:  # not yet sideways, where a title would pass for a header
        _fill(sheet, rows, columns[:1])
    head = [
        TextRow(at, [_shown(cell) for cell in row])
        for at, row in enumerate(sheet.rows[:HEAD_ROWS], 1)
    ]
    comments = [row.line for row in head if row.cells[0].startswith("# ") and row.filled == 1]
    layout = find_layout([row for row in head if row.line not in comments], options, expected)
    first = (layout.first_line or len(sheet.rows) + 1) - 1
    for rows, columns in sheet.merged:
        if rows.start >= first and not _is_banner(sheet, rows, columns):
            _fill(sheet, rows, columns)

    cells = [[row[at] for row in sheet.rows[first:]] for at in range(layout.width)]
    errors = sum(map(_clear_errors, cells))

    def typed(at: int, kept: Array) -> Any:
        values = [cells[at][row] for row in kept.tolist()]
        if digits := sheet.padded.get(at):
            values = [_padded(value, digits) for value in values]
        column = plain(
            pa.chunked_array([from_values(values, at in sheet.percent, options.decimal)])
        )
        return column if at in sheet.percent else whole_if_possible(column)

    grid = Grid(
        columns=[_text(values) for values in cells],
        place=lambda row: f"row {sheet.top + first + row}",
        comments=sum(line <= first for line in comments),
        typed=typed,
        percent=sheet.percent,
    )
    assumed = [sheet.title, "no header" if layout.header is None else "a header"]
    if errors:
        assumed.append(f"{count(errors, 'cell')} with an error read as missing")
    table = to_table(grid, layout, assumed, keep_gaps=expected is not None)
    return replace(table, separator=",")


def _load(data: bytes, wanted: str | int | None) -> Sheet:
    """The sheet that was named, or else the first visible one that holds a table."""
    package = XlsxPackage(data) if data.startswith(b"PK") else None
    book = calamine.load_workbook(io.BytesIO(data))
    loaded = []
    for name in _candidates(book, wanted):
        formats = {} if package is None else package.survey(name)
        loaded.append((sheet := book.get_sheet_by_name(name, load_merged_cells=True), formats))
        if sheet.height > 1 and sheet.width > 1:
            loaded = loaded[-1:]
            break
    if not loaded:
        raise InputError("The workbook has no visible sheet of cells. Name one with --sheet.")
    sheet, formats = max(loaded, key=lambda pair: pair[0].height)
    top, left = sheet.start or (0, 0)
    total = len(book.sheet_names)
    return Sheet(
        title=f"sheet {quote(sheet.name)}" + (f" of {total}" if total > 1 else ""),
        top=top + 1,
        rows=sheet.to_python(preserve_errors=True, empty_as_none=True),
        merged=[
            (
                range(start[0] - top, min(end[0] - top + 1, sheet.height)),
                range(start[1] - left, min(end[1] - left + 1, sheet.width)),
            )
            for start, end in sheet.merged_cell_ranges
            if 0 <= start[0] - top < sheet.height and 0 <= start[1] - left < sheet.width
        ],
        percent=frozenset(at - left for at, code in formats.items() if code == PERCENT),
        padded={at - left: len(code) for at, code in formats.items() if code != PERCENT},
    )


def _candidates(book: Any, wanted: str | int | None) -> list[str]:
    if wanted is not None:
        return [_named(wanted, book.sheet_names)]
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]


def sheet_bytes(data: bytes, wanted: str | int | None) -> int:
    """The XML of the first sheet that would be read. 0 for xls, or a fault that reading names."""
    with contextlib.suppress(*_DAMAGE):
        package = XlsxPackage(data)
        names = _candidates(calamine.load_workbook(io.BytesIO(data)), wanted)
        return sum(map(package.size_of, names[:1]))
    return 0


def _named(wanted: str | int, names: list[str]) -> str:
    if str(wanted) in names:
        return str(wanted)
    if str(wanted).isdigit() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names)


def _fill(sheet: Sheet, rows: range, columns: range) -> None:
    for row in rows:
        for column in columns:
            sheet.rows[row][column] = sheet.rows[rows.start][columns.start]


def _is_banner(sheet: Sheet, rows: range, columns: range) -> bool:
    """A heading or a footnote across the table, alone in its row."""
    row = sheet.rows[rows.start]
    return isinstance(row[columns.start], str) and row.count(None) == len(row) - 1


def _shown(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, calamine.CellError):
        return "#N/A"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _padded(cell: Any, digits: int) -> Any:
    return f"{cell:0{digits}.0f}" if type(cell) in (int, float) and cell % 1 == 0 else cell


def _clear_errors(values: list[Any]) -> int:
    """Each becomes #N/A, which is missing in any column and does not make its row blank."""
    if calamine.CellError not in set(map(type, values)):
        return 0
    errors = [at for at, value in enumerate(values) if type(value) is calamine.CellError]
    for at in errors:
        values[at] = "#N/A"
    return len(errors)


def _text(values: list[Any]) -> Any:
    """The cells as the rules for blank rows, repeated headers and totals see them."""
    if set(map(type, values)) <= {float, type(None)}:
        return pa.chunked_array([pa.array(values, pa.float64()).cast(pa.string())])
    return pa.chunked_array([[_shown(value) or None for value in values]], pa.string())
