"""Figures that check a model's assumptions, and its ranking of counts and rates."""

import numpy as np
import scipy
from matplotlib.axes import Axes

from slopewise.fitting.training import Trained
from slopewise.inference.covariance.leverage import Leverages
from slopewise.inference.metrics import ErrorSums
from slopewise.inference.metrics.deviance import DevianceSums
from slopewise.model import Model
from slopewise.reporting.figures.quality import scatter
from slopewise.reporting.figures.style import BLUE, GREY, ORANGE, finish, label, legend
from slopewise.support.arrays import Array

_GROUPS = 10
_NAMED_ROWS = 3
_COOKS = (0.5, 1)


def normal_residuals(trained: Trained) -> tuple[Array, str] | None:
    """The training residuals and their name, for a model whose noise might be normal."""
    target, points, sums = trained.model.target, trained.leverages, trained.train
    if points is not None and target.family.is_quadratic and points.is_sampled.any():
        return points.residuals[points.is_sampled], "standardised residual"
    if type(sums) is ErrorSums and target.link.has_units and len(sums.points):
        return sums.points[:, 1] - sums.points[:, 0], "residual"
    return None


def quantiles(ax: Axes, residuals: Array, name: str) -> Axes:
    """The line runs through the quartiles, as R's does."""
    normal = scipy.special.ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    scatter(ax, normal, np.sort(residuals))
    low, high = np.quantile(residuals, [0.25, 0.75])
    slope = (high - low) / (2 * scipy.special.ndtri(0.75))
    ax.axline((0, (low + high) / 2), slope=slope, color=GREY, linestyle="--", linewidth=1)
    return finish(ax, "Normal Q-Q plot", "normal quantile", name)


def leverage(ax: Axes, model: Model, points: Leverages) -> Axes:
    """The most influential rows are numbered."""
    hats, residuals = points.leverage, points.residuals
    scatter(ax, hats, residuals)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set(xlim=(0, 1.15 * hats.max() or 1), ylim=1.1 * np.array(ax.get_ylim()))
    spots = ax.transLimits.transform(np.column_stack([hats, residuals]))
    named: list[int] = []
    for at in np.argsort(-(residuals**2) * hats / (1 - hats))[:_NAMED_ROWS].tolist():
        if not (np.abs(spots[named] - spots[at]) < (0.12, 0.06)).all(axis=1).any():
            named.append(at)
            place, row = (hats[at], residuals[at]), f"{points.rows[at]:.0f}"
            ax.annotate(row, place, (3, 2), textcoords="offset points", fontsize="small")
    grid = np.linspace(0.005, 1, 100) * min(ax.get_xlim()[1], 1)
    lines = []
    for distance, style in zip(_COOKS, (":", "--"), strict=True):
        reach = np.sqrt(distance * points.parameters * (1 - grid) / grid)
        if reach[-1] < np.abs(ax.get_ylim()).max():
            lines += ax.plot(grid, reach, style, grid, -reach, style, color=ORANGE, linewidth=1)[:1]
    if lines:
        legend(ax, lines, [f"Cook's distance {distance}" for distance in _COOKS[: len(lines)]])
    kind = "standardised" if model.target.family.has_deviance else "clipped"  # by a robust loss
    return finish(ax, "Leverage", "leverage", f"{kind} residual")


def _base(model: Model) -> str:
    """What the rates are of."""
    if model.target.family.response.has_trials:
        return "trials"
    return label(model.schema.exposure or ("exposure" if model.schema.has_offset else "rows"), 14)


def rates(ax: Axes, model: Model, sums: DevianceSums) -> Axes:
    """In about ten groups of equal exposure, from the lowest predicted rate to the highest."""
    exposure = sums.by_rate[0]
    groups = np.minimum(
        (np.cumsum(exposure) - exposure / 2) / exposure.sum() * _GROUPS, _GROUPS - 1
    )
    totals = np.array([np.bincount(groups.astype(int), line) for line in sums.by_rate])
    sizes, predicted, actual = totals[:, totals[0] > 0]
    middles = 100 * (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    lines = ax.plot(middles, predicted / sizes, color=BLUE, marker=".")
    lines += ax.plot(middles, actual / sizes, "o", color=ORANGE, fillstyle="none")
    legend(ax, lines, ["predicted", "actual"])
    ax.set_xlim(0, 100)
    name, base = model.target.names[0], _base(model)
    unit = f"mean {label(name, 16)}" if base == "rows" else f"{label(name, 12)} / {base}"
    return finish(ax, "Predicted and actual rates", f"% of {base}, lowest predicted first", unit)


def lift(ax: Axes, model: Model, sums: DevianceSums) -> Axes:
    """How much of the target lies in the rows with the highest predicted rates."""
    running = np.pad(np.cumsum(sums.by_rate[:, sums.by_rate[0] > 0][:, ::-1], 1), [(0, 0), (1, 0)])
    shares = 100 * running / np.maximum(running[:, -1:], 1e-300)
    lines = ax.plot(shares[0], shares[2], color=BLUE)
    lines += ax.plot([0, 100], [0, 100], color=GREY, linestyle="--", linewidth=1)
    legend(ax, lines, ["by the model", "at random"], loc="lower right")
    x = f"% of {_base(model)}, highest predicted first"
    return finish(ax, "Lift", x, f"% of all {label(model.target.names[0], 16)}")
