"""Some rows of typed columns, as terms see them."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Input
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Feature

Result = TypeVar("Result")


class Coded(Labels):
    """Its codes are already those of a feature's levels."""


class Values:
    def __init__(self, columns: Mapping[str, Column], features: Mapping[str, Feature]) -> None:
        self.columns, self.features = columns, features
        self._codes: dict[str, Array] = {}
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[["Values"], Result]) -> Result:
        """What several terms need of these rows, made once."""
        if key not in self._shared:
            self._shared[key] = make(self)
        made: Result = self._shared[key]
        return made

    def read(self, wanted: Input) -> Array:
        aspects = {"number": self.numbers, "code": self.codes, "missing": self.missing}
        return aspects[wanted.aspect](wanted.column)

    def missing(self, name: str) -> Array:
        return self.columns[name].missing

    def numbers(self, name: str) -> Array:
        """With the gaps filled."""
        column, fill = self.columns[name], self.features[name].fill
        assert isinstance(column, Numbers)
        if fill is not None and (missing := column.missing).any():
            return np.where(missing, fill, column.values)
        return column.values

    def codes(self, name: str) -> Array:
        """Each row's level. One past the last stands for any that was not in training."""
        if name not in self._codes:
            column = self.columns[name]
            assert isinstance(column, Labels)
            is_coded = isinstance(column, Coded)
            self._codes[name] = column.codes if is_coded else self.features[name].codes(column)
        return self._codes[name]

    def coded(self) -> dict[str, Column]:
        """The columns, to be encoded in many runs without looking their labels up for each."""
        return {
            name: Coded(self.codes(name), []) if feature.is_category else self.columns[name]
            for name, feature in self.features.items()
        }
