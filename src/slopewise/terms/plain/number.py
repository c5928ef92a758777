"""A straight line in one column."""

from dataclasses import dataclass

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Input
from slopewise.terms.crossing import Crossing
from slopewise.terms.one_column import ColumnTerm
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Number(ColumnTerm):
    kind = "number"

    column: str

    @property
    def crossing(self) -> Crossing:
        return Crossing(frozenset([(self.column, 1)]))

    def encode(self, values: Values) -> Array:
        return values.numbers(self.column)[None]

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum([Input(self.column)], coef, centre)
