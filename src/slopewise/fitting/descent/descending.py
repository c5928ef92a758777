"""Set up gradient descent on scaled columns, and say how far from the optimum it ended."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.solvers.choose import minimise
from slopewise.engine.solvers.descent import (
    GradientDescent,
    advise_rate,
    cost_factor,
    descend,
    stable_rate,
)
from slopewise.errors import Advice
from slopewise.fitting.descent.given_weights import GivenWeights
from slopewise.fitting.estimation.earlier_model import warm_start
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.weight_history import Trail
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count

_FAR = 0.01
_EXACT = Advice('The exact solver (solver="auto") gets there.', {"solver": "auto"})


def scaled_objective(problem: Problem, alpha: float) -> tuple[Objective, Array | None]:
    """The objective whose parameters are the weights of the scaled columns, and their centre."""
    scale, moments = problem.spec.scale, problem.moments
    centre = shift = None
    if problem.spec.fit_intercept and is_scaled(problem):
        origin = problem.ranges[0] if scale == "minmax" else moments.mean
        centre = origin[moments.dense]
        scattered = (np.arange(len(origin)) >= moments.dense.stop) & ~problem.design.indicators
        shift = origin * scattered if scattered.any() else None
    source = problem.raw_source.map(partial(Block.centred, centre=centre))
    basis = Basis.of(problem.free, problem.units(scale), shift)
    return Objective(source, problem.target.family, moments, basis, problem.penalty(alpha)), centre


def by_descent(problem: Problem, settings: GradientDescent, final: bool) -> Fit:
    """Only the ``final`` fit prints, keeps its weights, and is compared with the optimum."""
    alpha = problem.spec.given_alpha
    objective, centre = scaled_objective(problem, alpha)
    start = starting_weights(problem, objective, settings, centre)
    if not final:
        return Fit(objective, descend(objective, start, settings), centre, alpha, alpha > 0)
    trail = Trail(problem, objective.basis, centre, settings)
    solution = descend(objective, start, settings, trail.add)
    best = minimise(problem.objective(problem.penalty(alpha)), problem.design.indicators)
    least, untrained = best.solution.value, best.objective.at_start.value
    perfect = least <= 1e-9 * untrained or least < best.objective.separation_bound
    least = 0.0 if perfect else least
    # Where a perfect fit exists, no share of zero means anything: compare with an untrained model.
    gap = max(solution.value - least, 0) / ((untrained or 1) if perfect else least)
    solution, notes = replace(solution, gap=gap), []
    if not solution.converged:
        factor = cost_factor(objective.family)
        distance = (
            f"{gap:.2%} above the minimum of {factor * least:.6g}"
            if least
            else "where the minimum is 0"
        )
        advice = "More epochs or a larger learning rate would get closer."
        if settings.rate(settings.epochs) > 2 * stable_rate(objective, settings) and _bounces(
            solution.history
        ):
            advice = (
                "The cost jumps about, so the steps are too large. "
                f"{advise_rate(objective, settings)}"
            )
        message = (
            f"Gradient descent ended after {count(settings.epochs, 'epoch')} at a cost of "
            f"{factor * solution.value:.6g}, {distance}."
        )
        exact = (_EXACT,) if best.separation is None else ()  # or else there is no minimum
        warns = settings.warn and gap > _FAR
        notes.append(
            Note("convergence", f"{message} {advice}", advice=exact)
            if warns
            else Note("descent", message)
        )
    if best.separation is not None:
        notes.append(
            Note(
                "separation",
                "The classes are separated, so the weights would grow for ever with more epochs.",
            )
        )
    return Fit(objective, solution, centre, alpha, alpha > 0, notes=notes, trail=trail.history())


def _bounces(history: list[float]) -> bool:
    return bool((np.diff(history[-20:]) > 0).any())


def starting_weights(
    problem: Problem, objective: Objective, settings: GradientDescent, centre: Array | None
) -> Array:
    if problem.state.start:
        return warm_start(problem, objective, centre)
    outputs, design = problem.target.family.outputs, problem.design
    weights = np.zeros((outputs, design.slots))
    if isinstance(settings.start, tuple | list):
        coef, intercept = settings.start
        given = GivenWeights.of(coef, intercept, outputs, design.size, "start")
        weights = given.in_slots(design, outputs)
    elif settings.start == "random":
        drawn = np.random.default_rng(settings.seed).standard_normal((outputs, 1 + design.size))
        weights[:, 0], weights[:, design.coef_slots] = drawn[:, 0], drawn[:, 1:]
    if objective.family.is_quadratic and is_scaled(problem):
        # Least squares takes the same steps in any unit of the target, so only the start moves.
        origin, unit = _target_scale(problem)
        weights *= unit[:, None]
        weights[:, 0] += origin
    return weights[:, objective.basis.plain]


def is_scaled(problem: Problem) -> bool:
    scale = problem.spec.scale
    return scale != "none" and not (scale == "auto" and problem.is_sparse)


def _target_scale(problem: Problem) -> tuple[Array, Array]:
    """The origin and the unit that ``scale`` gives each target, less its offset."""
    source, total = problem.raw_source, problem.moments.weight
    if problem.spec.scale == "minmax":
        lows, highs = np.array(source.reduce(_target_ends)).swapaxes(0, 1)
        origin, unit = lows.min(axis=0), highs.max(axis=0) - lows.min(axis=0)
    else:
        origin = source.reduce(lambda rows: rows.weights @ _net_target(rows)) / total
        squares = source.reduce(lambda rows: rows.weights @ (_net_target(rows) - origin) ** 2)
        unit = np.sqrt(squares / total)
    return origin, np.where(unit > 0, unit, 1)


def _net_target(block: Block) -> Array:
    net = block.target if block.offset is None else block.target - block.offset
    return np.where(block.weights[:, None] > 0, net, 0)


def _target_ends(block: Block) -> list[Array]:
    net = _net_target(block)[block.weights > 0]
    return [np.array([net.min(axis=0), net.max(axis=0)])] if len(net) else []
