"""Locate a value that cannot be computed with."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import quote
from slopewise.terms.designs.design import Design


def describe_bad_value(source: Source, design: Design) -> InputError:
    """Find the first value that is NaN, infinite or too large."""

    def first(block: Block) -> list[tuple[int, int, float]]:
        values = block.dense.take(slice(None))
        found = [
            (int(block.numbers[row]), 1 + int(column), float(values[row, column]))
            for row, column in np.argwhere(~(np.abs(values) < np.float64(limits.LARGEST_VALUE)))[:1]
        ]
        if (rows := block.scattered) is not None and rows.values is not None:
            for at in np.flatnonzero(~(np.abs(rows.values) < np.float64(limits.LARGEST_VALUE)))[:1]:
                row = int(np.searchsorted(rows.starts, at, "right")) - 1
                found.append(
                    (
                        int(block.numbers[row]),
                        block.dense.width + int(rows.slots[at]),
                        float(rows.values[at]),
                    )
                )
        return found

    if not (found := source.reduce(first)):
        return InputError(
            "The values are too large to compute with. Rescale the columns or weights."
        )
    row, slot, value = min(found)
    place = f"row {row + 1}, column {quote(design.slot_name(slot))}"
    if np.isnan(value):
        return InputError(
            f"X contains NaN, first in {place}. Fill it in or drop the row; fitting on a dataframe "
            "fills missing values for you."
        )
    kind = "infinity" if np.isinf(value) else f"{value:g}, beyond {limits.LARGEST_VALUE:g}"
    return InputError(f"X contains {kind}, first in {place}. Values must be finite.")
