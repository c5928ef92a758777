"""An effect for each combination of levels that has rows, as in ``absorb="state:year"``."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np

from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.expressions import Bin, Expression, Input, Lookup, call
from slopewise.terms.axis import Axis
from slopewise.terms.crossing import Crossing
from slopewise.terms.features import Feature
from slopewise.terms.plain.category import Category
from slopewise.terms.term import Entries
from slopewise.terms.values import Values

_EXACT = 2**53  # an export holds a combination's number as a float
_TABLE_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class CellWeights:
    cells: Array  # rising
    weights: Array

    @classmethod
    def of(cls, cells: Array, weights: Array) -> "CellWeights":
        distinct, places = np.unique(cells, return_inverse=True)
        return cls(distinct, np.bincount(places, weights, len(distinct)))

    def __add__(self, other: "CellWeights") -> "CellWeights":
        return self.of(np.r_[self.cells, other.cells], np.r_[self.weights, other.weights])


@dataclass(frozen=True, kw_only=True)
class CrossedCategory(Category):
    """A cell numbers a combination in the table of all, which has a place for unseen levels."""

    kind = "crossed category"
    needs_survey = True

    feature: Any = field(default=None, compare=False)  # made anew of the others, whatever is given
    parts: tuple[Feature, ...]
    cells: tuple[int, ...] = ()  # rising
    shares: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.cells) or (np.diff(self._cells) <= 0).any():
            raise ValueError("the cells of a crossed category are invalid")
        codes = zip(self.parts, np.unravel_index(self._cells, self._shape), strict=True)
        labels = ([part.levels[code] for code in own.tolist()] for part, own in codes)
        feature = Feature(
            name=":".join(self.columns),
            kind="category",
            levels=tuple(map(":".join, zip(*labels, strict=True))),
            shares=self.shares,
        )
        object.__setattr__(self, "feature", feature)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    @property
    def _shape(self) -> list[int]:
        return [len(part.levels) + 1 for part in self.parts]

    @cached_property
    def _cells(self) -> Array:
        return np.array(self.cells, np.int64)

    @property
    def crossing(self) -> Crossing:
        return Crossing(axes=(self.name,), shape=(len(self.cells),))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return ()

    def _cells_of(self, values: Values) -> Array:
        shape = [len(values.features[name].levels) + 1 for name in self.columns]
        limits.check(f"combinations of {self.name}", prod(shape), _EXACT, "Cross fewer columns.")
        return np.asarray(np.ravel_multi_index(list(map(values.codes, self.columns)), shape))

    def survey(self, values: Values, weights: Array) -> CellWeights:
        return CellWeights.of(self._cells_of(values), weights)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        return replace(
            self,
            parts=tuple(features[name] for name in self.columns),
            cells=tuple(survey.cells.tolist()),
            shares=tuple((survey.weights / survey.weights.sum()).tolist()),
        )

    def codes(self, values: Values) -> Array:
        """One past the last stands for any combination that was not in training."""
        places = np.searchsorted(self._cells, cells := self._cells_of(values))
        return np.where(self._cells.take(places, mode="clip") == cells, places, len(self.cells))

    def encode(self, values: Values) -> Entries:
        return Entries([self.codes(values)])

    def looked_up(self, effects: Array) -> Expression:
        """A look-up in the table of all combinations; or a search, where few of them have rows."""
        cell: Expression = Input(self.columns[0], "code") * 1.0
        for name, size in zip(self.columns[1:], self._shape[1:], strict=True):
            cell = cell * float(size) + Input(name, "code")
        average, own = effects[:, -1], effects[:, :-1] - effects[:, -1:]
        if prod(self._shape) <= _TABLE_CELLS:
            table = np.zeros((len(own), prod(self._shape)))
            table[:, self._cells] = own
            return Lookup(cell, table) + average
        place = Bin(cell, self._cells * 1.0)
        is_unseen = call(">", cell, Lookup(place, np.r_[-1.0, self._cells]))
        return Lookup(place, np.pad(own, ((0, 0), (1, 0)))) * call("-", 1.0, is_unseen) + average
