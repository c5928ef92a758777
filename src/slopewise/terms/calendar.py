"""The parts of a date, from days since 1970, by one formula for arrays and for expressions."""

from collections.abc import Callable
from typing import Any

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MINUTES = 1440  # in a day
_YEAR = 365.2425  # days
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday

Floor = Callable[[Any], Any]


def _minutes(days: Any, floor: Floor) -> Any:
    """Whole ones, so that rounding in the days makes no difference."""
    return floor(days * _MINUTES + 1e-3)


def _day(days: Any, floor: Floor) -> Any:
    return floor(_minutes(days, floor) / _MINUTES)


def _remainder(value: Any, period: float, floor: Floor) -> Any:
    return value - floor(value / period) * period


def _season(days: Any, floor: Floor) -> Any:
    """The day of the year, from 0; within a day of the calendar's."""
    return floor(_remainder(_day(days, floor) + 0.5, _YEAR, floor))


def _weekday(days: Any, floor: Floor) -> Any:
    """Monday is 0."""
    return _remainder(_day(days, floor) + _EPOCH_WEEKDAY, 7, floor)


def _hour(days: Any, floor: Floor) -> Any:
    return _remainder(_minutes(days, floor), _MINUTES, floor) / 60


DATE_PARTS: dict[str, Callable[[Any, Floor], Any]] = {
    "season": _season,
    "weekday": _weekday,
    "hour": _hour,
}
