"""The range of the training targets, against which a prediction is called wild."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.target import Target
from slopewise.fitting.estimation.fixed_effects import is_probability
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.terms import Category, Gap, Number


def target_range(problem: Problem) -> tuple[float, float] | None:
    """For an offset of zero. None where a prediction cannot grow faster than the columns do."""
    target = problem.target
    if target.classifies or target.family.outputs > 1 or is_probability(target.family):
        return None
    terms = (term for term in problem.design.terms if not isinstance(term, Number | Category | Gap))
    numbers = {feature.name for feature in problem.design.features if feature.range}
    if target.link.has_units and not any(
        numbers & set(x.columns) and not x.penalties for x in terms
    ):
        return None
    ends = np.array(problem.raw_source.reduce(partial(_ends, target)))
    low, high = float(ends.min()), float(ends.max())
    return (low, high) if -np.inf < low < high < np.inf else None


@np.errstate(all="ignore")
def _ends(target: Target, block: Block) -> list[Array]:
    values, link = block.target[:, 0], target.family.link
    if block.offset is not None:
        values = link.mean(link.scores(values) - block.offset[:, 0])
    values = values[block.weights > 0]
    return [target.in_own_units(np.array([values.min(), values.max()]))] if len(values) else []
