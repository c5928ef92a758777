"""The other sums over one block that learning the strengths takes."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.hashing import scatter


def pearson_sum(family: Family, coef: Array, block: Block) -> float:
    squares = family.pearson(block.safe_scores(family, coef), family.expand(block.target))
    return float(np.sum(squares @ block.weights))


def mean_trials(objective: Objective) -> float:
    family = objective.family
    if not family.response.has_trials:
        return 1.0
    repeats = objective.source.reduce(lambda block: block.weight_without_trials(family))
    return float(objective.moments.weight / repeats)


def curvature_sum(family: Family, coef: Array, block: Block) -> float:
    """Averaged over the outputs."""
    return float(block.curvatures(family, coef).sum()) / family.outputs


def probe(family: Family, coef: Array, lines: int, block: Block) -> Array:
    """Lines over the slots, as if at random, whose covariance is the loss's Hessian."""
    cells = np.asarray(block.numbers) * lines + np.arange(lines)[:, None]
    signs = 2.0 * scatter(cells, 2, seed=0) - 1
    factors = family.curvature_factors(block.safe_scores(family, coef))
    if factors is None:
        return block.transpose_times(signs * np.sqrt(block.curvatures(family, coef)))
    noise = signs * np.sqrt(factors * block.weights)
    return block.transpose_times(noise - factors * noise.sum(axis=0))
