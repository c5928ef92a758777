"""Figures of how predictions compare with the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.families.target import Target
from slopewise.inference.metrics.ranking import Ranking
from slopewise.reporting.figures.model import thinned
from slopewise.reporting.figures.style import BLUE, GREY, colours_of, finish, label, legend
from slopewise.reporting.sections import figure
from slopewise.support.arrays import Array

_MOST_CURVES = 6
_MOST_NAMED, _MOST_COUNTED = 20, 10


def confusion_matrix(ax: Axes, target: Target, figures: dict[str, Any]) -> Axes:
    """Shaded by each class's share of its own rows, so that a rare class shows too."""
    counts = np.array(figures["confusion"], dtype=float)
    shares = counts / (counts.sum(axis=1, keepdims=True) + 1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    names = [label(name, 14) for name in target.classes]
    if len(names) <= _MOST_NAMED:
        crowded = sum(map(len, names)) > 30
        ax.set_xticks(range(len(names)), names, rotation=90 * crowded)
        ax.set_yticks(range(len(names)), names)
    if len(names) <= _MOST_COUNTED:
        for (row, column), number in np.ndenumerate(counts):
            colour, size = (
                "white" if shares[row, column] > 0.55 else "black",
                "x-small" if len(names) > 5 else "medium",
            )
            ax.text(
                column, row, figure(number), ha="center", va="center", color=colour, fontsize=size
            )
    numbered = " class, by position" if len(names) > _MOST_NAMED else ""
    return finish(ax, "Confusion matrix", f"predicted{numbered}", f"actual{numbered}")


def _curves(ax: Axes, target: Target, rankings: list[Ranking], points: Any) -> None:
    """With many classes, the hardest are drawn."""
    names = target.coded[-len(rankings) :]
    ranked = [(area, at) for at, one in enumerate(rankings) if (area := one.auc) is not None]
    hardest = sorted(at for _, at in sorted(ranked)[:_MOST_CURVES])
    lines = []
    for colour, at in zip(colours_of(hardest, len(rankings)), hardest, strict=True):
        x, y = points(rankings[at])
        lines += ax.plot(x[thinned(len(x))], y[thinned(len(x))], color=colour)
    if lines:
        title = f"{len(lines)} hardest" if len(ranked) > len(lines) else None
        legend(ax, lines, [str(names[at]) for at in hardest], title=title)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def roc(ax: Axes, target: Target, rankings: list[Ranking]) -> Axes:
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    _curves(ax, target, rankings, Ranking.roc)
    return finish(ax, "ROC curve", "false positive rate", "true positive rate")


def precision_recall(ax: Axes, target: Target, rankings: list[Ranking]) -> Axes:
    _curves(ax, target, rankings, lambda ranking: ranking.precision_recall()[::-1])
    return finish(ax, "Precision and recall", "recall", "precision")


def calibration(ax: Axes, target: Target, figures: dict[str, Any]) -> Axes:
    weights, predicted, observed = (
        np.array([b[key] for b in figures["calibration"]])
        for key in ("weight", "predicted", "observed")
    )
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.plot(predicted, observed, color=BLUE, linewidth=1)
    ax.scatter(predicted, observed, s=10 + 150 * weights / weights.max(), color=BLUE, zorder=3)
    of = label(target.coded[1], 16) if target.has_positive_class else "the likeliest class"
    return finish(ax, "Calibration", f"stated probability of {of}", "how often it was so")


def scatter(ax: Axes, x: Array, y: Array) -> None:
    many = len(x) > 500
    ax.scatter(
        x,
        y,
        s=7 if many else 16,
        color=BLUE,
        alpha=0.3 if many else 0.6,
        linewidths=0,
        rasterized=many,
    )
    ax.xaxis.set_major_locator(MaxNLocator(5))


def residuals(ax: Axes, target: Target, points: Array) -> Axes:
    scatter(ax, points[:, 0], points[:, 1] - points[:, 0])
    ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
    return finish(ax, "Residuals", f"predicted {label(target.names[0])}", "actual less predicted")


def predicted_against_actual(ax: Axes, target: Target, points: Array) -> Axes:
    scatter(ax, points[:, 1], points[:, 0])
    ax.axline((points[0, 1], points[0, 1]), slope=1, color=GREY, linestyle="--", linewidth=1)
    return finish(ax, "Predicted against actual", f"actual {label(target.names[0])}", "predicted")
