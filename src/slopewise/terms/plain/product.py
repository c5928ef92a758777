"""Powers and interactions."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod
from typing import Any, Self

import numpy as np

from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Input, Lookup
from slopewise.terms.crossing import Crossing
from slopewise.terms.features import Feature
from slopewise.terms.plain.category import level_name
from slopewise.terms.term import Entries, Term, weighted_sum
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Product(Term):
    """Its categories span a table, with a place on each axis for every level and one for unseen
    levels. The cells that avoid the references have coefficients. A product of categories alone
    has a slot for every cell; one with numbers has a dense slot for each coefficient.
    """

    kind = "product"

    factors: tuple[tuple[Feature, int], ...]  # each with its power

    def __post_init__(self) -> None:
        if not self.factors or not all(1 <= power <= limits.POWER for _, power in self.factors):
            raise ValueError(f"a product needs factors, with powers from 1 to {limits.POWER}")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature.name for feature, _ in self.factors)

    @property
    def name(self) -> str:
        return ":".join(_power_name(*factor) for factor in self.factors)

    @cached_property
    def _categories(self) -> list[Feature]:
        return [feature for feature, _ in self.factors if feature.is_category]

    @cached_property
    def _powers(self) -> list[tuple[str, int]]:
        return [(one.name, power) for one, power in self.factors if not one.is_category]

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        return tuple(len(category.levels) + 1 for category in self._categories)

    @cached_property
    def _cells(self) -> Array:
        """The flat position of each coefficient in the table."""
        return self._places(slice(1, -1))

    def _places(self, levels: slice) -> Array:
        inner = (levels,) * len(self._shape)
        return np.arange(prod(self._shape)).reshape(self._shape)[inner].reshape(-1)

    @property
    def is_dense(self) -> bool:
        return bool(self._powers)

    @property
    def has_levels(self) -> bool:
        return bool(self._categories)

    @property
    def constituents(self) -> frozenset[str]:
        return frozenset(
            _power_name(one, lower) for one, power in self.factors for lower in range(1, power + 1)
        )

    @property
    def size(self) -> int:
        return prod(places - 2 for places in self._shape)

    @property
    def slots(self) -> int:
        return self.size if self.is_dense else prod(self._shape)

    @property
    def coef_slots(self) -> Array:
        return np.arange(self.size) if self.is_dense else self._cells

    @property
    def crossing(self) -> Crossing:
        axes = tuple(category.name for category in self._categories)
        return Crossing(frozenset(self._powers), axes, tuple(x - 1 for x in self._shape))

    @property
    def cell_slots(self) -> Array:
        return self._places(slice(-1))

    def slot_name(self, slot: int) -> str:
        codes = iter(np.unravel_index(self._cells[slot] if self.is_dense else slot, self._shape))
        return ":".join(
            level_name(one, int(next(codes))) if one.is_category else _power_name(one, power)
            for one, power in self.factors
        )

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        return replace(self, factors=tuple((features[f.name], power) for f, power in self.factors))

    def encode(self, values: Values) -> Array | Entries:
        codes = [values.codes(category.name) for category in self._categories]
        if not self.is_dense:
            return Entries([self._cell(codes)])
        with np.errstate(over="ignore", invalid="ignore"):
            powers = (values.numbers(name) ** power for name, power in self._powers)
            lines = reduce(np.multiply, powers)[None]
            for category, own in zip(self._categories, codes, strict=True):
                member = _memberships(category, own)
                lines = (lines[:, None] * member).reshape(len(lines) * len(member), len(own))
        return lines

    def _cell(self, codes: list[Any]) -> Any:
        cell = codes[0]
        for own, places in zip(codes[1:], self._shape[1:], strict=True):
            cell = cell * places + own
        return cell

    def _table(self, coef: Array) -> Array:
        """The effect in every cell. An unseen level gets the average."""
        lead = coef.shape[:-1]
        cells = np.zeros((*lead, prod(self._shape)))
        cells[..., self._cells] = coef
        table = cells.reshape(*lead, *self._shape)
        for axis, category in enumerate(self._categories, len(lead)):
            along = np.moveaxis(table, axis, -1)
            along[..., -1] = along[..., :-1] @ np.array(category.shares)
        return cells

    def spread(self, coef: Array) -> Array:
        return coef if self.is_dense else self._table(coef)

    def expression(self, coef: Array, centre: Array) -> Expression:
        numbers = [Input(name) for name, power in self._powers for _ in range(power)]
        if not self._categories:
            return weighted_sum([reduce(operator.mul, numbers)], coef, centre)
        cell = self._cell([Input(category.name, "code") for category in self._categories])
        effect: Expression = reduce(operator.mul, numbers, Lookup(cell, self._table(coef)))
        return effect - coef @ centre if centre.any() else effect


def _power_name(feature: Feature, power: int) -> str:
    return feature.name if power == 1 else f"{feature.name}^{power}"


def _memberships(category: Feature, codes: Array) -> Array:
    """Levels but the first, by rows: 1 for a row's own, or the shares if its level is unseen."""
    member = (np.arange(1, len(category.levels))[:, None] == codes).astype(np.float64)
    member[:, codes == len(category.levels)] = np.array(category.shares)[1:, None]
    return member
