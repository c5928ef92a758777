"""The other sums over one block that learning the strengths takes."""

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array


def mean_trials(objective: Objective) -> float:
    family = objective.family
    if not family.response.has_trials:
        return 1.0
    repeats = objective.source.reduce(lambda block: block.weight_without_trials(family))
    return float(objective.moments.weight / repeats)


def curvature_sum(family: Family, coef: Array, block: Block) -> float:
    """Averaged over the outputs."""
    return float(block.curvatures(family, coef).sum()) / family.outputs
