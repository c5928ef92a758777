"""From columns of text to a table: without blank rows, repeated headers, totals and footnotes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.layout.header import Layout
from slopewise.data.reading.layout.summary_rows import SummaryFinder
from slopewise.data.reading.tables.cells import is_blank
from slopewise.data.reading.tables.strings import equals, flags, take
from slopewise.data.reading.tables.table import (
    Damage,
    Table,
    changed_names,
    clean_name,
    distinct_names,
    generated_names,
)
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing, quote

_BLANK = r"^[\s\p{Z},;\x1a]*$"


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


class Position(NamedTuple):
    """Where some rows stand in their file."""

    is_first: bool = True
    is_last: bool = True


WHOLE = Position()


def to_table(
    grid: Grid, layout: Layout, assumed: list[str], keep_gaps: bool, position: Position = WHOLE
) -> Table:
    """``keep_gaps`` is for prediction: a row of empty cells is a row, so that none shifts."""
    blank = _rows_where(grid, lambda _, cells: _is_blank(cells))
    blank[list(grid.damaged)] = False
    keep = ~blank | keep_gaps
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
    left_out = _drop_summaries(grid, layout, keep, blank, keep_gaps, position)
    assumed.extend(f"left out {words}" for words in left_out)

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
    unpredicted = f"No prediction is made for {listing(left_out)}."
    return Table(
        dict(zip(names, (columns[at] for at in used), strict=True)),
        len(kept),
        has_header=header is not None,
        place=grid.place if whole else lambda row: grid.place(int(kept[row])),
        assumed=tuple(assumed),
        skipped=skipped,
        notes=(Note("bad_rows", unpredicted),) if keep_gaps and left_out else (),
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
    return equals(pc.utf8_trim(cells, " \t\ufeff"), clean_name(name))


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


def _drop_summaries(
    grid: Grid, layout: Layout, keep: Array, blank: Array, predicting: bool, position: Position
) -> list[str]:
    """Takes them out of ``keep``, and says what they were."""
    finder = SummaryFinder(grid.columns, layout, position == WHOLE, predicting)
    rows = np.flatnonzero(keep & ~blank)
    closing = finder.closing(rows) if position.is_last else rows[:0]
    rows = rows[: len(rows) - len(closing)]
    leading = finder.leading(rows) if position.is_first and not predicting else rows[:0]
    keep[leading] = keep[closing] = False
    footers = grid.footers + [finder.label(row) for row in closing[::-1].tolist()]
    said = [f"the summary row {quote(finder.label(row), 30)}" for row in leading.tolist()]
    said += [f"the closing line {quote(text, 30)}" for text in footers[:3]]
    if len(footers) > 3:
        said.append(count(len(footers) - 3, "more closing line"))
    if predicting and position.is_last and len(rows):
        after = keep[rows[-1] + 1 :]
        # A spreadsheet pads its export with empty rows; a program writes them where it has gaps.
        is_padding = len(after) > 1 and layout.width > 1 and not blank[: rows[-1]].any()
        if is_padding and not footers:
            said.append(f"{count(len(after), 'empty row')} at the end")
        if is_padding or footers:
            after[:] = False
    return said
