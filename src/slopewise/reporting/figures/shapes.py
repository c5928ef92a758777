"""The curves, levels and pairs of a flexible fit."""

from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slopewise.inference.distributions import critical
from slopewise.model import Model
from slopewise.reporting.figures.scales import along, mark_places, place_names
from slopewise.reporting.figures.style import (
    GREY,
    PALETTE,
    colours_of,
    finish,
    joined_label,
    label,
    legend_beside,
    list_down,
    shorten_ticks,
)
from slopewise.reporting.sections import percent
from slopewise.reporting.shapes import TermShape
from slopewise.support.arrays import Array

_MOST_LINES, _EXTREMES, _MOST_MAPPED = 6, 6, 12
_FEW_KNOTS, _BINS = 7, 40
_SPIKE = 0.25  # a knot with more of the rows is one common value
_SPREAD_HEIGHT = 0.14  # of the axes


def draw(ax: Axes, model: Model, shape: TermShape, least: float = 0.0) -> Axes:
    """The scale reaches ``least`` either side of zero, so that a slight effect looks slight."""
    if len(shape.sides) == 2:
        return _pair(ax, model, shape, least)
    outputs = np.sort(np.argsort(-shape.spreads, kind="stable")[:_MOST_LINES])
    drawer = _curve if shape.sides[0].is_ordered else _levels
    lines = drawer(ax, model, shape, outputs, least)
    if len(lines) > 1:
        legend_beside(ax, lines, [label(_output_names(model)[at], 14) for at in outputs])
    return ax


def _output_names(model: Model) -> list[str]:
    target = model.target
    return list(map(str, target.coded if target.family.has_free_shift else target.names))


def _unit(model: Model) -> str:
    target, link = model.target, model.target.family.link
    if target.has_positive_class:
        return f"{link.score_name} of {label(target.coded[1], 12)}"
    if not link.has_units or len(target.names) > 1:
        return link.score_name
    name = target.labels[0]
    return f"change in {label(name) if len(name) <= 16 else 'the prediction'}"


def _reach(model: Model, shape: TermShape) -> Array:
    """Half the width of the band."""
    reach = critical(model.record.settings.get("level", 0.95), None)
    return 0 * shape.heights if shape.errors is None else reach * shape.errors


def _ends(values: Array, least: float) -> tuple[float, float]:
    low, high = min(values.min(), -least), max(values.max(), least)
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin


def _curve(ax: Axes, model: Model, shape: TermShape, outputs: Array, least: float) -> list[object]:
    x, spacing = along(ax.xaxis, shape.sides[0], shape.shares)
    heights, reach = shape.heights[outputs], _reach(model, shape)[outputs]
    lines: list[object] = []
    colours = colours_of(outputs, len(shape.heights))
    for colour, line, half in zip(colours, heights, reach, strict=True):
        ax.fill_between(x, line - half, line + half, color=colour, alpha=0.18, linewidth=0)
        lines += ax.plot(x, line, color=colour, marker="o" if len(x) < 8 else "", markersize=4)
    if len(x) < 4:
        ax.set_xticks(x, place_names(shape.sides[0].kind, x))
    _spread(ax, x, shape.shares, _ends(np.array([heights - reach, heights + reach]), least))
    finish(ax, label(shape.name, 40), spacing, _unit(model))
    return lines


def _spread(ax: Axes, x: Array, shares: Array, ends: tuple[float, float]) -> None:
    """Bars for the rows, below all that lies between ``ends``."""
    height = _SPREAD_HEIGHT * (ends[1] - ends[0])
    floor = ends[0] - height
    if len(x) <= _FEW_KNOTS or (len(x) < _BINS and (np.diff(x) == 1).mean() > 0.5):
        ax.vlines(x, floor, floor + height * shares / shares.max(), GREY, alpha=0.5, linewidth=4)
    else:
        edges, middles = (
            np.linspace(x[0], x[-1], _BINS + 1),
            np.r_[x[0], (x[1:] + x[:-1]) / 2, x[-1]],
        )
        spikes = np.where(shares > _SPIKE, shares, 0)
        bars = np.diff(np.interp(edges, middles, np.r_[0, np.cumsum(shares - spikes)]))
        bars += np.histogram(x, edges, weights=spikes)[0]
        tops = floor + height * bars / bars.max()
        ax.stairs(tops, edges, baseline=floor, fill=True, color=GREY, alpha=0.5)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_ylim(floor, ends[1])
    ax.yaxis.set_major_locator(MaxNLocator(5))


def _levels(ax: Axes, model: Model, shape: TermShape, outputs: Array, least: float) -> list[object]:
    """Of many levels, those at either extreme."""
    heights, title = shape.heights[outputs], label(shape.name, 40)
    size = len(shape.shares)
    shown = np.arange(size)
    if size > 2 * _EXTREMES and len(outputs) > 1:
        shown = np.argsort(-np.ptp(heights, axis=0), kind="stable")[: 2 * _EXTREMES]
    elif len(outputs) == 1 and shape.errors is None:
        shown = np.argsort(-heights[0], kind="stable")
        shown = np.delete(shown, slice(_EXTREMES, -_EXTREMES))
    if len(shown) < size:
        title = f"{label(shape.name, 20)}: extremes of {size:,} levels"
    heights, reach = heights[:, shown], _reach(model, shape)[outputs][:, shown]
    rows = np.arange(len(shown))
    lines: list[object] = []
    colours = colours_of(outputs, len(shape.heights))
    for colour, line, half in zip(colours, heights, reach, strict=True):
        ax.hlines(rows, line - half, line + half, colour, alpha=0.4, linewidth=2)
        lines += ax.plot(line, rows, "o", color=colour, markersize=5)
    names = place_names("level", shape.sides[0].places[shown], 22)
    list_down(ax, [f"{x} ({percent(y)})" for x, y in zip(names, shape.shares[shown], strict=True)])
    if len(shown) < size and len(outputs) == 1:
        ax.axhline(_EXTREMES - 0.5, color=GREY, linewidth=0.6, linestyle=":")
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set_xlim(_ends(np.array([heights - reach, heights + reach]), least))
    finish(ax, title, _unit(model))
    return lines


def _pair(ax: Axes, model: Model, shape: TermShape, least: float) -> Axes:
    """Of several outputs, the one that it moves most. Where no row was, nothing is drawn."""
    output, title = int(shape.spreads.argmax()), joined_label(shape.name, 48)
    unit = _unit(model)
    if len(shape.heights) > 1:
        unit = f"{unit} of {label(_output_names(model)[output], 12)}"
    heights = np.where(shape.shares > 0, shape.heights[output], np.nan)
    shape = replace(shape, heights=heights, errors=None)
    # The side with an order, or else with fewer places, runs across.
    keys = [(len(x.places) <= 2, not x.is_ordered, len(x.places)) for x in shape.sides]
    if keys[0] < keys[1]:
        shape = replace(shape, sides=shape.sides[::-1], heights=heights.T, shares=shape.shares.T)
    down, across = shape.sides
    has_lines = len(down.places) <= (2 if down.is_ordered else _MOST_LINES)
    if not (across.is_ordered and len(across.places) > 2 and has_lines):
        return _map(ax, shape, title, unit, least)
    shares = shape.shares.sum(axis=0)
    x, spacing = along(ax.xaxis, across, shares)
    lines: list[object] = [
        ax.plot(x, line, ".-", color=colour, markersize=3)[0]
        for colour, line in zip(PALETTE, shape.heights, strict=False)
    ]
    _spread(ax, x, shares, _ends(np.nan_to_num(shape.heights), least))
    legend_beside(ax, lines, place_names(down.kind, down.places, 14), label(down.name, 20))
    return finish(ax, title, ", ".join(filter(None, [label(across.name), spacing])), unit)


def _map(ax: Axes, shape: TermShape, title: str, unit: str, least: float) -> Axes:
    """A cell for each pair of places. Of many levels, it keeps those that matter most."""
    sizes = np.nan_to_num(shape.heights) ** 2 * shape.shares
    kept, names = [], []
    for at, (side, axis) in enumerate(zip(shape.sides, (ax.yaxis, ax.xaxis), strict=True)):
        places, name = np.arange(len(side.places)), label(side.name, 24)
        if side.is_ordered:
            mark_places(axis, side)
        else:
            places = np.sort(np.argsort(-sizes.sum(axis=1 - at), kind="stable")[:_MOST_MAPPED])
            ticks = place_names("level", side.places[places], 12 if at else 16)
            turn = 90 if at and max(map(len, ticks)) * len(ticks) > 26 else 0
            axis.set_ticks(range(len(places)), ticks, fontsize="small", rotation=turn)
            if len(places) < len(side.places):
                name = f"{label(side.name, 14)} ({len(places)} of {len(side.places)})"
        kept.append(places)
        names.append(name)
    heights = shape.heights[np.ix_(*kept)]
    end = max(np.abs(np.nan_to_num(heights)).max(), least) or 1
    colours = colormaps["RdBu_r"].with_extremes(bad="#c9ccd1")
    image = ax.imshow(
        heights, colours, vmin=-end, vmax=end, aspect="auto", origin="lower", interpolation="none"
    )
    ax.yaxis.set_inverted(not shape.sides[0].is_ordered)
    bar = ax.figure.colorbar(image, ax=ax, label=unit, ticks=MaxNLocator(4, symmetric=True))
    shorten_ticks(bar.ax.yaxis)
    return finish(ax, title, names[1], names[0])
