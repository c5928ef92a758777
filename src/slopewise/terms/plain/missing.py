"""What it means that a number is missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Input
from slopewise.terms.axis import Axis
from slopewise.terms.crossing import Crossing
from slopewise.terms.features import Feature
from slopewise.terms.one_column import ColumnTerm
from slopewise.terms.term import Entries
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Gap(ColumnTerm):
    kind = "gap"
    is_dense = False
    slots = 2
    size = 1

    column: str

    @property
    def name(self) -> str:
        return self.slot_name(1)

    @property
    def group(self) -> str:
        return self.column

    @property
    def coef_slots(self) -> Array:
        return np.array([1])

    @property
    def crossing(self) -> Crossing:
        return Crossing(axes=(self.column,), shape=(2,))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis(column=self.column, part="missing"),)

    def slot_name(self, slot: int) -> str:
        return f"{self.column} is {'missing' if slot else 'present'}"

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self | None:
        return self if features[self.column].has_gaps else None

    def encode(self, values: Values) -> Entries:
        return Entries([values.missing(self.column)])

    def expression(self, coef: Array, centre: Array) -> Expression:
        return Input(self.column, "missing") * coef[:, 0]
