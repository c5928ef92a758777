"""Typed columns: what reading gives, and terms take."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array  # NaN where missing
    kind: str = "number"  # or "date", "time"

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
        return np.roll(code_counts(self.codes, len(self.labels), weights), -1)


Column = Numbers | Labels


def code_counts(codes: Array, size: int, weights: Array | None = None) -> Array:
    """Of -1, and then of each code."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), weights, size + 1)
