"""A straight line in a function of columns: ``log(income)``, ``I(weight / height^2)``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, call
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import FUNCTIONS, Arithmetic
from slopewise.terms.functions.written import Condition, FunctionCall, Written, defined
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Computed(Written):
    kind = "computed"
    functions = tuple(FUNCTIONS)

    compared: tuple[Feature, ...] = ()  # the columns that it compares with text

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        return cls(call.node.label, Arithmetic.of(call.node, call.resolve))

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        names = dict.fromkeys(name for name, _ in self.argument.texts)
        return replace(self, compared=tuple(features[name] for name in names))

    @cached_property
    def _value(self) -> Arithmetic:
        return replace(self.argument, compared=self.compared) if self.compared else self.argument

    def conditions(self) -> Iterator[Condition]:
        """While the table is being read, a category has no levels yet."""
        value = self._value
        if all(feature.levels for feature in self.compared if feature.is_category):
            yield defined(value)

    @property
    def is_factor(self) -> bool:
        """R takes a comparison for a factor with the levels FALSE and TRUE."""
        return self.argument.root.is_logical

    def with_all_levels(self) -> Written:
        return Comparison(self.label, self.argument, self.compared)

    def encode(self, values: Values) -> Array:
        return self._value.values(values)[None]

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum([self._value.guarded], coef, centre)


@dataclass(frozen=True)
class Comparison(Computed):
    """With a coefficient for where it is false, as well as for where it is true."""

    kind = "comparison"
    functions = ()
    slots = 2

    def slot_name(self, slot: int) -> str:
        return f"{self.label}={'TRUE' if slot else 'FALSE'}"

    def encode(self, values: Values) -> Array:
        holds = self._value.values(values)
        return np.array([1 - holds, holds])

    def expression(self, coef: Array, centre: Array) -> Expression:
        holds = self._value.guarded
        return weighted_sum([call("-", 1.0, holds), holds], coef, centre)
