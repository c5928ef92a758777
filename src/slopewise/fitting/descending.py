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
from slopewise.errors import InputError
from slopewise.fitting.estimate import Estimate
from slopewise.fitting.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.inputs import check_finite, to_numbers
from slopewise.support.notes import Note, count

_FAR = 0.01


def scaled_objective(problem: Problem, alpha: float) -> tuple[Objective, Array | None]:
    """The objective whose parameters are the weights of the scaled columns, and their centre."""
    scale, moments = problem.settings.scale, problem.moments
    centre = shift = None
    if (
        problem.settings.fit_intercept
        and scale != "none"
        and not (scale == "auto" and problem.is_sparse)
    ):
        origin = problem.ranges[0] if scale == "minmax" else moments.mean
        centre = origin[moments.dense]
        scattered = (np.arange(len(origin)) >= moments.dense.stop) & ~problem.design.indicators
        shift = origin * scattered if scattered.any() else None
    source = problem.raw_source.map(partial(Block.centred, centre=centre))
    basis = Basis.of(problem.free, problem.units(scale), shift)
    return Objective(source, problem.target.family, moments, basis, problem.penalty(alpha)), centre


def by_descent(problem: Problem, settings: GradientDescent, final: bool) -> Estimate:
    """Only the ``final`` fit prints, and is compared with the optimum."""
    alpha = 0.0 if isinstance(problem.settings.alpha, str) else float(problem.settings.alpha)
    objective, centre = scaled_objective(problem, alpha)
    printer = partial(_print, settings) if final and settings.print_every else None
    solution = descend(objective, starting_weights(problem, objective, settings), settings, printer)
    if not final:
        return Estimate(objective, solution, centre, alpha, alpha > 0)
    best = minimise(problem.objective(problem.penalty(alpha)), problem.design.indicators)
    least, untrained = best.solution.value, best.objective.at_start.value
    perfect = least <= 1e-9 * untrained or least < best.objective.separation_bound
    least = 0.0 if perfect else least
    # Where a perfect fit exists, no share of zero means anything: compare with an untrained model.
    gap = max(solution.value - least, 0) / ((untrained or 1) if perfect else least)
    solution, notes = replace(solution, gap=gap), []
    if not solution.converged:
        factor = cost_factor(objective)
        distance = (
            f"{gap:.2%} above the minimum of {factor * least:.6g}"
            if least
            else "where the minimum is 0"
        )
        advice = (
            "More epochs or a larger learning rate would get closer; the exact solver gets there."
        )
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
        notes.append(
            Note("convergence", f"{message} {advice}") if gap > _FAR else Note("descent", message)
        )
    if best.separation is not None:
        notes.append(
            Note(
                "separation",
                "The classes are separated, so the weights would grow for ever with more epochs.",
            )
        )
    return Estimate(objective, solution, centre, alpha, alpha > 0, notes=notes)


def _bounces(history: list[float]) -> bool:
    return bool((np.diff(history[-20:]) > 0).any())


def _print(settings: GradientDescent, epoch: int, cost: float, accuracy: float | None) -> None:
    if epoch % (settings.print_every or 1) == 0 or epoch == settings.epochs:
        print(
            f"epoch {epoch:>6}  cost {cost:.8g}"
            + ("" if accuracy is None else f"  accuracy {accuracy:.4f}")
        )


def starting_weights(problem: Problem, objective: Objective, settings: GradientDescent) -> Array:
    outputs, slots = problem.target.family.outputs, problem.design.coef_slots
    weights = np.zeros((outputs, problem.design.slots))
    if not isinstance(settings.start, str):
        coef, intercept = (to_numbers(part, "start") for part in settings.start)
        shaped = coef.shape == (outputs, len(slots)) or (
            outputs == 1 and coef.ndim < 2 and coef.size == len(slots)
        )
        if not shaped or intercept.size not in (1, outputs):
            raise InputError(
                f"start must be a coef of shape ({outputs}, {len(slots)}) and an intercept of "
                "shape "
                f"({outputs},); not {coef.shape} and {intercept.shape}."
            )
        weights[:, slots], weights[:, 0] = coef, intercept.ravel()
        check_finite(weights, "start")
    elif settings.start == "random":
        drawn = np.random.default_rng(settings.seed).standard_normal((outputs, 1 + len(slots)))
        weights[:, 0], weights[:, slots] = drawn[:, 0], drawn[:, 1:]
    return weights[:, objective.basis.plain]
