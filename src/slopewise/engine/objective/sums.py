"""Second-order sums over one block, in the coordinates of the slots and derived columns."""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.basis import Basis
from slopewise.families import Family
from slopewise.support.arrays import Array

_TILE_CELLS = 1 << 20
_WIDE = 100  # slots, from which each pair of classes is worth a product of its own


def derived_columns(block: Block, basis: Basis) -> Array | None:
    """These are formed row by row: taken from the slots' Gram matrix they would be all rounding."""
    return block.times(basis.derived) if len(basis.derived) else None


def gram(block: Block, basis: Basis, weights: Array) -> Array:
    return basis.pull_gram(block.gram(weights, derived_columns(block, basis)))


def gram_times(block: Block, lines: Array) -> Array:
    return block.transpose_times(block.times(lines) * block.weights)


def contrast_gram(classes: int, size: int, of_pair: Callable[[int, int], Array | float]) -> Array:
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
    total = np.zeros((len(factors) * basis.size,) * 2)
    size = max(256, _TILE_CELLS // (len(factors) * block.slots), len(total) // 2)
    for number, run in enumerate(block.runs(size)):
        design = basis.pull(run.explicit().T).T
        lines = factors[:, None, number * size : (number + 1) * size] * design
        lines = lines.reshape(-1, len(run))
        total += lines @ lines.T
    return total


def rough_hessian(block: Block, family: Family, coef: Array) -> Array:
    return block.rough_gram(block.curvatures(family, coef)[0])


def hessian(block: Block, basis: Basis, family: Family, coef: Array) -> Array:
    if family.outputs == 1:
        return gram(block, basis, block.curvatures(family, coef)[0])
    classes, size, scores = family.outputs, basis.size, block.safe_scores(family, coef)
    factors = family.curvature_factors(scores)
    if factors is None:
        return _hessian_by_pairs(block, basis, family, scores)
    roots = factors * np.sqrt(block.weights)
    if block.slots > 8 * block.entries / len(block) or classes < 6 or block.slots >= _WIDE:
        return contrast_gram(classes, size, lambda a, b: gram(block, basis, roots[a] * roots[b]))
    total = -outer_gram(block, basis, roots).reshape(classes, size, classes, size)
    for k in range(classes):
        # p(1 - p) as the sum of the other classes' products, which does not cancel.
        total[k, :, k] = 0
        total[k, :, k] = -total[k].sum(axis=1)
    return total.reshape(classes * size, -1)


def _hessian_by_pairs(block: Block, basis: Basis, family: Family, scores: Array) -> Array:
    outputs, target = family.outputs, family.expand(block.target)
    total = np.zeros((outputs, basis.size, outputs, basis.size))
    for a, unit in enumerate(np.eye(outputs)):
        direction = np.broadcast_to(unit[:, None], scores.shape)
        second = family.curvature_times(scores, target, direction) * block.weights
        for b, sign in product(range(a, outputs), (1, -1)):
            if (weights := np.maximum(sign * second[b], 0)).any():
                total[a, :, b] += sign * gram(block, basis, weights)
                total[b, :, a] = total[a, :, b]
    return total.reshape(outputs * basis.size, -1)


def hessian_times(block: Block, family: Family, coef: Array, direction: Array) -> Array:
    target = family.expand(block.target)
    change = family.curvature_times(block.safe_scores(family, coef), target, block.times(direction))
    return block.transpose_times(change * block.weights)


def hessian_diagonal(block: Block, basis: Basis, family: Family, coef: Array) -> Array:
    weights = block.curvatures(family, coef)
    squares = block.gram_diagonal(weights)
    if basis.shift is None:
        return squares
    firsts = block.transpose_times(weights)
    centred = squares + basis.shift * (basis.shift * firsts[:, :1] - 2 * firsts)
    return np.maximum(centred, 1e-12 * squares)  # any less is rounding


def least_squares(block: Block, basis: Basis, levels: Array) -> Array:
    """The Gram matrix of the columns followed by the errors of predicting ``levels``."""
    errors = levels[:, None] - block.target.T
    if block.offset is not None:
        errors = errors + block.offset.T
    derived = derived_columns(block, basis)
    extra = errors if derived is None else np.vstack([derived, errors])
    return basis.pull_gram(block.gram(block.weights, extra))
