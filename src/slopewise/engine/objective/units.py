"""The loss of a rate, a share or a Tweedie amount has units, which are no evidence."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.objective import Objective
from slopewise.families import Family
from slopewise.families.amounts import Count, PositiveMean, Proportion, SkewedAmount
from slopewise.families.glm import is_whole
from slopewise.support.arrays import Array

_EXACT_FIT = 1e-4  # the dispersion that it is given, over a typical row's curvature


def has_free_dispersion(objective: Objective) -> bool:
    """Whether the data must tell it. A model of events tells that of whole counts only."""
    if not _counts_events(objective.family):
        return objective.family.has_dispersion
    return not _are_multiples(objective, 1.0)


def least_dispersion(objective: Objective) -> float:
    """For counts in any units, it is what one event adds.

    Where events are rare, residuals understate it, and more so the closer the fit. So other rates
    and shares keep a part of the dispersion about their mean: all of it, if most rows are zeros.
    """
    if not has_free_dispersion(objective):
        return 1.0
    if not _counts_events(objective.family):
        return 0.0
    tally = partial(_tally, objective.family, objective.constant_scores[:, None])
    source = objective.source
    at_ends, squares, least = np.array(
        objective.kept("ends", source, partial(source.total, tally))
    ).T
    if _are_multiples(objective, step := float(least.min())):
        return step
    weight = objective.moments.weight
    return float(min(2 * at_ends.sum() / weight, 1) * squares.sum() / weight)


def _counts_events(family: Family) -> bool:
    return isinstance(family.response, Count | Proportion)


def _events(family: Family, block: Block) -> Array:
    """Of the rows that have any."""
    events = block.target[:, 0] * family.response.trials(block.target)
    return events[(block.weights > 0) & (events > 0)]


def _tally(family: Family, constant: Array, block: Block) -> list[Array]:
    is_at_end = np.logical_or(*family.response.extremes(block.target))
    squares = family.pearson(constant.repeat(len(block), axis=1), family.expand(block.target))[0]
    least = _events(family, block).min(initial=np.inf)
    return [np.array([block.weights @ is_at_end, block.weights @ squares, least])]


def _are_multiples(objective: Objective, step: float) -> bool:
    count = partial(objective.source.total, partial(_count_parts, objective.family, step))
    return not objective.kept(f"parts of {step}", objective.source, count)


def _count_parts(family: Family, step: float, block: Block) -> int:
    steps = _events(family, block) / step
    return int(np.count_nonzero(~is_whole(steps) | (steps < 0.5)))


def loss_unit(objective: Objective, coef: Array) -> float:
    """What a prior on the scores is multiplied by, beside the loss: the dispersion at ``coef``."""
    family = objective.family
    if family.link.has_units:  # the noise is then what a score is measured against
        return objective.typical_curvature
    square = family.link.unit**2
    if not isinstance(family.response, SkewedAmount | PositiveMean):
        return 1 / square
    dispersion = objective.source.reduce(partial(pearson_sum, family, coef))
    least = least_dispersion(objective) or _EXACT_FIT * objective.typical_curvature * square
    return max(dispersion / objective.moments.weight, least) / square


def pearson_sum(family: Family, coef: Array, block: Block) -> float:
    squares = family.pearson(block.safe_scores(family, coef), family.expand(block.target))
    return float((squares @ block.weights).sum())
