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
from slopewise.inference.covariance.clusters import ClusterSums
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.row_terms import RowTerms
from slopewise.support.arrays import Array, places_of_largest

LEVEL = 0.01
HARMLESS = 1.1  # a variance that is so many times the stated one leaves a 5% test at 6%
UNDERSTATED = 1.25  # and this at 8%
_AMPLE_ROWS, _AMPLE_LEVELS = 100_000, 200  # of more, a share of the levels is tested
_ROWS_FOR_NO_LEVERAGE = 200  # for each parameter. Leverage is then too slight to be worth a pass
_FIRST_ROWS = 20_000
_MOST_OUTPUTS, _MOST_SUSPECTS = 20, 32


class Correlation(NamedTuple):
    ratio: float  # how many times too small some variance is; 0 if none is found to be
    groups: int  # the levels, or the times


class Excess(NamedTuple):
    """For each column: what its variance exceeds that of independent rows by."""

    total: Array
    variance: Array  # of the total, if there is no excess
    third: Array  # its third cumulant
    base: Array  # the variance that it is an excess of

    @property
    def ratios(self) -> Array:
        return 1 + self.total / np.where(self.base > 0, self.base, np.inf)

    def chances(self, harmless: float) -> Array:
        """1 where the ratio is at most ``harmless``."""
        return np.where(self.ratios > harmless, _upper_tail(*self[:3]), 1)


def _upper_tail(total: Array, variance: Array, third: Array) -> Array:
    """Of a chi-squared variable with a mean of zero, and these cumulants."""
    deviation = np.sqrt(np.where(variance > 0, variance, np.inf))
    df = 8 / np.clip(third / deviation**3, 1e-3, None) ** 2
    return scipy.special.chdtrc(df, np.maximum(df + total / deviation * np.sqrt(2 * df), 0))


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

    def sums(self, ids_of: Callable[[Block], Array], one_in: int, block: Block) -> ClusterSums:
        """By group: of the products, of their squares, and of their fourth powers."""
        rows = block.with_weight()
        rows = rows if one_in == 1 else rows.take(np.flatnonzero(ids_of(rows) % one_in == 0))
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
        unit = np.sqrt(abs(self.mean_loss)) * objective.moments.weight / objective.moments.rows
        return _Products(terms=self.covariance.rows, columns=columns, scale=scale * (unit or 1))

    def _by_group(self, ids_of: Callable[[Block], Array], one_in: int = 1) -> list[Array]:
        """The three sums of ``_Products``, each as groups in their order by columns."""
        source = self.covariance.objective.source
        found = source.reduce(partial(self._products.sums, ids_of, one_in))
        ids, sums = found.summed(source.shape.is_compiled)
        return np.hsplit(sums[np.argsort(ids)], 3)

    def within(self, ids_of: Callable[[Block], Array], levels: int) -> Correlation:
        """Within absorbed levels. Half of the level goes to a test in which all count alike.

        That one is not blunted where a few levels are very large, or only a few are treated.
        """
        rows = self.covariance.objective.moments.rows
        one_in = max(min(rows // _AMPLE_ROWS, levels // _AMPLE_LEVELS), 1)
        sums, squares, fourths = (one[:, 1:] for one in self._by_group(ids_of, one_in))
        sizes = np.where(squares > 1e-12 * squares.mean(axis=0), squares, np.inf)
        plain = _among_pairs(sums, squares, fourths, are_neighbours=False)
        alike = _among_pairs(sums / np.sqrt(sizes), squares / sizes, fourths / sizes**2, False)
        chances = np.append(plain.chances(HARMLESS), alike.chances(UNDERSTATED))
        ratios = np.append(plain.ratios, alike.ratios)
        return Correlation(
            float(ratios[chances.argmin()]) if _any_of(chances) < LEVEL else 0, len(sums)
        )

    def in_time(self, ids_of: Callable[[Block], Array]) -> Correlation:
        """Among rows of one time, or of two in a row. The residuals alone get half of the level."""
        sums, squares, fourths = self._by_group(ids_of)
        excess = _among_pairs(sums, squares, fourths, are_neighbours=True)
        chances = excess.chances(HARMLESS)
        is_found = min(chances[0], _any_of(chances[1:])) < LEVEL / 2
        return Correlation(float(excess.ratios[chances.argmin()]) if is_found else 0, len(sums))

    def finds_correlation_in_order(self) -> bool:
        """Among neighbours in the first rows, unless the target put them in that order."""
        source = self.covariance.objective.source
        found = source.first(partial(_of_neighbours, self._products))
        return found is not None and _any_of(found.chances(HARMLESS)[1:]) < LEVEL

    def finds_uneven_variance(self) -> bool:
        """Of one column or level at a time, so that many do not dilute it.

        It is made where the residuals are large at a column's ends or in a level. Their sizes are
        then set against the column, its square, and the linear predictor. That is Glejser's test,
        which a few wild rows blunt less than one of squares, with Im's (2000) allowance for skew.
        """
        covariance, terms = self.covariance, self.covariance.rows
        objective, source = covariance.objective, covariance.objective.source
        noise = 2 * abs(self.mean_loss) * objective.moments.weight / covariance.observations or 1
        (rows, total, signs), (sizes, squares) = source.reduce(partial(_sizes, terms, noise))
        is_tested, dense = objective.moments.deviation > 0, objective.moments.dense
        is_tested[dense] = np.isin(np.arange(dense.start, dense.stop), self._columns)
        ratios = squares * rows / np.where(is_tested & (sizes > 0), sizes * total, np.inf)
        evidence = (ratios - 1) * np.sqrt(np.abs(sizes)) / objective.basis.scale
        suspects = np.sort(
            places_of_largest(np.where(ratios > HARMLESS, evidence, 0), _MOST_SUSPECTS)
        )
        if not len(suspects := suspects[ratios[suspects] > HARMLESS]):
            return False
        has_leverage = covariance.observations < _ROWS_FOR_NO_LEVERAGE * covariance.parameters
        own, products = source.reduce(
            partial(
                _moments, terms, noise, signs / rows, has_leverage, suspects, objective.basis.scale
            )
        )
        (variance, third), (spreads, skews) = _central(own[:, 0]), _central(own[:, 1:])
        totals = products - own[1, 0] * own[1, 1:] / own[0, 0]
        rows, is_square = own[0, 0], np.arange(len(totals)) < len(suspects)
        signs = np.where(is_square, 1, np.sign(totals))
        chances = _upper_tail(
            totals * signs, rows * spreads * variance, rows * skews * third * signs
        )
        tests = np.count_nonzero(is_tested) + 2 * len(self._columns) + 2
        return bool(chances.min() * tests < LEVEL)


def _of_neighbours(products: _Products, block: Block) -> Excess | None:
    rows = block.take(slice(_FIRST_ROWS)).with_weight()
    target = np.atleast_2d(rows.target.T)[0]
    steps = np.diff(target)
    is_sorted = not ((steps > 0).any() and (steps < 0).any())
    if is_sorted or (products.terms.family.classifies and np.count_nonzero(steps) <= target.max()):
        return None
    # Each row is a group of its own, so only the pairs of neighbours are left of ``_among_pairs``.
    lines = products.of(rows)
    squares = lines**2
    total, variance = (np.vecdot(one[:, 1:], one[:, :-1]) for one in (lines, squares))
    return Excess(2 * total, 4 * variance, np.zeros(len(lines)), squares.sum(axis=1))


def _residuals(terms: RowTerms, noise: float, rows: Block) -> tuple[Array, Array, Array]:
    """Pearson's, for this ``noise``; with the information of one observation, and its scores."""
    scores, unit = rows.scores(terms.coef), terms.unit_weights(rows)
    information = terms.information(scores, terms.family.expand(rows.target))[0] * unit
    deviations = np.sqrt(np.maximum(information, 1e-300)) * np.sqrt(noise)
    return terms.slopes(rows, scores)[0] * unit / deviations, information, scores[0]


def _sizes(terms: RowTerms, noise: float, block: Block) -> tuple[Array, Array]:
    """Sums of 1, the squared residuals and their signs; the first two by each column's square."""
    rows = block.with_weight()
    residuals, information, _ = _residuals(terms, noise, rows)
    lines = np.array([np.ones(len(rows)), residuals**2, _signs(residuals)]) * terms.repeats(rows)
    return lines.sum(axis=1), rows.gram_diagonal(lines[:2] * information)


def _signs(residuals: Array) -> Array:
    return np.sign(residuals) * (np.abs(residuals) > 1e-9)  # rounding has none


def _moments(
    terms: RowTerms,
    noise: float,
    mean_sign: float,
    has_leverage: bool,
    slots: Array,
    scale: Array,
    block: Block,
) -> tuple[Array, Array]:
    """The first power sums of the residuals' sizes, and of what they are set against; and the
    sums of their products. A row counts for the share of its noise that its residual keeps.
    """
    powers, products = np.zeros(()), np.zeros(())
    for run in terms.runs(block.with_weight()):
        residuals, information, scores = _residuals(terms, noise, run)
        left = 1 - terms.leverage(run) if has_leverage else np.ones(len(run))
        weights = np.where(left > 1e-9, left, 0) * terms.repeats(run)
        sizes = (np.abs(residuals) - mean_sign * residuals) / np.sqrt(np.maximum(left, 1e-9))
        columns = run.columns(np.append(0, slots)).explicit()[1:] / scale[slots, None]
        is_dense, level = slots < run.dense.width, terms.coef[0, 0]
        prediction = (scores - level) / (np.abs(terms.coef[0, 1:] * scale[1:]).max() or 1)
        lines = np.vstack([sizes, columns**2 * information, columns[is_dense], prediction])
        squares = lines**2
        first = np.full(len(lines), weights.sum())
        powers = powers + np.array(
            [first, *(x @ weights for x in (lines, squares, squares * lines))]
        )
        products = products + lines[1:] @ (sizes * weights)
    return powers, products


def _central(powers: Array) -> tuple[Array, Array]:
    """The second and third moments about the mean."""
    mean, second, third = powers[1:] / powers[0]
    variance = np.where(second - mean**2 > 1e-12 * second, second - mean**2, 0)
    return variance, third - 3 * mean * variance - mean**3
