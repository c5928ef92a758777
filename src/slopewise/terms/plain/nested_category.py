"""A category that is nested in others, as cities are in countries, or that others are nested in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Input, Lookup
from slopewise.terms.features import Feature
from slopewise.terms.plain.category import Category
from slopewise.terms.plain.named_category import NamedCategory
from slopewise.terms.term import Entries
from slopewise.terms.values import Values


@dataclass(frozen=True, kw_only=True)
class NestedCategory(NamedCategory):
    """Where a row's level is unknown, the first relative whose level is known stands in for it.

    The row then gets the average effect of the training rows with that level. So it is the same
    whichever of the redundant coefficients were left out. A row's second entry has the difference
    from the average of all rows: those slots follow the category's own, and the first is zero.
    """

    kind = "nested category"

    relatives: tuple[Feature, ...]
    # For each relative, the pairs of levels that share rows: this category's codes, and its codes.
    own_codes: tuple[tuple[int, ...], ...]
    their_codes: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        for relative, own, theirs in self._pairs:
            sides = ((self.feature, own), (relative, theirs))
            if len(own) != len(theirs) or any(_unknown(x)[codes].any() for x, codes in sides):
                raise ValueError(f"the levels of {self.name} do not fit those of {relative.name}")

    @cached_property
    def _pairs(self) -> list[tuple[Feature, Array, Array]]:
        triples = zip(self.relatives, self.own_codes, self.their_codes, strict=True)
        return [(one, np.array(own, int), np.array(theirs, int)) for one, own, theirs in triples]

    @cached_property
    def _alone(self) -> Category:
        return Category(self.feature, self.keeps_reference)

    @cached_property
    def _starts(self) -> list[int]:
        """The first slot of each relative, and the number of slots."""
        sizes = [self._alone.slots + 1, *(len(one.levels) + 1 for one in self.relatives)]
        return [int(end) for end in np.cumsum(sizes)]

    @property
    def slots(self) -> int:
        return self._starts[-1]

    def encode(self, values: Values) -> Entries:
        codes = values.codes(self.name)
        second, is_open = np.full(len(codes), self._alone.slots), _unknown(self.feature)[codes]
        for relative, start in zip(self.relatives, self._starts, strict=False):
            theirs = values.codes(relative.name)
            second[is_open] = start + theirs[is_open]
            is_open &= _unknown(relative)[theirs]
        return Entries([codes, second])

    def spread(self, coef: Array) -> Array:
        own = self._alone.spread(coef)
        return np.concatenate([own, np.zeros_like(own[..., :1]), *self._differences(own)], axis=-1)

    def _differences(self, effects: Array) -> list[Array]:
        """For each level of each relative."""
        tables = []
        for relative, own, theirs in self._pairs:
            # Of two nested levels, the smaller has just the rows that they share.
            parts = np.minimum(self.feature.share_line[own] / relative.share_line[theirs], 1)
            table = np.zeros((len(relative.levels) + 1, *effects.shape[:-1]))
            differences = (effects[..., own] - effects[..., -1:]) * parts
            np.add.at(table, theirs, np.moveaxis(differences, -1, 0))
            tables.append(np.moveaxis(table, 0, -1))
        return tables

    def expression(self, coef: Array, centre: Array) -> Expression:
        own = self._alone.spread(coef)
        features, tables = [self.feature, *self.relatives], [own, *self._differences(own)]
        effect: Expression = Lookup(Input(features.pop().name, "code"), tables.pop())
        for feature, table in zip(features[::-1], tables[::-1], strict=True):
            code = Input(feature.name, "code")
            effect = Lookup(code, table) + Lookup(code, _unknown(feature) * 1.0) * effect
        return effect


def _unknown(feature: Feature) -> Array:
    """For each code, whether the estimates saw no row of it."""
    return np.append(feature.share_line == 0, True)
