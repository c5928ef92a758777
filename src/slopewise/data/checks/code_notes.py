"""Whole numbers that are fitted as amounts, though their values look like labels."""

import numpy as np

from slopewise.data.checks.leaks import LEAST_ROWS
from slopewise.support.arrays import Array, are_whole, by_counting
from slopewise.support.notes import Note, listing
from slopewise.terms.columns import Numbers, PlainColumn
from slopewise.terms.surveys import Survey

_LEAST_CODES = 8  # for their means to show anything
_ROWS_A_CODE = 3
_YEARS = 1500, 2100
_PLAIN_STEP = 2.5  # standard errors
_LEAST_TURNS, _SHARE_OF_TURNS = 4, 0.2


def code_notes(
    sample: dict[str, PlainColumn], surveys: dict[str, Survey], outcome: Array
) -> list[Note]:
    """``outcome`` has a number for each row of the sample. The surveys are of all rows."""
    wholes = {
        name: column
        for name, column in sample.items()
        if isinstance(column, Numbers) and column.kind == "number" and are_whole(column.values)
    }
    notes = []
    if names := tuple(x for x in wholes if x in surveys and _counts_rows(wholes[x], surveys[x])):
        message = (
            f"The numbers in {listing(names)} count the rows, and are fitted as amounts. If they "
            "are only row numbers, leave them out with --ignore."
        )
        notes.append(Note("codes", message, names))
    if names := tuple(name for name, column in wholes.items() if _holds_codes(column, outcome)):
        message = (
            f"The target zigzags from each number in {listing(names)} to the next, which a slope "
            "cannot follow. Pass --categorical, or make them categories in the dataframe."
        )
        notes.append(Note("codes", message, names))
    return notes


def _counts_rows(column: Numbers, survey: Survey) -> bool:
    """In any order. Where a file is sorted by its target, such a column gives that away."""
    spans_rows = survey.high - survey.low + 1 == survey.rows >= LEAST_ROWS
    are_years = _YEARS[0] <= survey.low and survey.high <= _YEARS[1]
    return spans_rows and not are_years and len(np.unique(column.values)) == len(column.values)


def _holds_codes(column: Numbers, outcome: Array) -> bool:
    values, outcome = column.values[~column.missing], outcome[~column.missing]
    if (counted := by_counting(values)) is None:
        return False
    codes, places = counted
    # A measurement that a group's rows share, such as a route's length, leaves gaps in its range.
    is_numbering = _LEAST_CODES <= len(codes) > 0.8 * np.ptp(codes)
    has_rows = len(values) >= _ROWS_A_CODE * len(codes)
    return bool(is_numbering and has_rows and _zigzags(places, outcome))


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
