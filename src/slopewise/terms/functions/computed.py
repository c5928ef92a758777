"""A straight line in a function of columns: ``log(income)``, ``I(weight / height^2)``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, call
from slopewise.support.syntax import parse
from slopewise.terms.functions.arithmetic import FUNCTIONS
from slopewise.terms.functions.written import FunctionCall, Written
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Computed(Written):
    kind = "computed"
    functions = tuple(FUNCTIONS)

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        return cls(call.node.label, call.arithmetic(call.node))

    @property
    def is_factor(self) -> bool:
        """R takes a comparison for a factor with the levels FALSE and TRUE."""
        (node,) = parse(self.argument.text)
        while node.kind == "group" or (node.kind, node.value) == ("call", "I"):
            node = node.operands[0]
        return node.joins("<", "<=", ">", ">=", "==", "!=")

    def with_all_levels(self) -> Written:
        return Comparison(self.label, self.argument)

    def encode(self, values: Values) -> Array:
        return self.argument.values(values)[None]

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum([self.argument.guarded], coef, centre)


@dataclass(frozen=True)
class Comparison(Computed):
    """With a coefficient for where it is false, as well as for where it is true."""

    kind = "comparison"
    functions = ()
    slots = 2

    def slot_name(self, slot: int) -> str:
        return f"{self.label}={'TRUE' if slot else 'FALSE'}"

    def encode(self, values: Values) -> Array:
        holds = self.argument.values(values)
        return np.array([1 - holds, holds])

    def expression(self, coef: Array, centre: Array) -> Expression:
        holds = self.argument.guarded
        return weighted_sum([call("-", 1.0, holds), holds], coef, centre)
