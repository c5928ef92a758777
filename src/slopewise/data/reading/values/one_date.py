"""One date or time of day, as ``DateReader`` reads a column of it, without the cost of a column.

ValueError stands for any value that the column's reader would have to guess at, or refuse.
"""

import datetime as dt
import re
from typing import Any

import numpy as np

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.values.dates import DATE_PATTERNS, MONTHS, TIME_PATTERN

_DATES = [re.compile(pattern, re.ASCII) for pattern in DATE_PATTERNS]
_TIME = re.compile(TIME_PATTERN, re.ASCII)
_EPOCH = dt.datetime(1970, 1, 1)
_Parts = dict[str, Any]  # a pattern's named groups


def days_of(value: Any, usual: Notation) -> float:
    """``usual`` is how the training data wrote the column."""
    if type(value) is np.datetime64 and np.datetime_data(value.dtype)[0] in ("s", "ms", "us"):
        value = value.item()
    if isinstance(value, str) or type(value) is int:
        days, zone = _written(str(value).lower(), usual)
    elif type(value) is dt.date:
        days, zone = value.toordinal() - _EPOCH.toordinal(), None
    elif isinstance(value, dt.datetime) and not getattr(value, "nanosecond", 0):
        days, zone = _typed(value)
    else:
        raise ValueError(value)
    if zone and usual.zone and zone != usual.zone:
        raise ValueError(value)
    return float(days)


def hours_of(value: Any) -> float:
    if type(value) is dt.time and value.tzinfo is None:
        return _seconds(value) / 3600
    if isinstance(value, str) and (found := _TIME.fullmatch(value.lower())):
        return _hours(found.groupdict())
    raise ValueError(value)


def _seconds(clock: dt.time | dt.datetime) -> float:
    return 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6


def _typed(moment: dt.datetime) -> tuple[float, str | None]:
    seconds, offset = _seconds(moment), moment.utcoffset() or dt.timedelta()
    whole = 86400 * (moment.toordinal() - _EPOCH.toordinal()) - offset.total_seconds()
    if moment.tzinfo is None:
        return (whole + seconds) / 86400, "local" if seconds else None
    return (whole + seconds) / 86400, None if moment.tzinfo is dt.UTC else "offset"


def _written(text: str, usual: Notation) -> tuple[float, str | None]:
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if found is None:
        raise ValueError(text)
    parts = found.groupdict()
    days = _day(parts, usual).toordinal() - _EPOCH.toordinal()
    if parts["hour"] is None:
        return days, None
    hours, zone = _hours(parts), 0.0
    if offset := parts["zone"]:
        zone = float(offset) + float(offset[0] + (parts["zone_minute"] or "0")) / 60
    is_local = hours > 0 and not (offset or parts["utc"])
    return days + (hours / 24 - zone / 24), "offset" if zone else "local" if is_local else None


def _day(parts: _Parts, usual: Notation) -> dt.date:
    if "first" in parts:
        year, month, day = _in_training_order(parts, usual)
    else:
        year, day = parts["year"], parts.get("day", "1")
        month = parts["month"] if "month" in parts else str(1 + MONTHS.index(parts["name"]))
    if len(year) == 4:
        return dt.date(int(year), int(month), int(day))
    if len(year) != 2 or not (end := usual.century_end):
        raise ValueError(year)
    return dt.date(end - (end - int(year)) % 100, int(month), int(day))


def _in_training_order(parts: _Parts, usual: Notation) -> tuple[str, str, str]:
    order, is_short = usual.date_order, "last" in parts
    if order is None or (usual.short_years is False if is_short else order == "ymd"):
        raise ValueError(order)
    figures = parts["first"], parts["middle"], parts["last" if is_short else "year"]
    fields = dict(zip(order, figures, strict=True))
    return fields["y"], fields["m"], fields["d"]


def _hours(parts: _Parts) -> float:
    hour, minute, second = int(parts["hour"]), int(parts["minute"]), float(parts["second"] or 0)
    if parts["early"] or parts["late"]:
        hour = hour % 12 + 12 * (parts["early"] == "오후" or parts["late"] == "pm")
    if hour > 24 or minute >= 60 or second >= 61:
        raise ValueError(parts)
    return hour + minute / 60 + second / 3600
