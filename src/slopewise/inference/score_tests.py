"""Score tests of whether classic standard errors are too small. Each is at the 1% level.

A coefficient's variance is that of the sum of its column times the residuals. So the tests ask
whether those products are correlated among related rows, or large where the column is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from slopewise.engine.blocks import Block
from slopewise.inference.clusters import ClusterSums
from slopewise.inference.covariance import Covariance, RowTerms
from slopewise.support.arrays import Array

LEVEL = 0.01
HARMLESS = 1.1  # a variance that is so many times the stated one leaves a 5% test at 6%
_FIRST_ROWS = 20_000
_MOST_OUTPUTS = 20


class Excess(NamedTuple):
    """For each column: what its variance exceeds that of independent rows by."""

    total: Array
    variance: Array  # of the total, if there is no excess
    third: Array  # its third cumulant
    base: Array  # the variance that it is an excess of

    @property
    def ratios(self) -> Array:
        return 1 + self.total / np.where(self.base > 0, self.base, np.inf)

    def chances(self) -> Array:
        """The upper tail of a chi-squared variable with these cumulants; 1 if it is harmless."""
        matters = (self.ratios > HARMLESS) & (self.variance > 0)
        total, variance, third = (np.where(matters, line, 1) for line in self[:3])
        df = 8 / np.clip(third / variance**1.5, 1e-3, None) ** 2
        return np.where(
            matters, scipy.special.chdtrc(df, df + total * np.sqrt(2 * df / variance)), 1
        )


def _any_of(chances: Array) -> float:
    """Bonferroni's."""
    return float(chances.min(initial=1) * max(len(chances), 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Products:
    """Of the residuals and the dense columns, from the intercept's on. With several outputs, only
    the residuals. It travels to wherever the blocks are.
    """

    terms: RowTerms
    columns: Array
    scale: Array  # of each, and of the residuals, so that fourth powers do not overflow

    def of(self, rows: Block) -> Array:
        """Columns by rows, for one observation each."""
        slopes = self.terms.slopes(rows, rows.scores(self.terms.coef))[:_MOST_OUTPUTS]
        products = slopes if len(slopes) > 1 else rows.dense.explicit()[self.columns] * slopes
        return products * self.terms.unit_weights(rows) / self.scale[:, None]

    def sums(self, ids_of: Callable[[Block], Array], block: Block) -> ClusterSums:
        """By group: of the products, of their squares, and of their fourth powers."""
        rows = block.with_weight()
        products, repeats = self.of(rows), rows.weights / self.terms.unit_weights(rows)
        squares = products**2 / self.terms.left_by_levels(rows)
        lines = np.vstack([products, squares, squares**2]) * repeats
        return ClusterSums(((ids_of(rows), lines.T),)).tidied()


def _among_pairs(sums: Array, squares: Array, fourths: Array, are_neighbours: bool) -> Excess:
    """The products of two rows of a group, or of neighbouring groups. Each is groups by columns."""
    pairs = np.maximum(squares**2 - fourths, 0)
    total, variance, third = sums**2 - squares, 2 * pairs, 8 * pairs**1.5
    if are_neighbours:
        total[1:] += 2 * sums[1:] * sums[:-1]
        variance[1:] += 4 * squares[1:] * squares[:-1]
        third[1:] += 24 * (pairs[1:] * squares[:-1] + pairs[:-1] * squares[1:])
    return Excess(*(line.sum(axis=0) for line in (total, variance, third, squares)))


@dataclass(frozen=True, eq=False)
class ScoreTests:
    covariance: Covariance
    mean_loss: float

    @property
    def _columns(self) -> Array:
        """The dense ones that vary. Those that absorbed levels determine do so only by rounding."""
        objective = self.covariance.objective
        dense = objective.moments.dense
        varies = objective.moments.deviation[dense] > 1e-7 * objective.basis.scale[dense]
        return 1 + np.flatnonzero(varies)

    @property
    def _products(self) -> _Products:
        objective, columns = self.covariance.objective, np.append(0, self._columns)
        scale = objective.basis.scale[columns if objective.family.outputs == 1 else [0]]
        unit = np.sqrt(self.mean_loss) * objective.moments.weight / objective.moments.rows
        return _Products(terms=self.covariance.rows, columns=columns, scale=scale * (unit or 1))

    def _by_group(self, ids_of: Callable[[Block], Array], are_ordered: bool) -> Excess:
        source = self.covariance.objective.source
        found = source.reduce(partial(self._products.sums, ids_of))
        ids, sums = found.summed(source.shape.is_compiled)
        sums = sums[np.argsort(ids)] if are_ordered else sums
        products, squares, fourths = np.hsplit(sums, 3)
        return _among_pairs(products, squares, fourths, are_neighbours=are_ordered)

    def within(self, ids_of: Callable[[Block], Array]) -> float:
        """How many times too small a variance is, for correlation within absorbed levels; or 0."""
        excess = self._by_group(ids_of, are_ordered=False)
        chances = excess.chances()[1:]
        return float(excess.ratios[1 + chances.argmin()]) if _any_of(chances) < LEVEL else 0.0

    def finds_correlation_in_time(self, ids_of: Callable[[Block], Array]) -> bool:
        """Among rows of one time, or of two in a row. The residuals alone get half of the level."""
        chances = self._by_group(ids_of, are_ordered=True).chances()
        return min(chances[0], _any_of(chances[1:])) < LEVEL / 2

    def finds_correlation_in_order(self) -> bool:
        """Among neighbours in the first rows, unless the target put them in that order."""
        source = self.covariance.objective.source
        found = source.first(partial(_of_neighbours, self._products))
        return found is not None and _any_of(found.chances()[1:]) < LEVEL

    def finds_uneven_variance(self) -> bool:
        """Koenker's (1981) test on the columns, and one on each number's square, at half the level.

        The squares catch a variance that grows towards both ends of a column.
        """
        covariance, terms = self.covariance, self.covariance.rows
        objective, source = covariance.objective, covariance.objective.source
        noise = 2 * self.mean_loss * objective.moments.weight / covariance.observations or 1
        powers, across, squares = source.reduce(partial(_variance_sums, terms, noise))
        rows, mean = powers[0], powers[1] / powers[0]
        variance = powers[2] / rows - mean**2
        if not variance > 1e-12 * mean**2:
            return False
        pulls = covariance.bread @ objective.basis.pull(across[1:] - mean * across[:1])[0]
        df = max(len(pulls) - objective.basis.has_intercept, 1)
        if scipy.special.chdtrc(df, pulls @ pulls / variance) < LEVEL / 2:
            return True
        columns = self._columns
        suspects = columns[squares[1, columns] > HARMLESS * mean * squares[0, columns]]
        if not len(suspects):
            return False
        sizes = squares[0, suspects] / rows
        spreads, skews = source.reduce(partial(_square_moments, terms, suspects, sizes))
        excess = Excess(
            total=(squares[1, suspects] - mean * squares[0, suspects]) / sizes,
            variance=spreads * variance,
            third=skews * (powers[3] / rows - 3 * mean * variance - mean**3),
            base=np.full(len(suspects), mean * rows),
        )
        return bool(excess.chances().min() * len(columns) < LEVEL / 2)


def _of_neighbours(products: _Products, block: Block) -> Excess | None:
    rows = block.take(slice(_FIRST_ROWS)).with_weight()
    target = rows.target.reshape(len(rows), -1)[:, 0]
    steps = np.diff(target)
    is_sorted = not ((steps > 0).any() and (steps < 0).any())
    if is_sorted or (products.terms.family.classifies and np.count_nonzero(steps) <= target.max()):
        return None
    lines = products.of(rows).T
    return _among_pairs(lines, lines**2, lines**4, are_neighbours=True)


def _information(terms: RowTerms, rows: Block, scores: Array) -> Array:
    """Of one observation."""
    return terms.information(scores, terms.family.expand(rows.target))[0] * terms.unit_weights(rows)


def _variance_sums(terms: RowTerms, noise: float, block: Block) -> tuple[Array, Array, Array]:
    """Of the squared Pearson residuals: their powers, and by the columns and the columns' squares.

    The last two have a line for 1 in their place, and then one for them.
    """
    rows = block.with_weight()
    scores, unit = rows.scores(terms.coef), terms.unit_weights(rows)
    information, repeats = _information(terms, rows, scores), rows.weights / unit
    squares = (terms.slopes(rows, scores)[0] * unit) ** 2
    squares /= np.maximum(information, 1e-300) * noise * terms.left_by_levels(rows)
    both = np.array([repeats, repeats * squares])
    return (
        np.append(both.sum(axis=1), [both[1] @ squares, both[1] @ squares**2]),
        rows.transpose_times(both * np.sqrt(information)),
        rows.dense.squares_times(both * information),
    )


def _square_moments(terms: RowTerms, slots: Array, means: Array, block: Block) -> Array:
    """The second and third, of each column's squares over their mean."""
    rows = block.with_weight()
    squares = rows.dense.columns(slots - 1).explicit()[1:] ** 2
    squares = squares * _information(terms, rows, rows.scores(terms.coef)) / means[:, None] - 1
    weighted = squares**2 * (rows.weights / terms.unit_weights(rows))
    return np.array([weighted.sum(axis=1), np.einsum("jn,jn->j", weighted, squares)])
