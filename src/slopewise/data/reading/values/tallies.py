"""A column of a file that is read in parts, as its distinct cells and how often each occurs."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import MISSING_NUMBER
from slopewise.data.reading.tables.mixed import as_text
from slopewise.data.reading.tables.strings import is_among, take
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values.numbers import tidy_words

MOST_CELLS = 100_000  # distinct
_MOST_ROWS = 1_000_000

Tally = Counter[str | None]


def is_empty(cells: Any) -> bool:
    if pa.types.is_string(cells.type):
        return bool(is_among(tidy_words(cells)[0], MISSING_NUMBER).all())
    return bool(cells.null_count == len(cells))


def tally(table: Table, names: Collection[str]) -> dict[str, Tally]:
    counted = {name: pc.value_counts(as_text(table.columns[table.resolve(name)])) for name in names}
    return {
        name: Counter(dict(zip(*(part.to_pylist() for part in pairs.flatten()), strict=True)))
        for name, pairs in counted.items()
    }


def stand_in(counts: Tally) -> Any:
    """A column with the same cells in the same shares. Each distinct one comes first, once."""
    rows, each = np.array(list(counts.values())), np.arange(len(counts))
    repeats = np.ceil(rows * min(1, _MOST_ROWS / rows.sum())).astype(int) - 1
    words = pa.chunked_array([list(counts)], pa.string())
    return take(words, np.append(each, np.repeat(each, repeats)))
