"""Gradient descent as the course teaches it.

Momentum is from Polyak (1964), "Some methods of speeding up the convergence of iteration methods".
"""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective, sums
from slopewise.engine.objective.batches import Batches, batches
from slopewise.engine.penalty import soft_threshold
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.errors import DivergenceError, InputError
from slopewise.families import Family
from slopewise.options import DEFAULT, check_fields
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.notes import UNSAVED
from slopewise.support.system import progress

OnEpoch = Callable[[int, float, float | None, Array], None]  # epoch, cost, accuracy, parameters
_RUNAWAY = 1e4  # times the cost at the start


@dataclass(frozen=True, eq=False)
class GradientDescent:
    """Settings for gradient descent; pass them to an estimator as ``solver``.

    Each update is ``velocity = momentum * velocity - rate * gradient``, then
    ``weights += velocity``, where ``rate = learning_rate * decay_rate ** (updates //
    decay_steps)``. Batches are taken in row order unless ``shuffle`` is set. ``start`` is
    "zeros", "random" (standard normal, from ``seed``) or ``(coef, intercept)`` for the scaled
    data; ``coef`` is laid out like ``coef_`` or, unless it is square, with a row for each term.
    It may also be a fitted model or a saved one, whose predictions the descent starts from.
    A lasso then moves each weight towards zero by ``rate`` times its strength, but not past zero.
    ``print_every`` prints the cost, and a small model's weights, every so many epochs.
    ``warn=False`` is for a run that is meant to stop short of the minimum.
    """

    learning_rate: float = DEFAULT
    epochs: int = DEFAULT
    batch_size: int | None = DEFAULT
    shuffle: bool = DEFAULT
    momentum: float = DEFAULT
    decay_rate: float = DEFAULT
    decay_steps: int = DEFAULT
    start: Any = "zeros"
    seed: int = DEFAULT
    print_every: int | None = DEFAULT
    warn: bool = field(default=True, metadata=UNSAVED)

    def __post_init__(self) -> None:
        check_fields(self)
        limits.check("epochs", self.epochs, limits.EPOCHS, "The exact solver needs none.")
        named = isinstance(self.start, str) and self.start in ("zeros", "random")
        is_pair = isinstance(self.start, tuple | list) and len(self.start) == 2
        if not (named or is_pair or self.starts_from_model):
            raise InputError(
                'start must be "zeros", "random", a pair (coef, intercept), a fitted model or the '
                "path of a saved one."
            )

    @property
    def starts_from_model(self) -> bool:
        if isinstance(self.start, str):
            return self.start not in ("zeros", "random")
        return isinstance(self.start, os.PathLike) or hasattr(type(self.start), "training_")

    def rate(self, updates: int) -> float:
        return self.learning_rate * self.decay_rate ** (updates // self.decay_steps)


def cost_factor(family: Family) -> int:
    """A linear model descends twice its objective: the plain mean squared error."""
    return 2 if family.is_quadratic else 1


@dataclass(frozen=True, eq=False)
class Pace:
    """What a descent carries from one call of ``descend_once`` to the next."""

    velocity: Array | float = 0.0
    updates: int = 0
    usual_cost: float = 0.0  # the greatest that untrained weights, or the first ones, have had


def _epochs(
    objective: Objective, data: Batches, settings: GradientDescent, params: Array, pace: Pace
) -> Iterator[tuple[Array, Array | float, int]]:
    """The parameters, the velocity and the number of updates after each epoch, without end."""
    velocity, updates = pace.velocity, pace.updates
    factor, has_lasso = cost_factor(objective.family), objective.penalty.has_lasso
    stride = np.array(-factor * settings.rate(updates))
    while True:
        for gradient in data.gradients():
            if updates % settings.decay_steps == 0:
                stride = np.array(-factor * settings.rate(updates))
            step = gradient(params) * stride
            velocity = settings.momentum * velocity + step if settings.momentum else step
            moved = params + velocity
            if has_lasso:  # a proximal step, which sets weights to exactly zero
                moved = soft_threshold(moved, -stride * objective.thresholds)
                velocity = moved - params
            params, updates = moved, updates + 1
        yield params, velocity, updates


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def descend_once(
    objective: Objective, start: Array, settings: GradientDescent, pace: Pace
) -> tuple[Solution, Pace]:
    """One more epoch, over rows that may be new. Their cost may well rise, but not run away."""
    shuffler = np.random.default_rng([settings.seed, 1, pace.updates]) if settings.shuffle else None
    data, factor = batches(objective, settings.batch_size, shuffler), cost_factor(objective.family)
    params, velocity, updates = next(_epochs(objective, data, settings, start, pace))
    values, accuracies = data.costs([np.zeros_like(start), start, params])
    untrained, *costs = (factor * values).tolist()
    usual = max(pace.usual_cost, untrained, 0 if pace.updates else costs[0])
    if not costs[1] <= _RUNAWAY * usual:
        raise _diverged(objective, settings, costs)
    history = accuracies[1:].tolist() if objective.family.classifies else None
    solution = Solution("descent", params, costs[1] / factor, math.inf, costs, accuracy=history)
    return solution, Pace(velocity, updates, usual)


def descend(
    objective: Objective,
    start: Array,
    settings: GradientDescent,
    on_epoch: OnEpoch | None = None,
) -> Solution:
    """Run all epochs. The gap is left unknown: descent cannot tell where the minimum is."""
    shuffler = np.random.default_rng([settings.seed, 1]) if settings.shuffle else None
    data = batches(objective, settings.batch_size, shuffler)
    factor, classifies = cost_factor(objective.family), objective.family.classifies
    costs: list[float] = []
    accuracies: list[float] = []
    params, updates = start, 0
    waiting = [params]
    # On a parabola, steps that are too long stay too long, unless the rate decays.
    may_recover = not objective.family.is_quadratic or settings.decay_rate < 1

    def record() -> None:
        figures = (part.tolist() for part in data.costs(waiting))
        for weights, cost, accuracy in zip(waiting, *figures, strict=True):
            costs.append(factor * cost)
            accuracies.append(accuracy)
            if on_epoch:
                on_epoch(len(costs) - 1, costs[-1], accuracy if classifies else None, weights)
            limit = math.inf if may_recover else _RUNAWAY * max(costs[0], untrained)
            if not (math.isfinite(costs[-1]) and costs[-1] <= limit):
                raise _diverged(objective, settings, costs)
        waiting.clear()
        progress.report("Descending", len(costs) - 1, settings.epochs)

    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        untrained = factor * float(data.costs([np.zeros_like(start)])[0][0])
        epochs = _epochs(objective, data, settings, start, Pace())
        for _ in range(settings.epochs):
            if len(waiting) >= data.epochs_at_once:
                record()
            params, _, updates = next(epochs)
            waiting.append(params)
        record()
    if _ended_unstable(objective, settings, costs, untrained, updates):
        raise _diverged(objective, settings, costs)
    history = accuracies if classifies else None
    return Solution("descent", params, costs[-1] / factor, math.inf, costs, accuracy=history)


def _ended_unstable(
    objective: Objective,
    settings: GradientDescent,
    costs: list[float],
    untrained: float,
    updates: int,
) -> bool:
    """A slow divergence, or a classifier's: its cost grows only in step with the weights."""
    parabola = objective.family.is_quadratic and settings.batch_size is None
    rising = parabola and costs[-1] > 2 * min(costs) + 1e-12 * untrained and costs[-1] > costs[-2]
    first = max(costs[0], untrained)
    if not rising and (costs[-1] <= first or _is_falling(np.array(costs[1:]))):
        return False
    if costs[-1] > _RUNAWAY * first:
        return True
    return settings.rate(updates - 1) > 2 * stable_rate(objective, settings)


def _is_falling(costs: Array) -> bool:
    """At each of the last epochs, or from the first half to the second by more than chance."""
    last = costs[-max(len(costs) // 10, 4) :]
    if len(last) > 1 and (np.diff(last) <= 0).all() and last[-1] < (1 - 1e-6) * last[0]:
        return True
    if len(costs) < 8:
        return False
    early, late = np.array_split(np.log(np.maximum(costs, 1e-300)), 2)
    error = np.sqrt(early.var() / len(early) + late.var() / len(late))
    return bool(late.mean() < early.mean() - 3 * error - 1e-6)


def stable_rate(objective: Objective, settings: GradientDescent) -> float:
    """Half of the rate at which descent can start to diverge: one over the greatest curvature."""
    basis = objective.basis
    curvature = cost_factor(objective.family) * _greatest_curvature(objective)
    penalty = objective.penalty.take(basis.plain)
    ridge = cost_factor(objective.family) * penalty.greatest_curvature(basis.scale[basis.plain])
    vector, greatest = np.random.default_rng(0).standard_normal((1, basis.size)), 0.0
    for _ in range(30):
        coef = basis.coefficients(vector / np.linalg.norm(vector))
        product = objective.source.reduce(partial(sums.gram_times, lines=coef))
        vector = basis.pull(product) / objective.moments.weight
        previous, greatest = greatest, float(np.linalg.norm(vector))
        if greatest <= 1.001 * previous:
            break
    if settings.batch_size is not None and settings.batch_size < objective.moments.rows:
        # A small batch can curve as sharply as its longest rows do.
        inverse = np.zeros(len(basis.scale))
        inverse[basis.plain] = basis.scale[basis.plain] ** -2
        longest = max(
            objective.source.reduce(lambda block: [block.row_squares(inverse).max(initial=0)])
        )
        greatest = max(greatest, longest)
    return (1 - settings.momentum) / max(curvature * greatest + ridge, 1e-300)


def _greatest_curvature(objective: Objective) -> float:
    """Of one row. Where the family has no bound: untrained, at the mean, or fitted exactly."""
    family, constant = objective.family, objective.constant_scores[:, None]
    if family.greatest_curvature < math.inf:
        return family.greatest_curvature

    def greatest(block: Block) -> list[float]:
        rows = block.with_weight()
        target = family.expand(rows.target)
        untrained = np.zeros(target.shape) if rows.offset is None else rows.offset.T
        with np.errstate(all="ignore"):
            places = [
                untrained,
                np.broadcast_to(constant, target.shape),
                family.link.scores(target),
            ]
            found = np.array([family.curvature(scores, target) for scores in places])
        return [float(found.max(where=np.isfinite(found), initial=0))]

    return max(objective.source.reduce(greatest))


def advise_rate(objective: Objective, settings: GradientDescent) -> str:
    rate = stable_rate(objective, settings)
    unit = 10.0 ** math.floor(math.log10(rate))
    advice = f"A learning rate of {math.floor(rate / unit) * unit:.1g} is stable"
    if (objective.basis.scale == 1).all():
        return advice + '; or scale the columns (scale="standard"), which allows a larger one.'
    return advice + "."


def _diverged(objective: Objective, settings: GradientDescent, costs: list[float]) -> Exception:
    return DivergenceError(
        f"Gradient descent diverged: by epoch {len(costs) - 1} the cost went from {costs[0]:.4g} "
        f"to {costs[-1]:.4g}, because a learning rate of {settings.learning_rate:g} overshoots the "
        f"minimum. {advise_rate(objective, settings)}"
    )
