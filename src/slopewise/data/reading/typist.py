"""Decide on all rows what each column of a table holds, and read it as that."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading import dates
from slopewise.data.reading.cells import MISSING, MISSING_NUMBER, is_figure, is_missing
from slopewise.data.reading.labelling import to_labels
from slopewise.data.reading.notation import Notation
from slopewise.data.reading.numbers import Reading, Readings, read_numbers
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.strings import distinct, is_among, spread
from slopewise.data.reading.table import Damage, Table
from slopewise.errors import AmbiguityError, InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.labels import key_of
from slopewise.support.notes import Note, quote
from slopewise.support.threads import ordered_map
from slopewise.terms.columns import Column, Labels, Numbers

_FEW = 12


@dataclass(frozen=True)
class Unusable:
    """A column that can be no feature as it stands."""

    reason: str


class Typist:
    """Reads a table's columns as numbers, dates or labels, and keeps account of damage."""

    def __init__(self, table: Table, options: ReadOptions, usual_mark: str | None = None) -> None:
        self.table, self.options, self._usual_mark = table, options, usual_mark
        self.damaged = dict(table.damaged)
        self.assumed: dict[str, None] = {}
        self.notes: list[Note] = []  # on the columns that were read
        self.notations: dict[str, Notation] = {}
        self.mark: str | None = None  # the decimal mark, once a column has shown it
        given = {word.strip().lower() for word in options.missing_values}
        self._missing_words = MISSING_NUMBER | given
        self._missing_keys = MISSING | set(map(key_of, given))
        self._readings: dict[str, Readings] = {}

    def prepare(self, names: Iterable[str]) -> None:
        """Parse the columns that start with figures, on all threads."""
        wanted = [name for name in names if self._starts_with_figures(name)]
        self._readings.update(zip(wanted, ordered_map(self._parse, wanted), strict=True))

    def _starts_with_figures(self, name: str) -> bool:
        cells = self.table.columns[name]
        return pa.types.is_string(cells.type) and any(
            is_figure(cell or "") for cell in cells[:8].to_pylist()
        )

    def _parse(self, name: str) -> Readings:
        return self._readings.get(name) or read_numbers(
            self.table.columns[name], self._missing_words
        )

    def infer(self, name: str) -> Column | Unusable:
        cells = self.table.columns[name]
        kind = cells.type
        if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
            return self.labels(name)
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return self._checked(name, *dates.from_arrow(cells))
        if _is_numeric(kind):
            return self.numbers(name)
        if not pa.types.is_string(kind):
            return Unusable(f"of type {kind}")
        readings = self._readings[name] = self._parse(name)
        reading = next(iter(readings.by_mark.values()))
        if not reading.strays:
            return self.numbers(name)
        strays = cells.take(reading.stray)
        found = np.count_nonzero(~np.isnan(reading.values))
        sample = [
            cell
            for cell in strays[:: max(1, len(strays) // 100)].to_pylist()
            if not is_missing(cell)
        ]
        if reading.strays > found and dates.look_temporal(sample):
            return self.moments(name)
        words = pc.value_counts(pc.utf8_lower(pc.utf8_trim_whitespace(strays)))
        numbers = len(np.unique(reading.values[~np.isnan(reading.values)]))
        share = reading.strays / (found + reading.strays)
        rarest = pc.min(words.field("counts")).as_py()
        # "0, 1, 2, 3+" is a scale with a word in it. Among measurements a word is damage.
        scale = numbers <= _FEW and (share > 0.5 or rarest >= max(3, 0.05 * self.table.rows))
        codes = len(words) > _FEW and share > 0.1
        if found and not (scale or codes) and (share <= 0.5 or len(words) <= 3):
            return self.numbers(name)
        present = found + reading.strays
        levels = len(words) + numbers
        if (2 * levels > present and levels > 20) or (levels == present and levels >= 6):
            return Unusable("an identifier or free text")
        if codes and share <= 0.5 and levels > 100:
            return Unusable("a mixture of numbers and codes")
        return self.labels(name)

    def read_as(self, name: str, kind: str, usual: Notation | None = None) -> Column:
        """``usual`` is how the column was written in the training data."""
        date_order = None if usual is None else usual.date_order
        if kind == "category":
            return self.labels(name)
        return self.numbers(name) if kind == "number" else self.moments(name, kind, date_order)

    def labels(self, name: str, limited: bool = True) -> Labels:
        cells = self.table.columns[name]
        if pa.types.is_nested(cells.type):
            raise InputError(f"Column {quote(name)} is of type {cells.type}, which cannot be used.")
        if limited and len(cells) > 2 * limits.LEVELS and not pa.types.is_dictionary(cells.type):
            levels = pc.count_distinct(cells).as_py()
            cure = "Leave it out with --ignore, or merge its rare levels."
            limits.check(f"levels in column {quote(name)}", levels, limits.LEVELS, cure)
        return to_labels(cells, self._missing_keys)

    def numbers(self, name: str) -> Numbers:
        cells = self.table.columns[name]
        if pa.types.is_temporal(cells.type):
            return self._checked(name, dates.from_arrow(cells)[0])
        if _is_numeric(cells.type) or pa.types.is_boolean(cells.type):
            return self._checked(name, cells.cast(pa.float64(), safe=False).to_numpy())
        readings = self._readings.pop(name, None) or read_numbers(
            self._text(name), self._missing_words
        )
        reading = self._settle_mark(name, readings)
        if reading.stray is not None and reading.strays:
            self._report(name, reading.stray, "a number", "--missing-values, --categorical")
        if readings.percent:
            self.assumed["12% read as 12"] = None
        return self._checked(name, reading.values)

    def _text(self, name: str) -> Any:
        cells = self.table.columns[name]
        try:
            return cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"Column {quote(name)} is of type {cells.type}, which cannot be used."
            ) from None

    def _settle_mark(self, name: str, readings: Readings) -> Reading:
        choices = readings.by_mark
        if not readings.shows_mark:
            return choices["."]
        mark = self.options.decimal or (
            next(iter(choices)) if len(choices) == 1 else self._file_mark
        )
        if mark is None:
            dot, comma = choices["."].values, choices[","].values
            row = int(np.argmax((dot != comma) & ~np.isnan(dot) & ~np.isnan(comma)))
            raise AmbiguityError(
                f"{self.cell(name, row)} may mean {dot[row]:g} or {comma[row]:g}, and nothing in "
                "the file says which. Name the decimal mark with --decimal . or --decimal ,"
            )
        if mark not in choices:
            found = next(iter(choices))
            cells = self._text(name)
            row = pc.index(pc.match_substring(cells, found), True).as_py()
            raise InputError(
                f"{self.cell(name, max(row, 0))} does not fit the decimal mark {mark!r}."
            )
        self.mark = self.mark or mark
        if mark == ",":
            self.assumed["decimal commas"] = None
        elif len(choices) > 1 and np.nansum(np.abs(choices["."].values)) > np.nansum(
            np.abs(choices[","].values)
        ):
            self.assumed["commas group thousands"] = None
        return choices[mark]

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark for columns such as 1,395, from what the other columns show."""
        shown, grouping = set(), set()
        for name, cells in self.table.columns.items():
            if pa.types.is_string(cells.type):
                readings = self._parse(name)
                choices = readings.by_mark
                if readings.shows_mark and 10 * next(iter(choices.values())).strays <= len(cells):
                    if len(choices) == 1:
                        shown |= set(choices)
                    else:
                        sizes = {m: np.nansum(np.abs(r.values)) for m, r in choices.items()}
                        grouping.add(min(sizes, key=lambda mark: sizes[mark]))
        if shown:
            return shown.pop() if len(shown) == 1 else None
        separator = self.table.separator
        if self._usual_mark or separator == ";":
            return self._usual_mark
        # 1.234 is read as programs write it, and so is 1,234 where commas also separate cells.
        return "." if separator in (",", None) or grouping == {"."} else None

    def moments(
        self, name: str, kind: str | None = None, usual_order: str | None = None
    ) -> Numbers:
        """A column of dates or of times of day."""
        cells = self.table.columns[name]
        if pa.types.is_temporal(cells.type):
            return self._checked(name, *dates.from_arrow(cells))
        words, positions = distinct(self._text(name))
        words = pc.utf8_trim_whitespace(words)
        absent, calendar = is_among(words, self._missing_words), dates.read_calendar(words)
        read = {order: np.count_nonzero(~np.isnan(days)) for order, days in calendar.dates.items()}
        if kind is None:
            kind = (
                "time"
                if np.count_nonzero(~np.isnan(calendar.times)) >= max(read.values())
                else "date"
            )
        order, values = None, calendar.times
        if kind == "date":
            order = self._settle_order(name, calendar, read, positions, usual_order)
            values = calendar.dates[order or "dmy"]
        stray = np.flatnonzero(spread(np.isnan(values) & ~absent, positions, False))
        if len(stray):
            self._report(name, stray, f"a {kind}", "--missing-values, --categorical")
        self.notations[name] = Notation(date_order=order)
        return Numbers(spread(np.where(absent, np.nan, values), positions, np.nan), kind)

    def _settle_order(
        self,
        name: str,
        calendar: dates.Calendar,
        read: dict[str, Any],
        positions: Array,
        usual: str | None,
    ) -> str | None:
        day_first, month_first = calendar.dates["dmy"], calendar.dates["mdy"]
        if np.array_equal(day_first, month_first, equal_nan=True):
            return None
        shown = None if read["dmy"] == read["mdy"] else max(read, key=lambda order: read[order])
        order = self.options.date_order or shown or usual
        if order is None:
            differs = (day_first != month_first) & ~(np.isnan(day_first) & np.isnan(month_first))
            row = int(np.argmax(spread(differs, positions, False)))
            raise AmbiguityError(
                f"{self.cell(name, row)} may have the day or the month first, and the column does "
                "not settle it. Pass --date-order dmy or --date-order mdy."
            )
        self.assumed[f"{'day' if order == 'dmy' else 'month'} first in {name}"] = None
        return order

    def _checked(self, name: str, values: Array, kind: str = "number") -> Numbers:
        if kind == "number" and self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        if (
            len(values)
            and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > limits.LARGEST_VALUE
        ):
            huge = np.abs(values) > limits.LARGEST_VALUE
            self._report(
                name, np.flatnonzero(huge), "finite (infinite or too large)", "--missing-values"
            )
            values = np.where(huge, np.nan, values)
        return Numbers(values, kind)

    @cached_property
    def _missing_numbers(self) -> list[float]:
        words = pa.chunked_array([list(self.options.missing_values)], pa.string())
        values = next(iter(read_numbers(words, ()).by_mark.values())).values
        return [value for value in values.tolist() if not np.isnan(value)]

    def cell(self, name: str, row: int) -> str:
        value = self.table.columns[name][row].as_py()
        return f"{self.table.where(row)}, column {quote(name)}: {quote(value)}"

    def _report(self, name: str, rows: Array, expected: str, options: str) -> None:
        if not self.options.skip_bad_rows:
            more = f" ({len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
            units = " Is that a row of units?" * (
                rows.tolist() == [0] and self.table.has_header and expected == "a number"
            )
            raise InputError(
                f"{self.cell(name, int(rows[0]))} is not {expected}{more}.{units} Mend it, or pass "
                f"{options} or --skip-bad-rows."
            )
        for row in rows.tolist():
            reason = f"{self.cell(name, row)} is not {expected}."
            self.damaged.setdefault(row, Damage(self.table.place(row), reason))


def _is_numeric(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )
