"""Values such as 999999, -99 or 9999-12-31, which often stand for a missing value."""

import re

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.surveys import Survey

_CODE = re.compile(
    r"9+[6-9](\.9+)?|9\.9{2,}|999\.25|8{2,}|7{2,}|3276[78]|65535|214748364[78]|4294967295"
)
_FILL = 1e19  # netCDF and its kin fill with 1e20 and more
_LEAST_ROWS = 20
_LONG_DAYS = 20 * 365


def missing_code_notes(sample: dict[str, Column], surveys: dict[str, Survey]) -> list[Note]:
    """A survey, which is of all rows, brings the extremes that the sample lacks."""
    finders = {"number": _codes, "date": _far_dates}
    words = {
        name: [_spelled(code, column.kind) for code in codes]
        for name, column in sample.items()
        if isinstance(column, Numbers) and column.kind in finders
        if (codes := finders[column.kind](column.values[~column.missing], surveys.get(name)))
    }
    if not words:
        return []
    every = ",".join(dict.fromkeys(word for own in words.values() for word in own))
    places = listing(f"{listing(own)} in {name}" for name, own in words.items())
    message = (
        f"Far from the other values, and used as it is: {places}. If that stands for a missing "
        f"value, pass --missing-values {every}."
    )
    return [Note("missing_code", message, tuple(words))]


def _spelled(value: float, kind: str) -> str:
    return str(np.datetime64(int(value), "D")) if kind == "date" else f"{value:.15g}"


def _far_dates(values: Array, survey: Survey | None) -> list[float]:
    """The few days at either end that a long and unusual interval parts from the rest."""
    ends = [] if survey is None else [survey.low, survey.high]
    if not len(values) or len(days := np.unique(np.floor([*values, *ends]))) < 3:
        return []
    steps = np.diff(days)
    is_long = steps > max(_LONG_DAYS, 10 * np.quantile(steps, 0.5, method="lower"))
    runs = np.split(days, np.flatnonzero(is_long) + 1)
    longest = max(runs, key=len)
    return [day for run in runs if run is not longest and len(run) < 3 for day in run.tolist()]


def _codes(values: Array, survey: Survey | None) -> list[float]:
    if len(values) < _LEAST_ROWS:
        return []
    distinct, counts = np.unique(values, return_counts=True)
    ends = [] if survey is None else [survey.low, survey.high]
    uses = dict.fromkeys(ends, 0) | {
        float(distinct[at]): int(counts[at])
        for at in {0, 1, 2, -3, -2, -1}
        if abs(at) < len(counts)
    }
    often = max(3, len(values) // 200)
    suspects = [value for value, rows in uses.items() if _is_suspect(value, rows >= often)]
    if not suspects or len(others := distinct[~np.isin(distinct, suspects)]) < 2:
        return []
    scale = _scale_below(others[0], dict(zip(distinct[:4].tolist(), counts.tolist(), strict=False)))
    suspects = [value for value in suspects if value not in scale]
    if np.mean(np.abs(others % 1 - 0.99) < 1e-6) > 0.5:  # prices
        suspects = [value for value in suspects if value < 0 or value.is_integer()]
    low, high = others[0], others[-1]
    # A value that does not recur may be the end of a long tail.
    far = [
        x for x in suspects if max(low - x, x - high) >= (high - low) * (1 if uses[x] > 1 else 10)
    ]
    below_zero = [x for x in suspects if low >= 0 and x <= min(-1, low - 2) and uses[x]]
    return sorted({*far, *below_zero} - ({-1.0} if low == 0 and high == 1 else set()))


def _scale_below(value: float, uses: dict[float, int]) -> list[float]:
    """The values that go on downwards in steps of one, each about as common as its neighbour."""
    if value in uses and uses[value] / 2 <= uses.get(value - 1, 0) <= 2 * uses[value]:
        return [value - 1, *_scale_below(value - 1, uses)]
    return []


def _is_suspect(value: float, is_frequent: bool) -> bool:
    if _CODE.fullmatch(f"{abs(value):.15g}") or (abs(value) >= _FILL and is_frequent):
        return True
    return is_frequent and (value == 9 or (value < 0 and value.is_integer()))
