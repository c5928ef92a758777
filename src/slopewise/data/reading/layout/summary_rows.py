"""Rows that speak of the others: totals, averages and the like, and footnotes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.layout.header import Layout
from slopewise.data.reading.tables.cells import (
    MISSING_NUMBER,
    is_blank,
    is_figure,
    is_total,
    is_word,
)
from slopewise.data.reading.tables.strings import equals, floats, matches, take
from slopewise.data.reading.values.numbers import read_numbers
from slopewise.support.arrays import Array

_MOST_ROWS, _MOST_COLUMNS = 20, 30
_FOOTNOTE = r"^[*(©※]|:|(\S+\s+){3}"
_RULE = re.compile(r"[-=_*~\u2014\u2500]{3,}")
_STATISTICS: dict[str, Callable[[Array], Any]] = {
    r"avg|mittelwert|moyenne|overall|all": np.mean,
    r"s ?d|std?( ?dev)?|standard deviation|표준\s*편차": lambda x: [x.std(), x.std(ddof=1)],
    r"sem?|std? ?err(or)?|standard error|표준\s*오차": lambda x: x.std(ddof=1) / len(x) ** 0.5,
    r"var(iance)?|분산": lambda x: [x.var(), x.var(ddof=1)],
    r"median|중앙값": np.median,
    r"min(imum)?|최[소솟]값?": np.min,
    r"max(imum)?|최[대댓]값?": np.max,
    r"n|count|개수": len,
}


def is_remark(cells: list[str], layout: Layout) -> bool:
    """Whether a last row that is mostly empty is a footnote rather than a broken record."""
    filled = [cell.strip() for cell in cells if not is_blank(cell)]
    if (
        layout.needed > 1
        and len(filled) == 1
        and _RULE.fullmatch(cells[0].replace(" ", "").strip())
    ):
        return True
    if layout.needed > 1 and cells[0].strip().endswith(":") and not any(map(is_figure, filled)):
        return True  # "Source: ...", which may split into any number of cells
    if layout.needed < 2 or len(filled) >= layout.needed or is_blank(cells[0]):
        return False
    sentence = len(filled[0].split()) > 2 or ":" in filled[0] or filled[0][0] in "*(©※"
    prose = len(filled) == 1 or not any(map(is_figure, filled[2:]))
    return is_word(filled[0]) and prose and (sentence or (0 in layout.figures and len(filled) == 1))


def _statistic(label: str) -> Callable[[Array], Any] | None:
    name = label.casefold().replace(".", "").strip(" :")
    return next((one for names, one in _STATISTICS.items() if re.fullmatch(names, name)), None)


@dataclass(frozen=True)
class SummaryFinder:
    columns: list[Any]  # of text
    layout: Layout
    is_whole: bool  # or else a part of a file, against which a summary cannot be checked
    predicting: bool  # and then no row is left out on the strength of its label alone
    _rows: dict[int, list[str]] = field(default_factory=dict)

    def label(self, row: int) -> str:
        return next((cell.strip() for cell in self._cells(row) if not is_blank(cell)), "")

    def closing(self, rows: Array) -> Array:
        """The last of these rows, as far as they are no data."""
        start = self._candidates(rows[:0:-1])
        for at in range(len(rows) - start, len(rows)):
            body, is_below_total = rows[:at], False
            for row in rows[at:].tolist():
                is_below_total |= is_total(self.label(row)) and not self.predicting
                if not (is_below_total or self._is_footnote(row, body) or self._sums(row, body)):
                    break
            else:
                return rows[at:]
        return rows[:0]

    def leading(self, rows: Array) -> Array:
        """The first of these rows, as far as they summarise the rest."""
        for at in range(self._candidates(rows[:-1]), 0, -1):
            if all(
                self._sums(row, rows[at:]) or (is_total(self.label(row)) and not self.is_whole)
                for row in rows[:at].tolist()
            ):
                return rows[:at]
        return rows[:0]

    def _cells(self, row: int) -> list[str]:
        if row not in self._rows:
            self._rows[row] = [column[row].as_py() or "" for column in self.columns]
        return self._rows[row]

    def _candidates(self, rows: Array) -> int:
        """How many rows from the outside in may be no data. The last of them needs no label."""
        for found, row in enumerate(rows[:_MOST_ROWS].tolist()):
            label = self.label(row)
            if not (
                is_total(label) or _statistic(label) or is_remark(self._cells(row), self.layout)
            ):
                return found + 1
            at = next(at for at, cell in enumerate(self._cells(row)) if not is_blank(cell))
            if np.count_nonzero(equals(self.columns[at], label)) > 1:
                return found  # a label that other rows have too is a level, whatever it says
        return len(rows[:_MOST_ROWS])

    def _is_footnote(self, row: int, body: Array) -> bool:
        if not is_remark(self._cells(row), self.layout):
            return False
        if not self.predicting or 0 in self.layout.figures:
            return True
        is_usual = pc.any(matches(take(self.columns[0], body), _FOOTNOTE)).as_py()
        return not is_usual and re.search(_FOOTNOTE, self.label(row)) is not None

    def _sums(self, row: int, body: Array) -> bool:
        """Whether most figures of the row are what its label says, to the digits that it shows."""
        label = self.label(row)
        statistic = np.mean if is_total(label) else _statistic(label)
        if statistic is None:
            return self._adds_up(row, body)
        agree = []
        figures = [(at, cell) for at, cell in enumerate(self._cells(row)) if is_figure(cell)]
        for at, cell in figures[:_MOST_COLUMNS]:
            parsed = read_numbers(self.columns[at], MISSING_NUMBER)
            values = parsed.values[parsed.first_mark]
            others = values[body][np.isfinite(values[body])]
            if len(others) > 1 and np.isfinite(values[row]):
                agree.append(self._agrees(cell, values[row], others, statistic))
        return 2 * sum(agree) > len(agree)

    def _agrees(self, cell: str, value: float, others: Array, statistic: Any) -> bool:
        decimals = re.search(r"[.,](\d+)\D*$", cell)
        rounding = 0.6 * 0.1 ** len(decimals[1] if decimals else "") + 1e-9 * abs(value)
        with np.errstate(over="ignore", invalid="ignore"):
            if statistic is np.mean:  # one row may hold the sums of some columns, and means
                excess = value - others.sum()
                if abs(excess) <= rounding * (len(others) ** 0.5 if decimals else 1):
                    return True
                if not self.is_whole and excess > 0 and value > 10 * others.max() > 0:
                    return True
            return bool((np.abs(np.asarray(statistic(others)) - value) <= rounding).any())

    def _adds_up(self, row: int, body: Array) -> bool:
        """Whether a row without the word "total" holds the sums of at least two columns."""
        if not (self.is_whole and 5 <= len(body) <= 100_000):
            return False
        found = 0
        for column, cell in zip(self.columns, self._cells(row), strict=True):
            if not is_figure(cell):
                continue
            try:
                values = np.nan_to_num(floats(take(column, np.append(body, row))))
            except pa.ArrowInvalid:
                continue
            with np.errstate(invalid="ignore", over="ignore"):
                if not abs(values[:-1].sum() - values[-1]) <= 1e-6 * abs(values[-1]):
                    return False
            found += int(np.count_nonzero(values[:-1]) > 2 and values[-1] != 0)
        return found > 1
