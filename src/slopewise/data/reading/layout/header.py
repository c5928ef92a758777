"""Where a table starts: titles, the header and the width, judged by the first rows."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from slopewise.data.reading.layout.subheadings import (
    MOST_SUBHEADINGS,
    count_subheadings,
    is_survey_row,
    is_value,
    joined_names,
)
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.tables.cells import is_blank, is_figure, is_missing, is_word
from slopewise.data.reading.tables.table import clean_name
from slopewise.errors import InputError
from slopewise.support.notes import quote

HEAD_ROWS = 200
_COLUMNS_JUDGED = 200
_MOST_TITLES = 30


class TextRow(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)

    @property
    def reach(self) -> int:
        """The number of cells, not counting empty ones at the end."""
        return next(
            (j for j in range(len(self.cells), 0, -1) if not is_blank(self.cells[j - 1])), 0
        )


@dataclass(frozen=True)
class Layout:
    header: list[str] | None  # as wide as the table
    width: int  # of a regular row, empty cells at its end included
    first_line: int | None  # of the data; None if there is none
    titles: int
    figures: frozenset[int]  # the columns that hold numbers or dates
    header_end: int = 0  # the line of the header's last row
    subheadings: tuple[str, ...] = ()  # rows of units or descriptions under the names

    @property
    def needed(self) -> int:
        """A row with fewer cells than this is damaged."""
        return self.width if self.header is None else TextRow(0, self.header).reach


def usual_width(records: list[TextRow]) -> int:
    rows = [record for record in records if record.filled > 1]
    if 5 * len(rows) < len(records) and len(records) > 10 * len(rows):
        rows = records
    widths = Counter(len(record.cells) for record in rows or records)
    return max(widths, key=lambda width: (widths[width], width))


def find_layout(
    head: list[TextRow], options: ReadOptions, expected: Expectation | None, quoted: bool = False
) -> Layout:
    """``quoted`` is whether the rows start with a quoted cell."""
    records = [record for record in head if record.filled]
    if not records:
        raise InputError("The file is empty: it has no rows.")
    width = usual_width(records)
    typical = median_high(record.filled for record in records if len(record.cells) == width)
    start = next(at for at, row in enumerate(records) if _is_full(row, typical))
    figures = _figure_columns(records[start + 1 :])
    start = _past_titles(records, start, width, figures)
    if start and is_survey_row(records[start].cells) and records[start - 1].filled > 1:
        start -= 1  # the questions, which are few where each has many choices
    header = options.header
    under = _subheadings(records, start, options)
    if header is None and under and not any(map(is_figure, records[start].cells)):
        header = True
    if header is None:
        header = _is_header(records[start], records[start + 1 :], figures, expected)
    if not header:
        # With no header to mark the start, only what cannot be a row counts as a title.
        start = next(
            at
            for at, row in enumerate(records)
            if at == start or not _is_title(row, width, figures)
        )
        first = head[0] if expected and not start else records[start]
        return Layout(
            header=None, width=width, first_line=first.line, titles=start, figures=figures
        )
    names, body = records[start], records[start + 1 + len(under) :]
    cells = ["" if is_blank(cell) else cell for cell in names.cells[: names.reach]]
    if len(names.cells) == width - 1 and _starts_with_row_names(body, width, quoted):
        cells.insert(0, "")
    if len(cells) > width or (len(names.cells) < width and _overhangs(body, len(cells))):
        width = len(cells)  # the rows disagree with the header, and will be reported
    cells += [""] * (width - len(cells))
    end = (under or [names])[-1].line
    return Layout(
        header=joined_names(cells, under[0].cells) if under else cells,
        width=width,
        first_line=next((row.line for row in head if row.line > end and (body or expected)), None),
        titles=start,
        figures=_figure_columns(body) if start or under else figures,
        header_end=end,
        subheadings=tuple(", ".join(filter(None, row.cells[:10])) for row in under),
    )


def _subheadings(records: list[TextRow], start: int, options: ReadOptions) -> list[TextRow]:
    body = records[start + 1 :]
    if not body or (any(map(is_value, body[0].cells)) and not is_survey_row(body[0].cells)):
        return []
    figures = _figure_columns(body[MOST_SUBHEADINGS:] or body[-1:])
    rows = [row.cells for row in body]
    return body[: count_subheadings(records[start].cells, rows, figures, options.missing_values)]


def _is_full(record: TextRow, typical: int) -> bool:
    unnamed_index = len(record.cells) > 1 and is_blank(record.cells[0]) and record.reach == typical
    return 2 * (record.filled + unnamed_index) > typical


def _is_title(record: TextRow, width: int, figures: frozenset[int]) -> bool:
    return is_word(record.cells[0]) and (len(record.cells) < width or 0 in figures)


def _figure_columns(rows: list[TextRow]) -> frozenset[int]:
    figures: Counter[int] = Counter()
    words: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.cells[:_COLUMNS_JUDGED]):
            if not is_missing(cell):
                (figures if is_figure(cell) else words)[column] += 1
    return frozenset(column for column in figures if figures[column] >= 2 * words[column])


def _over_figures(record: TextRow, figures: frozenset[int]) -> tuple[list[str], list[str]]:
    """The words and the figures that a row has in the columns of figures."""
    cells = [cell.strip() for column, cell in enumerate(record.cells) if column in figures]
    return list(filter(is_word, cells)), list(filter(is_figure, cells))


def _past_titles(records: list[TextRow], start: int, width: int, figures: frozenset[int]) -> int:
    """Titles may hold separators. The true header shows by being fuller, or set apart from them."""
    first, apart = records[start], False
    for at in range(start + 1, min(start + _MOST_TITLES, len(records) - 1)):
        above, row = records[at - 1], records[at]
        words, numbers = _over_figures(above, figures)
        if numbers and not words and len(above.cells) == width and above.filled >= row.filled:
            break  # that was data
        apart = (
            apart
            or len(above.cells) != width
            or above.filled < row.filled
            or row.line > above.line + 1
        )
        words, numbers = _over_figures(row, figures)
        regular = width in (len(row.cells), row.reach) and row.filled >= min(
            first.filled, records[at + 1].filled
        )
        if apart and words and not numbers and regular and row.cells != first.cells:
            return _past_titles(records, at, width, figures)
    return start


def _is_header(
    first: TextRow, rest: list[TextRow], figures: frozenset[int], expected: Expectation | None
) -> bool:
    if expected is not None and expected.had_header:
        known = {name.casefold() for name in expected.names}
        matches = sum(clean_name(cell).casefold() in known for cell in first.cells)
        if matches > 1 or (matches and not any(map(is_figure, first.cells))):
            return True
    rest = [row for row in rest if row.cells != first.cells]
    words, numbers = _over_figures(first, figures)
    if not words and not numbers:
        if any(map(is_figure, first.cells)):
            return False
        if expected is not None and not expected.had_header:
            return first.cells[0].strip() == "x1"
        return not any(_recurs(first, rest, column) for column in range(len(first.cells)))
    if len(words) > len(numbers) or _are_labels(first, rest, figures, numbers, bool(words)):
        return True
    if words:
        raise InputError(
            f"Line {first.line} may be a header or a row: it has {quote(words[0])} in a column of "
            f"numbers, but also the number {quote(numbers[0])}. Say which with --header or "
            "--no-header."
        )
    return False


def _recurs(first: TextRow, rest: list[TextRow], column: int) -> bool:
    wanted = first.cells[column].strip()
    below = (row.cells[column].strip() for row in rest if column < len(row.cells))
    return bool(wanted) and wanted in below


def _are_labels(
    first: TextRow, rest: list[TextRow], figures: frozenset[int], numbers: list[str], worded: bool
) -> bool:
    """Whether numbers in a first row name columns: years, wavelengths, or pandas' 0, 1, 2."""
    try:
        values = [float(cell) for cell in numbers]
    except ValueError:
        return worded and len(set(numbers)) == len(numbers) > 1  # dates
    steps = {round(after - before, 9) for before, after in pairwise(values)}
    columns = [at for at, cell in enumerate(first.cells) if at in figures and is_figure(cell)]
    if not steps or min(steps) <= 0 or not rest:
        return worded and all(cell.isdigit() and 1900 <= int(cell) <= 2100 for cell in numbers)
    if worded:
        return all(value == int(value) for value in values) or len(values) > 3
    strange = not any(_recurs(first, rest, column) for column in columns)
    below = [row.cells[column] for row in rest for column in columns if column < len(row.cells)]
    fractional = 2 * sum("." in cell or "," in cell for cell in below) > len(below)
    years = 1900 <= values[0] <= values[-1] <= 2100 and steps == {1}
    regular = len(steps) == 1 and len(values) > 2 and fractional
    return all(map(str.isdigit, numbers)) and ((years and strange) or regular)


def _starts_with_row_names(body: list[TextRow], width: int, quoted: bool) -> bool:
    """R's ``write.table`` gives the row names no header cell."""
    labels = [row.cells[0] for row in body]
    counted = labels == [str(number) for number in range(1, len(labels) + 1)]
    named = (quoted or all(map(is_word, labels))) and len(set(labels)) == len(labels)
    return (counted or named) and any(row.reach == width for row in body)


def _overhangs(body: list[TextRow], names: int) -> bool:
    return any(row.reach > names for row in body)
