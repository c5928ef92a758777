"""What repeats in a date: its season, its weekday or its hour. Its trend is a plain curve."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from slopewise.terms.calendar import WEEKDAYS
from slopewise.terms.curves.curve import Curve
from slopewise.terms.penalties import Shapes
from slopewise.terms.sketch import Sketch


@dataclass(frozen=True)
class DatePart(Curve):
    kind = "date_part"

    def slot_name(self, slot: int) -> str:
        return super().slot_name(slot) if self.axis.is_ordered else f"{self.name}={WEEKDAYS[slot]}"

    def with_knots(self, sketch: Sketch, most: int, rows: float) -> Self | None:
        if self.axis.is_ordered or len(sketch.values) < 2:
            return super().with_knots(sketch, most, rows)
        weights = np.bincount(sketch.values.astype(int), sketch.weights, len(WEEKDAYS))
        shares = tuple((weights / weights.sum()).tolist())
        return replace(self, axis=replace(self.axis, shares=shares))

    @cached_property
    def penalties(self) -> tuple[Shapes, ...]:
        """No line: what repeats cannot keep rising."""
        if not self.axis.is_ordered:
            return (Shapes("weekday", self.axis.shapes()),)
        return (Shapes("curve", self.axis.principal_shapes[0], is_graded=True),)

    def describe(self) -> str:
        return f"and its {self.axis.part}"
