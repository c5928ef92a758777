"""Figures as inline SVG.

Matplotlib draws what is inside the axes. The title, ticks and labels are written here: making and
measuring an object for each would be two thirds of a report's time.
"""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from slopewise.reporting.figures.style import fit_fonts
from slopewise.support.arrays import Array

# All lengths are in points, which are also the figure's pixels.
_WIDTH, _FONT, _LINE, _GAP = 316.8, 9.5, 12.0, 3.5
_STYLE = {
    "svg.fonttype": "none",  # text stays text, so the browser supplies fonts for any script
    "svg.hashsalt": "slopewise",
    "font.size": _FONT,
    "axes.titley": 1.0,
}


@contextmanager
def drawing() -> Iterator[None]:
    """Charts are made inside this, so that the user's own Matplotlib settings change nothing."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def chart(draw: Callable[..., Axes], *arguments: Any, height: float = 3.0) -> Markup:
    """``draw`` takes axes and the arguments. The height is in inches."""
    return Chart(draw, *arguments, height=height).svg()


class _Ticks(NamedTuple):
    places: Array
    names: list[str]
    size: float
    is_turned: bool
    has_grid: bool
    label: str

    @classmethod
    def of(cls, axis: Axis) -> "_Ticks":
        places, formatter = np.array(axis.get_majorticklocs(), float), axis.get_major_formatter()
        is_log = axis.get_scale() == "log"
        names = [f"{x:g}" for x in places] if is_log else formatter.format_ticks(list(places))
        low, high = sorted(axis.get_view_interval())
        slack = 0 if is_log else 1e-9 * (high - low)
        shown = np.flatnonzero((low - slack <= places) & (places <= high + slack))
        first, offset = axis.majorTicks[0], formatter.get_offset()
        return cls(
            places[shown],
            [_plain(names[at]) for at in shown],
            float(first.label1.get_fontsize()),
            first.label1.get_rotation() != 0,
            first.gridline.get_visible(),
            _plain(axis.get_label_text()) + (f" ({offset})" if offset else ""),
        )

    @property
    def widest(self) -> float:
        return self.size * max(map(_width, self.names), default=0)

    @property
    def tallest(self) -> float:
        return _LINE * max((name.count("\n") + 1 for name in self.names), default=0)

    def room(self, for_names: float) -> float:
        return 3 * _GAP + for_names + (_LINE + _GAP) * bool(self.label)


class Chart:
    """A figure that is laid out, so that more can be drawn over it."""

    def __init__(self, draw: Callable[..., Axes], *arguments: Any, height: float = 3.0) -> None:
        self._height = 72 * height
        self._figure = Figure((_WIDTH / 72, height), dpi=72, frameon=False)
        FigureCanvasSVG(self._figure)
        self._ax = ax = draw(self._figure.add_subplot(), *arguments)
        self._title = _plain(ax.get_title("left"))
        ax.set_title("", loc="left")
        if len(self._figure.axes) > 1:  # as with a colour bar: Matplotlib lays it all out
            fit_fonts(ax)
            self._figure.tight_layout(pad=0.4, rect=(0, 0, 1, 1 - 1.5 * _LINE / self._height))
            self._frame = Markup()
        else:
            self._frame = self._framed(ax)

    def points(self, x: Any, y: Any) -> Array:
        """Where these values are in the SVG: one line for each pair."""
        return self._ax.transData.transform(np.column_stack([x, y])) * [1, -1] + [0, self._height]

    @property
    def inside(self) -> tuple[float, float, float, float]:
        """The axes' left, top, width and height in the SVG."""
        box = self._ax.bbox
        return box.x0, self._height - box.y1, box.width, box.height

    def svg(self, *over: Markup) -> Markup:
        stream = io.StringIO()
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        self._figure.savefig(stream, format="svg", dpi=150, metadata=metadata)
        text = stream.getvalue()
        text = text[text.index("<svg") + len("<svg") : text.rindex("</svg>")]
        # Matplotlib names its own font alone, which few readers have.
        text = re.sub(r'(<text style="[^"]*?)font-family: [^;"]*', r"\1font-family: inherit", text)
        text = re.sub(r"\s*\n\s*", " ", text)
        text = re.sub(r' d="[^"<>]*"(?=[^<>]*>)', _rounded, text)
        size = min(_FONT, (_WIDTH - 2 * _GAP) / (1.15 * _width(self._title) or 1))  # bold is wider
        title = Markup('<g font-weight="bold">{}</g>').format(
            _text(self._title, _GAP, _LINE - _GAP, "start", size)
        )
        start = Markup('<svg role="img" aria-label="{}"').format(self._title)
        return Markup().join([start, Markup(text), title, self._frame, *over, Markup("</svg>")])

    def _framed(self, ax: Axes) -> Markup:
        """Leave room for the ticks and labels, and write them."""
        x, y = _Ticks.of(ax.xaxis), _Ticks.of(ax.yaxis)
        ax.xaxis.set_visible(False)
        ax.yaxis.set_visible(False)
        last = 0 if x.is_turned else x.widest / 2
        left, bottom = y.room(y.widest), x.room(x.widest if x.is_turned else x.tallest)
        right, top = _WIDTH - max(last, _legend_room(ax)) - _GAP, self._height - 2 * _LINE
        left = max(left, last)
        box = np.array([left, bottom, right - left, top - bottom]) / ([_WIDTH, self._height] * 2)
        ax.set_position(tuple(box))
        return Markup().join([*self._across(x), *self._up(y)])

    def _across(self, ticks: _Ticks) -> Iterator[Markup]:
        left, top, width, height = self.inside
        places = self.points(ticks.places, np.full(len(ticks.places), self._ax.get_ylim()[0]))[:, 0]
        base = top + height
        yield _strokes([f"M{x:.1f} {base:.1f}v{_GAP}" for x in places])
        yield _strokes([f"M{x:.1f} {top:.1f}v{height:.1f}" for x in places if ticks.has_grid], 0.1)
        for x, name in zip(places, ticks.names, strict=True):
            if ticks.is_turned:
                yield _text(name, x, base + 2 * _GAP, "end", ticks.size, is_turned=True)
            else:
                yield _text(name, x, base + _LINE, "middle", ticks.size)
        reach = _FONT * _width(ticks.label) / 2
        middle = min(left + width / 2, _WIDTH - reach - _GAP)
        yield _text(ticks.label, middle, self._height - _LINE + _GAP, "middle", _FONT)

    def _up(self, ticks: _Ticks) -> Iterator[Markup]:
        left, top, width, height = self.inside
        places = self.points(np.full(len(ticks.places), self._ax.get_xlim()[0]), ticks.places)[:, 1]
        yield _strokes([f"M{left:.1f} {y:.1f}h-{_GAP}" for y in places])
        yield _strokes([f"M{left:.1f} {y:.1f}h{width:.1f}" for y in places if ticks.has_grid], 0.1)
        for y, name in zip(places, ticks.names, strict=True):
            yield _text(name, left - 2 * _GAP, y, "end", ticks.size)
        size = min(_FONT, (height + 2 * _LINE) / (_width(ticks.label) or 1))
        yield _text(ticks.label, _LINE - _GAP, top + height / 2, "middle", size, is_turned=True)


def _legend_room(ax: Axes) -> float:
    """What a legend beside the axes takes."""
    if (legend := ax.get_legend()) is None:
        return 0
    fit_fonts(legend)
    anchor = legend.get_bbox_to_anchor()
    return 0 if anchor.width else legend.get_window_extent().x1 - ax.bbox.x1 + _GAP


def _plain(label: str) -> str:
    return label.replace(r"\$", "$")


@cache
def _letter_width(letter: str) -> float:
    from rich.cells import cell_len

    if cell_len(letter) > 1:
        return 1
    # Between two others, so that the room on either side of it counts.
    font = FontProperties(size=1)
    measure = text_to_path.get_text_width_height_descent
    return float(measure(f"|{letter}|", font, False)[0] - measure("||", font, False)[0])


def _width(text: str) -> float:
    """In a font of size 1. Matplotlib's own is as wide as any that a browser would choose."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def _text(
    text: str, x: float, y: float, anchor: str, size: float, is_turned: bool = False
) -> Markup:
    """``y`` is the middle of the first line."""
    turn = " rotate(-90)" if is_turned else ""
    line = Markup(
        '<text transform="translate({:.1f} {:.1f}){}" y="{:.1f}" text-anchor="{}" '
        'font-size="{:.1f}">{}</text>'
    )
    return Markup().join(
        line.format(x, y, turn, 0.35 * size + at * _LINE, anchor, size, one)
        for at, one in enumerate(text.splitlines())
    )


def _strokes(moves: list[str], opacity: float = 1) -> Markup:
    path = Markup('<path d="{}" stroke="#000" stroke-width=".8" opacity="{}"/>')
    return path.format("".join(moves), opacity) if moves else Markup()


def _rounded(path: re.Match[str]) -> str:
    """A hundredth of a point is finer than any screen."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0])
