"""Figures of estimates with their intervals."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.axes import Axes

from slopewise.estimators import Estimator
from slopewise.estimators.analyses import Models, tested
from slopewise.inference.analyses.analysis_table import chosen_level
from slopewise.inference.analyses.means import marginal_means
from slopewise.plot.axes import closed, opened
from slopewise.reporting.figures import estimates
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.paper.names import Labels
from slopewise.reporting.paper.rows import Lineup
from slopewise.reporting.parts import is_flexible


def coefficients(
    model: Models,
    *others: Models,
    ratios: bool = False,
    keep: str | Iterable[str] | None = None,
    labels: Labels = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One model's largest coefficients for a standard deviation, or a flexible fit's shares.

    Several models, a list or a dict of them, or any option gives a forest plot of what
    ``slopewise.table`` would show, in the columns' own units.
    """
    has_options = ratios or any(one is not None for one in (keep, labels, level))
    if others or has_options or not isinstance(model, Estimator):
        lineup = Lineup(tested((model, *others)), ratios, keep, labels, level)
        rows = len(lineup.rows) * (0.2 + 0.08 * len(lineup.models))
        return closed(estimates.forest(opened(ax, (6.8, min(1.2 + rows, 30))), lineup))
    fitted = model.training_.model
    draw = of_model.importance if is_flexible(fitted) else of_model.coefficients
    return closed(draw(opened(ax), fitted))


def means(
    model: Estimator,
    column: str,
    *,
    at: Mapping[str, Any] | None = None,
    by: str | Iterable[str] | None = None,
    scale: str = "response",
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The model's ``means``, with their intervals."""
    fitted = model.training_.model.tested
    found = marginal_means(fitted, column, at, by, scale, level)
    return closed(estimates.means(opened(ax), found, chosen_level(fitted, level)))
