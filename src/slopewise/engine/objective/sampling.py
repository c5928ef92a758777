"""A sample of rows whose objective resembles the whole one. It may steer a solver, never judge."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block, Moments
from slopewise.engine.objective.objective import Objective
from slopewise.support.arrays import Array

_EXTREME = 10  # standard deviations; a column that reaches further is carried by few rows
_ROWS_PER_RARE_SLOT = 150


def draw(block: Block, chance: Array, seed: int = 0) -> Block:
    """Keep each row by its chance, and weigh it up so that sums stay unbiased."""
    first = int(block.numbers[0]) if len(block) else 0
    kept = np.flatnonzero(np.random.default_rng([seed, first]).random(len(block)) < chance)
    return block.take(kept).weighted(block.weights[kept] / np.minimum(chance[kept], 1))


def sample_size(objective: Objective) -> int | None:
    """How many rows give a good Hessian, or None if that would be most of them."""
    rows, size = objective.moments.rows, objective.size
    enough = max(min(200 * size, rows // 12), 25 * size, 4000)
    source = objective.source
    enough = int(min(enough, source.spare_bytes / 16 * source.shape.rows / source.shape.entries))
    worthwhile = source.shape.is_large and 25 * size <= enough <= rows / 4
    return enough if worthwhile else None


def sample(objective: Objective, rows: int) -> Objective:
    """About ``rows`` rows, and more wherever a class or column is rare, or an amount large."""
    moments = objective.moments
    per_weight, per_class, per_amount = rows / moments.weight, None, None
    if objective.family.classifies:
        per_class = (per_weight + rows / (len(moments.target_sums) * moments.target_sums)) / 2
    if objective.family.response.is_skewed and moments.target_sums[0] > 0:
        per_amount = rows / moments.target_sums[0]
    pick = partial(
        _pick,
        per_weight=per_weight,
        per_class=per_class,
        per_amount=per_amount,
        per_square=_chances_by_square(moments),
        mean=moments.dense_mean,
    )
    return replace(objective, source=objective.source.sample(pick, rows), memo={})


def _chances_by_square(moments: Moments) -> Array:
    """For each slot that few rows may carry: a row's chance over its squared value there."""
    deviation = moments.deviation[moments.dense]
    reach = np.maximum(moments.high - moments.dense_mean, moments.dense_mean - moments.low)
    is_extreme = (reach > _EXTREME * deviation) & (deviation > 0)
    squares = np.concatenate([[0], is_extreme * moments.dense_squares, moments.scattered_sums[1]])
    return _ROWS_PER_RARE_SLOT / np.where(squares > 0, squares, np.inf)


def _pick(
    block: Block,
    per_weight: float,
    per_class: Array | None,
    per_amount: float | None,
    per_square: Array,
    mean: Array,
) -> Block:
    rate: Array | float = per_weight if per_class is None else per_class.take(block.target)
    if per_amount is not None:
        rate = (per_weight + per_amount * block.target[:, 0]) / 2
    if per_square.any():
        rate = np.maximum(rate, block.centred(mean).row_squares(per_square))
    return draw(block, rate * block.weights)
