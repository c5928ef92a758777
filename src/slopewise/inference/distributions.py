"""Tail areas and quantiles. ``df`` is None where the normal or chi-squared distribution applies."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # it loads ``special`` on first use, which penalised fits never come to

from slopewise.model import Test
from slopewise.support.arrays import Array


def two_sided(statistic: Array | float, df: Array | float | None) -> Array:
    below = -np.abs(statistic)
    return 2 * (scipy.special.ndtr(below) if df is None else scipy.special.stdtr(df, below))


def critical(level: float, df: Array | float | None) -> Any:
    tail = (1 - level) / 2
    return -(scipy.special.ndtri(tail) if df is None else scipy.special.stdtrit(df, tail))


def chi_squared_test(
    name: str, statistic: float | None, size: int, df: float | None = None, kind: str = "Wald"
) -> Test:
    """With ``df``, the statistic is given in its F form."""
    test = Test(name, "chi2" if df is None else "F", None, size, None, kind)
    if statistic is None or not size or not np.isfinite(statistic):
        return test
    statistic = max(statistic, 0.0)
    if df is None:
        p_value = scipy.special.chdtrc(size, statistic)
    else:
        statistic /= size
        p_value = scipy.special.fdtrc(size, df, statistic)
    return replace(test, statistic=statistic, p_value=float(p_value), denominator_df=df)


def wald(estimates: Array, root: Array, given: int = 0) -> float | None:
    """``b' V^-1 b`` for ``V = root' root``; None if ``V`` is singular, as with few clusters.

    The same statistic of the first ``given`` estimates is taken off.
    """
    scale = np.linalg.norm(root, axis=0)
    if not len(estimates) or not (scale > 0).all():
        return None
    upper = np.asarray(np.linalg.qr(root / scale, mode="r"))
    if len(upper) < len(estimates) or np.abs(upper.diagonal()).min() < 1e-7:
        return None
    whitened = np.linalg.solve(upper.T, estimates / scale)[given:]
    return float(whitened @ whitened)
