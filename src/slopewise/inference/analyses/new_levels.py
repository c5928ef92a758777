"""Where a mixed model's mean may lie for a new level, whose effects are unknown."""

from collections.abc import Iterator

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.inference.distributions import critical
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call, total
from slopewise.support.numerics.linalg import semidefinite_root
from slopewise.terms import RandomEffects
from slopewise.terms.designs.design import Design


def _roots(model: Model, design: Design) -> Iterator[tuple[RandomEffects, slice, Array]]:
    """Of each factor's covariance, as lines over its slots. Known levels have zeros."""
    assert model.record.random is not None
    placed = ((x.term, x.slots) for x in design.placed if isinstance(x.term, RandomEffects))
    for (term, slots), factor in zip(placed, model.record.random.factors, strict=True):
        lines = np.zeros((term.width, term.width, term.factor.slots))
        root = semidefinite_root(factor.covariance)
        lines[: len(root), :, -1] = root
        yield term, slots, lines.reshape(term.width, -1)


def ends(batch: Batch, level: float) -> Array:
    """Two lines, the lower and the upper. For known levels both are the prediction."""
    design, link = batch.design, batch.model.target.link
    lines = np.vstack(
        [
            np.pad(own, ((0, 0), (slots.start, design.slots - slots.stop)))
            for _, slots, own in _roots(batch.model, design)
        ]
    )

    def deviations(block: Block) -> Array:
        return np.linalg.norm(block.times(lines), axis=0)

    half = critical(level, None) * batch.each(deviations)
    return np.sort([link.mean(batch.scores + side * half)[0] for side in (-1, 1)], axis=0)


def end_expressions(model: Model, level: float, scores: Expression) -> list[Expression]:
    """``ends``, for export."""
    each = (term.of_slots(own) for term, _, own in _roots(model, model.design))
    half = call("sqrt", total([Across(one * one, "sum") for one in each])) * critical(level, None)
    both = [model.target.link.expression(one) for one in (scores - half, scores + half)]
    return [call("least", *both), call("greatest", *both)]
