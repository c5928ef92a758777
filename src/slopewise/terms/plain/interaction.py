"""The products of several terms' columns."""

import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, total
from slopewise.terms.features import Feature
from slopewise.terms.plain.category import Category
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Interaction(Term):
    """A coefficient for each combination of its parts' coefficients.

    A part is dense, or has one entry in each row. If no part is dense, nor is the interaction.
    """

    kind = "interaction"

    parts: tuple[Term, ...]

    def __post_init__(self) -> None:
        if len(self.parts) < 2 or any(isinstance(part, Interaction) for part in self.parts):
            raise ValueError("an interaction needs two or more simple terms")

    @property
    def needs_survey(self) -> bool:  # type: ignore[override]
        return any(part.needs_survey for part in self.parts)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def name(self) -> str:
        return ":".join(part.group for part in self.parts)

    @property
    def is_dense(self) -> bool:
        return any(part.is_dense for part in self.parts)

    @property
    def has_levels(self) -> bool:
        return any(part.has_levels for part in self.parts)

    @property
    def constituents(self) -> frozenset[str]:
        return frozenset(name for part in self.parts for name in part.constituents)

    @cached_property
    def _sizes(self) -> list[int]:
        return [part.size for part in self.parts]

    @cached_property
    def _shape(self) -> list[int]:
        return self._sizes if self.is_dense else [part.slots for part in self.parts]

    @property
    def size(self) -> int:
        return prod(self._sizes)

    @property
    def slots(self) -> int:
        return prod(self._shape)

    @property
    def coef_slots(self) -> Array:
        if self.is_dense:
            return np.arange(self.size)
        return (
            np.arange(self.slots)
            .reshape(self._shape)[np.ix_(*(p.coef_slots for p in self.parts))]
            .ravel()
        )

    def slot_name(self, slot: int) -> str:
        places = zip(self.parts, np.unravel_index(slot, self._shape), strict=True)
        return ":".join(
            part.slot_name(int(part.coef_slots[at] if self.is_dense else at)) for part, at in places
        )

    @property
    def smooths(self) -> dict[str, Array]:
        """One for each combination of the other parts' coefficients."""
        for axis, part in enumerate(self.parts):
            if part.smooths:
                table = np.moveaxis(np.arange(self.slots).reshape(self._shape), axis, -1)
                lines = table.reshape(-1, part.slots)
                return {
                    self.slot_name(x[0]).replace(part.slot_name(0), part.name): x for x in lines
                }
        return {}

    def at_references(self, columns: Collection[str]) -> Array:
        """For each slot, the share of the parts at the reference level of one of these."""
        found = np.zeros(self._shape)
        for axis, part in enumerate(self.parts):
            if isinstance(part, Category) and part.keeps_reference and part.name in columns:
                np.moveaxis(found, axis, 0)[0] += 1 / len(self.parts)
        return found.ravel()

    def survey(self, values: Values, weights: Array) -> tuple[Any, ...]:
        return tuple(part.survey(values, weights) for part in self.parts)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self | None:
        surveys = zip(self.parts, survey or [0] * len(self.parts), strict=True)
        parts = [part.learn(features, own) for part, own in surveys]
        if None in parts:
            return None
        learned = replace(self, parts=tuple(filter(None, parts)))
        return learned if learned.size else None

    def encode(self, values: Values) -> Array | Entries:
        encoded = [part.encode(values) for part in self.parts]
        if not self.is_dense:
            slots = [one.slots[0] for one in encoded if isinstance(one, Entries)]
            return Entries([np.asarray(np.ravel_multi_index(slots, self._shape))])
        lines = list(map(as_lines, self.parts, encoded))
        with np.errstate(over="ignore", invalid="ignore"):
            return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), a.shape[1]), lines)

    def spread(self, coef: Array) -> Array:
        if self.is_dense:
            return coef
        table = coef.reshape(*coef.shape[:-1], *self._sizes)
        for axis, part in enumerate(self.parts, coef.ndim - 1):
            table = np.moveaxis(part.spread(np.moveaxis(table, axis, -1)), -1, axis)
        return table.reshape(*coef.shape[:-1], self.slots)

    def expression(self, coef: Array, centre: Array) -> Expression:
        """The largest part takes the coefficients, once for each combination of the others'."""
        largest = int(np.argmax(self._sizes))
        table = np.moveaxis(coef.reshape(len(coef), *self._sizes), 1 + largest, 1)
        others = [list(slot_expressions(x)) for at, x in enumerate(self.parts) if at != largest]
        slices = np.moveaxis(table.reshape(*table.shape[:2], -1), -1, 0)
        main, uncentred = self.parts[largest], np.zeros(self._sizes[largest])
        effect = total(
            [
                reduce(operator.mul, factors, main.expression(own, uncentred))
                for own, factors in zip(slices, product(*others), strict=True)
            ]
        )
        return effect - coef @ centre if centre.any() else effect


def as_lines(term: Term, encoded: Any) -> Array:
    """A line for each coefficient, of a term that is dense or has one entry in each row."""
    if isinstance(encoded, Entries):
        return term.spread(np.eye(term.size))[:, encoded.slots[0]]
    return np.asarray(encoded)


def slot_expressions(term: Term) -> Iterator[Expression]:
    return (term.expression(unit[None], np.zeros(term.size)) for unit in np.eye(term.size))
