"""Whole numbers that are fitted as amounts, though they look like the codes of a category."""

import numpy as np

from slopewise.data.column_names import is_named_code, is_named_group, is_named_id, is_named_scale
from slopewise.support.arrays import Array, by_counting
from slopewise.support.notes import Note, listing
from slopewise.terms.columns import Numbers, PlainColumn

_LEAST_CODES = 8  # for their means to show anything
_ROWS_A_CODE = 3
_PLAIN_STEP = 2.5  # standard errors
_LEAST_TURNS, _SHARE_OF_TURNS = 4, 0.2


def code_notes(sample: dict[str, PlainColumn], outcome: Array) -> list[Note]:
    """``outcome`` has a number for each row of the sample."""
    names = tuple(name for name, column in sample.items() if _holds_codes(name, column, outcome))
    if not names:
        return []
    message = (
        f"The numbers in {listing(names)} look like codes, but are fitted as amounts. If they are "
        "names, pass --categorical, or make them categories in the dataframe."
    )
    return [Note("codes", message, names)]


def _holds_codes(name: str, column: PlainColumn, outcome: Array) -> bool:
    if not isinstance(column, Numbers) or column.kind != "number":
        return False
    if (column.values > np.floor(column.values)).any():
        return False
    values, outcome = column.values[~column.missing], outcome[~column.missing]
    if is_named_id(name) or is_named_code(name) or is_named_group(name):
        return len(np.unique(values)) > 2
    if is_named_scale(name) or (counted := by_counting(values)) is None:
        return False
    codes, places = counted
    # A measurement that a group's rows share, such as a route's length, leaves gaps in its range.
    is_numbering = _LEAST_CODES <= len(codes) > 0.8 * np.ptp(codes)
    are_years = codes[0] >= 1800 and codes[-1] <= 2100
    has_rows = len(values) >= _ROWS_A_CODE * len(codes)
    return bool(is_numbering and has_rows and not are_years and _zigzags(places, outcome))


def _zigzags(places: Array, outcome: Array) -> bool:
    """Whether the mean outcome often plainly rises and then falls, from one value to the next.

    That is the turning point test. With no order, two values in three are turning points.
    """
    rows = np.bincount(places)
    means = np.bincount(places, outcome) / rows
    variance = np.sum((outcome - means[places]) ** 2) / (len(places) - len(rows))
    steps = np.diff(means)
    is_plain = steps**2 > _PLAIN_STEP**2 * variance * (1 / rows[1:] + 1 / rows[:-1])
    signs = np.sign(steps) * is_plain
    turns = np.count_nonzero(signs[1:] * signs[:-1] < 0)
    return bool(turns >= max(_LEAST_TURNS, _SHARE_OF_TURNS * len(rows)))
