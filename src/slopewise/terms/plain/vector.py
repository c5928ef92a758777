"""A straight line in each element of a column of lists, such as embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Element, Expression
from slopewise.support.notes import count
from slopewise.terms.columns import Vectors
from slopewise.terms.features import Feature
from slopewise.terms.one_column import FeatureTerm
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Vector(FeatureTerm):
    """A missing vector gets the mean of the others."""

    kind = "vector"
    has_one_scale = True

    feature: Feature

    @property
    def slots(self) -> int:
        return len(self.feature.fills)

    def slot_name(self, slot: int) -> str:
        return f"{self.name}[{slot}]"

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        return replace(self, feature=features[self.name])

    def encode(self, values: Values) -> Array:
        column = values.columns[self.name]
        assert isinstance(column, Vectors)
        if column.missing.any():
            return np.where(column.missing[:, None], self.feature.fills, column.values).T
        return column.values.T

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum([Element(self.name, at) for at in range(self.slots)], coef, centre)

    def describe(self) -> str:
        return f"of {count(self.slots, 'number')}"
