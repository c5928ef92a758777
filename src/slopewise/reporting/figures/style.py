"""Colours, labels, and fonts for users' text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import (
    EngFormatter,
    FixedFormatter,
    FixedLocator,
    MaxNLocator,
    ScalarFormatter,
)

from slopewise.reporting.sections import printable
from slopewise.support.arrays import Array

BLUE, ORANGE, GREY = "#0b6bb0", "#d55e00", "#8a8f98"
# Told apart with any colour vision (Okabe and Ito).
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31"]
FONT_ADVICE = (
    "No installed font has some of the characters in this figure. For Korean, Chinese or Japanese, "
    "install Noto Sans CJK (Debian: fonts-noto-cjk) or NanumGothic (fonts-nanum), then delete "
    "Matplotlib's font cache."
)
_LIKELY_FONTS = ("Noto Sans CJK", "NanumGothic", "Malgun", "Apple SD Gothic", "AppleGothic")


def label(text: object, most: int = 28) -> str:
    """Short, and never taken for a formula."""
    plain = printable(text)
    plain = plain if len(plain) <= most else f"{plain[: most // 2]}\u2026{plain[1 - most // 2 :]}"
    return plain.replace("$", r"\$")


def joined_label(name: str, most: int) -> str:
    """Of a pair, shorten each side, so that neither is lost."""
    sides = name.split(" & ", 1) if len(name) > most else [name]
    room = most - 3 * (len(sides) - 1)
    shortest = min(*map(len, sides), room // len(sides))
    return " & ".join(label(side, room - shortest * (len(sides) - 1)) for side in sides)


def colours_of(shown: Sequence[int] | Array, among: int) -> list[str]:
    """A class keeps its colour from figure to figure, if there are enough for all."""
    return [PALETTE[at] for at in shown] if among <= len(PALETTE) else PALETTE[: len(shown)]


def finish(ax: Axes, title: str, x: str = "", y: str = "") -> Axes:
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        shorten_ticks(axis)
    return ax


def shorten_ticks(axis: Axis) -> None:
    """20k for 20000, which would run into its neighbours."""
    low, high = axis.get_view_interval()
    if isinstance(axis.get_major_formatter(), ScalarFormatter) and 1e4 <= abs(high - low) < 1e9:
        axis.set_major_formatter(EngFormatter(sep=""))


def legend(ax: Axes, lines: list[Any], names: list[str], **options: Any) -> None:
    ax.legend(
        lines,
        [label(name, 22) for name in names],
        fontsize="small",
        framealpha=0.8,
        edgecolor="none",
        **options,
    )


def legend_beside(ax: Axes, lines: list[Any], names: list[str], title: str | None = None) -> None:
    """Where it hides nothing. The names are labels already."""
    options: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handlelength": 1}
    sizes: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
    ax.legend(lines, names, title=title, frameon=False, borderpad=0, **options, **sizes)


def name_ticks(axis: Axis, names: list[str], **look: Any) -> None:
    """From 0 on. ``set_ticks`` would make an object for each, which a report does not need."""
    axis.set_major_locator(FixedLocator(range(len(names))))
    axis.set_major_formatter(FixedFormatter(names))
    axis.set_tick_params(**look)


def list_down(ax: Axes, names: list[str]) -> None:
    """Name the rows of a chart, from the top."""
    is_long = max(map(len, names), default=0) > 20
    name_ticks(ax.yaxis, names, labelsize="small" if is_long else "medium")
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(4))


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


def fit_fonts(artist: Artist) -> bool:
    """Add a fallback font to the texts that need one. False if none that is installed will do."""
    if isinstance(artist, Axes):  # its ticks get their texts only when those are asked for
        artist.get_xticklabels()
        artist.get_yticklabels()
    texts = [
        text
        for text in artist.findobj(Text)
        if isinstance(text, Text) and not text.get_text().isascii()
    ]
    wanted = {ord(letter) for text in texts for letter in text.get_text() if not letter.isspace()}
    wanted -= _characters(str(font_manager.findfont(font_manager.FontProperties())))
    if not wanted:
        return True
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    fonts.sort(key=lambda font: (not font.name.startswith(_LIKELY_FONTS), font.name))
    found = next((font.name for font in fonts if wanted <= _characters(font.fname)), None)
    for text in texts if found else []:
        text.set_fontweight("normal")  # few such fonts have a bold face
        text.set_fontfamily([*text.get_fontfamily(), str(found)])
    return found is not None
