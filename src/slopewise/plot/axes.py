"""What the public figures do before and after drawing."""

import warnings

from matplotlib.axes import Axes

from slopewise.errors import SlopewiseWarning
from slopewise.reporting.figures.style import FONT_ADVICE, fit_fonts


def opened(ax: Axes | None, size: tuple[float, float] = (5.6, 3.8)) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def closed(ax: Axes) -> Axes:
    if not fit_fonts(ax):
        warnings.warn(FONT_ADVICE, SlopewiseWarning, stacklevel=3)
    return ax
