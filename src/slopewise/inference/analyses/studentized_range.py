"""Tukey's adjustment for all pairs of several means.

SciPy's distribution takes milliseconds for each value and has no digits in the far tail, so the
two integrals are taken here, on grids that all pairs share.
"""

import numpy as np
from scipy import interpolate, optimize, special

from slopewise.inference.distributions import critical, two_sided
from slopewise.support.arrays import Array

_WIDEST = 40.0  # the range of normal values beyond which no probability is left to speak of


class Tukey:
    """Statistics are those of a t or z test of one pair."""

    def __init__(self, means: int, df: float | None) -> None:
        self._pairs, self._df = means * (means - 1) / 2, df
        widths, top = np.linspace(0, _WIDEST, 1001)[:, None], np.linspace(-9, 30, 391)
        below = special.ndtr(top)
        with np.errstate(divide="ignore"):
            outside = -np.expm1((means - 1) * np.log1p(-special.ndtr(top - widths) / below))
        density = np.exp(-(top**2) / 2) * below ** (means - 1)
        self._log_tail = interpolate.CubicSpline(
            widths[:, 0], np.log(outside @ density / density.sum())
        )
        self._scales, self._shares = np.ones(1), np.ones(1)  # of the estimated deviation
        if df is not None:
            ends = special.gammaincinv(df / 2, 1e-30), special.gammainccinv(df / 2, 1e-17)
            squares = np.geomspace(*ends, 500 if df > 5 else 4000) / (df / 2)
            shares = np.exp(df / 2 * (np.log(squares) - squares + 1))
            self._scales, self._shares = np.sqrt(squares), shares / shares.sum()

    def p_values(self, statistics: Array) -> Array:
        ranges, tails = np.abs(statistics) * np.sqrt(2), np.zeros(len(statistics))
        for at in range(0, len(ranges), 256):
            widths = np.minimum(np.outer(ranges[at : at + 256], self._scales), _WIDEST)
            tails[at : at + 256] = np.exp(self._log_tail(widths)) @ self._shares
        alone = two_sided(statistics, self._df)
        return np.clip(tails, alone, np.minimum(alone * self._pairs, 1))  # Bonferroni's bound

    def critical(self, level: float) -> float:
        low, high = critical(level, self._df), critical(1 - (1 - level) / self._pairs, self._df)
        return float(
            optimize.brentq(
                lambda x: self.p_values(np.array([x]))[0] - (1 - level), 0.99 * low, 1.01 * high
            )
        )
