"""Dates that are written short: with two digits for the year, or as a bare number."""

import datetime

import numpy as np

from slopewise.support.arrays import Array

USUAL_CENTURY_END = 2068  # as in C, and so in databases
SERIAL_OF_1970 = 25569
_NEAR, _FARTHEST = 5, 40  # years


def are_dates(values: Array) -> bool:
    """Whether numbers are dates in ISO's short form, 20240131."""
    if not np.fmax.reduce(values, initial=0) > 18e6:  # which spares most columns the arithmetic
        return False
    values = values[np.isfinite(values)]
    month, day = values // 100 % 100, values % 100
    valid = (values > 18e6) & (values < 22e6) & (values % 1 == 0)
    valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(valid.sum() > 0.9 * len(values))  # the others are codes, and will be reported


def years_of(days: Array) -> Array:
    whole = np.floor(days[np.isfinite(days)]).astype("int64")
    return whole.astype("datetime64[D]").astype("datetime64[Y]").astype("int64") + 1970


def span_of(days: Array) -> tuple[int, int] | None:
    ends = [extreme.reduce(days, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    years = years_of(np.array(ends))
    return (int(years[0]), int(years[1])) if len(years) == 2 else None


def from_serials(numbers: Array, known: tuple[int, int] | None) -> Array:
    """Days since 1970. NaN for all, unless most lie near the ``known`` years."""
    days = np.where((numbers > 60) & (numbers < 3e6), numbers - SERIAL_OF_1970, np.nan)
    years = years_of(days)
    if known is not None and len(years):
        slack = 2 * _NEAR + min(known[1] - known[0], 2 * _NEAR)
        if not known[0] - slack <= np.median(years) <= known[1] + slack:
            return np.full(len(days), np.nan)
    return days


def latest_year(short_years: Array) -> int:
    """This year; or later, where the dates run on from now and end within a few decades."""
    now = last = datetime.date.today().year
    ahead = np.unique((short_years - now + _NEAR) % 100) + now - _NEAR
    for year in ahead[ahead > now].tolist():
        last = year if year <= last + _NEAR else last
    reach = _FARTHEST if ahead[0] <= now + 1 else 2 * _NEAR
    return now if last > now + reach else last


def century_end(years: tuple[int, int]) -> int:
    """Of the hundred years that two digits stand for in later files: those around ``years``."""
    now, (first, last) = datetime.date.today().year, years
    around = max((first + last) // 2 + 50, now)
    return max(min(around, first + 99), min(last, now + 50))
