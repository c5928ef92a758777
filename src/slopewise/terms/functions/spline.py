"""A natural cubic spline, in the basis of R's ``splines::ns``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import factorial
from typing import Any, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import count
from slopewise.terms.features import Feature
from slopewise.terms.functions.cubics import MOST_KNOTS, Cubics
from slopewise.terms.functions.written import FunctionCall
from slopewise.terms.quantiles import Quantiles
from slopewise.terms.values import Values


@dataclass(frozen=True, kw_only=True)
class Spline(Cubics):
    kind = "spline"
    functions = ("spline", "ns")

    df: int
    chosen: tuple[float, ...] = ()  # the inner knots, if they were given

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        options, label = call.options("df", "knots"), call.node.label
        if len(options) != 1:
            raise call.fault("give the degrees of freedom, as in spline(x, 4), or else knots")
        if "df" in options:
            return cls(label, call.arithmetic(), df=call.whole(options["df"], 1, MOST_KNOTS))
        chosen = call.rising(options["knots"])
        return cls(label, call.arithmetic(), df=len(chosen) + 1, chosen=chosen)

    @property
    def slots(self) -> int:
        return self.df

    def survey(self, values: Values, weights: Array) -> Quantiles:
        return Quantiles.of(self.argument.values(values), np.linspace(0, 1, self.df + 1))

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        knots = self._spanning(survey)
        (low, high), inner = knots[[0, -1]], np.array(self.chosen or knots[1:-1])
        if self.chosen and not low < inner[0] <= inner[-1] < high:
            raise InputError(f"The knots of {self.label} must lie between {low:g} and {high:g}.")
        if len(inner) and (inner.max() == low or inner.min() == high):
            raise self._too_tied()
        # As R does, move a knot that falls on an end an eighth of the way to the next.
        for end, nearest in ((low, np.min), (high, np.max)):
            if (inner == end).any():
                inner[inner == end] += (nearest(inner[inner != end]) - end) / 8
        if np.unique(inner, return_counts=True)[1].max(initial=0) > 3:
            raise self._too_tied()
        return replace(self, knots=tuple(np.r_[low, inner, high].tolist()))

    def _too_tied(self) -> InputError:
        return InputError(
            f"{self.label} cannot place its knots: too many rows have the same value. Use fewer "
            "degrees of freedom, give knots, or use smooth.",
            column=self.columns[0],
        )

    def at_knots(self) -> Array:
        from scipy.interpolate import BSpline

        knots = np.pad(self.knots, 3, "edge")
        splines = BSpline(knots, np.eye(self.df + 3)[:, 1:], 3)
        bends = splines(knots[[0, -1]], 2).T + 0.0  # the sign of a zero would flip the basis
        straight_at_ends = np.linalg.qr(bends, "complete")[0][:, 2:]
        powers = [splines(self._edges, n) @ straight_at_ends / factorial(n) for n in range(4)]
        return np.array(powers).T

    def describe(self) -> str:
        return f"in a spline with {count(self.df, 'degree')} of freedom"
