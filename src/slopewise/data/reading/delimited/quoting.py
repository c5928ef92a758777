"""Quotation marks in delimited text: around a cell, or characters like any other."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import is_figure, is_word

_LARGEST_CELL = 1 << 30
_LINES_JUDGED = 200


class Lookahead:
    """Lines, of which the coming ones can be looked at before they are taken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._seen: deque[str] = deque()
        self._taken = 0

    def numbered(self, first: int) -> Iterator[tuple[int, str]]:
        while (line := self._seen.popleft() if self._seen else next(self._lines, None)) is not None:
            self._taken += 1
            yield first + self._taken - 1, line

    def peek(self) -> Iterator[str]:
        yield from self._seen
        for line in self._lines:
            self._seen.append(line)
            yield line

    def skip(self, count: int) -> None:
        for _ in range(min(count, len(self._seen))):
            self._seen.popleft()
            self._taken += 1


def split_plainly(line: str, separator: str) -> list[str]:
    return line.rstrip("\r\n").split(separator)


def split_quoted(
    line: str, following: Iterator[str], separator: str
) -> tuple[list[str], list[str]]:
    """A row's cells, and the further lines that they run over; the last is "" if the file ends."""
    csv.field_size_limit(_LARGEST_CELL)
    further = []

    def feed() -> Iterator[str]:
        yield line
        for text in following:
            further.append(text)
            yield text
        further.append("")

    return next(csv.reader(feed(), delimiter=separator, skipinitialspace=True), []), further


def is_well_quoted(lines: list[str], separator: str) -> bool:
    """Whether each cell that opens with a quotation mark ends with one, padding aside."""
    trimmed = [re.sub(rf'" +(?={re.escape(separator)}|\s*$)', '"', line) for line in lines]
    try:
        next(csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def quotes_cells(lines: list[str], separator: str) -> bool:
    """Whether the writer quotes: on most lines, or where a cell holds a separator or a quote."""
    if len(separator) > 1:
        return False
    judged, quoted = lines[:_LINES_JUDGED], 0
    mark = re.escape(separator)
    enclosed = re.compile(rf'(?:^|{mark}) *"([^"]*+(?:""[^"]*+)*)" *(?={mark}|\s*$)')
    for line in judged:
        cells = enclosed.findall(line) if '"' in line else []
        # Text is put between tabs as it is, since it holds none: there, two marks pair by chance.
        if any('""' in cell or (separator in cell and separator != "\t") for cell in cells):
            return True
        quoted += bool(cells)
    return 2 * quoted > len(judged)


def are_rows_like(first: list[str], lines: list[str], separator: str) -> bool:
    """Whether lines that two quotation marks would make into one cell are rows themselves."""
    figures = [at for at, cell in enumerate(first[:_LINES_JUDGED]) if is_figure(cell)]
    rows = [split_plainly(line, separator) for line in lines[:_LINES_JUDGED] if line.strip()]
    alike = sum(
        len(row) == len(first) and not any(is_word(row[at]) for at in figures) for row in rows
    )
    separators = alike * (len(first) - 1)
    by_chance = not figures and separator != "\t" and separators < 3
    return len(first) > 1 and 2 * alike > len(rows) and not by_chance


def has_loose_quotes(data: bytes, separator: str) -> bool:
    """Whether a cell may go on after its quotation, as in ``"Yes" she said``."""
    mark = f"\\x{ord(separator):02x}"
    pattern = rf'(^|[{mark}\r\n])"([^"\r\n]|"")*" *[^"{mark}\r\n ]'
    return _matches(data, 0, len(data), pattern)


def is_strict(data: bytes, start: int, stop: int, separator: str) -> bool:
    """Whether every quotation mark opens a cell, closes one, or is doubled within one."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)'
    return _matches(data, start, stop, rf"\A{cell}(?:[{mark}\r\n]{cell})*\z")


def _matches(data: bytes, start: int, stop: int, pattern: str) -> bool:
    bounds = pa.py_buffer(np.array([start, stop], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(data)])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())
