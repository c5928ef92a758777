"""One side of a curve or a pair: a few places along a column, which each row is at or between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Bin, Expression, Input, Lookup, call
from slopewise.terms.calendar import DATE_PARTS, WEEKDAYS
from slopewise.terms.features import Feature
from slopewise.terms.sketch import Sketch
from slopewise.terms.term import Entries
from slopewise.terms.values import Values


class Located(NamedTuple):
    """For export: a row's place, and how far it is on the way to the next."""

    place: Expression
    fraction: Expression | None


@dataclass(frozen=True, kw_only=True)
class Axis:
    """Its places are knots of a number, some levels of a category, or "present" and "missing"."""

    column: str
    part: str = "number"  # or "level", "missing", or a part of a date
    shares: tuple[float, ...] = ()  # of the training weight, at each place
    knots: tuple[float, ...] = ()  # of a number; beyond the ends, a row is at the end
    positions: tuple[
        float, ...
    ] = ()  # from 0 to 1: of knots among the values, or of levels by label
    codes: tuple[int, ...] = ()  # of the levels; a row of any other is nowhere
    levels: int = 0  # in the whole category

    def __post_init__(self) -> None:
        size = len(self.shares)
        if self.part == "level":
            fits = len(self.codes) == size and all(0 <= x < self.levels for x in self.codes)
        elif self.is_ordered:
            rises = (np.diff(self.knots) > 0).all() and (np.abs(self.knots) < 1e300).all()
            is_known = self.part == "number" or self.part in DATE_PARTS
            fits = bool(is_known and rises and len(self.knots) == len(self.positions) == size != 1)
        else:
            fits = size in (0, 2 if self.part == "missing" else 7)
        if not fits:
            raise ValueError(f"the axis of {self.column} does not hold together")

    @classmethod
    def of_levels(cls, feature: Feature, most: int) -> Self:
        """The commonest."""
        shares = np.array(feature.shares)
        # Ties go by the labels, whose order no choice of reference changes.
        by_label = np.argsort(sorted(range(len(shares)), key=feature.levels.__getitem__))
        codes = np.sort(np.lexsort((by_label, -shares.round(12)))[:most])
        return cls(
            column=feature.name,
            part="level",
            shares=tuple(shares[codes].tolist()),
            positions=tuple((by_label[codes] / len(shares)).tolist()),
            codes=tuple(codes.tolist()),
            levels=len(shares),
        )

    @property
    def is_ordered(self) -> bool:
        return self.part not in ("level", "missing", "weekday")

    @property
    def size(self) -> int:
        return len(self.shares)

    @property
    def name(self) -> str:
        if self.part == "missing":
            return f"{self.column} is missing"
        return f"{self.column} {self.part}" if self.part in DATE_PARTS else self.column

    def place_name(self, place: int) -> str:
        return f"{self.knots[place]:.15g}" if self.is_ordered else str(place + 1)

    def labels(self, feature: Feature) -> Sequence[str]:
        """Of places that have no order."""
        if self.part == "level":
            return [feature.levels[code] for code in self.codes]
        return ("present", "missing") if self.part == "missing" else WEEKDAYS

    def sketch(self, values: Values, weights: Array) -> Sketch:
        """Of the rows that have a value."""
        present = ~values.missing(self.column)
        # Bins in the column's own units, whose edges no round share of its greatest value is on.
        unit = np.pi * np.abs(values.features[self.column].range or 0).max() or 1.0
        return Sketch.of(self.read(values)[present], weights[present], unit=unit)

    def at_knots(self, sketch: Sketch, knots: Array) -> Self:
        left, fraction = _between(knots, sketch.values)
        onward = sketch.weights * fraction
        shares = np.bincount(left, sketch.weights - onward, len(knots))
        shares += np.bincount(left + 1, onward, len(knots))
        return replace(
            self,
            knots=tuple(knots.tolist()),
            positions=tuple(np.interp(knots, sketch.values, sketch.positions).tolist()),
            shares=tuple((shares / shares.sum()).tolist()),
        )

    def read(self, values: Values) -> Array:
        if self.part == "missing":
            return values.missing(self.column)
        numbers = values.numbers(self.column)
        return DATE_PARTS[self.part](numbers, np.floor) if self.part in DATE_PARTS else numbers

    @cached_property
    def _places(self) -> Array:
        """From 1, for each level's code; 0 for one that is nowhere."""
        places = np.zeros(self.levels + 1, np.int32)
        places[list(self.codes)] = 1 + np.arange(self.size)
        return places

    def places(self, values: Values) -> Array:
        """Each row's, where they have no order; -1 for nowhere."""
        if self.part != "level":
            return np.nan_to_num(self.read(values)).astype(np.int32)
        if self.levels != len(values.features[self.column].levels):
            raise ValueError(f"the axis of {self.column} does not fit its levels")
        return self._places[values.codes(self.column)] - 1

    def entries(self, values: Values) -> Entries:
        if self.part == "level":
            places = self.places(values)
            return Entries([np.maximum(places, 0)], [places >= 0])
        if not self.is_ordered:
            return Entries([self.places(values)])
        left, fraction = _between(np.array(self.knots), self.read(values))
        return Entries([left, left + 1], [1 - fraction, fraction])

    def located(self) -> Located:
        """Places count from 0, but levels from 1, since 0 is nowhere."""
        if self.part == "level":
            return Located(Lookup(Input(self.column, "code"), self._places * 1.0), None)
        value: Expression = Input(self.column, "missing" if self.part == "missing" else "number")
        if self.part in DATE_PARTS:
            value = DATE_PARTS[self.part](value, partial(call, "floor"))
        if not self.is_ordered:
            return Located(value, None)
        knots = np.array(self.knots)
        value = call("least", call("greatest", value, knots[0]), knots[-1])
        left = Bin(value, knots[1:-1])
        return Located(left, (value - Lookup(left, knots[:-1])) / Lookup(left, np.diff(knots)))

    def shapes(self) -> Array:
        """Places by shapes: the steps of a random walk in position, or each place by itself.

        They are centred on the rows, and together have a variance of 1.
        """
        shapes, shares = np.eye(self.size), np.array(self.shares)
        if self.is_ordered:
            steps = np.diff(self.positions)
            shapes = np.tri(self.size, self.size - 1, -1)[:, steps > 0] * np.sqrt(steps[steps > 0])
        shapes = shapes - shares @ shapes
        return shapes / (np.sqrt(shares @ np.sum(shapes**2, axis=1)) or 1)

    @cached_property
    def principal_shapes(self) -> tuple[Array, Array]:
        """The same prior as uncorrelated shapes, the largest first, and their variances."""
        shapes = self.shapes()
        # Places with equal shares would leave it to rounding which shapes lead.
        is_placed = self.part == "level" and len(self.positions) == self.size
        tilt = np.array(self.positions) if is_placed else np.linspace(0, 1, self.size)
        roots = np.sqrt(self.shares) * (1 - 1e-4 * tilt)
        weighted = shapes * roots[:, None]
        sizes, rotation = np.linalg.eigh(weighted.T @ weighted)
        kept = np.flatnonzero(sizes > 1e-12 * sizes[-1])[::-1]
        return shapes @ rotation[:, kept], sizes[kept]


def _between(knots: Array, values: Array) -> tuple[Array, Array]:
    """The knot on each value's left, and how far it is on the way to the next."""
    values = np.clip(values, knots[0], knots[-1])
    left = np.searchsorted(knots[1:-1], values, "right")
    return left.astype(np.int32), (values - knots[left]) / np.diff(knots)[left]
