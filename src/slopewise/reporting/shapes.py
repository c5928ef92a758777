"""The parts of a flexible fit as things to draw: heights at the places of one or two axes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms.axis import Axis
from slopewise.terms.designs.design import Placed
from slopewise.terms.features import Feature


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeSide:
    """The places of an axis that training rows reached."""

    name: str
    kind: str  # "number", "date", "time", a part of a date, or "level" if it has no order
    places: Array  # knots, or names

    @property
    def is_ordered(self) -> bool:
        return self.kind != "level"


@dataclass(frozen=True, eq=False, kw_only=True)
class TermShape:
    """What a term adds to the score, less its average over the training rows."""

    name: str
    group: str
    sides: tuple[ShapeSide, ...]
    heights: Array  # outputs by places
    errors: Array | None
    shares: Array  # of the training rows, by places

    @property
    def spreads(self) -> Array:
        """For each output, about the standard deviation over the rows."""
        return np.sqrt((self.heights**2 * self.shares).reshape(len(self.heights), -1).sum(axis=1))


def shapes(model: Model) -> list[TermShape]:
    return [_shape(model, one) for one in model.design.placed if one.term.axes]


def _shape(model: Model, placed: Placed) -> TermShape:
    term, coefs = placed.term, placed.coefs
    mean = model.mean[coefs]
    # A gap does not know how common it is.
    axes = [x if x.shares else replace(x, shares=(1 - mean[0], mean[0])) for x in term.axes]
    sizes = [axis.size for axis in axes]
    heights = term.spread(model.coef[:, coefs])[:, : np.prod(sizes)].reshape(-1, *sizes)
    shares = np.array(axes[0].shares) if len(sizes) == 1 else mean.reshape(sizes)
    heights = heights - (heights * shares).sum(tuple(range(1, heights.ndim)), keepdims=True)
    if model.target.family.has_free_shift:
        heights -= heights.mean(axis=0)
    errors = model.record.shrinkage.std_errors.get(term.name) if model.record.shrinkage else None
    reached = [np.flatnonzero(np.array(axis.shares) > 0) for axis in axes]
    cells: Any = (..., *np.ix_(*reached))
    return TermShape(
        name=term.name,
        group=term.group,
        sides=tuple(
            _side(axis, model.design.named[axis.column], own)
            for axis, own in zip(axes, reached, strict=True)
        ),
        heights=heights[cells],
        errors=None if errors is None else errors.reshape(heights.shape)[cells],
        shares=shares[cells],
    )


def _side(axis: Axis, feature: Feature, reached: Array) -> ShapeSide:
    if not axis.is_ordered:
        names = np.array(axis.labels(feature), object)[reached]
        return ShapeSide(name=axis.name, kind="level", places=names)
    return ShapeSide(
        name=axis.name,
        kind=feature.kind if axis.part == "number" else axis.part,
        places=np.array(axis.knots)[reached],
    )
