"""Estimates with their intervals, in rows: several models' coefficients, means, or levels."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from slopewise.inference.analyses.analysis_table import AnalysisTable, chosen_level
from slopewise.inference.distributions import critical
from slopewise.model import Model
from slopewise.reporting.figures.style import GREY, PALETTE, finish, label, legend_beside, list_down
from slopewise.reporting.paper.rows import REFERENCE, Lineup
from slopewise.support import limits
from slopewise.support.arrays import Array

_MOST_ROWS, MOST_NAMED, _MOST_RANKS = 60, 30, 150


def _rows(ax: Axes, names: list[str], series: Mapping[str, Array], title: str | None) -> None:
    """Each series has three lines: the estimates, and the ends of their intervals."""
    limits.check("rows to draw", len(names), _MOST_ROWS, "Choose some of them.")
    limits.check("colours to draw", len(series), len(PALETTE), "Choose some of them.")
    marks = []
    for at, (values, low, high) in enumerate(series.values()):
        places = np.arange(len(names)) + 0.6 * (at - (len(series) - 1) / 2) / len(series)
        ax.hlines(places, low, high, color=PALETTE[at], linewidth=1.5)
        marks += ax.plot(values, places, "osD^vPX*"[at], color=PALETTE[at], markersize=5)
    list_down(ax, [label(name, 44) for name in names])
    if len(series) > 1:
        legend_beside(ax, marks, [label(name, 22) for name in series], title and label(title, 22))


def forest(ax: Axes, lineup: Lineup) -> Axes:
    """In the columns' own units. A reference level is a hollow mark at no effect."""
    rows = [row for row in lineup.rows if row.columns or lineup.keep is not None]
    series, none, references = {}, float(lineup.ratios), set()
    for name, own in lineup.entries.items():
        series[name] = np.full((3, len(rows)), np.nan)
        for at, entry in enumerate(own.get(row[:2]) for row in rows):
            if entry and entry["status"] == REFERENCE:
                references.add(at)
            elif entry and entry["status"] not in ("constant", "redundant"):
                value, _, low, high = lineup.shown(entry)
                series[name][:, at] = value, low, high
    ax.axvline(none, color=GREY, linewidth=1)
    ax.plot([none] * len(references), list(references), "o", color=GREY, markerfacecolor="white")
    _rows(ax, list(map(lineup.label, rows)), series, None)
    if lineup.ratios:
        _logarithmic(ax)
    title = f"{lineup.in_plural.capitalize()}, {100 * lineup.level:g}% intervals"
    return finish(ax, title, lineup.meaning)


def _logarithmic(ax: Axes) -> None:
    ax.set_xscale("log")
    decades = np.ptp(np.log10(ax.get_xlim()))
    ticks = LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=8)
    ax.xaxis.set_major_locator(MaxNLocator(5) if decades < 1 else ticks)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(NullLocator())


def means(ax: Axes, found: AnalysisTable, level: float) -> Axes:
    """A row for each level of the column, and a colour for each setting of the others."""
    column = [key for key in found.labels if key != "class"][-1]
    others = [key for key in found.labels if key != column and len(set(found.labels[key])) > 1]
    names = list(dict.fromkeys(found.labels[column]))
    series: dict[str, Array] = {}
    for row in found.rows():
        name = ", ".join(_word(row[key]) for key in others)
        lines = series.setdefault(name, np.full((3, len(names)), np.nan))
        lines[:, names.index(row[column])] = row["estimate"], row["ci_low"], row["ci_high"]
    _rows(ax, list(map(_word, names)), series, ", ".join(others))
    ax.grid(axis="y", alpha=0.3)
    title, _, meaning = found.title.partition(": ")
    return finish(ax, f"{title}, {100 * level:g}% intervals", label(meaning, 60), label(column))


def levels(ax: Axes, found: AnalysisTable, effect: str, model: Model) -> Axes:
    """One random effect of each level, in order of size. Of many, evenly spaced ranks are drawn."""
    own = np.flatnonzero(np.array(found.labels["term"]) == effect)
    order = own[np.argsort(-found.figures["estimate"][own], kind="stable")]
    ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_RANKS)).round().astype(int)
    values, errors = (found.figures[key][order[ranks]] for key in ("estimate", "std_error"))
    ends = values + critical(chosen_level(model, None), None) * errors * [[-1], [1]]
    if len(order) <= MOST_NAMED:
        names = [found.labels["level"][at] for at in order]
        _rows(ax, names, {effect: np.vstack([values, ends])}, None)
    else:
        ax.hlines(ranks + 1, *ends, color=PALETTE[0], linewidth=0.8, alpha=0.4)
        ax.plot(values, ranks + 1, color=PALETTE[0])
        ax.invert_yaxis()
    ax.axvline(0, color=GREY, linewidth=1)
    rank = f"rank among {len(order):,} levels" * (len(order) > MOST_NAMED)
    return finish(ax, label(found.title, 50), label(effect), rank)


def _word(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
