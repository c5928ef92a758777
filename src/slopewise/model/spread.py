"""How far a new row's target may fall from its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Bin, Expression, Lookup, call

LOG_ODDS = np.arange(-14, 15) / 2  # of the shares of rows for which multiples are kept
TINY = 1e-300
# A whole number is within the bounds if they take in a quarter of the unit around it.
_MARGIN = 0.25
_FURTHEST = 50.0  # of the spread's logarithm, beyond the knots


@dataclass(frozen=True, eq=False, kw_only=True)
class Spread:
    """A bound is the prediction, plus its bias, plus a multiple of the spread.

    Each of the three is a broken line through ``knots``, which are places among the predictions.
    """

    is_relative: bool  # a place is then the prediction's logarithm, and a bias a share of it
    knots: Array
    biases: Array
    log_spreads: Array
    growth: float  # the slope of ``log_spreads`` beyond the knots
    multiples: Array  # knots by ``LOG_ODDS``: quantiles of the residuals over the spread
    at_ends: Array  # two lines: the shares of targets that are the least possible, and the greatest
    least: float | None = None
    greatest: float | None = None
    is_whole: bool = False

    def check(self) -> None:
        """For a model that was read from a file."""
        size = self.knots.size
        lines = self.knots, self.biases, self.log_spreads, self.multiples, self.at_ends
        shapes = [(size,)] * 3 + [(size, len(LOG_ODDS)), (2, size)]
        numbers = [*lines, np.array([self.growth, self.least or 0, self.greatest or 0])]
        if size < 2 or [x.shape for x in lines] != shapes or (np.diff(self.knots) <= 0).any():
            raise ValueError("a spread does not fit its knots")
        if not all((np.abs(x) < 1 / TINY).all() for x in numbers) or self.log_spreads.max() > 700:
            raise ValueError("a spread is not finite")

    def bounds(self, means: Array, level: float, ends: Array | None = None) -> Array:
        """Two lines, the lower and the upper. ``ends`` are the same for the means themselves,
        where those are less sure than the ones that this was learned on.
        """
        places = np.log(np.maximum(means, TINY)) if self.is_relative else means

        def along(values: Array) -> Array:
            return np.interp(places, self.knots, values)

        beyond = self.growth * (places - np.clip(places, self.knots[0], self.knots[-1]))
        growth = np.exp(np.minimum(beyond, _FURTHEST)) if self.is_relative else 1 + beyond.clip(0)
        middle = means + along(self.biases) * (means if self.is_relative else 1)
        spreads = np.exp(along(self.log_spreads)) * growth
        low, high = (middle + spreads * along(line) for line in self._multiples(level))
        if ends is not None:  # Zou and Donner's (2008) sum of two intervals
            middle = np.clip(middle, low, high)
            low = middle - np.hypot(middle - low, means - ends[0])
            high = middle + np.hypot(high - middle, ends[1] - means)
        if self.is_whole:
            low = np.ceil(low - _MARGIN)
            high = np.maximum(np.floor(high + _MARGIN), low)
        return np.clip(np.array([low, high]), self.least, self.greatest) + 0.0  # no negative zero

    def expressions(
        self, mean: Expression, level: float, ends: Sequence[Expression] = ()
    ) -> list[Expression]:
        """``bounds``, for export."""
        place = call("log", call("greatest", mean, TINY)) if self.is_relative else mean
        inside = call("least", call("greatest", place, self.knots[0]), self.knots[-1])
        stretch = Bin(inside, self.knots[1:-1])
        step = inside - Lookup(stretch, self.knots[:-1])

        def along(values: Array) -> Expression:
            slopes = np.diff(values) / np.diff(self.knots)
            return Lookup(stretch, values[:-1]) + step * Lookup(stretch, slopes)

        beyond, bias = (place - inside) * self.growth, along(self.biases)
        if self.is_relative:
            growth, bias = call("exp", call("least", beyond, _FURTHEST)), bias * mean
        else:
            growth = call("greatest", beyond, 0.0) + 1.0
        middle, spread = mean + bias, call("exp", along(self.log_spreads)) * growth
        low, high = (middle + spread * along(line) for line in self._multiples(level))
        if ends:
            middle = call("least", call("greatest", middle, low), high)
            low = middle - _hypot(middle - low, mean - ends[0])
            high = middle + _hypot(high - middle, ends[1] - mean)
        if self.is_whole:
            low = call("-", 0.0, call("floor", call("-", _MARGIN, low)))
            high = call("greatest", call("floor", high + _MARGIN), low)
        bounds = [low, high]
        if self.least is not None:
            bounds = [call("greatest", one, self.least) for one in bounds]
        if self.greatest is not None:
            bounds = [call("least", one, self.greatest) for one in bounds]
        return bounds

    def _multiples(self, level: float) -> Array:
        """Lower and upper, by knots. Where one bound is an end of the target's range, no row can
        pass it, and the other tail takes its share, as far as that keeps the levels nested.
        """
        tail = (1 - level) / 2
        tails = np.clip(self.at_ends[::-1], tail, min(2 * tail, 0.5))
        places = np.log(tails / (1 - tails)) * [[1], [-1]]
        steps = (places - LOG_ODDS[0]) / (LOG_ODDS[1] - LOG_ODDS[0])
        # Beyond the table the tails are exponential, and so straight in the log-odds.
        below = np.clip(np.floor(steps), 0, len(LOG_ODDS) - 2).astype(int)
        first, second = (self.multiples[np.arange(len(self.knots)), below + at] for at in (0, 1))
        return first + (steps - below) * (second - first)


def _hypot(one: Expression, other: Expression) -> Expression:
    return call("sqrt", one * one + other * other)
