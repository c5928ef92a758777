"""Read a table's columns as dates or times of day."""

import datetime
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import floats, is_among, spread
from slopewise.data.reading.values import date_numbers, dates
from slopewise.data.reading.values.evidence import OrderEvidence, differing
from slopewise.data.reading.values.findings import Findings, is_numeric, is_temporal
from slopewise.data.reading.values.numbers import read_numbers, tidy_words
from slopewise.errors import AmbiguityError, InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import quote
from slopewise.terms.columns import Numbers, code_counts

_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_ZONES = {"local": "no time zone", "offset": "a time zone"}
_CURES = "--missing-values, --categorical"


@dataclass(frozen=True, eq=False)
class ParsedDates:
    words: Any  # the distinct cells
    calendar: dates.Calendar
    absent: Array  # for each distinct cell
    positions: Array  # each row's distinct cell
    evidence: OrderEvidence
    kind: str  # "date" or "time", whichever more rows are


class DateReader:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._parsed: dict[str, ParsedDates] = {}

    def parse(self, name: str) -> ParsedDates:
        """A column of text or of numbers."""
        if name not in self._parsed:
            words, positions = tidy_words(self._findings.cells(name).cast(pa.string()))
            absent = is_among(words, self._findings.missing_words)
            calendar = dates.read_calendar(words)
            uses = np.where(absent, 0, code_counts(positions, len(words))[1:])
            evidence = OrderEvidence.of(calendar, uses)
            # 18.05.24 is both. Were they times, some minute would be past 12.
            is_time = uses[~np.isnan(calendar.times)].sum() > max(evidence.fitting.values())
            self._parsed[name] = ParsedDates(
                words=words,
                calendar=calendar,
                absent=absent,
                positions=positions,
                evidence=evidence,
                kind="time" if is_time else "date",
            )
        return self._parsed[name]

    def is_open(self, name: str) -> bool:
        evidence = self.parse(name).evidence
        undecided = evidence.matters and len(evidence.best) > 1
        return undecided and self._findings.options.date_order is None

    def doubts_century(self, name: str) -> bool:
        """Whether a part of a file has two-digit years far from those of its start."""
        calendar, known = self.parse(name).calendar, self._findings.settled.get(name, Notation())
        days = calendar.dates[known.date_order or "dmy"][calendar.has_short_year]
        years = date_numbers.years_of(days)
        if not (len(years) and known.century_end):
            return False
        own = date_numbers.latest_year(years)
        return bool(((own - years) // 100 != (known.century_end - years) // 100).any())

    def read(self, name: str, kind: str | None, usual: Notation) -> Numbers:
        """Without ``kind``, the cells decide between dates and times."""
        findings, cells = self._findings, self._findings.cells(name)
        if pa.types.is_string(cells.type) or (kind == "date" and is_numeric(cells.type)):
            kind = kind or self.parse(name).kind
            values, notation = self._from_text(name, kind, usual)
        else:
            typed = is_temporal(cells.type)
            values, found = dates.from_arrow(cells) if typed else (floats(cells), "number")
            kind = kind or found
            if typed and name in findings.table.coded:
                values = _as_in_training(values, found, findings.table.coded[name].codes, usual)
            values = self._without_given(values, found)
            findings.check_kind(name, values, found, kind)
            notation = Notation(kind=kind, zone=dates.zone_of(cells, values))
        if notation.zone and usual.zone and notation.zone != usual.zone:
            raise InputError(
                f"The times in column {quote(name)} have {_ZONES[notation.zone]}, and those of the "
                f"training data had {_ZONES[usual.zone]}. Write them alike.",
                column=name,
            )
        if kind == "date" and (years := date_numbers.span_of(values)):
            end = date_numbers.century_end(years)
            notation = replace(notation, years=years, century_end=end)
        findings.notations[name] = notation
        return Numbers(values, kind)

    def _from_text(self, name: str, kind: str, usual: Notation) -> tuple[Array, Notation]:
        parsed = self.parse(name)
        calendar, notation = parsed.calendar, Notation(kind=kind)
        values, order = calendar.times, None
        if kind == "date":
            order = self._order(name, parsed, usual) if parsed.evidence.matters else None
            values = self._in_century(name, order or parsed.evidence.candidates(usual)[0], usual)
            serials = self._serials(name, np.isnan(values) & ~parsed.absent, usual)
            values = np.where(np.isnan(values), serials, values)
            notation = Notation(
                date_order=order,
                kind=kind,
                short_years=bool(parsed.evidence.short) if order else None,
                serial=True if np.isfinite(serials).any() else None,
                zone=calendar.zone,
            )
        del self._parsed[name]
        if is_numeric((cells := self._findings.cells(name)).type) and np.isnan(values).all():
            self._findings.check_kind(name, floats(cells), "number", kind)
        stray = spread(np.isnan(values) & ~parsed.absent, parsed.positions, False)
        expected = f"a {kind}" if order is None else f"a date with the {_FIRST[order]} first"
        self._findings.report(name, np.flatnonzero(stray), expected, _CURES)
        values = self._without_given(np.where(parsed.absent, np.nan, values), kind, order)
        return spread(values, parsed.positions, np.nan), notation

    def _in_century(self, name: str, order: str, usual: Notation) -> Array:
        parsed, findings = self.parse(name), self._findings
        days = parsed.calendar.dates[order]
        years = date_numbers.years_of(days[parsed.calendar.has_short_year & ~parsed.absent])
        if not len(years):
            return days
        end = findings.settled.get(name, usual).century_end or usual.century_end
        end = end or date_numbers.latest_year(years)
        meant = end - (end - years) % 100
        is_usual = (meant == years).all()
        if not is_usual or meant.max() > datetime.date.today().year:  # they might be births
            findings.assumed[f"two-digit years in {name} as {meant.min() // 100}xx"] = None
        return days if is_usual else dates.read_calendar(parsed.words, end).dates[order]

    def _serials(self, name: str, wanted: Array, usual: Notation) -> Array:
        """Numbers as a spreadsheet counts days, if they lie where the model's dates do."""
        days, findings = np.full(len(wanted), np.nan), self._findings
        known = findings.settled.get(name, usual)
        if not (wanted.any() and known.years):
            return days
        parsed = read_numbers(pa.chunked_array([self.parse(name).words]), findings.missing_words)
        if parsed.units:
            return days
        numbers = np.where(wanted, parsed.under("."), np.nan)
        days = date_numbers.from_serials(numbers, None if known.serial else known.years)
        if np.isfinite(days).any():
            message = f"The numbers in {name} are read as spreadsheet dates: 45292 is 2024-01-01."
            findings.note("reading_choice", name, message)
        return days

    def _order(self, name: str, parsed: ParsedDates, usual: Notation) -> str | None:
        """None where the orders that are left agree, as on 01/01/2024."""
        findings, evidence = self._findings, parsed.evidence
        settled = findings.settled.get(name)
        order = findings.options.date_order or (settled.date_order if settled else None)
        orders = [order] if order else evidence.best if settled else evidence.candidates(usual)
        if evidence.conflict(orders):
            read = [parsed.calendar.dates[order] for order in orders]
            unsure = np.any([differing(*pair) for pair in combinations(read, 2)], axis=0)
            raise findings.error(
                name,
                int(np.argmax(spread(unsure, parsed.positions, False))),
                f"may have {' or '.join(f'the {_FIRST[order]}' for order in orders)} first, and "
                "the column does not settle it. "
                f"Pass {' or '.join(f'--date-order {order}' for order in orders)}.",
                AmbiguityError,
            )
        if len(orders) > 1:
            return None
        findings.assumed[f"{_FIRST[orders[0]]} first in {name}"] = None
        return orders[0]

    def _without_given(self, values: Array, kind: str, order: str | None = None) -> Array:
        """A date named by --missing-values is missing however the column spells it."""
        if not self._findings.given_missing:
            return values
        calendar = dates.read_calendar(self._findings.given_missing_cells.chunk(0))
        given = calendar.times
        if kind != "time":
            day_first, month_first = calendar.dates["dmy"], calendar.dates["mdy"]
            sure = np.where(
                differing(day_first, month_first), np.nan, np.fmax(day_first, month_first)
            )
            given = sure if order is None else np.append(sure, calendar.dates[order])
        for value in given[~np.isnan(given)]:
            is_day = kind != "time" and value % 1 == 0  # which covers 9999-12-31 23:59:59
            apart = np.abs((np.floor(values) if is_day else values) - value)
            values = np.where(apart < 1e-9, np.nan, values)
        return values


def _as_in_training(values: Array, kind: str, stored: Any, usual: Notation) -> Array:
    """A model of format 2 may have learned a Stata, SPSS or SAS column's clock, or its stored
    days as a spreadsheet's."""
    if kind == "time":
        return values % 24 if usual.wraps else values
    if not (usual.serial and usual.years):
        return values
    days = date_numbers.from_serials(floats(stored), usual.years)
    return days if np.isfinite(days).any() else values
