"""Dates and times, taken apart as text with only the functions that all engines share.

Left to itself, PostgreSQL would read 01/03/2024 as January, and DuckDB would overlook a PM.
"""

import string
from collections.abc import Callable
from dataclasses import dataclass

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.values.date_numbers import SERIAL_OF_1970, USUAL_CENTURY_END
from slopewise.data.reading.values.dates import MONTHS
from slopewise.model.export import sql_text as sql

_DIGITS = "0123456789"
_GAPS = " ,./-년월"
_CLOCK_WORDS = dict.fromkeys([" ", "am", "pm", "오전", "오후", "utc", "gmt", "z"], "")


@dataclass(frozen=True)
class MomentReader:
    notation: Notation
    dialect: str
    keep: Callable[[str], str]  # computes an expression once, and gives its name
    refusal: str  # stops the query

    def hours(self, text: str) -> str:
        is_valid, seconds, _ = self._clock(text)
        return sql.case("", [(f"{text} <> '' AND {is_valid}", f"{seconds} / 3600")], self.refusal)

    def days(self, text: str) -> str:
        date, rest = self._date(text)
        is_valid, seconds, zone = self._clock(f"LTRIM({rest}, '일.,t ')")
        if self.dialect == "sqlite":  # which would roll 31 February over
            is_valid += f" AND DATE({date}, '+0 days') = {date}"
            days = f"JULIANDAY({date}) - 2440587.5"
        else:
            days = f"CAST({date} AS DATE) - DATE '1970-01-01'"
        branches = [(f"{date} <> '' AND {is_valid}", f"{days} + ({seconds} - {zone}) / 86400")]
        if self.notation.serial:
            is_serial = f"{_only(text, '.')} AND LENGTH({_leading(text)}) IN (4, 5)"
            is_serial += f" AND {text} NOT LIKE '%.%.%'"
            branches.insert(0, (is_serial, f"{sql.double(text)} - {SERIAL_OF_1970}"))
        return sql.case("", branches, self.refusal)

    def _date(self, text: str) -> tuple[str, str]:
        """As 2024-03-01, or empty if it is no date; and the text after it."""
        names = [(f"{text} LIKE '%{x}%'", f"'{at:02}'") for at, x in enumerate(MONTHS, 1)]
        name = self.keep(sql.case("", [(f"{text} LIKE '____-__-__'", "''"), *names], "''"))
        gaps = sql.case("", [(f"{name} = ''", "''")], sql.string(string.ascii_lowercase))
        figures, rests = [], [text]
        for _ in range(3):
            start = self.keep(f"LTRIM({rests[-1]}, {gaps} || '{_GAPS}')")
            figures.append(self.keep(_leading(start)))
            rests.append(f"LTRIM({start}, '{_DIGITS}')")
        a, b, _ = figures
        size = f"LENGTH({a})"
        compact = [f"SUBSTR({a}, {place})" for place in ("1, 4", "5, 2", "7, 2")]
        is_month = f"{size} = 4 AND {rests[1]} NOT LIKE '.%' AND {rests[2]} IN ('', '월')"
        forms = [
            (f"{name} <> '' AND {size} = 4 AND {b} = ''", [a, name, "'01'"], rests[1]),
            (f"{name} <> '' AND {size} <= 2", [b, name, a], rests[2]),
            (f"{name} <> ''", [a, name, b], rests[2]),
            (f"{size} = 8 AND {rests[1]} IN ('', '.0')", compact, "''"),
            (is_month, [a, b, "'01'"], "''"),
            (f"{size} = 4 OR {rests[1]} LIKE '년%'", figures, rests[3]),
        ]
        if order := self.notation.date_order:
            forms.append((f"{size} <= 2", [figures[order.index(x)] for x in "ymd"], rests[3]))
        year, month, day = (
            self.keep(sql.case("", [(test, parts[at]) for test, parts, _ in forms], "''"))
            for at in range(3)
        )
        rest = self.keep(sql.case("", [(test, after) for test, _, after in forms]))
        return self.keep(self._in_iso_form(year, month, day)), rest

    def _in_iso_form(self, year: str, month: str, day: str) -> str:
        end = self.notation.century_end or USUAL_CENTURY_END
        centuries = [
            (f"LENGTH({year}) = 4", "''"),
            (f"{year} <= '{end % 100:02}'", f"'{end // 100}'"),
        ]
        padded = [f"SUBSTR('0' || {part}, LENGTH({part}))" for part in (month, day)]
        long_year = f"{sql.case('', centuries, repr(str(end // 100 - 1)))} || {year}"
        tests = [f"LENGTH({year}) IN (2, 4)", *(f"LENGTH({x}) IN (1, 2)" for x in (month, day))]
        if self.notation.short_years and end < USUAL_CENTURY_END:
            # The database has typed a date of two-digit year itself, in the wrong century.
            wrong = f"LENGTH({year}) = 4 AND {year} BETWEEN '{end + 1}' AND '{USUAL_CENTURY_END}'"
            tests.append(f"NOT ({wrong})")
        return sql.case("", [(" AND ".join(tests), " || '-' || ".join([long_year, *padded]))], "''")

    def _clock(self, text: str) -> tuple[str, str, str]:
        """Whether it is a time of day or empty; its seconds; and those of its zone."""
        text = self.keep(text)
        bare = self.keep(sql.replaced(text, _CLOCK_WORDS))
        hour, after = self.keep(_leading(bare)), self.keep(f"LTRIM({bare}, '{_DIGITS}')")
        zone = self.keep(f"LTRIM({bare}, '{_DIGITS}:.')")
        minute = f"SUBSTR({after}, 2, 2)"
        second = f"SUBSTR(SUBSTR({after}, 1, LENGTH({after}) - LENGTH({zone})), 5)"
        is_time = (
            f"{_only(bare, ':.+-')} AND LENGTH({hour}) IN (1, 2) AND LENGTH({minute}) = 2"
            f" AND {_only(minute, '')} AND SUBSTR({after}, 1, 1) IN (':', '.')"
            f" AND SUBSTR('0' || {hour}, LENGTH({hour})) <= '24' AND {minute} < '60'"
        )
        is_twelve = f"{hour} = '12'"
        halves = [
            (f"{text} LIKE '%am%' OR {text} LIKE '%오전%'", sql.case("", [(is_twelve, -12)], "0")),
            (
                f"{text} LIKE '%pm%' OR {text} LIKE '%오후%'",
                sql.case("", [(f"{_number(hour)} < 12", 12)], "0"),
            ),
        ]
        seconds = f"({_seconds(hour, minute, second)} + 3600 * {sql.case('', halves, '0')})"
        offset = _seconds(*(f"SUBSTR(REPLACE({zone}, ':', ''), {at}, 2)" for at in (2, 4, 6)))
        sign = sql.case("", [(f"{zone} LIKE '-%'", -1)], "1")
        return f"({text} = '' OR {is_time})", seconds, f"{sign} * ({offset})"


def _leading(text: str) -> str:
    return f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH(LTRIM({text}, '{_DIGITS}')))"


def _only(text: str, besides_digits: str) -> str:
    return f"LTRIM({text}, '{_DIGITS}{besides_digits}') = ''"


def _number(digits: str) -> str:
    return sql.double(f"'0' || {digits}")


def _seconds(hours: str, minutes: str, seconds: str) -> str:
    return f"3600 * {_number(hours)} + 60 * {_number(minutes)} + {_number(seconds)}"
