"""A learned curve in one number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, Lookup
from slopewise.support.notes import count
from slopewise.terms.axis import Axis
from slopewise.terms.features import Feature
from slopewise.terms.penalties import LINE, Shapes
from slopewise.terms.sketch import Sketch
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values

_MOST_KNOTS = 256
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


def knots_for(rows: float) -> int:
    """More than the rows can resolve: the penalty decides how many are used."""
    return int(np.clip(3 * rows ** (1 / 3) * max(1, rows / 5000) ** 0.5 + 1e-6, 3, _MOST_KNOTS))


@dataclass(frozen=True)
class Curve(Term):
    """Straight between its knots, and level beyond them. Its coefficients are its heights there.

    It is a line plus a random walk. The line alone goes on a little way past the training values.
    """

    kind = "curve"
    is_dense = False
    needs_survey = True

    axis: Axis

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.axis.column,)

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def group(self) -> str:
        return self.axis.column

    @property
    def slots(self) -> int:
        return self.axis.size

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (self.axis,)

    def slot_name(self, slot: int) -> str:
        return f"{self.name} at {self.axis.place_name(slot)}"

    def survey(self, values: Values, weights: Array) -> Sketch:
        return self.axis.sketch(values, weights)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self | None:
        rows = max(survey.weights.sum(), len(survey.weights))
        return self.with_knots(survey, knots_for(rows), rows)

    def with_knots(self, sketch: Sketch, most: int, rows: float) -> Self | None:
        """None if the values do not vary."""
        knots = sketch.knots(most)
        if len(knots) < 2 or np.ptp(knots) <= _ROUNDING * np.abs(knots).max():
            return None
        if len(knots) > 2 and self.axis.part == "number":
            reach = 2 * np.ptp(knots) / np.sqrt(rows)
            knots = np.union1d(knots, [knots[0] - reach, knots[-1] + reach])
        return replace(self, axis=self.axis.at_knots(sketch, knots))

    def encode(self, values: Values) -> Entries:
        return self.axis.entries(values)

    @cached_property
    def penalties(self) -> tuple[Shapes, ...]:
        knots = np.array(self.axis.knots)
        knots = (knots - knots[0]) / np.ptp(knots)
        line = Shapes(LINE, (knots - knots @ self.axis.shares)[:, None])
        if len(knots) == 2:
            return (line,)
        return line, Shapes("curve", self.axis.principal_shapes[0], is_graded=True)

    def expression(self, coef: Array, centre: Array) -> Expression:
        place, fraction = self.axis.located()
        if fraction is None:
            return Lookup(place, coef)
        return Lookup(place, coef[:, :-1]) + Lookup(place, np.diff(coef)) * fraction

    def describe(self) -> str:
        return f"with a curve on {count(self.slots, 'knot')}" if self.slots > 2 else ""
