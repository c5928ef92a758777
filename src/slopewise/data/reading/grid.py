"""From columns of text to a table: without blank rows, repeated headers, totals and footnotes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.cells import is_blank, is_figure, is_total, is_word
from slopewise.data.reading.layout import Layout
from slopewise.data.reading.strings import flags, floats, take, texts
from slopewise.data.reading.table import (
    Damage,
    Table,
    changed_names,
    clean_name,
    distinct_names,
    generated_names,
    skips_in_words,
)
from slopewise.support.arrays import Array
from slopewise.support.notes import count, quote

_BLANK = r"^[\s\p{Z},;\x1a]*$"
_FOOTER_ROWS = 20


@dataclass
class Grid:
    """The cells below the header. An empty cell is null."""

    columns: list[Any]
    place: Callable[[int], str]
    damaged: dict[int, Damage] = field(default_factory=dict)
    footers: list[str] = field(default_factory=list)  # already taken off the end
    comments: int = 0  # lines that are not among the rows
    typed: Callable[[int, Array], Any] | None = None  # some rows of a column, as they were typed
    percent: frozenset[int] = frozenset()  # the columns whose numbers are shown as percentages

    def __len__(self) -> int:
        return len(self.columns[0])

    def row(self, number: int) -> list[str]:
        return [column[number].as_py() or "" for column in self.columns]


def is_remark(cells: list[str], layout: Layout) -> bool:
    """Whether a last row that is mostly empty is a footnote rather than a broken record."""
    filled = [cell.strip() for cell in cells if not is_blank(cell)]
    if layout.needed > 1 and cells[0].strip().endswith(":") and not any(map(is_figure, filled)):
        return True  # "Source: ...", which may split into any number of cells
    if layout.needed < 2 or len(filled) >= layout.needed or is_blank(cells[0]):
        return False
    sentence = len(filled[0].split()) > 2 or ":" in filled[0] or filled[0][0] in "*(©※"
    prose = len(filled) == 1 or not any(map(is_figure, filled[2:]))
    return is_word(filled[0]) and prose and (sentence or (0 in layout.figures and len(filled) == 1))


class Position(NamedTuple):
    """Where some rows stand in their file."""

    is_first: bool = True
    is_last: bool = True


WHOLE = Position()


def to_table(
    grid: Grid, layout: Layout, assumed: list[str], keep_gaps: bool, position: Position = WHOLE
) -> Table:
    """``keep_gaps`` keeps rows of empty cells between others, so that no prediction shifts."""
    blank = _rows_where(grid, lambda _, cells: _is_blank(cells))
    blank[list(grid.damaged)] = False
    keep = ~blank
    if keep_gaps and keep.any():
        filled = np.flatnonzero(keep)
        keep[filled[0] if position.is_first else 0 : filled[-1] if position.is_last else None] = (
            True
        )
    skipped = {
        "title line": layout.titles if position.is_first else 0,
        "comment line": grid.comments,
    }
    if not keep_gaps and not blank.all():
        skipped["empty row"] = int(
            blank[: np.flatnonzero(~blank)[-1] if position.is_last else None].sum()
        )
    assumed.extend(f"{quote(text, 30)} is part of the header" for text in layout.subheadings)
    if (header := layout.header) is not None:
        repeats = _rows_where(grid, lambda at, cells: _spells(cells, header[at])) & ~blank
        skipped["repeated header"] = int(repeats.sum())
        keep &= ~repeats
    assumed.extend(skips_in_words(skipped))
    footers = grid.footers + (_drop_footers(grid, layout, keep, blank) if position.is_last else [])
    assumed.extend(f"left out the closing line {quote(text, 30)}" for text in footers[:3])
    if len(footers) > 3:
        assumed.append(f"left out {count(len(footers) - 3, 'more closing line')}")
    if keep_gaps and keep.any() and position.is_last:
        keep[np.flatnonzero(keep & ~blank)[-1] + 1 :] = False

    kept = np.flatnonzero(keep)
    whole = len(kept) == 0 or kept[-1] == len(kept) - 1
    columns = [column[: len(kept)] if whole else take(column, kept) for column in grid.columns]
    labels = header or [""] * len(columns)
    used = [
        at
        for at, cells in enumerate(columns)
        if labels[at] or position != WHOLE or not all_blank(cells)
    ]
    if header is None and used:
        used = list(range(used[0] if not keep_gaps else 0, used[-1] + 1))
    names = distinct_names(labels[at] for at in used) if header else generated_names(len(used))
    if grid.typed is not None:
        for at in used:
            columns[at] = grid.typed(at, kept)
    return Table(
        dict(zip(names, (columns[at] for at in used), strict=True)),
        len(kept),
        has_header=header is not None,
        place=grid.place if whole else lambda row: grid.place(int(kept[row])),
        assumed=tuple(assumed),
        skipped=skipped,
        source_names=changed_names(names, (labels[at] for at in used)),
        percent=frozenset(
            name
            for name, at in zip(names, used, strict=True)
            if at in grid.percent and pa.types.is_floating(columns[at].type)
        ),
        damaged={int(np.searchsorted(kept, row)): why for row, why in grid.damaged.items()},
        unnamed=frozenset(name for name, at in zip(names, used, strict=True) if not labels[at])
        if header
        else frozenset(),
    )


def _is_blank(cells: Any) -> Array:
    # Most cells are ruled out by their first character, which is far cheaper than a pattern.
    bounds = pc.min_max(cells).as_py()
    if bounds["min"] is None or (bounds["min"][:1] >= "-" and bounds["max"][:1] <= "9"):
        return flags(cells.is_null())
    return flags(pc.or_kleene(cells.is_null(), pc.match_substring_regex(cells, _BLANK)))


def all_blank(cells: Any) -> bool:
    return all(_is_blank(part).all() for part in (cells[:50], cells))


def _spells(cells: Any, name: str) -> Array:
    if is_blank(name):
        return _is_blank(cells)
    return _equals(pc.utf8_trim(cells, " \t\ufeff"), clean_name(name))


def _equals(cells: Any, text: str) -> Array:
    return flags(pc.equal(cells, texts([text])[0]))


def _rows_where(grid: Grid, test: Callable[[int, Any], Array]) -> Array:
    """The rows in which every cell passes. Each column tests only the rows still in question."""
    rows = None
    for at, column in enumerate(grid.columns):
        passed = test(at, column if rows is None else take(column, rows))
        rows = np.flatnonzero(passed) if rows is None else rows[passed]
        if not len(rows):
            break
    mask = np.zeros(len(grid), dtype=bool)
    mask[rows] = True
    return mask


def _drop_footers(grid: Grid, layout: Layout, keep: Array, blank: Array) -> list[str]:
    footers = []
    for row in np.flatnonzero(keep & ~blank)[:0:-1][:_FOOTER_ROWS].tolist():
        cells = grid.row(row)
        at, label = next(((j, c) for j, c in enumerate(cells) if not is_blank(c)), (0, ""))
        if not (is_total(label) or is_remark(cells, layout) or _sums_up(grid, keep, row, cells)):
            break
        # A label that other rows have too is a level, whatever it says.
        if is_word(label) and _equals(grid.columns[at][:row], label).any():
            break
        keep[row] = False
        footers.append(label.strip())
    return footers


def _sums_up(grid: Grid, keep: Array, row: int, cells: list[str]) -> bool:
    """Whether a row without the word "total" holds the sums of at least two columns."""
    if not 5 <= row <= 100_000:
        return False
    matches = 0
    for column, cell in zip(grid.columns, cells, strict=True):
        if not is_figure(cell):
            continue
        try:
            values = np.where(flags(column[: row + 1].is_null()), 0, floats(column[: row + 1]))
        except pa.ArrowInvalid:
            continue
        above = values[:-1][keep[:row]]
        with np.errstate(invalid="ignore", over="ignore"):
            if not abs(above.sum() - values[-1]) <= 1e-6 * abs(values[-1]):
                return False
        matches += int(np.count_nonzero(above) > 2)
    return matches > 1
