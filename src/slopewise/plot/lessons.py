"""Figures for learners: the cost, the way down it, and the model over the data."""

import contextlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from slopewise.data.arguments import Arguments, to_labels
from slopewise.data.reading.options import ReadOptions
from slopewise.engine.solvers.choose import minimise
from slopewise.engine.solvers.descent import GradientDescent, cost_factor, descend
from slopewise.errors import DivergenceError, InputError, SlopewiseWarning
from slopewise.estimators import Classifier, Estimator
from slopewise.estimators.training import training_data
from slopewise.families import Logistic
from slopewise.fitting.descent.descending import is_scaled, scaled_objective, starting_weights
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.state import State
from slopewise.model.scoring.data import open_batch
from slopewise.plot.axes import closed, opened
from slopewise.reporting.figures.model import thinned
from slopewise.reporting.figures.style import BLUE, GREY, ORANGE, PALETTE, finish, label, legend
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_frame, to_numbers
from slopewise.support.notes import count
from slopewise.terms.columns import Numbers

_GRID = 61


class _Landscape:
    """The cost that gradient descent would see, for an estimator's settings."""

    def __init__(self, model: Estimator, X: Any, y: Any) -> None:
        with training_data(model, X, Arguments(y=y)) as (opened, spec):
            self.problem = Problem.of(opened.dataset, spec, state=State.of(spec))
        self.descent = spec.descent or GradientDescent()
        self.objective, centre = scaled_objective(self.problem, spec.given_alpha)
        self.start = starting_weights(self.problem, self.objective, self.descent, centre)

    def cost(self, params: Array) -> float:
        return (
            cost_factor(self.objective.family)
            * self.objective.evaluate(np.reshape(params, self.start.shape)).value
        )

    def lowest(self) -> Array:
        """Where classes are separated there is no lowest point; this is then some way out."""
        found = minimise(self.objective, self.problem.design.indicators)
        basis, coef = (
            self.objective.basis,
            found.objective.basis.coefficients(found.solution.params),
        )
        return (coef * basis.scale)[:, basis.plain]

    def walk(self, descent: GradientDescent) -> tuple[Array, list[float], bool]:
        """The weights and cost of each epoch, and whether the run diverged."""
        trail, costs = list[Array](), list[float]()

        def keep(_epoch: int, cost: float, _accuracy: float | None, params: Array) -> None:
            trail.append(params)
            costs.append(cost)

        with contextlib.suppress(DivergenceError):
            descend(self.objective, self.start, descent, keep)
            return np.array(trail), costs, False
        return np.array(trail), costs, True

    def name(self, parameter: int) -> str:
        slot = int(self.objective.basis.plain[parameter % self.objective.basis.size])
        name = f"weight of {label(self.problem.design.slot_name(slot))}" if slot else "intercept"
        return f"{name}, with scaled columns" if is_scaled(self.problem) else name


def cost_bowl(model: Estimator, X: Any, y: Any, weight: int = 0, *, ax: Axes | None = None) -> Axes:
    """The cost against one column's weight, with the other weights at their best."""
    land = _Landscape(model, X, y)
    best, at = land.lowest().ravel(), weight + land.objective.basis.has_intercept
    if not 0 <= at < land.objective.basis.size or weight < 0:
        raise InputError(f"There is no weight {weight}; they count from 0.")
    values = best[at] + np.linspace(-4, 4, _GRID) * (abs(best[at]) or 1)
    ax = opened(ax)
    ax.plot(
        values,
        [land.cost(np.where(np.arange(len(best)) == at, value, best)) for value in values],
        color=BLUE,
    )
    lowest = ax.plot(best[at], land.cost(best), "o", color=ORANGE)
    ax.legend(lowest, [f"lowest at {best[at]:.4g}"], frameon=False)
    return closed(finish(ax, "The cost is a bowl", land.name(at), "cost"))


def cost_contours(model: Estimator, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The cost over two weights (one column and the intercept), and the path of the descent."""
    land = _Landscape(model, X, y)
    if land.objective.size != 2:
        raise InputError(
            "Contours need a model of exactly two weights, such as one column and an intercept."
        )
    (trail, _, diverged), best = land.walk(land.descent), land.lowest().ravel()
    trail = trail[: 8 if diverged else None, 0]
    points = np.vstack([trail, best])
    reach = 0.6 * np.ptp(points, axis=0) + 0.15 * (np.ptp(points, axis=0).max() or 1)
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    first, second = np.linspace(middle - reach, middle + reach, _GRID).T
    costs = np.array([[land.cost(np.array([a, b])) for b in second] for a in first])
    ax, shown = opened(ax), trail[thinned(len(trail))]
    ax.contour(
        second,
        first,
        costs,
        np.unique(np.quantile(costs, np.linspace(0.1, 0.97, 9) ** 2.5)),
        colors=GREY,
        linewidths=0.7,
    )
    lines = ax.plot(shown[:, 1], shown[:, 0], ".-", color=BLUE, linewidth=1, markersize=4)
    lines += ax.plot(trail[0, 1], trail[0, 0], "s", color=BLUE) + ax.plot(
        best[1], best[0], "*", color=ORANGE, markersize=12
    )
    legend(ax, lines, ["descent, diverging" if diverged else "descent", "start", "lowest cost"])
    return closed(finish(ax, "The way down", land.name(1), land.name(0)))


def learning_rates(
    model: Estimator, X: Any, y: Any, rates: Sequence[float], *, ax: Axes | None = None
) -> Axes:
    """The cost by epoch for each rate, with the model's other descent settings."""
    land, ax = _Landscape(model, X, y), opened(ax)
    lines, names = [], []
    for at, rate in enumerate(rates):
        _, costs, diverged = land.walk(replace(land.descent, learning_rate=rate))
        epochs = thinned(len(costs))
        lines += ax.plot(
            epochs,
            np.array(costs)[epochs],
            "--" if diverged else "-",
            color=PALETTE[at % len(PALETTE)],
        )
        names.append(f"{rate:g} (diverges)" if diverged else f"{rate:g}")
    ax.set_yscale("log")
    ax.set_ylim(
        top=min(ax.get_ylim()[1], 30 * land.cost(land.start)),
        bottom=max(ax.get_ylim()[0], 1e-8 * land.cost(land.start)),
    )
    legend(ax, lines, names, title="learning rate")
    return closed(finish(ax, "Learning rates side by side", "epoch", "cost"))


def _columns(model: Estimator, X: Any, wanted: int) -> tuple[Array, list[str]]:
    """In the model's order: a table's columns are found as ``predict`` finds them."""
    fitted = model.training_.model
    names = fitted.design.inputs
    need = f"This figure needs a model, and an X, of exactly {count(wanted, 'numeric column')}."
    if is_frame(X):
        found = open_batch(fitted, X, ReadOptions()).columns
        lines = [one.values for one in map(found.get, names) if isinstance(one, Numbers)]
        X = np.transpose(lines)
    values = to_numbers(X, "X").astype(np.float64)
    values = values[:, None] if values.ndim == 1 else values
    if len(names) != wanted or values.shape[1:] != (wanted,) or not len(values):
        raise InputError(need)
    return values, [label(name) for name in names]


def _axis(values: Array, points: int) -> Array:
    margin = 0.08 * (np.nanmax(values) - np.nanmin(values) or 1)
    return np.linspace(np.nanmin(values) - margin, np.nanmax(values) + margin, points)


def fitted_curve(model: Estimator, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The fitted line, or each class's probability, over the data of one column."""
    (values, names), target, ax = _columns(model, X, 1), model.training_.model.target, opened(ax)
    grid = _axis(values, 200)[:, None]
    if not isinstance(model, Classifier):
        ax.plot(values, to_numbers(y, "y"), "o", color=BLUE, alpha=0.7)
        with warnings.catch_warnings():  # the picture shows where the curve runs wild
            warnings.simplefilter("ignore", SlopewiseWarning)
            ax.plot(grid, model.predict(grid), color=ORANGE)
        return closed(finish(ax, "The fitted line", names[0], label(target.names[0])))
    labels, curves, lines = to_labels(y, len(values)), model.predict_proba(grid), []
    shown = (
        [target.positive]
        if target.has_positive_class
        else range(min(len(target.classes), len(PALETTE)))
    )
    for colour, k in zip(PALETTE, shown, strict=False):
        own = labels == target.classes[k]
        rows = own | (target.has_positive_class)
        ax.plot(values[rows], own[rows], "o", color=colour, alpha=0.5)
        lines += ax.plot(grid, curves[:, _place(model, k)], color=colour)
    legend(ax, lines, [f"class {target.classes[k]}" for k in shown])
    return closed(finish(ax, "The fitted probability", names[0], "probability"))


def _place(model: Classifier, k: int) -> int:
    """Of the model's class ``k`` among the columns of ``predict_proba``."""
    return model.classes_.tolist().index(model.training_.model.target.classes[k])


def decision_regions(model: Classifier, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Which class is predicted where, for a model of two columns."""
    if not isinstance(model, Classifier):
        raise InputError("Decision regions need a classifier.")
    (values, names), classes, ax = _columns(model, X, 2), model.classes_, opened(ax)
    across, up = np.meshgrid(_axis(values[:, 0], 400), _axis(values[:, 1], 400))
    codes = (
        model.predict(np.column_stack([across.ravel(), up.ravel()]))[:, None] == classes
    ).argmax(axis=1)
    colours, labels = (
        [PALETTE[k % len(PALETTE)] for k in range(len(classes))],
        to_labels(y, len(values)),
    )
    extent = (across.min(), across.max(), up.min(), up.max())
    ax.imshow(
        codes.reshape(up.shape),
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.18,
        origin="lower",
        extent=extent,
        aspect="auto",
        interpolation="nearest",
    )
    dots = [
        ax.scatter(
            values[labels == name, 0],
            values[labels == name, 1],
            color=colours[k],
            marker="os^Dv"[k % 5],
            s=28,
        )
        for k, name in enumerate(classes)
    ]
    legend(ax, dots[:12], list(map(str, classes[:12])))
    return closed(finish(ax, "Decision regions", *names))


def convexity(
    x: Any = (-2, -1, 0.5, 1, 2), y: Any = (0, 0, 0, 1, 1), *, ax: Axes | None = None
) -> Axes:
    """Two costs of ``sigmoid(w * x)`` against 0/1 answers. Only cross-entropy is a bowl."""
    x, y, ax = to_numbers(x, "x").ravel(), to_numbers(y, "y").ravel(), opened(ax)
    weights = np.linspace(-12, 12, 241) / (np.abs(x).max() or 1)
    scores, family = weights[:, None, None] * x, Logistic()
    squared = ((family.link.mean(scores)[:, 0] - y) ** 2).mean(axis=1)
    lines = ax.plot(weights, family.loss(scores, y).mean(axis=1), color=BLUE) + ax.plot(
        weights, squared, color=ORANGE
    )
    ax.set_ylim(0, 2)
    ax.legend(
        lines,
        ["cross-entropy", "squared error"],
        loc="upper right",
        fontsize="small",
    )
    return closed(finish(ax, "Why the sigmoid needs another cost", "weight", "cost"))
