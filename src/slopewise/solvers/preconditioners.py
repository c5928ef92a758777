"""Cheap stand-ins for the inverse Hessian."""

from functools import partial

import numpy as np

from slopewise.arrays import Array
from slopewise.blocks import Block, concatenate
from slopewise.linalg import Factor
from slopewise.objective import Objective, sums
from slopewise.objective.sampling import draw
from slopewise.solvers.quasi_newton import Solve
from slopewise.threads import ordered_map

_ROWS_PER_TERM = 8


def full(objective: Objective, params: Array) -> Solve:
    return Factor(objective.hessian(params)).solve


def diagonal(objective: Objective, params: Array) -> Solve:
    bends = objective.hessian_diagonal(params)
    bends = np.maximum(bends, 1e-12 * bends.max(initial=0) + 1e-300)
    return lambda gradient: objective.without_shift(objective.without_shift(gradient) / bends)


def by_class(objective: Objective, params: Array) -> Solve:
    """One factor for each class, from rows drawn in proportion to that class's curvature."""
    basis, loss = objective.basis, objective.loss
    coef, rows = basis.coefficients(params), _ROWS_PER_TERM * basis.size

    def curvatures(block: Block) -> list[Array]:
        return [loss.curvature(block.scores(coef)) * block.weights]

    totals = objective.source.reduce(lambda block: curvatures(block)[0].sum(axis=1))

    def pick(block: Block) -> tuple[list[Block], ...]:
        return tuple(
            [draw(block.weighted(bends), bends * (rows / total))]
            for bends, total in zip(curvatures(block)[0], totals, strict=True)
        )

    def factor(parts: list[Block]) -> Factor:
        drawn = concatenate(parts)
        gram = sums.gram(drawn, basis, drawn.weights) / objective.moments.weight
        return Factor(gram + objective.penalty_matrix)

    factors = list(ordered_map(factor, objective.source.reduce(pick)))
    return partial(_solve_by_class, objective, factors)


def _solve_by_class(objective: Objective, factors: list[Factor], gradient: Array) -> Array:
    lines = zip(factors, objective.without_shift(gradient), strict=True)
    return objective.without_shift(np.stack([factor.solve(line) for factor, line in lines]))
