"""lme4's ``(1 + x | g)``: for each level of a factor, effects that come from one distribution."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, total
from slopewise.terms.features import Feature
from slopewise.terms.plain.category import Category
from slopewise.terms.plain.interaction import as_lines, slot_expressions
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values

INTERCEPT = "intercept"


@dataclass(frozen=True, kw_only=True)
class RandomEffects(Term):
    """Its slots are the factor's, once for each effect. A new level's effects are zero."""

    kind = "random effects"
    is_dense = False
    has_levels = True

    factor: Term  # a category that keeps its reference
    has_intercept: bool = True
    slopes: tuple[Term, ...] = ()
    ties: tuple[int, ...] = (0,)  # for the intercept and each slope: those alike are correlated

    def __post_init__(self) -> None:
        if len(self.ties) != self.has_intercept + len(self.slopes) or not self.ties:
            raise ValueError("the ties do not fit the random effects")

    @property
    def needs_survey(self) -> bool:  # type: ignore[override]
        return any(part.needs_survey for part in (self.factor, *self.slopes))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x for part in (self.factor, *self.slopes) for x in part.columns))

    @property
    def name(self) -> str:
        effects = " + ".join([str(int(self.has_intercept)), *(one.name for one in self.slopes)])
        return f"({effects} {'||' if len(set(self.ties)) > 1 else '|'} {self.factor.name})"

    @property
    def effects(self) -> list[str]:
        """That each level has."""
        slopes = [x.slot_name(slot) for x in self.slopes for slot in x.coef_slots.tolist()]
        return [*[INTERCEPT] * self.has_intercept, *slopes]

    @property
    def correlated(self) -> Array:
        """Effects by effects."""
        ties = np.repeat(self.ties, [*[1] * self.has_intercept, *(x.size for x in self.slopes)])
        return ties[:, None] == ties

    @property
    def width(self) -> int:
        return self.has_intercept + sum(one.size for one in self.slopes)

    @property
    def slots(self) -> int:
        return self.width * self.factor.slots

    @property
    def size(self) -> int:
        return self.width * self.factor.size

    @property
    def coef_slots(self) -> Array:
        return (self.factor.slots * np.arange(self.width)[:, None] + self.factor.coef_slots).ravel()

    def slot_name(self, slot: int) -> str:
        effect, level = divmod(slot, self.factor.slots)
        is_intercept = self.has_intercept and not effect
        return self.factor.slot_name(level) + ("" if is_intercept else f":{self.effects[effect]}")

    def survey(self, values: Values, weights: Array) -> tuple[Any, ...]:
        return tuple(part.survey(values, weights) for part in (self.factor, *self.slopes))

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        parts = self.factor, *self.slopes
        factor, *slopes = (
            part.learn(features, own) or part
            for part, own in zip(parts, survey or [0] * len(parts), strict=True)
        )
        return replace(self, factor=factor, slopes=tuple(slopes))

    def encode(self, values: Values) -> Entries:
        encoded = self.factor.encode(values)
        assert isinstance(encoded, Entries)
        if not self.slopes:
            return encoded
        codes = encoded.slots[0]
        lines = [*[np.ones(len(codes))] * self.has_intercept]
        lines += [line for one in self.slopes for line in as_lines(one, one.encode(values))]
        return Entries([codes + at * self.factor.slots for at in range(self.width)], lines)

    def expression(self, coef: Array, centre: Array) -> Expression:
        return self.of_slots(self.spread(coef))

    def of_slots(self, lines: Array) -> Expression:
        factor, values = self.factor, [[x] for one in self.slopes for x in slot_expressions(one)]
        assert isinstance(factor, Category)
        tables = map(factor.looked_up, np.split(lines, self.width, axis=1))
        each = zip(tables, [[]] * self.has_intercept + values, strict=True)
        return total([reduce(operator.mul, value, table) for table, value in each])

    def describe(self) -> str:
        return "with random effects"


def random_terms(terms: tuple[Term, ...]) -> list[RandomEffects]:
    return [term for term in terms if isinstance(term, RandomEffects)]
