"""Typed columns."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from slopewise.data.reading.strings import distinct, spread
from slopewise.support.arrays import Array
from slopewise.support.labels import key_of, sort_key, tidy


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array  # NaN where missing
    kind: str = "number"  # or "date", "time"
    date_order: str | None = None

    @property
    def missing(self) -> Array:
        return np.isnan(self.values)

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Labels:
    codes: Array  # -1 where missing
    labels: list[Any]  # in sorted order, unless ``ordered``
    ordered: bool = False  # the order is the dataframe's own

    kind = "category"

    @property
    def missing(self) -> Array:
        return self.codes < 0

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows])

    def counts(self, weights: Array | None = None) -> Array:
        """Of each label, and last of the missing."""
        return np.roll(_counts(self.codes, len(self.labels), weights), -1)


Column = Numbers | Labels


def _counts(codes: Array, size: int, weights: Array | None = None) -> Array:
    """Of -1, and then of each code."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), weights, size + 1)


def to_labels(cells: Any, missing: Collection[str]) -> Labels:
    """``missing`` holds keys. Of the spellings of one label, the commonest is kept."""
    words, positions = distinct(cells)
    values = words.to_pylist()
    keys = ["" if value is None else key_of(value) for value in values]
    uses = _counts(positions, len(values))[1:].tolist()
    tally: Counter[tuple[str, Any]] = Counter()
    for key, value, rows in zip(keys, values, uses, strict=True):
        if key and rows and key not in missing:
            tally[key, value if isinstance(value, int | float) else tidy(value)] += rows
    # Later entries win, so the commonest comes last.
    spelling = dict(sorted(tally, key=lambda pair: (tally[pair], str(pair[1]))))
    ordered = pa.types.is_dictionary(cells.type)
    order = (
        [k for k in dict.fromkeys(keys) if k in spelling]
        if ordered
        else sorted(spelling, key=sort_key)
    )
    number = {key: at for at, key in enumerate(order)}
    codes = np.array([number.get(key, -1) for key in keys], dtype=np.int32)
    unchanged = np.array_equal(codes, np.arange(len(codes)))
    return Labels(
        positions if unchanged else spread(codes, positions, -1),
        [spelling[key] for key in order],
        ordered,
    )
