"""The degrees of freedom of a test, where the covariance rests on few independent sums.

One contrast has Satterthwaite's. Several have Hotelling's approximation: Pustejovsky and Tipton
(2018), "Small-sample methods for cluster-robust variance estimation and hypothesis testing in
fixed effects models". Contrasts are any by lines by the columns of the covariance's root.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from slopewise.inference.distributions import chi_squared_test, critical
from slopewise.model import Statistics, Test
from slopewise.model.information import ClusterMoments, Variation
from slopewise.support.arrays import Array

Contrasts = Callable[[], tuple[Array, Array]]  # those that are tested, and those that are given
_MOST_CELLS, _AT_ONCE = 1 << 24, 64
_ROUNDING = 1e-10
_MOST_CALIBRATED, _ANGLES = 1000, 64  # clusters, and points of an integral


@dataclass(frozen=True, eq=False, kw_only=True)
class Degrees:
    df: float | None  # None for the normal distribution
    errors: str = "classic"
    moments: ClusterMoments | Variation | None = None
    variances: Array | None = None  # of each column, where the moments are too many to keep,
    dfs: Array | None = None  # and their degrees of freedom

    @classmethod
    def of(cls, statistics: Statistics) -> "Degrees":
        information, root = statistics.information, statistics.covariance_root
        if statistics.dfs is None or information is None or root is None:
            return cls(df=statistics.df, errors=statistics.errors)
        return cls(
            df=statistics.df,
            errors=statistics.errors,
            moments=information.moments,
            variances=np.einsum("mkj,mkj->j", root, root),
            dfs=statistics.dfs,
        )

    def each(self, contrasts: Array) -> Array | float | None:
        if self.moments is None:
            return self.roughly(contrasts)
        whitened = contrasts @ self.moments.root.T
        if isinstance(self.moments, Variation):
            return _of_variation(self.moments, whitened[:, 0])
        longest = np.linalg.norm(whitened, axis=2).argmax(axis=1)  # the lines are alike
        lines = whitened[np.arange(len(whitened)), longest]
        runs = (lines[at : at + _AT_ONCE] for at in range(0, len(lines), _AT_ONCE))
        return np.array([df for run in runs for df in _satterthwaite_dfs(self.moments, run.T)])

    def roughly(self, contrasts: Array) -> Array | float | None:
        """The harmonic mean of the columns' own, by what each adds to the variance."""
        if self.dfs is None or self.variances is None:
            return self.df
        parts = np.sum(contrasts**2, axis=1) * np.where(np.isnan(self.dfs), 0, self.variances)
        with np.errstate(invalid="ignore"):
            return parts.sum(axis=1) / (parts @ np.nan_to_num(1 / self.dfs))

    def test(self, name: str, statistic: float | None, size: int, contrasts: Contrasts) -> Test:
        """Of Wald's statistic for so many contrasts, which are made only if they are needed."""
        if statistic is not None and size and isinstance(self.moments, Variation):
            return chi_squared_test(name, statistic, size, _of_several(self.moments, *contrasts()))
        if statistic is None or self.errors not in ("cr2", "hac") or not size:
            return chi_squared_test(name, statistic, size, self.df)
        freedom = self.df if self.errors == "hac" else self._of_all(*contrasts())
        if freedom is None or not (left := freedom - size + 1) > 0:
            return chi_squared_test(name, None, size, self.df)
        return chi_squared_test(name, statistic * left / freedom, size, left)

    def _of_all(self, tested: Array, given: Array) -> float:
        if isinstance(moments := self.moments, ClusterMoments):
            span = _span(np.concatenate([given, tested]) @ moments.root.T)
            if len(
                given
            ):  # what is left of the others, where the estimates are independent of these
                first = _span(given @ moments.root.T)
                across = first.T @ _expected(moments)
                span = _span((span - first @ np.linalg.solve(across @ first, across @ span)).T, 1)
            if (min(moments.left.shape[:2]) * span.shape[1]) ** 2 <= _MOST_CELLS:
                return _wishart_df(moments, span)
        return float(np.min(np.asarray(self.each(tested))))

    def seen(self, contrasts: Array, variance: Array) -> Array:
        """The share of each one's variance that the clusters' residuals can show."""
        assert isinstance(self.moments, ClusterMoments)
        lines = contrasts @ self.moments.root.T
        shown, whole = (
            np.sum(lines @ x * lines, axis=1) for x in (_expected(self.moments), variance)
        )
        return shown / np.where(whole > 0, whole, np.inf)


def _of_variation(variation: Variation, lines: Array) -> Array:
    """Satterthwaite's, as lmerTest gives them."""
    changes = np.sum(lines @ variation.changes * lines, axis=2)
    with np.errstate(invalid="ignore"):
        return 2 * np.sum(lines**2, axis=1) ** 2 / np.sum(changes**2, axis=0)


def _of_several(variation: Variation, tested: Array, given: Array) -> float:
    """Those of the F whose denominator varies as much. No choice of contrasts changes them."""
    span = _span(np.concatenate([given, tested]) @ variation.root.T)
    if len(given):
        first = _span(given @ variation.root.T)
        span = _span((span - first @ (first.T @ span)).T, 1)
    return 2 * span.shape[1] / float(np.sum((span.T @ variation.changes @ span) ** 2))


def _span(vectors: Array, size: float | None = None) -> Array:
    """Orthonormal columns. Each vector is taken to be of that ``size``, or else of its own."""
    lines = vectors.reshape(-1, vectors.shape[-1])
    lines = lines / (size or np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-300))
    _, sizes, directions = np.linalg.svd(lines, full_matrices=False)
    return directions[sizes > 1e-7].T


def _expected(moments: ClusterMoments) -> Array:
    """Of the estimated covariance."""
    return moments.own.sum(axis=0) - np.tensordot(moments.left, moments.rights, ((0, 1), (0, 1)))


def _satterthwaite_dfs(moments: ClusterMoments, directions: Array) -> Iterator[float]:
    directions = directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300)
    own = np.sum(moments.own @ directions * directions, axis=1).T[:, :, None, None]
    left = np.tensordot(directions, moments.left, (0, 2))[..., None]
    right = (
        left
        if moments.right is None
        else np.tensordot(directions, moments.right, (0, 2))[..., None]
    )
    return map(partial(_of_projected, moments.is_calibrated), own, left, right)


def _wishart_df(moments: ClusterMoments, directions: Array) -> float:
    """Of the Wishart matrix that varies as much as the covariance in these unit directions."""
    own = directions.T @ moments.own @ directions
    left, right = moments.left @ directions, moments.rights @ directions
    return _of_projected(moments.is_calibrated, own, left, right)


def _of_projected(is_calibrated: bool, own: Array, left: Array, right: Array) -> float:
    within = left.transpose(0, 2, 1) @ right
    values, vectors = np.linalg.eigh((own - within).sum(axis=0))
    if not values[0] > _ROUNDING:
        return np.nan
    unit = vectors / np.sqrt(values)
    own, within, left, right = (
        unit.T @ own @ unit,
        unit.T @ within @ unit,
        left @ unit,
        right @ unit,
    )
    variance = _over_pairs(left, right) - _squares(within) + _squares(own - within)
    df = len(values) * (len(values) + 1) / variance
    if is_calibrated and len(values) == 1 and df < 2 and len(own) <= _MOST_CALIBRATED:
        covariance = np.diag(own.ravel()) - left[..., 0] @ right[..., 0].T
        return max(df, _calibrated_df(np.maximum(np.linalg.eigvalsh(covariance), 0)))
    return df


def _calibrated_df(shares: Array) -> float:
    """Where two clusters decide a term, Satterthwaite's leave a 5% test at 0.3%. These give 2.5%.

    With independent normal rows, the estimated variance is a sum of chi-squared variables with
    these ``shares``, so Craig's formula gives the exact tail. The rest of the level is kept in
    hand for clusters that vary more than the others.
    """
    angles = (np.arange(_ANGLES) + 0.5) * np.pi / (2 * _ANGLES)

    def excess(df: float) -> float:
        reach = critical(0.95, df) / np.sin(angles)
        return float(np.exp(-0.5 * np.log1p(np.outer(reach**2, shares)).sum(axis=1)).mean() - 0.025)

    if excess(1) >= 0 or excess(2) <= 0:
        return 1.0 if excess(1) >= 0 else 2.0
    return float(scipy.optimize.brentq(excess, 1, 2, xtol=1e-10))


def _squares(matrices: Array) -> float:
    traces = np.einsum("gss->g", matrices)
    return float(traces @ traces + np.einsum("gst,gts->", matrices, matrices))


def _over_pairs(left: Array, right: Array) -> float:
    """``_squares`` of ``left[g]' right[h]``, for all ``g`` and ``h``, by the shorter way."""
    clusters, lines, size = left.shape
    if clusters <= lines:
        pairs = np.tensordot(left, right, (1, 1)).transpose(0, 2, 1, 3)
        return _squares(pairs.reshape(-1, size, size))
    first, second = np.tensordot(left, left, (0, 0)), np.tensordot(right, right, (0, 0))
    return float(np.sum(first * (second + second.transpose(0, 3, 2, 1))))
