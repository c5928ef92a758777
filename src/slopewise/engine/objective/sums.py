"""Second-order sums over one block, in the coordinates of the slots and derived columns."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.basis import Basis
from slopewise.families.losses import Loss, Softmax
from slopewise.support.arrays import Array

_TILE_CELLS = 1 << 20


def derived_columns(block: Block, basis: Basis) -> Array | None:
    """These are formed row by row: taken from the slots' Gram matrix they would be all rounding."""
    return block.times(basis.derived) if len(basis.derived) else None


def gram(block: Block, basis: Basis, weights: Array) -> Array:
    return basis.pull_gram(block.gram(weights, derived_columns(block, basis)))


def contrast_gram(classes: int, size: int, of_pair: Callable[[int, int], Array]) -> Array:
    """The Gram matrix of score differences, from that of each pair of classes."""
    total = np.zeros((classes, size, classes, size))
    for a, b in combinations(range(classes), 2):
        pair = of_pair(a, b)
        total[a, :, b] = total[b, :, a] = -pair
        total[a, :, a] += pair
        total[b, :, b] += pair
    return total.reshape(classes * size, classes * size)


def outer_gram(block: Block, basis: Basis, factors: Array) -> Array:
    """The Gram matrix of the columns multiplied by each line of ``factors`` in turn."""
    total, size = 0, max(256, _TILE_CELLS // (len(factors) * block.slots))
    for number, run in enumerate(block.runs(size)):
        design = basis.pull(run.explicit().T).T
        lines = factors[:, None, number * size : (number + 1) * size] * design
        lines = lines.reshape(-1, len(run))
        total = total + lines @ lines.T
    return total


def rough_hessian(block: Block, loss: Loss, coef: Array) -> Array:
    return block.rough_gram(block.weights * loss.curvature(block.scores(coef))[0])


def hessian(block: Block, basis: Basis, loss: Loss, coef: Array) -> Array:
    scores = block.scores(coef)
    if not isinstance(loss, Softmax):
        return gram(block, basis, block.weights * loss.curvature(scores)[0])
    classes, size = loss.outputs, basis.size
    roots = loss.mean(scores) * np.sqrt(block.weights)
    if block.slots > 8 * block.entries / len(block) or classes < 6:
        return contrast_gram(classes, size, lambda a, b: gram(block, basis, roots[a] * roots[b]))
    total = -outer_gram(block, basis, roots).reshape(classes, size, classes, size)
    for k in range(classes):
        # p(1 - p) as the sum of the other classes' products, which does not cancel.
        total[k, :, k] = 0
        total[k, :, k] = -total[k].sum(axis=1)
    return total.reshape(classes * size, -1)


def hessian_times(block: Block, loss: Loss, coef: Array, direction: Array) -> Array:
    change = loss.curvature_times(block.scores(coef), block.times(direction))
    return block.transpose_times(change * block.weights)


def hessian_diagonal(block: Block, basis: Basis, loss: Loss, coef: Array) -> Array:
    weights = loss.curvature(block.scores(coef)) * block.weights
    squares = block.gram_diagonal(weights)
    if basis.shift is None:
        return squares
    firsts = block.transpose_times(weights)
    return squares + basis.shift * (basis.shift * firsts[:, :1] - 2 * firsts)


def least_squares(block: Block, basis: Basis, levels: Array) -> Array:
    """The Gram matrix of the columns followed by the errors of predicting ``levels``."""
    errors = levels[:, None] - block.target.T
    if block.offset is not None:
        errors = errors + block.offset.T
    derived = derived_columns(block, basis)
    extra = errors if derived is None else np.vstack([derived, errors])
    return basis.pull_gram(block.gram(block.weights, extra))
