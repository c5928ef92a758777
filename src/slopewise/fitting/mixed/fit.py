"""Fit a mixed model: the fixed terms alone, a start from the learner, and then the likelihood."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import FLAT, Component
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.mixed.laplace import LaplaceMarginal
from slopewise.engine.mixed.linear import LinearMarginal
from slopewise.engine.mixed.marginal import Marginal, MixedObjective
from slopewise.engine.mixed.maximum import NEAR, Maximum, approach, finished
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.objective.units import has_free_dispersion
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.choose import LARGEST_HESSIAN
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths import Learner
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.fitting.estimation.fit import Fit, estimate
from slopewise.fitting.estimation.fit_figures import Losses, log_likelihood
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.smoothing import bends_of
from slopewise.fitting.estimation.weak_prior import plain_ridge
from slopewise.fitting.mixed.factors import Factors
from slopewise.fitting.mixed.identifiability import check_intercepts, check_noise
from slopewise.fitting.spec.state import State
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.terms import RandomEffects
from slopewise.terms.designs.table_design import TableDesign

_FOR_FOLDS = 1e-2  # of log-likelihood
_CYCLES, _CYCLES_FOR_SMOOTHS = 1, 12
_LEAST_START = 0.05  # a variance, over that of a level's own estimate: zero would be a standstill
_MOST_CELLS = 1 << 28  # of random effects by fixed terms


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedFit(Fit):
    """Its ``classical`` fit has only the fixed terms, which are what is tested."""

    fixed: Problem  # of that one
    factors: Factors
    marginal: Marginal
    maximum: Maximum


def fit_mixed(problem: Problem, with_tests: bool) -> MixedFit:
    _check(problem)
    factors = Factors(problem)
    fixed = _fixed_problem(problem, factors.levels)
    alone = estimate(fixed, "auto")  # which finds redundant and separated terms
    if not problem.state.warm:
        check_intercepts(problem, factors, alone)
    basis, family = replace(alone.objective.basis, absorbed=()), alone.objective.family
    whole = problem.objective(problem.penalty(0), family)
    whole = replace(whole, source=factors.source(whole.source))
    layout = factors.layout(whole.typical_curvature if not family.classifies else _curvature(alone))
    roots, coef, smoothing = _start(problem, factors, whole, alone)
    floors = (
        np.sqrt(_LEAST_START / one) * np.eye(len(x))
        for x, one in zip(roots, layout.information, strict=True)
    )
    roots = [
        np.linalg.cholesky(root @ root.T + floor**2)
        for root, floor in zip(roots, floors, strict=True)
    ]
    penalty = _holding(fixed, alone) + smoothing
    objective = replace(alone.objective, basis=basis, penalty=penalty, memo={})
    mixed = MixedObjective(
        objective=whole,
        layout=layout,
        lines=basis.coefficients(np.eye(basis.size)),
        ridge=problem.moments.weight * objective.penalty_matrix,
    )
    start = basis.parameters(coef[:, factors.levels.others])[0], coef[0, factors.levels.own]
    marginal: Marginal
    if family.is_quadratic:
        marginal = LinearMarginal(mixed, *start, problem.independent_rows)
    else:
        marginal = LaplaceMarginal(mixed, *start, partial(_saturated, fixed, objective))
    first = marginal.parameters(layout.entries(roots))
    with np.errstate(all="ignore"):  # without noise, the search runs away
        maximum = approach(marginal, first, NEAR if with_tests else _tolerance(problem))
    check_noise(problem, alone, maximum.mode)
    if with_tests:
        maximum = finished(marginal, maximum)
    return _as_fit(problem, factors, fixed, replace(alone, objective=objective), marginal, maximum)


def _check(problem: Problem) -> None:
    design = problem.design
    effects = sum(term.slots for term in design.terms if isinstance(term, RandomEffects))
    cure = "Give a category of many levels random effects too."
    limits.check("fixed terms of a mixed model", design.slots - effects, LARGEST_HESSIAN, cure)
    limits.check(
        "random effects times fixed terms", effects * (design.slots - effects), _MOST_CELLS, cure
    )
    if not problem.family.is_quadratic and has_free_dispersion(
        problem.objective(problem.penalty(0))
    ):
        raise InputError(
            "Random effects need whole counts, since the size of a count says how much it tells. "
            "Give the counts as the target, with exposure or trials."
        )


def _tolerance(problem: Problem) -> float:
    return _FOR_FOLDS if problem.state.warm else 1e-10


def _curvature(alone: Fit) -> float:
    scores = alone.objective.constant_scores[:, None]
    return float(alone.objective.family.information(scores, np.ones((1, 1)))[0, 0])


def _fixed_problem(problem: Problem, levels: Levels) -> Problem:
    design = problem.design
    assert isinstance(design, TableDesign)
    terms = tuple(term for term in design.terms if not isinstance(term, RandomEffects))
    read = {name for term in terms for name in term.columns}
    read.update(*(offset.columns for offset in design.offsets))
    features = tuple(feature for feature in design.features if feature.name in read)
    source = problem.raw_source.map(partial(_without_levels, levels), keep=True)
    state = State(leaves_gaps=problem.state.leaves_gaps)
    design = replace(design, terms=terms, features=features)
    return Problem(problem.dataset, design, source, problem.spec, state)


def _without_levels(levels: Levels, block: Block) -> Block:
    return replace(block, scattered=levels.other_entries(block))


def _holding(fixed: Problem, alone: Fit) -> Penalty:
    """What keeps separated terms finite."""
    penalty = alone.objective.penalty
    ridge = penalty.ridge * alone.held
    if alone.absorption:
        ridge += plain_ridge(fixed, fixed.weak_alpha, alone.absorption.held).ridge
    return replace(penalty, ridge=ridge)


def _start(
    problem: Problem, factors: Factors, whole: Objective, alone: Fit
) -> tuple[list[Array], Array, Penalty]:
    """The roots, the coefficients, and the ridge of any smooths by the fixed terms' slots."""
    levels, bends, warm = factors.levels, bends_of(problem), problem.state.warm
    smoothing, coef = Penalty.none(levels.slots), np.zeros((1, levels.slots))
    coef[:, levels.others] = alone.coef
    if warm and list(map(len, warm.roots)) == [x.width for x in factors.terms] and not bends:
        return list(warm.roots), coef, smoothing.take(levels.others)
    flat = levels.others[alone.objective.basis.origins]
    flat = np.setdiff1d(flat, np.concatenate([[0], *(one.slots for one in bends)]))
    components = [
        Component(name=name, kind=FLAT, slots=slots, shapes=1 / problem.spread[slots])
        for name, slots in (("", np.flatnonzero(problem.free[:1])), ("fixed", flat))
        if len(slots)
    ]
    rows = problem.independent_rows * problem.mean_trials
    learner = Learner(whole, rows, [*components, *bends, *factors.components()])
    learner.learn(_CYCLES_FOR_SMOOTHS if bends else _CYCLES)
    names = [one.name for one in learner.coordinates.components]
    for one in bends:
        smoothing.ridge[one.slots] = learner.strengths[names.index(one.name)] / one.shapes**2
    # Only a linear model's variances are relative to the noise: counts have none of their own.
    noise = learner.dispersion * problem.moments.weight / rows if whole.family.is_quadratic else 1
    variances = (learner.variances[names.index(one.name)] / noise for one in factors.components())
    roots = [np.diag([next(variances) ** 0.5 for _ in range(x.width)]) for x in factors.terms]
    return roots, learner.fit.coef, smoothing.take(levels.others)


def _saturated(fixed: Problem, objective: Objective, family: Family) -> float:
    return likelihood_at(fixed, replace(objective, family=family), 0.0) or 0.0


def likelihood_at(fixed: Problem, objective: Objective, mean_loss: float) -> float | None:
    rows = fixed.independent_rows
    losses = Losses(mean_loss, 0.0, rows, rows, fixed.mean_trials, objective.moments.weight, 1.0)
    return log_likelihood(objective, losses, fixed.weight_kind == "counts" or not fixed.is_weighted)


def _as_fit(
    problem: Problem,
    factors: Factors,
    fixed: Problem,
    alone: Fit,
    marginal: Marginal,
    maximum: Maximum,
) -> MixedFit:
    mode, mixed, slots = maximum.mode, marginal.mixed, problem.design.slots
    variances = mode.roots.covariances()
    has_variance = [np.diag(1.0 * (one.diagonal() > 0)) for one in variances]
    back = [one @ kept for one, kept in zip(factors.unmixing, has_variance, strict=True)]
    coef = mixed.coef(mode.fixed, mixed.layout.times(back, mode.effects))
    method = "reml" if mode.family.is_quadratic else "laplace"
    gap = maximum.gap / problem.independent_rows
    solution = Solution(method, coef, mode.loss / problem.moments.weight, gap, maximum.history)
    every = Basis.of(np.ones(slots, bool), np.ones(slots))
    tested = replace(
        alone,
        objective=replace(alone.objective, family=mode.family),
        solution=replace(solution, params=mode.fixed[None]),
        absorption=None,
    )
    return MixedFit(
        objective=replace(problem.objective(problem.penalty(0), mode.family), basis=every),
        solution=solution,
        centre=problem.centre,
        classical=tested,
        roots=tuple(mode.roots.matrices),
        fixed=fixed,
        factors=factors,
        marginal=marginal,
        maximum=maximum,
    )
