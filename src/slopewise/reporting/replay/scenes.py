"""The pictures of a replay. Each is a chart that stays, with paths over it that move."""

import json
from collections.abc import Iterable
from typing import Any

import contourpy
import numpy as np
import scipy
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from slopewise.engine.blocks import Block
from slopewise.reporting import effects
from slopewise.reporting.figures.charts import Chart
from slopewise.reporting.figures.model import cost_history
from slopewise.reporting.figures.scales import mark
from slopewise.reporting.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    finish,
    label,
    legend_beside,
)
from slopewise.reporting.replay.run import Run
from slopewise.support.arrays import Array
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign

_MOST_STILL, _MOST_MOVING, _POINTS = 300, 100, 60  # dots, dots, and places along a column
_FAR = 2000  # points: a browser draws nothing well that lies much further out
_MARKERS = "os^Dv"


def the_fit(run: Run) -> Markup:
    """The line or the boundary, if there are few enough columns to draw it."""
    target, design = run.model.target, run.sample.design
    is_plain = all(x.is_plain and not x.is_category for x in design.features)
    if is_plain and run.sample.block.offset is None and len(target.classes) <= len(PALETTE):
        if len(design.inputs) == 1:
            return _curves(run)
        if len(design.inputs) == 2 and target.classifies:
            return _regions(run)
    return _each_row(run)


def _curves(run: Run) -> Markup:
    target, (name,) = run.model.target, run.sample.design.inputs
    block, (x,) = _some(run, _MOST_STILL), _values(run, _MOST_STILL)
    grid = _across(x)
    lines = run.outcomes(_encoded(run, [grid]))[:, : len(PALETTE)]
    names = effects.outcome_names(run.model)[: len(PALETTE)]
    colours = PALETTE if len(names) > 1 else [ORANGE]

    def draw(ax: Axes) -> Axes:
        dots, size = [], 7 if len(x) < 30 else 4
        for at, actual in enumerate(_actual(run, block)[: len(names)]):
            own = actual > 0 if target.classifies and len(names) > 1 else slice(None)
            dots += ax.plot(x[own], actual[own], "o", color=PALETTE[at], alpha=0.6, markersize=size)
        if target.classifies:
            ax.set_ylim(-0.05, 1.05)
        else:
            _take_in(ax, lines)
        ax.set_xlim(grid[0], grid[-1])
        mark(ax.xaxis, effects.feature_of(run.model, name).kind, grid[0], grid[-1])
        if len(names) > 1:
            legend_beside(ax, dots, [label(one, 12) for one in names])
        unit = label(names[0], 20) if len(names) == 1 else ""
        if target.classifies:
            unit = f"probability of {unit}" if unit else "probability"
        return finish(
            ax,
            "The fitted line" if target.link.has_units else "The fitted curve",
            label(name),
            unit,
        )

    chart = Chart(draw)
    paths = (
        _moving("fit", [_line(chart.points(grid, one)) for one in lines[:, at]], colours[at], 2)
        for at in range(len(names))
    )
    return chart.svg(_clipped(chart, paths))


def _regions(run: Run) -> Markup:
    target, names = run.model.target, run.sample.design.inputs
    codes, values = _some(run, _MOST_STILL).target, _values(run, _MOST_STILL)
    x, y = np.meshgrid(*map(_across, values))

    def draw(ax: Axes) -> Axes:
        dots = [
            ax.plot(*values[:, codes == at], _MARKERS[at % 5], color=PALETTE[at], markersize=4)[0]
            for at in range(len(target.classes))
        ]
        ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
        for axis, name, line in zip((ax.xaxis, ax.yaxis), names, (x, y), strict=True):
            mark(axis, effects.feature_of(run.model, name).kind, line.min(), line.max())
        legend_beside(ax, dots, [label(one, 12) for one in target.coded])
        return finish(ax, "The boundary", *map(label, names))

    chart, scores = Chart(draw), run.scores(_encoded(run, [x.ravel(), y.ravel()]))
    if target.has_positive_class:
        scores = np.concatenate([np.full_like(scores, run.model.bind().cut), scores], axis=1)
    else:
        scores = np.array([target.family.classes.class_scores(one, np) for one in scores])
    across, up = chart.points(x.ravel(), y.ravel()).T.reshape(2, *x.shape)
    paths = []
    for at, colour in enumerate(PALETTE[: len(target.classes)]):
        leads = scores[:, at] - np.delete(scores, at, axis=1).max(axis=1)
        frames = [_region(across, up, lead.reshape(x.shape)) for lead in leads]
        paths.append(_moving("fit", frames, "#333", 0.8, colour))
    return chart.svg(*paths)


def _region(x: Array, y: Array, lead: Array) -> str:
    """Where a class leads all the others."""
    finder: Any = contourpy.contour_generator(x, y, lead, fill_type="OuterOffset")
    outlines, ends = finder.filled(0, np.inf) if lead.max() > 0 else ([], [])
    rings = (
        ring for own, at in zip(outlines, ends, strict=True) for ring in np.split(own, at[1:-1])
    )
    return "".join(f"{_line(ring)}Z" for ring in rings)


def _each_row(run: Run) -> Markup:
    target, block = run.model.target, _some(run, _MOST_MOVING)
    outcomes, actual = run.outcomes(block), _actual(run, block)
    if target.has_positive_class:
        heights = np.where(actual[0], outcomes[:, 0], 1 - outcomes[:, 0])
    else:
        heights = (outcomes * actual).sum(axis=1) if target.classifies else outcomes[:, 0]
    x = 1 + heights[-1].argsort(kind="stable").argsort() if target.classifies else actual[0]

    def draw(ax: Axes) -> Axes:
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, [1, 1] if target.classifies else ends, "--", color=GREY, linewidth=1)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=target.classifies))
        if target.classifies:
            ax.set_ylim(-0.04, 1.04)
            return finish(
                ax, "The probability of each row's own class", "rows, hardest first", "probability"
            )
        _take_in(ax, heights)
        return finish(
            ax, "Predicted against actual", f"actual {label(target.names[0])}", "predicted"
        )

    chart = Chart(draw)
    frames = [_dots(chart.points(x, line), 0) for line in heights]
    return chart.svg(_clipped(chart, [_moving("fit", frames, ORANGE, 5)]))


def the_cost(run: Run) -> Markup:
    """Contours, or for one weight the bowl, with the way down."""
    plane, (lines, costs) = run.plane, run.surface()
    path = plane.path if len(lines) > 1 else np.column_stack([plane.path, run.costs])
    names = [label(run.name(at), 20) for at in plane.free]
    names = [name if name == "intercept" else f"weight of {name}" for name in names]

    def draw(ax: Axes) -> Axes:
        ax.plot(*path.T, color=BLUE, linewidth=1, alpha=0.3)
        ax.xaxis.set_major_locator(MaxNLocator(5))
        if len(lines) == 1:
            ax.plot(lines[0], costs, color=GREY)
            return finish(ax, "The way down the cost", names[0], "cost")
        known = costs[np.isfinite(costs)]
        levels = np.unique(np.quantile(known, np.linspace(0.22, 0.97, 9) ** 2))
        if len(levels) > 1:
            ax.contour(*lines, costs, levels, colors=GREY, linewidths=0.7)
        if names:
            return finish(ax, "The way down the cost's contours", *names)
        return finish(
            ax,
            "The way down a slice of the cost",
            "the run's main direction",
            "its second direction",
        )

    chart = Chart(draw)
    points = chart.points(*path.T)
    trail = [_line(points[: at + 1]) for at in range(len(points))]
    return chart.svg(_moving("trail", trail, BLUE, 1.5), _point(points))


def the_history(run: Run) -> Markup:
    chart = Chart(cost_history, run.model)
    return chart.svg(_point(chart.points(run.epochs, np.maximum(run.costs, 1e-300))))


def _rows(run: Run, most: int) -> Array:
    return np.unique(np.linspace(0, len(run.sample.block) - 1, most).round().astype(int))


def _some(run: Run, most: int) -> Block:
    return run.sample.block.take(_rows(run, most))


def _values(run: Run, most: int) -> Array:
    """Columns by those same rows."""
    return np.array([run.sample.values_of(x)[_rows(run, most)] for x in run.sample.design.inputs])


def _actual(run: Run, block: Block) -> Array:
    """Outcomes by rows."""
    target = run.model.target
    if not target.classifies:
        return target.in_own_units(target.family.expand(block.target))
    return 1.0 * (
        np.arange(target.has_positive_class, len(target.classes))[:, None] == block.target
    )


def _across(values: Array) -> Array:
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    margin = 0.08 * (high - low or 1)
    return np.linspace(low - margin, high + margin, _POINTS)


def _encoded(run: Run, lines: list[Array]) -> Block:
    design = run.sample.design
    if isinstance(design, TableDesign):
        pairs = zip(design.inputs, lines, strict=True)
        return design.encode(
            {x: run.sample.column(x, line) for x, line in pairs}, range(len(lines[0]))
        )
    assert isinstance(design, MatrixDesign)
    matrix = np.column_stack(lines)
    return design.encode(matrix if design.lifted is None else scipy.sparse.csr_array(matrix))


def _take_in(ax: Axes, heights: Array) -> None:
    """Widen the scale for the frames, but never so far that the data is lost."""
    low, high = ax.get_ylim()
    room, known = high - low, heights[np.isfinite(heights)]
    least, greatest = known.min(initial=low) - 0.03 * room, known.max(initial=high) + 0.03 * room
    ax.set_ylim(max(least, low - room), min(greatest, high + room))


def _written(points: Array, decimals: int) -> list[str]:
    points = np.clip(np.nan_to_num(points, nan=_FAR), -_FAR, _FAR).round(decimals)
    return [f"{x:g} {y:g}" for x, y in points.tolist()]


def _line(points: Array) -> str:
    """Without the points that lie on a straight stretch."""
    path = Path(np.clip(np.nan_to_num(points), -_FAR, _FAR))
    path.simplify_threshold = 0.1
    return "M" + "L".join(_written(np.asarray(path.cleaned(simplify=True).vertices)[:-1], 1))


def _dots(points: Array, decimals: int = 1) -> str:
    """A stroke of no length, with round ends, is a dot."""
    return "".join(f"M{point}h0" for point in _written(points, decimals))


def _point(points: Array) -> Markup:
    return _moving("point", [_dots(point[None]) for point in points], ORANGE, 9)


def _moving(kind: str, frames: list[str], stroke: str, width: float, fill: str = "none") -> Markup:
    return Markup(
        '<path class="{}" d="{}" data-frames=\'{}\' stroke="{}" stroke-width="{}" fill="{}" '
        'fill-opacity=".16" fill-rule="evenodd" style="stroke-linecap:round"/>'
    ).format(kind, frames[-1], Markup(json.dumps(frames)), stroke, width, fill)


def _clipped(chart: Chart, paths: Iterable[Markup]) -> Markup:
    """An inner SVG shows nothing beyond its own box."""
    box = [f"{length:.1f}" for length in chart.inside]
    start = Markup('<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">')
    return Markup().join([start.format(*box), *paths, Markup("</svg>")])
