"""Typed columns: what reading gives, and terms take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.terms.text.column import Texts


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array  # NaN where missing
    kind: str = "number"  # or "date", "time"

    @property
    def missing(self) -> Array:
        return np.isnan(self.values)

    def take(self, rows: Array) -> Self:
        return type(self)(self.values[rows], self.kind)

    def joined(self, others: Sequence[Self]) -> Self:
        return replace(self, values=np.concatenate([one.values for one in (self, *others)]))


@dataclass(frozen=True, eq=False)
class Labels:
    codes: Array  # -1 where missing
    labels: list[Any]  # each as the source spells it
    declared: bool = False  # the source lists these levels, in this order
    is_ordered: bool = False  # and says that they rise in it

    kind = "category"

    @property
    def missing(self) -> Array:
        return self.codes < 0

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows])

    def joined(self, others: Sequence[Self]) -> Self:
        if not others:
            return self
        numbers: dict[Any, int] = {}
        codes = [
            one.looked_up([numbers.setdefault(label, len(numbers)) for label in one.labels], -1)
            for one in (self, *others)
        ]
        return replace(self, codes=np.concatenate(codes), labels=list(numbers))

    def looked_up(
        self, values: Sequence[int] | Array, missing: int, dtype: type = np.int32
    ) -> Array:
        """From one value for each label to one for each row."""
        table: Array = np.append(np.asarray(values, dtype), np.array(missing, dtype))
        return table.take(self.codes, mode="wrap")

    def counts(self, weights: Array | None = None) -> Array:
        """Of each label, and last of the missing."""
        counts = code_counts(self.codes, len(self.labels), weights)
        return np.concatenate([counts[1:], counts[:1]])


@dataclass(frozen=True, eq=False)
class Vectors:
    values: Array  # rows by elements
    missing: Array

    kind = "vector"

    def take(self, rows: Array) -> "Vectors":
        return Vectors(self.values[rows], self.missing[rows])

    def joined(self, others: Sequence[Self]) -> "Vectors":
        values, missing = zip(*((one.values, one.missing) for one in (self, *others)), strict=True)
        return Vectors(np.concatenate(values), np.concatenate(missing))


PlainColumn = Numbers | Labels  # of one value a row
Column = PlainColumn | Texts | Vectors


def code_counts(codes: Array, size: int, weights: Array | None = None) -> Array:
    """Of -1, and then of each code."""
    if weights is None and size <= 4:  # a count that waits on the last is slower than a sweep each
        return np.array([np.count_nonzero(codes == code) for code in range(-1, size)])
    return np.bincount(np.add(codes, 1, dtype=np.intp), weights, size + 1)
