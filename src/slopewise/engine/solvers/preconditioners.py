"""Cheap stand-ins for the inverse Hessian."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.blocks.block import NARROW
from slopewise.engine.objective import Objective, sums
from slopewise.engine.objective.objective import LEAST_CURVATURE
from slopewise.engine.objective.sampling import draw
from slopewise.engine.solvers.quasi_newton import Solve
from slopewise.support.arrays import Array
from slopewise.support.linalg import Factor
from slopewise.support.threads import ordered_map

_ROWS_PER_TERM = 8
_TRUST_IN_DIAGONAL = 0.1
_RESOLVED_IN_SINGLE = 1e-4  # a smaller pivot would be mostly float32 rounding


def full(objective: Objective, params: Array) -> Solve:
    return Factor(objective.hessian(params)).solve


def rough(objective: Objective, params: Array) -> Solve:
    factor = Factor(objective.rough_hessian(params))
    return factor.solve if factor.smallest_pivot > _RESOLVED_IN_SINGLE else full(objective, params)


def diagonal(objective: Objective, params: Array) -> Solve:
    curvatures = objective.hessian_diagonal(params)
    ridge = objective.basis.pull_diagonal(objective.penalty.diagonal)
    # Where the ridge outweighs the data, trusting the data's diagonal only spreads the spectrum.
    curvatures = np.where(ridge > 0, ridge + _TRUST_IN_DIAGONAL * (curvatures - ridge), curvatures)
    inverse = 1 / np.maximum(curvatures, LEAST_CURVATURE)
    return lambda gradient: objective.without_shift(objective.without_shift(gradient) * inverse)


def by_class(objective: Objective, params: Array) -> Solve:
    """One factor for each class, from rows drawn in proportion to that class's curvature."""
    basis, family, weight = objective.basis, objective.family, objective.moments.weight
    coef, rows = basis.coefficients(params), _ROWS_PER_TERM * basis.size
    if objective.source.shape.slots <= NARROW and not len(basis.derived):  # all rows cost less
        grams = objective.source.reduce(lambda block: block.grams(block.curvatures(family, coef)))
        factors = [
            Factor(basis.pull_gram(one / weight) + objective.penalty_matrix) for one in grams
        ]
        return partial(_solve_by_class, objective, factors)

    def with_curvatures(block: Block) -> Block:
        return replace(block, target=block.curvatures(family, coef).T)

    curved = objective.source.map(with_curvatures, keep=True)
    rates = rows / np.maximum(curved.reduce(lambda block: block.target.sum(axis=0)), 1e-300)

    def factor(k: int) -> Factor:
        def gram(block: Block, is_rough: bool) -> Array:
            chances = block.target[:, k] * rates[k]
            drawn = draw(block.weighted(chances), chances)
            if is_rough:
                return drawn.rough_gram(drawn.weights)
            return drawn.gram(drawn.weights, sums.derived_columns(drawn, basis))

        for is_rough in (True, False) if basis.suits_float32 else (False,):
            total = curved.total(partial(gram, is_rough=is_rough))
            found = Factor(basis.pull_gram(total / (rates[k] * weight)) + objective.penalty_matrix)
            if found.smallest_pivot > _RESOLVED_IN_SINGLE:
                break
        return found

    return partial(_solve_by_class, objective, list(ordered_map(factor, range(family.outputs))))


def _solve_by_class(objective: Objective, factors: list[Factor], gradient: Array) -> Array:
    lines = zip(factors, objective.without_shift(gradient), strict=True)
    return objective.without_shift(np.stack([factor.solve(line) for factor, line in lines]))
