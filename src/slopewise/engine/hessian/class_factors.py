"""A stand-in for the inverse Hessian of many classes: one factor for each, and for a few groups.

Alone, the classes' own factors overrate the curvature of moving together those that are confused
only with one another. A factor for each such group mends that, as the coarse level does in an
additive Schwarz method: Toselli and Widlund (2005), "Domain Decomposition Methods".
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.blocks.block import NARROW
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective, sums
from slopewise.engine.objective.sampling import draw
from slopewise.engine.sources import Source
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import RESOLVED_IN_SINGLE, Factor
from slopewise.support.system.threads import ordered_map

_ROWS_PER_TERM = 5
_CHEAP = 5e8  # operations, to sum the factors over all rows
_APART = 0.1  # the share of a group's confusion that lies with other classes
_MOST_GROUPED = 200  # classes


def by_class(objective: Objective, params: Array) -> Solve:
    """Each factor is from rows drawn in proportion to its curvature, unless all rows cost less."""
    basis, family, classes = objective.basis, objective.family, objective.family.outputs
    coef = basis.coefficients(params)
    source, groups = objective.source, np.zeros((0, classes))
    if 3 < classes <= _MOST_GROUPED and family.curvature_factors(coef[:, :1]) is not None:
        source = source.map(partial(_with_probabilities, family, coef), keep=True)
        groups = _groups(source.total(_confusion))
        curved = source.map(partial(_of_sets, np.vstack([np.eye(classes), groups])), keep=True)
    else:
        curved = source.map(partial(_with_curvatures, family, coef), keep=True)
    sizes = groups.sum(axis=1)
    shares = [*np.ones(classes), *(sizes * (1 - sizes / classes))]  # of the penalty
    shape = objective.source.shape
    is_cheap = classes * shape.entries**2 <= _CHEAP * shape.rows  # and a draw misses rare levels
    if (shape.slots <= NARROW or is_cheap) and not len(basis.derived):
        grams = curved.reduce(lambda block: block.grams(block.target.T))
        solves: list[Solve] = [
            factor.solve for factor in map(partial(_factor, objective), grams, shares)
        ]
    else:
        is_constant = not (coef[:, 1:].any() or objective.source.has_offset)
        solves = _from_draws(objective, curved, shares, is_constant)

    def solve(gradient: Array) -> Array:
        gradient = objective.without_shift(gradient)
        lines = zip(solves, [*gradient, *(groups @ gradient)], strict=True)
        steps = np.stack([own(line) for own, line in lines])
        return objective.without_shift(steps[:classes] + groups.T @ steps[classes:])

    return solve


def _with_probabilities(family: Family, coef: Array, block: Block) -> Block:
    """As the target."""
    return replace(block, target=family.link.mean(block.safe_scores(family, coef)).T, offset=None)


def _confusion(block: Block) -> Array:
    """The curvature between each two classes' intercepts."""
    lines = block.target.T * np.sqrt(block.weights)
    return lines @ lines.T


def _groups(confusion: Array) -> Array:
    """Join the most confused two in turn. A line of ones and zeros for each group that is apart."""
    between, members = confusion - np.diag(confusion.diagonal()), np.eye(len(confusion))
    own, groups = between.sum(axis=1), []
    for _ in range(len(confusion) - 2):
        roots = np.sqrt(between.sum(axis=1)) + 1e-150
        a, b = np.unravel_index(np.argmax(between / roots / roots[:, None]), between.shape)
        if a == b:
            break
        between[a] += between[b]
        between[:, a] = between[a]
        between[b] = between[:, b] = between[a, a] = 0
        members[a] += members[b]
        if between[a].sum() < _APART * (members[a] @ own):
            groups.append(members[a].copy())
    return np.array(groups).reshape(-1, len(confusion))


def _with_curvatures(family: Family, coef: Array, block: Block) -> Block:
    """As the target: a column for each class."""
    return replace(block, target=block.curvatures(family, coef).T, offset=None)


def _of_sets(sets: Array, block: Block) -> Block:
    """The same from probabilities, for each set of classes. ``1 - p`` would cancel."""
    lines = sets @ block.target.T
    lines *= (1 - sets) @ block.target.T
    lines *= block.weights
    return replace(block, target=lines.T)


def _factor(objective: Objective, gram: Array, share: float) -> Factor:
    matrix = objective.basis.pull_gram(gram / objective.moments.weight)
    return Factor(matrix + share * objective.penalty_matrix)


def _from_draws(
    objective: Objective, curved: Source, shares: list[float], is_constant: bool
) -> list[Solve]:
    """Where all rows have the same probabilities, the classes' curvatures differ only in size."""
    totals = curved.reduce(lambda block: block.target.sum(axis=0))
    rates = _ROWS_PER_TERM * objective.basis.size / np.maximum(totals, 1e-300)

    def of_class(k: int) -> Solve:
        return _drawn_factor(objective, curved, k, rates[k], shares[k]).solve

    if not is_constant:
        return list(ordered_map(of_class, range(len(shares))))
    middle = int(np.argsort(rates)[len(rates) // 2])
    shared = of_class(middle)
    return [partial(_scaled, shared, rate / rates[middle]) for rate in rates]


def _scaled(solve: Solve, factor: float, line: Array) -> Array:
    return factor * solve(line)


def _drawn_factor(
    objective: Objective, curved: Source, k: int, rate: float, share: float
) -> Factor:
    basis = objective.basis

    def pick(block: Block) -> Block:
        chances = block.target[:, k] * rate
        return draw(block.weighted(chances), chances)

    def gram(block: Block, is_rough: bool) -> Array:
        if is_rough:
            return block.rough_gram(block.weights)
        return block.gram(block.weights, sums.derived_columns(block, basis))

    drawn = curved.apart().sample(pick, _ROWS_PER_TERM * basis.size)
    for is_rough in (True, False) if basis.suits_float32 else (False,):
        found = _factor(objective, drawn.total(partial(gram, is_rough=is_rough)) / rate, share)
        if found.smallest_pivot > RESOLVED_IN_SINGLE:
            break
    return found
