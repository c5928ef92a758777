"""Where the mean may lie for a new level, whose effects are unknown."""

from collections.abc import Iterator

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.inference.distributions import critical
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call, total
from slopewise.support.numerics.linalg import semidefinite_root
from slopewise.terms import Category, RandomEffects
from slopewise.terms.designs.design import Design


def has_levels(model: Model) -> bool:
    is_one = len(model.coef) == 1
    return is_one and any(isinstance(x, Category | RandomEffects) for x in model.design.terms)


def _roots(model: Model, design: Design) -> Iterator[tuple[Category | RandomEffects, slice, Array]]:
    """Of each term's effects' covariance, as lines over its slots. Known levels have zeros."""
    factors = iter(model.record.random.factors if model.record.random else [])
    for term, coefs, slots in design.placed:
        if isinstance(term, RandomEffects):
            lines = np.zeros((term.width, term.width, term.factor.slots))
            root = semidefinite_root(next(factors).covariance)
            lines[: len(root), :, -1] = root
            yield term, slots, lines.reshape(term.width, -1)
        elif isinstance(term, Category):
            effects, lines = term.spread(model.coef[0, coefs]), np.zeros((1, term.slots))
            lines[0, -1] = np.sqrt((effects[:-1] - effects[-1]) ** 2 @ term.feature.share_line)
            yield term, slots, lines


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
    each = (
        term.looked_up(own) if isinstance(term, Category) else term.of_slots(own)
        for term, _, own in _roots(model, model.design)
    )
    half = call("sqrt", total([Across(one * one, "sum") for one in each])) * critical(level, None)
    both = [model.target.link.expression(one) for one in (scores - half, scores + half)]
    return [call("least", *both), call("greatest", *both)]
