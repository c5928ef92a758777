"""Products with the loss's Hessian at one point, whose rows' curvature is worked out only once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective, sums
from slopewise.families import Family, Linear, Softmax
from slopewise.support.arrays import Array

_KEPT_CELLS = 1 << 25  # rows times outputs
_FEW_LINES = 3  # that are quicker one at a time


def hessian_products(objective: Objective, coef: Array) -> Callable[[Array], Array]:
    """From lines over the slots to their products with the total Hessian."""
    family, source = objective.family, objective.source
    if family.outputs > 1 and not isinstance(family, Softmax):
        general = partial(sums.hessian_times, family=family, coef=coef)
        return lambda change: source.reduce(partial(general, direction=change))
    prepare, times = (_curved, _by_rows) if family.outputs == 1 else (_with_chances, _by_classes)
    keep = source.shape.rows * family.outputs <= _KEPT_CELLS and not source.is_remote
    prepared = source.map(partial(prepare, family, coef), keep=keep)

    def product(change: Array) -> Array:
        source.tally.passes += 1
        return prepared.total(partial(times, change))

    return product


def _curved(family: Family, coef: Array, block: Block) -> Block:
    weights = block.weights if family.is_quadratic else block.curvatures(family, coef)[0]
    return replace(block, weights=weights, target=np.zeros((len(block), 1)), offset=None)


def _by_rows(change: Array, block: Block) -> Array:
    """It is the gradient of least squares with a target of zero, which reads the rows once."""
    parts = [change] if len(change) > _FEW_LINES else change[:, None]
    return np.vstack([block.loss_sums(Linear(outputs=len(x)), x).gradient for x in parts])


def _with_chances(family: Family, coef: Array, block: Block) -> Block:
    chances = block.safe_scores(family, coef)  # in place, for they are many
    chances -= chances.max(axis=0)
    np.exp(chances, out=chances)
    chances /= chances.sum(axis=0)
    return replace(block, target=chances.T)


def _by_classes(change: Array, block: Block) -> Array:
    chances, moves = block.target.T, block.times(change)
    moves -= np.einsum("kn,kn->n", chances, moves)
    moves *= chances
    moves *= block.weights
    return block.transpose_times(moves)
