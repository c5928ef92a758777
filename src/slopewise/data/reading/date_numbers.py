"""Dates that are written short: with two digits for the year, or as a bare number."""

import datetime
import re

import numpy as np

from slopewise.support.arrays import Array

USUAL_CENTURY_END = 2068  # as in C, and so in databases
SERIAL_OF_1970 = 25569
_SERIALS = 7306, 62093  # 1920 to 2069
_DATE_NAME = re.compile(
    r"(?<![a-z])(?<!to[ _-])(?:[a-z]*date|datetime|dt|dob|birthday|datum|fecha|ymd|yyyymmdd"
    r"|timestamp|created|updated|modified|born|joined|hired|expiry|expires|deadline"
    r"|[a-z]+ed[ _](?:at|on))(?![a-z])|날짜|일자|일시|년월일|[가-힣]일$"
)
_BIRTH_NAME = re.compile(r"birth|born|(?<![a-z])dob|geburt|naissance|생년|출생|생일", re.IGNORECASE)
_NEAR, _FARTHEST = 5, 40  # years


def is_named_date(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return _DATE_NAME.search(words) is not None and not re.search(r"to ?date|candidate", words)


def are_dates(values: Array) -> bool:
    """Whether numbers look like 20240131, or like a spreadsheet's count of days."""
    values = values[np.isfinite(values)]
    if len(values) and _SERIALS[0] <= values.min() and values.max() <= _SERIALS[1]:
        return True
    month, day = values // 100 % 100, values % 100
    valid = (values > 18e6) & (values < 22e6) & (values % 1 == 0)
    valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(valid.sum() > 0.9 * len(values))  # the others are codes, and will be reported


def may_be_serials(values: Array) -> bool:
    """Whole numbers that, as a spreadsheet's dates, would all lie in the last 15 years."""
    today = (datetime.date.today() - datetime.date(1970, 1, 1)).days + SERIAL_OF_1970
    return bool(np.isfinite(values[:50]).any()) and not any(
        ((part < today - 15 * 365) | (part > today + 365) | (part > np.floor(part))).any()
        for part in (values[:50], values)
    )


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


def latest_year(name: str, short_years: Array) -> int:
    """This year; or later, where the dates run on from now and end within a few decades."""
    now = last = datetime.date.today().year
    ahead = np.unique((short_years - now + _NEAR) % 100) + now - _NEAR
    for year in ahead[ahead > now].tolist():
        last = year if year <= last + _NEAR else last
    reach = _FARTHEST if ahead[0] <= now + 1 else 2 * _NEAR
    return now if last > now + reach or _BIRTH_NAME.search(name) else last


def century_end(name: str, years: tuple[int, int]) -> int:
    """Of the hundred years that two digits stand for in later files: those around ``years``."""
    now, (first, last) = datetime.date.today().year, years
    around = now if _BIRTH_NAME.search(name) else max((first + last) // 2 + 50, now)
    return max(min(around, first + 99), min(last, now + 50))
