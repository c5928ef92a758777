"""Axes that run along a column: numbers, dates, hours and seasons."""

import calendar

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from slopewise.reporting.figures.style import label
from slopewise.reporting.sections import figure
from slopewise.reporting.shapes import ShapeSide
from slopewise.support.arrays import Array

_MONTH = 365.2425 / 12  # days
_CROWDED = 0.12  # of the range, if eight rows in ten lie within it


def place_names(kind: str, places: Array, most: int = 18) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    if kind == "level":
        return [label(place, most) for place in places]
    if kind == "date":
        moments = np.round(places * 1440).astype("datetime64[m]")
        days = moments.astype("datetime64[D]")
        shown = days if len(set(days)) == len(days) else moments
        return [str(one).replace("T", "\n") for one in shown]
    if kind == "season":
        days = np.datetime64("2000-01-01") + places.astype(int)
        return [f"{day.day} {calendar.month_abbr[day.month]}" for day in days.tolist()]
    if kind in ("hour", "time"):
        return ["{}:{:02}".format(*divmod(round(place * 60), 60)) for place in places.tolist()]
    for digits in range(3, 16):
        names = [figure(place, digits) for place in places.tolist()]
        if len(set(names)) == len(names):
            break
    return [name.replace(",", "") if len(name) == len("1,990") else name for name in names]


def mark(axis: Axis, kind: str, low: float, high: float) -> None:
    """Put ticks on an axis that is in the column's own units."""
    if kind == "date":
        from matplotlib import dates

        locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif kind == "season":
        axis.set_ticks(np.arange(0, 12, 2) * _MONTH, calendar.month_abbr[1::2])
    elif kind in ("hour", "time"):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(FuncFormatter(lambda x, _: place_names(kind, np.array([x]))[0]))
    else:
        is_long = max(abs(low), abs(high)) >= 1e4
        axis.set_major_locator(MaxNLocator(4 if is_long else 5, steps=[1, 2, 2.5, 5, 10]))


def mark_places(axis: Axis, side: ShapeSide, most: int = 5) -> None:
    """Name a few places, on an axis that gives each the same room."""
    most = 3 if side.kind == "date" and isinstance(axis, XAxis) else most
    last = len(side.places) - 1
    chosen = np.unique(np.r_[0 : last : -(-last // (most - 1)) or 1, last])
    if len(chosen) > 2 and last - chosen[-2] < 0.7 * chosen[1]:
        chosen = np.delete(chosen, -2)
    axis.set_ticks(chosen, place_names(side.kind, side.places[chosen]))


def along(axis: Axis, side: ShapeSide, shares: Array) -> tuple[Array, str]:
    """Where the places go, and what to call the axis. A long tail would squeeze all else."""
    places = side.places
    ends = np.searchsorted(np.cumsum(shares) / shares.sum(), [0.1, 0.9])
    if len(places) < 4 or np.ptp(places[ends]) > _CROWDED * np.ptp(places):
        mark(axis, side.kind, places[0], places[-1])
        return places, ""
    mark_places(axis, side, 6)
    return np.arange(len(places)), "spaced by rank"
