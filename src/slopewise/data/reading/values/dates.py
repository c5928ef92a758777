"""Dates become days since 1970-01-01, and times of day become hours."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.strings import blank_unless, flags, floats, matches, take, texts
from slopewise.data.reading.values.date_numbers import USUAL_CENTURY_END
from slopewise.support.arrays import Array

TICKS_IN_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
ORDERS = ("dmy", "mdy", "ymd")
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
_YEAR, _DAY = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?P<early>오전|오후)? ?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<late>am|pm)? ?(?P<utc>z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DATES = [
    r"(?P<year>\d{4})[-/.년] ?(?P<month>\d\d?)[-/.월] ?(?P<day>\d\d?)[.일]?",
    r"(?P<year>\d\d)년 ?(?P<month>\d\d?)월 ?(?P<day>\d\d?)일",
    r"(?P<year>\d\d)\. (?P<month>\d\d?)\. (?P<day>\d\d?)\.",
    r"(?P<year>\d{4})(?:[-/]|년 ?)(?P<month>\d\d?)월?",
    r"(?P<first>\d\d?)[-/.] ?(?P<middle>\d\d?)[-/.] ?(?P<year>\d{4})\.?",
    r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d\d)",
    rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH_NAME},?[- /]?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME} {_DAY},? {_YEAR}",
    rf"{_MONTH_NAME}[- ](?P<year>\d{{4}})",
    r"(?P<year>(?:1[89]|2[01])\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
]
DATE_PATTERNS = [rf"^{date}(?:(?:t|,? +){_CLOCK})?$" for date in _DATES]
_VOCABULARY = {
    "name": ["", *MONTHS],
    "early": ["오전", "오후"],
    "late": ["am", "pm"],
    "utc": ["z", "utc", "gmt"],
}
TIME_PATTERN = rf"^{_CLOCK}$"
_ANY = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", p) for p in [*DATE_PATTERNS, TIME_PATTERN]))


def look_temporal(cells: Iterable[str]) -> bool:
    """``cells`` may be a mapping of each to its count."""
    uses = Counter(cells)
    found = (n for cell, n in uses.items() if len(cell) < 60 and _ANY.match(cell.strip().lower()))
    return 2 * sum(found) > uses.total()


@dataclass(frozen=True, eq=False)
class Calendar:
    """The distinct cells of a column, read in each way. What does not fit is NaN."""

    dates: dict[str, Array]  # by order
    times: Array
    short: Array  # the three fields of each date such as 24-01-05, as rows
    zone: str | None  # as in Notation
    has_short_year: Array


def read_calendar(words: Any, century_end: int = USUAL_CENTURY_END) -> Calendar:
    words, has_short_year = pc.utf8_lower(words), np.zeros(len(words), bool)
    dates = {order: np.full(len(words), np.nan) for order in ORDERS}
    left, short, zones = np.arange(len(words)), np.zeros((0, 3)), set()
    for pattern in DATE_PATTERNS:
        if not len(left):
            break
        found, parts = _extract(take(words, left), pattern)
        rows, left = left[found], left[~found]
        hours, zone = _hours(parts), np.nan_to_num(parts["zone"])
        zone = zone + np.copysign(np.nan_to_num(parts["zone_minute"]), zone) / 60
        clock = np.where(np.isnan(parts["hour"]), 0, hours) / 24 - zone / 24
        for order, values in dates.items():
            values[rows] = _days_in_order(parts, order, century_end) + clock
        has_short_year[rows] = parts.get("is_short", True)
        if "last" in parts:
            short = np.column_stack([parts["first"], parts["middle"], parts["last"]])
            unpadded = flags(matches(take(words, rows), r"^\d\D"))
            dates["ymd"][rows[unpadded]] = np.nan
        if zone.any():
            zones.add("offset")
        if ((hours > 0) & np.isnan(parts["zone"]) & np.isnan(parts["utc"])).any():
            zones.add("local")
    times = np.full(len(words), np.nan)
    found, parts = _extract(words, TIME_PATTERN)
    times[found] = _hours(parts)
    return Calendar(
        dates=dates,
        times=times,
        short=short,
        zone=zones.pop() if len(zones) == 1 else None,
        has_short_year=has_short_year,
    )


def _days_in_order(parts: dict[str, Array], order: str, century_end: int) -> Array:
    if "first" not in parts:
        fields = {"y": parts["year"], "m": parts["month"] if "month" in parts else parts["name"]}
        fields["d"] = parts.get("day", np.ones(1))
    elif order == "ymd" and "year" in parts:
        return np.full(len(parts["year"]), np.nan)
    else:
        last = parts["last"] if "last" in parts else parts["year"]
        fields = dict(zip(order, [parts["first"], parts["middle"], last], strict=True))
    in_century = century_end - (century_end - fields["y"]) % 100
    year = np.where(parts.get("is_short", True), in_century, fields["y"])
    return _days(year, fields["m"], fields["d"])


def _extract(words: Any, pattern: str) -> tuple[Array, dict[str, Array]]:
    """Which words match, and their named parts as numbers; NaN for an absent part."""
    found = pc.extract_regex(words, pattern)
    valid = found.drop_null()
    parts = {}
    for field in found.type:
        text = valid.field(field.name)
        if field.name in _VOCABULARY:
            text = pc.index_in(text, texts(_VOCABULARY[field.name]))
        else:
            text = blank_unless(text, pc.binary_length(text).cast(pa.bool_()))
        parts[field.name] = floats(text)
        if field.name == "year":  # by its digits, since 0001 is the year 1
            parts["is_short"] = floats(pc.binary_length(text)) == 2
    return flags(found.is_valid()), parts


def _hours(parts: dict[str, Array]) -> Array:
    hour, minute, second = parts["hour"], parts["minute"], np.nan_to_num(parts["second"])
    afternoon = np.fmax(parts["early"], parts["late"])
    hour = np.where(np.isnan(afternoon), hour, hour % 12 + 12 * afternoon)
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(valid, hour + minute / 60 + second / 3600, np.nan)


def _days(year: Array, month: Array, day: Array) -> Array:
    months = ((year - 1970) * 12 + month - 1).astype("int64").astype("datetime64[M]")
    bounds = months, months + np.timedelta64(1, "M")
    first, following = (bound.astype("datetime64[D]").astype(np.float64) for bound in bounds)
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (first + day - 1 < following)
    return np.where(valid, first + day - 1, np.nan)


def from_arrow(cells: Any) -> tuple[Array, str]:
    """A column of one of Arrow's temporal types, and whether it is a "date", "time" or "number"."""
    kind = cells.type
    if pa.types.is_date(kind):
        cells = cells.cast(pa.timestamp("s"))
    ticks = cells.cast(pa.int32() if pa.types.is_time32(kind) else pa.int64())
    seconds = floats(ticks) / TICKS_IN_SECOND[cells.type.unit]
    if pa.types.is_time(kind):
        return seconds / 3600, "time"
    return seconds / 86400, "number" if pa.types.is_duration(kind) else "date"


def zone_of(cells: Any, days: Array) -> str | None:
    """Of a column of one of Arrow's temporal types; as in Notation."""
    if not pa.types.is_timestamp(cells.type):
        return None
    if cells.type.tz is None:
        return "local" if (days > np.floor(days)).any() else None
    return None if cells.type.tz.upper() in ("UTC", "ETC/UTC", "GMT", "Z", "+00:00") else "offset"
