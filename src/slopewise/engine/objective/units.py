"""The loss of a rate or a Tweedie amount has the target's units, which are no evidence."""

from functools import partial

from slopewise.engine.blocks import Block
from slopewise.engine.objective.objective import Objective
from slopewise.families import Family
from slopewise.families.amounts import Count, SkewedAmount
from slopewise.families.glm import is_whole
from slopewise.support.arrays import Array

_EXACT_FIT = 1e-4  # the dispersion that it is given, over a typical row's curvature


def fits_rates(objective: Objective) -> bool:
    """Whether a model of counts has other amounts, whose variance the model then cannot tell."""
    return isinstance(objective.family.response, Count) and bool(objective.source.total(_has_parts))


def _has_parts(block: Block) -> bool:
    amounts = block.target[(block.weights > 0) & (block.target[:, 0] > 0)]
    return not (is_whole(amounts) & (amounts > 0.5)).all()


def loss_unit(objective: Objective, coef: Array) -> float:
    """What a prior on the scores is multiplied by, beside the loss: the dispersion at ``coef``."""
    family = objective.family
    if not isinstance(family.response, SkewedAmount):
        return 1.0
    are_counts = isinstance(family.response, Count) and not fits_rates(objective)
    least = 1.0 if are_counts else _EXACT_FIT * objective.typical_curvature
    total = objective.source.reduce(partial(pearson_sum, family, coef))
    return max(total / objective.moments.weight, least)


def pearson_sum(family: Family, coef: Array, block: Block) -> float:
    squares = family.pearson(block.safe_scores(family, coef), family.expand(block.target))
    return float((squares @ block.weights).sum())
