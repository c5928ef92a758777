"""Delimited text. Arrow parses a regular file; any other is walked line by line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from slopewise.data.reading.delimited.commented_names import commented_names, names_over_units
from slopewise.data.reading.delimited.dialect import Dialect, find_dialect
from slopewise.data.reading.delimited.lines import BOM, count_lines, lines_of
from slopewise.data.reading.delimited.quoting import has_loose_quotes, is_strict
from slopewise.data.reading.layout.grid import WHOLE, Grid, Position, to_table
from slopewise.data.reading.layout.header import HEAD_ROWS, Layout, TextRow, find_layout
from slopewise.data.reading.layout.summary_rows import is_remark
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.tables.cells import is_blank, is_figure, is_missing, is_total
from slopewise.data.reading.tables.strings import blank_unless, contains_byte, matches, texts
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import count, quote

_HEAD_BYTES = 1 << 22
_ROWS_AT_ONCE = 1 << 13
_QUOTES_JUDGED = 1 << 14  # bytes


@dataclass(frozen=True)
class TextFormat:
    dialect: Dialect
    layout: Layout
    start: int  # the byte at which the data starts
    padded_quotes: bool  # `, "a"`, which Arrow would not take for a quoted cell
    longest_line: int
    comments: int  # above the data


def find_format(data: bytes, options: ReadOptions, expected: Expectation | None) -> TextFormat:
    lines, size = [], 0
    for line in islice(lines_of(data), 25 * HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(lines) > 3:
            break
    sizes = [len(line.encode()) for line in lines]
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else ""):  # Excel's hint
        lines[0], options = "\n", replace(options, separator=options.separator or declared[1])
    for line in lines:
        if len(line) > limits.COLUMNS:  # refuse it before it is split, in several ways
            bare = re.sub(r'"[^"]*"', "", line)
            _check_width(1 + max(map(bare.count, options.separator or ",;\t|")))
    dialect = find_dialect(lines, options.separator)
    _check_width(dialect.width or 0)
    head = _head(dialect, lines)
    quoted = all(lines[row.line - 1].startswith('"') for row in head)
    commented = None if options.header is False else names_over_units(lines, dialect, head)
    layout = find_layout([commented, *head] if commented else head, options, expected, quoted)
    dialect = replace(dialect, width=layout.width, figures=layout.figures)
    layout = replace(layout, first_line=_first_row(dialect, layout, lines))
    if expected and layout.width == 1 and layout.header and layout.first_line:
        layout = replace(layout, first_line=layout.header_end + 1)  # an empty line is a row
    above = len(lines) if layout.first_line is None else layout.first_line - 1
    start = len(data) if layout.first_line is None else sum(sizes[:above])
    comments: list[int] = []
    list(replace(dialect, figures=None).records(lines[:above], comments=comments))
    may_be_named = comments and layout.header is None and options.header is None
    if may_be_named and (names := commented_names(lines[:above], dialect, head)):
        layout = replace(layout, header=names, header_end=comments.pop())
    return TextFormat(
        dialect=dialect,
        layout=layout,
        start=len(BOM) if start == 0 and data.startswith(BOM) else start,
        padded_quotes=any(f'{dialect.separator} "' in line for line in lines),
        longest_line=max(sizes),
        comments=len(comments) - (commented is not None),
    )


def _check_width(width: int) -> None:
    limits.check("columns", width, limits.COLUMNS, "Use the LIBSVM format.")


def _first_row(dialect: Dialect, layout: Layout, lines: list[str]) -> int | None:
    """The layout was found without the lines that start with #, some of which may be rows."""
    for row in _head(dialect, lines):
        if layout.first_line is not None and row.line >= layout.first_line:
            break
        is_data = layout.header is not None or any(map(is_figure, row.cells[1:]))
        if row.line > layout.header_end and row.cells[0].lstrip().startswith("#") and is_data:
            return row.line
    return layout.first_line


def _head(dialect: Dialect, lines: list[str]) -> list[TextRow]:
    head: list[TextRow] = []
    try:
        head.extend(islice(dialect.records(lines), HEAD_ROWS))
    except InputError:
        if len(head) < 2:
            raise
    return head


def read_text(data: bytes, options: ReadOptions, expected: Expectation | None) -> Table:
    """``data`` is UTF-8. With ``expected``, the rows are to be predicted, and none may shift."""
    form = find_format(data, options, expected)
    return parse(data, form, options, keep_gaps=expected is not None)


def parse(
    data: bytes, form: TextFormat, options: ReadOptions, keep_gaps: bool, position: Position = WHOLE
) -> Table:
    layout, dialect = form.layout, form.dialect
    stop, footers = _find_end(data, form) if position.is_last else (len(data), [])
    first_line = layout.first_line or 1

    def records(comments: list[int]) -> Iterator[TextRow]:
        rows = dialect.records(lines_of(data[:stop], form.start), first_line, comments)
        if not keep_gaps or layout.width > 1:
            return rows
        end = 0 if position.is_last else first_line + count_lines(data[form.start :])
        return _with_empty_lines(rows, comments, first_line, end)

    lines = cache(lambda: [record.line for record in records([])])
    columns = None if keep_gaps and layout.width == 1 else _parse_regular(data, stop, form)
    damaged: dict[int, Damage] = {}
    comments: list[int] = []
    if columns is None:
        columns = _walk(records(comments), layout, damaged, options.skip_bad_rows)
    columns = _without_bare_na(columns, data, form.start)
    closing = sum(map(dialect.is_comment, data[stop:].decode(errors="replace").splitlines()))
    grid = Grid(
        columns=columns,
        place=lambda row: f"line {lines()[row]}",
        damaged=damaged,
        footers=footers,
        comments=form.comments + len(comments) + closing,
    )
    assumed = [f"separated by {dialect.name}"] if layout.width > 1 else []
    assumed.append("no header" if layout.header is None else "a header")
    return replace(
        to_table(grid, layout, assumed, keep_gaps, position), separator=dialect.separator
    )


def _without_bare_na(columns: list[Any], data: bytes, start: int) -> list[Any]:
    """R quotes all text, so its NA without quotes is a gap, even among codes such as "CR"."""
    head = data[start : start + _QUOTES_JUDGED]
    if b'"' not in head or b"NA" not in data or b'"NA"' in data:
        return columns

    def emptied(cells: Any) -> Any:
        labels = set(cells[:20].to_pylist()) - {"NA", "", None}
        if not any(label.isalnum() and f'"{label}"'.encode() in head for label in labels):
            return cells
        return blank_unless(cells, pc.not_equal(cells, texts(["NA"])[0]))

    return list(map(emptied, columns))


def _with_empty_lines(
    rows: Iterator[TextRow], comments: list[int], start: int, end: int
) -> Iterator[TextRow]:
    """In a file of one column, an empty line from ``start`` up to ``end`` is a missing value."""
    for row in chain(rows, [TextRow(end, [])]):
        between = range(start, row.line)
        recent = set(comments[-len(between) :]) if between else set()
        yield from (TextRow(line, [""]) for line in between if line not in recent)
        if row.cells:
            start = row.line + row.cells[0].count("\n") + 1
            yield row


def _find_end(data: bytes, form: TextFormat) -> tuple[int, list[str]]:
    """Where the rows end, and the short closing lines after them."""
    stop, footers = len(data), list[str]()
    tail = data[max(form.start, len(data) - (1 << 14)) :].splitlines(keepends=True)
    for raw in reversed(tail[1:]):
        line = raw.decode(errors="replace")
        if line.strip(" \r\n\x1a") and not form.dialect.is_comment(line):
            cells = form.dialect.split(line)
            irregular = len(cells) != form.layout.width and line.count('"') % 2 == 0
            whole = cells if len(cells) < form.layout.needed else [line]
            prose = form.dialect.is_aligned or whole is cells
            if not (irregular and cells and prose) or _has_figures(cells, form.layout):
                break
            if not (
                is_total(cells[0]) or is_remark(whole, form.layout) or all(map(is_blank, cells))
            ):
                break
            footers += [] if is_blank(line) else [line.strip()]
        stop -= len(raw)
    return stop, footers


def _has_figures(cells: list[str], layout: Layout) -> bool:
    """Whether a line has a value for each column of figures, and so is a row or a damaged one."""
    if len(cells) < layout.needed or is_total(cells[0]) or cells[0].endswith(":"):
        return False
    figures = sum(map(is_figure, cells))  # wherever they are: a label with a space shifts them
    wanted = sum(at < layout.needed for at in layout.figures)
    return figures > 0 and figures + sum(map(is_missing, cells)) >= wanted > 0


def _parse_regular(data: bytes, stop: int, form: TextFormat) -> list[Any] | None:
    """The columns, if every line is a row of the usual width."""
    start, layout = form.start, form.layout
    if form.dialect.is_aligned or start >= stop or layout.width == 1:
        return None
    has_strict_quotes = cache(partial(is_strict, data, start, stop, form.dialect.separator))
    if form.padded_quotes and not (form.dialect.quotes_cells and has_strict_quotes()):
        return None
    names = [str(number) for number in range(layout.width)]
    quoted = data.find(b'"', start, stop) >= 0
    if quoted and not form.dialect.quotes_cells and has_loose_quotes(data, form.dialect.separator):
        return None
    try:
        columns: list[Any] = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:stop]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(max(1 << 22, 256 * form.longest_line), 1 << 28)
            ),
            pyarrow.csv.ParseOptions(delimiter=form.dialect.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=not data.isascii(),
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    has_mark = data.find(b"#", start, stop) >= 0
    may_have_comments = has_mark and pc.any(matches(columns[0], "^ *#")).as_py()
    if may_have_comments and _has_comments(data, start, stop, form.dialect):
        return None
    has_breaks = quoted and any(
        contains_byte(column, b"\n") or contains_byte(column, b"\r") for column in columns
    )
    if has_breaks and not (form.dialect.quotes_cells and has_strict_quotes()):
        return None  # a stray quote may have swallowed rows
    return columns


def _has_comments(data: bytes, start: int, stop: int, dialect: Dialect) -> bool:
    """Only the stretches between line feeds that hold a mark are split and decoded."""
    while (mark := data.find(b"#", start, stop)) >= 0:
        first, end = max(data.rfind(b"\n", start, mark), start), data.find(b"\n", mark, stop)
        start = stop if end < 0 else end
        marked = (line for line in data[first:start].splitlines() if b"#" in line)
        if any(dialect.is_comment(line.decode(errors="replace")) for line in marked):
            return True
    return False


def _walk(
    rows: Iterator[TextRow], layout: Layout, damaged: dict[int, Damage], skip: bool
) -> list[Any]:
    width, needed = layout.width, layout.needed
    chunks: list[list[Any]] = [[] for _ in range(width)]
    numbered = enumerate(rows)
    while batch := list(islice(numbered, max(16, _ROWS_AT_ONCE * 32 // width))):
        regular = []
        for number, row in batch:
            cells = row.cells
            if len(cells) != width:
                if row.reach and (len(cells) < needed or row.reach > needed):
                    damaged[number] = Damage(f"line {row.line}", _describe_ragged(row, layout))
                    if not skip:
                        raise InputError(
                            f"{damaged[number].reason} Mend it, or pass --skip-bad-rows.",
                            place=damaged[number].place,
                        )
                    cells = []
                cells = cells[:width] + [""] * (width - len(cells))
            regular.append(cells)
        for chunk, column in zip(chunks, zip(*regular, strict=True), strict=True):
            chunk.append(_without_empty(texts(column)))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]


def _without_empty(cells: Any) -> Any:
    return blank_unless(cells, pc.binary_length(cells).cast(pa.bool_()))


def _describe_ragged(row: TextRow, layout: Layout) -> str:
    found, needed = len(row.cells), layout.needed
    if found > needed:
        detail = f"column {row.reach} has the extra value {quote(row.cells[row.reach - 1])}"
    else:
        absent = quote(layout.header[found]) if layout.header else f"x{found + 1}"
        detail = f"it ends with {quote(row.cells[-1])}, before column {absent}"
    return f"Line {row.line} has {count(found, 'value')} where the table has {needed}: {detail}."
