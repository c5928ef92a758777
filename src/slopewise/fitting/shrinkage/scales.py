"""Whether columns are shrunk standardised, or on the scale that they came in.

Principal components, pixels and counts of words share a scale, on which the small ones matter
little. Standardised, their noise would count as much as the others' signal. The marginal likelihood
tells the two priors apart, in the normal approximation at the model with no terms.
"""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families import Family
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array

# Of log marginal likelihood. Standardising makes units irrelevant, which is not given up lightly.
_DECISIVE = 10.0
_MOST_CORRELATED = 400  # columns; any more are taken to be uncorrelated
_BINS_AN_OCTAVE, _OCTAVES_A_STEP = 8, 0.5


def shares_a_scale(problem: Problem, slots: Array) -> bool:
    """Whether one variance for these columns' own coefficients is decisively likelier."""
    spreads = problem.spread[slots]
    if len(slots) < 2 or np.ptp(np.log(spreads)) < 1e-3:
        return False
    statistics, own = _statistics(problem, slots), spreads / spreads.max()
    squares, ones = np.sum(statistics**2, axis=0), np.ones(len(slots))
    # Most columns are settled by this one pass, which takes them to be uncorrelated.
    gains = [_evidence(units**2, squares, len(statistics)) for units in (own, ones)]
    if gains[0] - gains[1] > _DECISIVE and len(slots) <= _MOST_CORRELATED:
        correlations = _correlations(problem, slots)
        gains = [_correlated(problem, correlations, statistics, units) for units in (own, ones)]
    return gains[0] - gains[1] > _DECISIVE


def _statistics(problem: Problem, slots: Array) -> Array:
    """Outputs by columns: the z of each column's score test."""
    objective, moments = problem.objective(problem.penalty(0)), problem.moments
    coef = objective.basis.coefficients(objective.start())
    gradient, squares = problem.source.reduce(partial(_slope_sums, objective.family, coef))
    gradient = gradient[:, slots] - gradient[:, :1] * _means(problem, slots)
    errors = np.sqrt(squares * moments.weight / problem.observations)
    return gradient / problem.spread[slots] / np.where(errors > 0, errors, np.inf)[:, None]


def _means(problem: Problem, slots: Array) -> Array:
    """What the source has not yet taken off each column."""
    is_centred = (slots < problem.moments.dense.stop) & (problem.centre is not None)
    return np.where(is_centred, 0, problem.moments.mean[slots])


def _slope_sums(family: Family, coef: Array, block: Block) -> tuple[Array, Array]:
    slopes = family.slopes(block.safe_scores(family, coef), family.expand(block.target))
    return block.transpose_times(slopes * block.weights), slopes**2 @ block.weights


def _correlations(problem: Problem, slots: Array) -> Array:
    gram = problem.source.reduce(partial(_gram, np.r_[0, slots])) / problem.moments.weight
    covariances = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])
    return covariances / np.outer(problem.spread[slots], problem.spread[slots])


def _gram(slots: Array, block: Block) -> Array:
    return block.columns(slots).gram(block.weights)


def _correlated(problem: Problem, correlations: Array, statistics: Array, units: Array) -> float:
    """Along the principal axes of the columns, in these units, the tests are independent."""
    sizes, axes = np.linalg.eigh(correlations * np.outer(units, units))
    kept = sizes > 1e-13 * sizes[-1]
    squares = np.sum((statistics * units @ axes[:, kept]) ** 2, axis=0) / sizes[kept]
    rows = problem.observations if problem.family.is_quadratic else None
    return _evidence(sizes[kept], squares, len(statistics), rows)


def _evidence(sizes: Array, squares: Array, outputs: int, rows: float | None = None) -> float:
    """The greatest log marginal likelihood, less that of no terms, where the variance of each
    test is 1 plus some multiple of its size. With ``rows``, the noise is estimated too.
    """
    bins = np.rint(np.log2(sizes.max() / np.maximum(sizes, 1e-30)) * _BINS_AN_OCTAVE).astype(int)
    counts, sums = np.bincount(bins), np.bincount(bins, squares)
    used = np.flatnonzero(counts)
    octaves = np.arange(-10, 30 + used[-1] / _BINS_AN_OCTAVE, _OCTAVES_A_STEP)
    signals = 2.0 ** (octaves[:, None] - used / _BINS_AN_OCTAVE)
    explained = (signals / (1 + signals)) @ sums[used]
    if rows is not None:
        left = 1 - explained / (rows * outputs)
        explained = -(rows - 1) * outputs * np.log(np.maximum(left, 1e-12))
    return float(np.max(explained - outputs * np.log1p(signals) @ counts[used]) / 2)
