"""What two columns do together, beyond what each does alone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Lookup, total
from slopewise.terms.axis import Axis
from slopewise.terms.penalties import Shapes
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values


@dataclass(frozen=True)
class Pair(Term):
    """Its coefficients are a map: its heights at the first axis's places, by the second's."""

    kind = "pair"
    is_dense = False

    first: Axis
    second: Axis
    rank: int  # how many products of the axes' shapes it is made of

    @property
    def columns(self) -> tuple[str, ...]:
        return self.first.column, self.second.column

    @property
    def name(self) -> str:
        return f"{self.first.name} & {self.second.name}"

    @property
    def slots(self) -> int:
        return self.first.size * self.second.size

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.first, self.second

    def slot_name(self, slot: int) -> str:
        down, across = divmod(slot, self.second.size)
        return f"{self.name} at {self.first.place_name(down)}, {self.second.place_name(across)}"

    def encode(self, values: Values) -> Entries:
        first, second = (values.shared(x, x.entries) for x in (self.first, self.second))
        slots = [a * self.second.size + b for a, b in product(first.slots, second.slots)]
        if first.values is None or second.values is None:
            return Entries(slots, first.values or second.values)
        return Entries(slots, [a * b for a, b in product(first.values, second.values)])

    @cached_property
    def penalties(self) -> tuple[Shapes, ...]:
        (first, down), (second, across) = self.first.principal_shapes, self.second.principal_shapes
        # Two like axes would leave it to rounding which of two products is the larger.
        sizes = np.outer(down**1.000001, across).ravel()
        a, b = np.divmod(np.argsort(-sizes, kind="stable")[: self.rank], len(across))
        products = (first[:, None, a] * second[:, b]).reshape(self.slots, -1)
        return (Shapes(self.kind, products, is_graded=True),)

    def expression(self, coef: Array, centre: Array) -> Expression:
        axes = self.axes
        table = coef.reshape(-1, self.first.size, self.second.size)
        table = np.pad(table, [(0, 0), *((int(x.part == "level"), 0) for x in axes)])
        located = [axis.located() for axis in axes]
        cell = located[0].place * table.shape[2] + located[1].place
        parts: list[tuple[Array, list[Expression]]] = [(table, [])]
        for axis, (_, fraction) in enumerate(located, 1):
            if fraction is not None:
                parts += [(np.diff(x, axis=axis, append=0), [*by, fraction]) for x, by in parts]
        products = []
        for heights, fractions in parts:
            part: Expression = Lookup(cell, heights.reshape(len(coef), -1))
            for fraction in fractions:
                part = part * fraction
            products.append(part)
        return total(products)
