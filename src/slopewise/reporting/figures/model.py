"""Figures of the model itself, and of how it was found."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.reporting import effects
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.figures.style import BLUE, GREY, ORANGE, PALETTE, finish, label, legend
from slopewise.support.arrays import Array

MOST_BARS = 20
_MOST_POINTS = 600


def coefficients(ax: Axes, model: Model) -> Axes:
    """Numbers are shown per standard deviation, so that their sizes compare."""
    table = Coefficients(model)
    cells = table.largest(MOST_BARS, intercepts=False)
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
        label(model.design.coef_names[column - 1], 24)
        + "".join(f" ({label(x, 10)})" for x in table.lines[line].values())
        for line, column in cells
    ]
    ax.set_yticks(range(len(cells)), names)
    ax.set_ylim(len(cells) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    bounded = bool(cells) and np.isfinite(table.numbers["ci_low"][:, 1:]).any()
    title = f"Coefficients, {table.level:.0%} intervals" if bounded else "Coefficients"
    return finish(ax, title, f"{model.target.family.link.score_name} per SD or level")


def importance(ax: Axes, model: Model) -> Axes:
    sizes = list(effects.importances(model).items())[:MOST_BARS]
    ax.barh(range(len(sizes)), [size for _, size in sizes], color=BLUE, height=0.65)
    ax.set_yticks(range(len(sizes)), [label(name) for name, _ in sizes])
    ax.set_ylim(len(sizes) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    return finish(ax, "What matters most", "SD of its part of the score")


def effect(ax: Axes, model: Model, column: str, ends: tuple[float, float] | None = None) -> Axes:
    """``ends`` gives several figures one scale."""
    found = effects.effect(model, column)
    shown = np.sort(np.argsort(-np.ptp(found.values, axis=1), kind="stable")[:5])
    what = label(found.labels[0], 20) if len(found.labels) == 1 else ""
    what = (
        f"probability{f' of {what}' * bool(what)}"
        if model.target.classifies
        else what or "prediction"
    )
    if found.feature.kind == "category":
        rows = range(len(found.places))
        lines = [
            ax.plot(found.values[k], rows, "o", color=PALETTE[at])[0] for at, k in enumerate(shown)
        ]
        ax.set_yticks(rows, [label(level, 20) for level in found.places])
        ax.set_ylim(len(rows) - 0.4, -0.6)
        ax.grid(axis="y", alpha=0.3)
        finish(ax, label(column, 36), what)
    else:
        places = (
            (found.places * 86400).astype("datetime64[s]")
            if found.feature.kind == "date"
            else found.places
        )
        lines = [
            ax.plot(places, found.values[k], color=PALETTE[at])[0] for at, k in enumerate(shown)
        ]
        finish(ax, label(column, 36), y=what)
    ax.xaxis.set_major_locator(MaxNLocator(3 if found.feature.kind == "date" else 5))
    if ends is not None and ends[0] < ends[1]:
        margin = 0.04 * (ends[1] - ends[0])
        (ax.set_xlim if found.feature.kind == "category" else ax.set_ylim)(
            ends[0] - margin, ends[1] + margin
        )
    if len(lines) > 1:
        legend(ax, lines, [found.labels[k] for k in shown])
    return ax


def thinned(size: int) -> Array:
    """Positions that keep a curve's start in full."""
    return np.unique(np.r_[: min(size, 100), np.linspace(0, size - 1, _MOST_POINTS).astype(int)])


def cost_history(ax: Axes, model: Model) -> Axes:
    result = model.record.result
    costs, steps = np.array(result.history), thinned(len(result.history))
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
        f"held-out {loss_name(model)}",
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
