"""A straight line in a function of columns: ``log(income)``, ``I(weight / height^2)``."""

from dataclasses import dataclass
from typing import Self

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.terms.arithmetic import FUNCTIONS
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values
from slopewise.terms.written import FunctionCall, Written


@dataclass(frozen=True)
class Computed(Written):
    kind = "computed"
    functions = tuple(FUNCTIONS)

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        return cls(call.node.label, call.arithmetic(call.node))

    def encode(self, values: Values) -> Array:
        return self.argument.values(values)[None]

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum([self.argument.guarded], coef, centre)
