"""The most telling words, as bars."""

from matplotlib.axes import Axes

from slopewise.model import Model
from slopewise.reporting.figures.style import BLUE, ORANGE, finish, label, list_down
from slopewise.reporting.words import Telling


def bars(ax: Axes, model: Model, telling: Telling, is_first: bool) -> Axes:
    pairs = sorted(zip(telling.effects, telling.words, strict=True), reverse=True)
    places, colour = range(len(pairs)), ORANGE if is_first else BLUE
    ax.barh(places, [effect for effect, _ in pairs], color=colour, height=0.65)
    list_down(ax, [label(word) for _, word in pairs])
    unit = model.target.family.link.score_name
    title = f"{label(telling.column, 14)}: words for {label(telling.towards)}"
    return finish(ax, title, f"{unit}, in a text of usual length")
