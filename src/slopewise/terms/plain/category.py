"""One effect for each level of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Input, Lookup
from slopewise.support.notes import count
from slopewise.terms.axis import Axis
from slopewise.terms.crossing import Crossing
from slopewise.terms.features import Feature
from slopewise.terms.one_column import FeatureTerm
from slopewise.terms.term import Entries
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Category(FeatureTerm):
    """It has a slot for every level, and a last one for those that training did not see."""

    kind = "category"
    is_dense = False
    has_levels = True

    feature: Feature
    keeps_reference: bool = False  # whether the first level too has a coefficient
    is_shrunk: bool = False

    @property
    def slots(self) -> int:
        return len(self.feature.levels) + 1

    @property
    def size(self) -> int:
        return len(self.feature.levels) - (not self.keeps_reference)

    @property
    def coef_slots(self) -> Array:
        return np.arange(not self.keeps_reference, len(self.feature.levels), dtype=np.intp)

    @property
    def crossing(self) -> Crossing:
        return Crossing(axes=self.columns, shape=(len(self.feature.levels),))

    @property
    def cell_slots(self) -> Array:
        return np.arange(len(self.feature.levels))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis.of_levels(self.feature, len(self.feature.levels)),)

    def slot_name(self, slot: int) -> str:
        return level_name(self.feature, slot)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        return replace(self, feature=features[self.name])

    def shrunk(self) -> Self:
        return replace(self, is_shrunk=True)

    def encode(self, values: Values) -> Entries:
        return Entries([values.codes(self.name)])

    def spread(self, coef: Array) -> Array:
        """An unseen level gets the average effect: of the rows or, where the levels were shrunk
        towards their own mean, that mean.
        """
        slots = super().spread(coef)
        seen = slots[..., :-1]
        slots[..., -1] = seen.mean(axis=-1) if self.is_shrunk else seen @ self.feature.share_line
        return slots

    def expression(self, coef: Array, centre: Array) -> Expression:
        return self.looked_up(self.spread(coef))

    def looked_up(self, effects: Array) -> Expression:
        """``effects`` has one for each slot."""
        return Lookup(Input(self.name, "code"), effects)

    def describe(self) -> str:
        named = len(self.feature.levels) - (self.feature.missing_code < len(self.feature.levels))
        levels = f"of {count(named, 'level')}"
        if self.keeps_reference or self.is_shrunk:
            return levels
        return f"{levels}, against {self.feature.levels[0]}"


def level_name(feature: Feature, code: int) -> str:
    return f"{feature.name}={feature.levels[code] if code < len(feature.levels) else '(unseen)'}"
