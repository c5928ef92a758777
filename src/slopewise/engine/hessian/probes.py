"""Random signs for the rows, from which Hutchinson's estimate of a trace is made.

The signs go by each row's rank in an order that the data itself gives. By its place in the table,
the estimate's noise would make the strengths depend on how the rows were sorted.
"""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter

_MOST_RANKED = 1 << 18  # rows; the noise fades with their number, and every worker gets the ranks


def row_ranks(objective: Objective, coef: Array, direction: Array) -> Array | None:
    """By row number, in the order of what each row adds to a probe along ``direction``."""
    if objective.moments.rows > _MOST_RANKED:
        return None
    found = objective.source.reduce(partial(_sizes, objective.family, coef, direction))
    numbers, sizes = map(np.concatenate, zip(*found, strict=True))
    ranks = np.zeros(numbers.max() + 1, np.int32)
    ranks[numbers[np.argsort(sizes, kind="stable")]] = np.arange(len(numbers))
    return ranks


def _sizes(
    family: Family, coef: Array, direction: Array, block: Block
) -> list[tuple[Array, Array]]:
    sizes = block.times(direction[:1])[0] * np.sqrt(block.curvatures(family, coef)[0])
    has_weight = block.weights > 0
    return [(block.row_numbers[has_weight], sizes[has_weight])]


def probe(family: Family, coef: Array, ranks: Array | None, lines: int, block: Block) -> Array:
    """Lines over the slots, as if at random, whose covariance is the loss's Hessian."""
    places = block.row_numbers
    if ranks is not None:
        places = ranks.take(places, mode="clip").astype(np.int64)
    signs = 2.0 * scatter(places * lines + np.arange(lines)[:, None], 2, seed=0) - 1
    factors = family.curvature_factors(block.safe_scores(family, coef))
    if factors is None:
        return block.transpose_times(signs * np.sqrt(block.curvatures(family, coef)))
    noise = signs * np.sqrt(factors * block.weights)
    return block.transpose_times(noise - factors * noise.sum(axis=0))
