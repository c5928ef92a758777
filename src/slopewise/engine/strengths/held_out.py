"""The loss on rows that a fit has not seen, without folds.

Left out, a row's score would move by its slope times the score's posterior variance. That variance
is taken to be the same for all rows, at the value that gives the fit its degrees of freedom. For
squared loss this is generalised cross-validation.
"""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.posterior import contrast_share
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array

_LOG_CURVATURES = np.arange(-1024, 1025) / 8  # in octaves
_PARTS, _REFINEMENTS = np.linspace(0, 1, 17), 12
_NEARBY = np.array([-0.25, 0.25, 1, 2.5])  # octaves, from the variance found class by class


def held_out_loss(
    objective: Objective, coef: Array, edf_share: float, jointly: bool = False
) -> float:
    """The mean loss."""
    variance = left_out_variance(objective, coef, edf_share, jointly)
    total = objective.source.reduce(partial(_moved_loss, objective.family, coef, variance))
    return total / objective.moments.weight


def left_out_variance(
    objective: Objective, coef: Array, edf_share: float, jointly: bool = False
) -> float:
    """``edf_share`` is the effective degrees of freedom for each row.

    A row's leverage is counted class by class, as a posterior counts it, or else ``jointly``.
    """
    family, source, weight = objective.family, objective.source, objective.moments.weight
    unit = 1.0 if family.classifies else objective.typical_curvature  # or bins would have units
    shares = source.reduce(partial(_curvature_weights, family, coef, unit)) / weight
    free = contrast_share(family)  # counted as the posterior counts it
    curvatures, shares = 2 ** _LOG_CURVATURES[shares > 0] / free, shares[shares > 0] * free
    wanted = min(edf_share, 0.99 * shares.sum())
    low, high = -200.0, 200.0
    for _ in range(_REFINEMENTS):
        grid = low + (high - low) * _PARTS
        leverages = (1 - 1 / (1 + 2 ** grid[1:-1, None] * curvatures)) @ shares
        low, high = grid[np.count_nonzero(leverages < wanted) :][:2]
    if jointly and family.has_free_shift:
        octaves = low + _NEARBY
        leverages = source.reduce(partial(_class_leverages, family, coef, 2**octaves)) / weight
        low = float(np.interp(wanted, leverages, octaves))
    return float(2**low) / unit


def _curvature_weights(family: Family, coef: Array, unit: float, block: Block) -> Array:
    curvatures = family.curvature(block.safe_scores(family, coef), family.expand(block.target))
    octaves = np.log2(np.clip(curvatures / unit, *2 ** _LOG_CURVATURES[[0, -1]]))
    bins = np.rint(8 * (octaves - _LOG_CURVATURES[0])).astype(np.intp)
    weights = np.broadcast_to(block.weights, bins.shape)
    return np.bincount(bins.ravel(), weights.ravel(), len(_LOG_CURVATURES))


def _class_leverages(family: Family, coef: Array, variances: Array, block: Block) -> Array:
    """The sum for each variance, by Sherman and Morrison's formula.

    Class by class, a row that hangs between two classes would count twice.
    """
    chances, sums = family.link.mean(block.safe_scores(family, coef)), []
    for variance in variances:
        rest = 1 / (1 + variance * chances)
        kept = chances * rest
        shared = np.einsum("kn,kn->n", kept, rest) / kept.sum(axis=0)
        sums.append((variance * kept.sum(axis=0) + shared - 1) @ block.weights)
    return np.array(sums)


@np.errstate(over="ignore", invalid="ignore")
def _moved_loss(family: Family, coef: Array, variance: float, block: Block) -> float:
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    slopes = family.slopes(scores, target) * (block.weights > 0)
    return float(family.loss(scores + variance * slopes, target) @ block.weights)
