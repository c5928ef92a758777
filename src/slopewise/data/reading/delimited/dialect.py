"""How the lines of a text file split into cells."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from slopewise.data.reading.delimited.lines import is_fence
from slopewise.data.reading.delimited.quoting import (
    Lookahead,
    are_rows_like,
    is_well_quoted,
    quotes_cells,
    split_plainly,
    split_quoted,
)
from slopewise.data.reading.layout.header import HEAD_ROWS, TextRow, usual_width
from slopewise.data.reading.tables.cells import is_figure, is_word
from slopewise.errors import InputError

_WIDE_GAP = "  "
_NAMES = {
    ",": "commas",
    ";": "semicolons",
    "\t": "tabs",
    "|": "bars",
    _WIDE_GAP: "runs of spaces",
    " ": "spaces",
}
_ALIGNED_CELL = {
    " ": re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)'),
    _WIDE_GAP: re.compile(r'"((?:[^"]|"")*)"(?! ?\S)|(\S+(?: \S+)*)'),
}
_QUOTED_CELL = re.compile(r'(?<!\S)"[^"]*"(?!\S)')
_COMMA_NUMBER = re.compile(r"-?\d+,\d+")
_NUMBERS_IN_A_ROW = re.compile(r"\d%? [-$]*(?!\d{3}\b|\d\d?[:.]\d\d\b)\d+\b|^\d+%? [\"?#]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int | None = None  # known once the head has been read
    figures: frozenset[int] | None = None  # the columns of numbers or dates, below the header
    quotes_cells: bool = False  # whether a quotation mark that opens a cell must also close it

    @property
    def name(self) -> str:
        return _NAMES.get(self.separator, repr(self.separator))

    @property
    def is_aligned(self) -> bool:
        return self.separator in _ALIGNED_CELL

    def split(self, line: str) -> list[str]:
        if self.is_aligned:
            found = _ALIGNED_CELL[self.separator].findall(line)
            return [bare or quoted.replace('""', '"') for quoted, bare in found]
        return split_quoted(line, iter(()), self.separator)[0]

    def is_comment(self, line: str) -> bool:
        """A line that starts with ``#`` is one, unless it fits the table's columns."""
        line = line.lstrip(" ")
        if not line.startswith(("#", '"# ')):
            return is_fence(line) if line.startswith("```") else False
        if self.width is None:
            return True
        row = TextRow(0, self.split(line))
        if len(row.cells) != self.width:
            return True
        is_prose = line.lstrip('"').startswith(("# ", "##")) and not line.startswith("# of ")
        if self.figures is None:  # the header may still be to come
            return is_prose or row.filled < min(2, self.width)
        first, *others = row.cells
        overflowed = first.startswith("##") and not first.strip("# ") and row.filled > 1
        if 0 in self.figures and is_word(first) and not overflowed:
            return is_prose or row.filled < min(2, self.width)
        under_figures = [cell for at, cell in enumerate(others, 1) if at in self.figures]
        return is_prose and any(map(is_word, under_figures)) and not any(map(is_figure, others))

    def records(
        self, lines: Iterable[str], first_line: int = 1, comments: list[int] | None = None
    ) -> Iterator[TextRow]:
        """The rows, each with its line. The lines of comments are added to ``comments``."""
        pending = Lookahead(lines)
        for number, line in pending.numbered(first_line):
            if not line.strip(" \r\n"):
                continue
            if self.is_comment(line):
                if comments is not None:
                    comments.append(number)
            elif self.is_aligned:
                yield TextRow(number, self.split(line))
            elif '"' in line:
                yield TextRow(number, self._with_quotes(number, line, pending))
            else:
                yield TextRow(number, split_plainly(line, self.separator))

    def _with_quotes(self, number: int, line: str, pending: Lookahead) -> list[str]:
        """Split a row whose quotation marks may enclose cells, or be characters of them."""
        cells, further = split_quoted(line, pending.peek(), self.separator)
        plain = split_plainly(line, self.separator)
        may_be_plain = not self.quotes_cells and self.width in (None, len(plain))
        if not further:
            misfit = self.width not in (None, len(cells))
            if may_be_plain and (misfit or not is_well_quoted([line], self.separator)):
                return plain
            return cells
        is_closed = is_well_quoted([line, *further], self.separator)
        if may_be_plain and (not is_closed or are_rows_like(plain, further, self.separator)):
            return plain
        if not is_closed:
            raise InputError(
                f"Line {number} opens a quotation mark that is never properly closed, so the "
                "rows after it cannot be told apart. Close it or remove it.",
                place=f"line {number}",
            )
        pending.skip(len(further))
        return cells


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """The separator that gives the most rows one width, and the cleanest cells."""
    candidates = [separator] if separator else list(_NAMES)
    fits = {}
    for candidate in candidates:
        if not (separator or candidate == "," or any(candidate in line for line in lines)):
            continue
        dialect = Dialect(candidate, quotes_cells=quotes_cells(lines, candidate))
        rows = _head(dialect, _masked(lines) if dialect.is_aligned else lines)
        if rows:
            width = usual_width(rows)
            fits[replace(dialect, width=width)] = _fitness(rows, width, candidate)
    if not fits:
        return Dialect(candidates[0], 1)
    best = max(fits, key=lambda dialect: fits[dialect])
    if separator is None and _is_one_column(lines, best):
        return Dialect(";" if best.separator == "," else ",", 1)
    return best


def _masked(lines: list[str]) -> list[str]:
    """Another separator inside a quoted cell does not speak against spaces."""
    return [
        _QUOTED_CELL.sub(lambda cell: re.sub("[,;|]", "_", cell[0]), line) if '"' in line else line
        for line in lines[: 2 * HEAD_ROWS]
    ] + lines[2 * HEAD_ROWS :]


def _head(dialect: Dialect, lines: list[str]) -> list[TextRow]:
    rows: list[TextRow] = []
    # Quotes may make no sense with this separator, or the head may end inside a cell.
    with contextlib.suppress(InputError):
        rows.extend(islice((row for row in dialect.records(lines) if row.filled), HEAD_ROWS))
    if not rows and not all(line.startswith(("# ", "##")) or not line.strip() for line in lines):
        return [TextRow(0, dialect.split(line)) for line in lines[:HEAD_ROWS] if line.strip()]
    return rows


def _fitness(rows: list[TextRow], width: int, separator: str) -> float:
    if width == 1:
        return 0
    regular = [row for row in rows if len(row.cells) == width or row.reach == width]
    judged = regular[: min(30, max(len(regular) - 2, 2))]
    torn = sum(any(_is_torn(cell.strip(), separator) for cell in row.cells[:100]) for row in judged)
    cleanliness = 1 - 0.5 * torn / len(judged)
    preference = {"\t": 1.02, ";": 1.01, " ": 0.8, _WIDE_GAP: 0.7}.get(separator, 1)
    worded = any(not any(map(is_figure, row.cells[:100])) for row in judged[:3])
    headed = 1.25 if worded and any(map(is_figure, judged[-1].cells[:100])) else 1
    return len(regular) / len(rows) * cleanliness * preference * headed + min(width, 50) * 1e-5


def _is_torn(cell: str, separator: str) -> bool:
    """A wrong separator leaves the right one inside the cells."""
    if separator == " ":
        return cell.count('"') % 2 == 1 or (
            " " not in cell and not is_figure(cell) and _has_any(cell, ",;|")
        )
    if _NUMBERS_IN_A_ROW.search(cell) or "  " in cell or cell.count('"') % 2:
        return True
    others = ";\t|" if ", " in cell else ";\t|,"
    return not is_figure(cell) and _has_any(cell, others.replace(separator, ""))


def _has_any(cell: str, marks: str) -> bool:
    return any(mark in cell for mark in marks)


def _is_one_column(lines: list[str], best: Dialect) -> bool:
    """Whether a one-word header stands over decimal commas, or over labels with spaces."""
    rows = _head(best, lines)
    if best.is_aligned:
        widths = Counter(len(row.cells) for row in rows)
        wordy = not any(is_figure(cell) for row in rows for cell in row.cells)
        return len(rows[0].cells) == 1 and (wordy or 4 * widths[1] > len(rows))
    body = [",".join(row.cells) for row in rows[1:] if len(row.cells) > 1]
    return len(rows[0].cells) == 1 and bool(body) and all(map(_COMMA_NUMBER.fullmatch, body))
