"""What the prediction does as one column varies."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.reporting.averages import Averages
from slopewise.reporting.effects import Effect, quantity
from slopewise.reporting.figures.scales import mark, place_names
from slopewise.reporting.figures.style import colours_of, finish, label, legend_beside, list_down
from slopewise.support.notes import listing

_MOST_LINES = 6


def effect(
    ax: Axes, averages: Averages, found: Effect, ends: tuple[float, float] | None = None
) -> Axes:
    """``ends`` gives several figures one scale."""
    shown = np.sort(np.argsort(-np.ptp(found.values, axis=1), kind="stable")[:_MOST_LINES])
    is_listed, title = found.feature.is_category, label(found.feature.name, 36)
    lines: list[Any] = []
    colours = colours_of(shown, len(found.values))
    for at, line in enumerate(shown):
        values, colour = found.values[line], colours[at]
        bounds = None if found.bounds is None else found.bounds[:, line]
        if is_listed:
            rows = np.arange(len(values)) + 0.5 * (at - (len(shown) - 1) / 2) / len(shown)
            lines += ax.plot(values, rows, "o", color=colour, markersize=5)
            if bounds is not None:
                ax.hlines(rows, *bounds, color=colour, alpha=0.4, linewidth=2)
        else:
            lines += ax.plot(found.places, values, color=colour)
            if bounds is not None:
                ax.fill_between(found.places, *bounds, color=colour, alpha=0.18, linewidth=0)
    if is_listed:
        list_down(ax, place_names("level", found.places, 22))
        ax.grid(axis="y", alpha=0.3)
        if len(found.places) < (levels := np.count_nonzero(found.feature.shares)):
            title = f"{label(found.feature.name, 22)}: {len(found.places)} of {levels:,} levels"
        finish(ax, title, _predicted(averages, found))
    else:
        mark(ax.xaxis, found.feature.kind, found.places[0], found.places[-1])
        ax.yaxis.set_major_locator(MaxNLocator(5))
        following = averages.followers.get(found.feature.name)
        beside = label(f"with {listing(following.closest, 2)}", 48) if following else ""
        finish(ax, title, beside, _predicted(averages, found))
    if ends is not None and ends[0] < ends[1]:
        margin = 0.04 * (ends[1] - ends[0])
        (ax.set_xlim if is_listed else ax.set_ylim)(ends[0] - margin, ends[1] + margin)
    if len(lines) > 1:
        names = [label(found.labels[line], 14) for line in shown]
        if found.by is not None:
            names = place_names("level" if found.by.is_category else found.by.kind, found.splits)
        heading = None if found.by is None else label(found.by.name, 20)
        legend_beside(ax, lines, names, heading)
    return ax


def _predicted(averages: Averages, found: Effect) -> str:
    if len(set(found.labels)) > 1:
        return "probability" if averages.model.target.classifies else "prediction"
    return label(quantity(averages, found.labels[0]), 36)
