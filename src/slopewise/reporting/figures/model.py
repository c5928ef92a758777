"""Figures of the model itself, and of how it was found."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.engine.solvers.descent import cost_factor
from slopewise.fitting.spec.scoring import score_named
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.reporting import effects
from slopewise.reporting.averages import Averages
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    finish,
    joined_label,
    label,
    legend,
    list_down,
)
from slopewise.reporting.parts import is_flexible, part_entries
from slopewise.support.arrays import Array

MOST_BARS = 20
_MOST_POINTS = 600


def drawn_cells(model: Model) -> list[tuple[int, int]]:
    """A smooth's coefficients mean nothing one by one."""
    model = model.tested
    smooth = set(model.record.status.get("smooth", ()))
    cells = Coefficients(model).largest(MOST_BARS, intercepts=False)
    return [(line, column) for line, column in cells if column - 1 not in smooth]


def coefficients(ax: Axes, model: Model) -> Axes:
    """Numbers are shown per standard deviation, so that their sizes compare."""
    model = model.tested
    table = Coefficients(model)
    cells = drawn_cells(model)
    is_level = model.design.indicators[model.design.coef_slots]
    for place, ((line, column), entry) in enumerate(zip(cells, table.entries(cells), strict=True)):
        unit = 1 if is_level[column - 1] else model.deviation[column - 1]
        ends = [table.numbers[key][line, column] * unit for key in ("ci_low", "ci_high")]
        ax.plot(ends, [place, place], color=BLUE, linewidth=1.5)
        ax.plot(
            entry["estimate"] * unit,
            place,
            "o",
            color=ORANGE if entry["status"] else BLUE,
            markersize=5,
        )
    names = [
        label(model.design.slot_name(int(model.design.coef_slots[column - 1])), 36)
        + "".join(f" ({label(x, 10)})" for x in table.lines[line].values())
        for line, column in cells
    ]
    list_down(ax, names)
    ax.axvline(0, color=GREY, linewidth=1)
    bounded = bool(cells) and np.isfinite(table.numbers["ci_low"][:, 1:]).any()
    title = f"Coefficients, {table.level:.0%} intervals" if bounded else "Coefficients"
    return finish(ax, title, f"{model.target.family.link.score_name} per SD or level")


def importance(ax: Axes, model: Model, averages: Averages | None = None) -> Axes:
    if is_flexible(model):
        sizes = [(one["term"], 100 * one["share"]) for one in part_entries(model) or []]
        unit = "share of the linear predictor, %"
    else:
        averages, unit = averages or Averages(model, None), "SD of its part of the linear predictor"
        tied = effects.with_ties(averages, effects.importances(model))
        sizes = [(x + " (and tied)" * (x in averages.followers), size) for x, size in tied.items()]
    sizes = sizes[:MOST_BARS]
    ax.barh(range(len(sizes)), [size for _, size in sizes], color=BLUE, height=0.65)
    list_down(ax, [joined_label(name, 40) for name, _ in sizes])
    return finish(ax, "What matters most", unit)


def thinned(size: int) -> Array:
    """Positions that keep a curve's start in full."""
    return np.unique(np.r_[: min(size, 100), np.linspace(0, size - 1, _MOST_POINTS).astype(int)])


def cost_history(ax: Axes, model: Model) -> Axes:
    result = model.record.result
    costs, steps = np.array(result.history), thinned(len(result.history))
    if result.method != "descent":  # the exact solvers keep the objective
        costs *= cost_factor(model.target.family)
    ax.plot(steps, costs[steps], color=BLUE, marker="o" if len(costs) < 30 else "")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if 0 < 100 * costs.min() < costs.max():
        ax.set_yscale("log")
    return finish(
        ax, "Cost while fitting", "epoch" if result.method == "descent" else "step", "cost"
    )


def path(
    ax: Axes, alphas: Array, coefs: Array, names: list[str], chosen: float | None = None
) -> Axes:
    """``coefs`` is strengths by terms; the first terms are named."""
    ax.plot(alphas, coefs[:, len(names) :], color=GREY, linewidth=0.5, alpha=0.5)
    lines = [ax.plot(alphas, coefs[:, at], color=PALETTE[at])[0] for at in range(len(names))]
    _alpha_axis(ax, chosen)
    legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
    return finish(ax, "Coefficients as the penalty weakens", "alpha", "coefficient")


def validation_curve(ax: Axes, model: Model) -> Axes:
    tuning = model.record.tuning
    assert tuning is not None
    scoring = model.record.settings.get("scoring")
    ax.fill_between(
        tuning.alphas,
        tuning.losses - tuning.std_errors,
        tuning.losses + tuning.std_errors,
        color=BLUE,
        alpha=0.2,
        linewidth=0,
    )
    ax.plot(tuning.alphas, tuning.losses, color=BLUE)
    _alpha_axis(ax, model.record.alpha)
    if 0 < 20 * tuning.losses.min() < tuning.losses.max():
        ax.set_yscale("log")
    return finish(
        ax,
        f"Validation curve: alpha={model.record.alpha:.3g} chosen",
        "alpha",
        f"held-out {score_named(scoring).loss_name if scoring else loss_name(model)}",
    )


def _alpha_axis(ax: Axes, chosen: float | None) -> None:
    ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    if chosen is not None:
        ax.axvline(chosen, color=GREY, linestyle="--", linewidth=1)


def learning_curve(ax: Axes, model: Model, points: Array) -> Axes:
    lines = [
        ax.plot(points[:, 0], points[:, at], "o-", color=colour)[0]
        for at, colour in ((1, BLUE), (2, ORANGE))
    ]
    legend(ax, lines, ["training", "held out"])
    return finish(ax, "Learning curve", "training rows", loss_name(model))


def loss_name(model: Model) -> str:
    return metrics.loss_name(model.target.family)
