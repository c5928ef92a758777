"""Refuse variances that no number of these rows could tell."""

from functools import partial
from itertools import combinations

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.elimination import measure_levels
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.mixed.marginal import Mode
from slopewise.errors import InputError
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.null_model import null_loss
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.mixed.factors import Factors
from slopewise.support.arrays import Array
from slopewise.support.notes import quote

_NOTHING = 1e-10  # of a sum of squares: what rounding leaves


def check_intercepts(problem: Problem, factors: Factors, alone: Fit) -> None:
    """Each takes a pass, which the number of levels nearly always spares."""
    levels, counts, terms = factors.levels, factors.counts, factors.terms
    chosen = [at for at, term in enumerate(terms) if term.has_intercept]
    for at in (at for at in chosen if counts[at] <= alone.objective.basis.size):
        if _is_among_fixed_terms(problem, factors, alone, at):
            raise InputError(
                f"The fixed terms already give each level of {quote(terms[at].factor.name)} its "
                f"own intercept, so {terms[at].name} has no variance to estimate. Keep one of them."
            )
    for pair in (x for x in combinations(chosen, 2) if counts[x[0]] == counts[x[1]]):
        weights, sums, squares = problem.source.reduce(partial(_sums_by_level, levels, *pair))
        if squares.sum() - sums @ (sums / np.maximum(weights, 1e-300)) < _NOTHING * squares.sum():
            first, second = (quote(terms[at].factor.name) for at in pair)
            raise InputError(
                f"{first} and {second} put the rows in the same groups, so their variances cannot "
                "be told apart. Keep one of them."
            )


def _is_among_fixed_terms(problem: Problem, factors: Factors, alone: Fit, at: int) -> bool:
    objective, basis = problem.objective(problem.penalty(0)), alone.objective.basis
    coef = objective.basis.coefficients(objective.start())
    _, across, others = measure_levels(objective, factors.levels, coef)
    own = across[:, factors.levels.spans[at]][:, : factors.terms[at].factor.slots]
    lines = basis.coefficients(np.eye(basis.size))
    explained = np.linalg.lstsq(lines @ others @ lines.T, lines @ own)[0] * (lines @ own)
    return bool(explained.sum() > (1 - _NOTHING) * own[0].sum())


def _sums_by_level(levels: Levels, first: int, second: int, block: Block) -> Array:
    """Of a number that differs between the second factor's levels."""
    codes, others = levels.codes(block)[[levels.lines[at].start for at in (first, second)]]
    powers = block.weights * np.sin(others) ** np.arange(3)[:, None]
    return np.array([np.bincount(codes, one, len(levels.own)) for one in powers])


def check_noise(problem: Problem, alone: Fit, mode: Mode) -> None:
    if not mode.family.is_quadratic:
        return
    left = max(alone.solution.value, _NOTHING * null_loss(alone.objective))
    if mode.loss <= _NOTHING * left * problem.moments.weight:
        raise InputError(
            f"The terms and the random effects give {quote(problem.target.names[0])} exactly, so "
            "there is no noise to measure them against. If it is the same in all rows of a level, "
            "keep one row of each."
        )
