"""A cubic spline whose bending is penalised: mgcv's ``s(x, bs = "cr")``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.terms.features import Feature
from slopewise.terms.functions.cubics import MOST_KNOTS, Cubics
from slopewise.terms.functions.written import FunctionCall
from slopewise.terms.quantiles import Quantiles
from slopewise.terms.values import Values


@dataclass(frozen=True, kw_only=True)
class Smooth(Cubics):
    """Its first curve is a straight line. The squares of the others' coefficients add up to the
    integral of the squared second derivative, so that penalty is a ridge on them.
    """

    kind = "smooth"
    functions = ("smooth",)

    most_knots: int = 10
    # Each curve from a constant and the plain ones, so that in training they are uncorrelated.
    mixture: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        term, size = cls(call.node.label, call.arithmetic()), call.options("k").get("k")
        return term if size is None else replace(term, most_knots=call.whole(size, 3, MOST_KNOTS))

    @property
    def slots(self) -> int:
        return (len(self.knots) or self.most_knots) - 1

    @property
    def smooths(self) -> dict[str, Array]:
        return {self.name: np.arange(self.slots)}

    def survey(self, values: Values, weights: Array) -> Quantiles:
        shares = np.linspace(0, 1, self.most_knots)
        return Quantiles.of(self.argument.values(values), shares, of_distinct=True)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        knots, sketch = np.unique(self._spanning(survey)), survey.sketch
        knots = sketch.values if len(sketch.values) < self.most_knots else knots
        plain = np.eye(len(knots))[1:]
        term = replace(self, knots=tuple(knots.tolist()), mixture=tuple(map(tuple, plain)))
        middles = sketch.values
        if sketch.dropped_bits:
            middles = (sketch.least + np.r_[sketch.least[1:], sketch.greatest]) / 2
        lines = np.vstack([np.ones(len(middles)), term.curves_at(middles)]) * np.sqrt(
            sketch.weights
        )
        return replace(term, mixture=tuple(map(tuple, _uncorrelated(lines).tolist())))

    def at_knots(self) -> Array:
        width = self.knots[-1] - self.knots[0]
        places = (np.array(self.knots) - self.knots[0]) / width
        steps, sides = np.diff(places), np.diag(np.diff(places)[1:-1] / 6, 1)
        inner = len(places) - 2
        overlaps = np.diag((steps[:-1] + steps[1:]) / 3) + (sides + sides.T)[:inner, :inner]
        bends = np.zeros((1 + inner, len(places)))
        bends[1:, 1:-1] = np.linalg.inv(np.linalg.cholesky(overlaps))
        left, right = bends[:, :-1], bends[:, 1:]
        slopes = _running((left + right) / 2 * steps)
        heights = _running(slopes[:, :-1] * steps + (2 * left + right) / 6 * steps**2)
        tilts = heights[:, -1:].copy()  # each curve ends where it began, but the line rises by 1
        tilts[0] = -1
        powers = [
            heights - tilts * places,
            slopes - tilts,
            bends / 2,
            np.pad((right - left) / (6 * steps), [(0, 0), (0, 1)]),
        ]
        mixture = np.array(self.mixture)
        table = np.tensordot(mixture[:, 1:], np.stack(powers, axis=-1), 1)
        table[..., 0] += mixture[:, :1]
        return table / width ** np.arange(4)

    def describe(self) -> str:
        return "in a smooth curve"


def _uncorrelated(lines: Array) -> Array:
    """Take the constant and the line out of the bends, and rotate them: the penalty stays."""
    upper, mixture = np.asarray(np.linalg.qr(lines.T, mode="r")), np.eye(len(lines))
    mixture[1, 0] = -upper[0, 1] / upper[0, 0]
    if len(lines) > 2:
        mixture[2:, :2] = -np.linalg.solve(upper[:2, :2], upper[:2, 2:]).T
        rotation = np.linalg.svd(upper[2:, 2:])[2]
        signs = np.where(rotation @ np.sqrt(np.arange(1, len(rotation) + 1)) < 0, -1, 1)
        mixture[2:] = signs[:, None] * rotation @ mixture[2:]
    return mixture[1:]


def _running(steps: Array) -> Array:
    return np.pad(np.cumsum(steps, axis=1), [(0, 0), (1, 0)])
