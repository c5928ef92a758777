"""Choose a page's figures, and draw them as inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopewise.fitting.training import Trained
from slopewise.inference.metrics import ClassSums, ErrorSums, Sums
from slopewise.inference.metrics.deviance import DevianceSums
from slopewise.model import Model
from slopewise.reporting import effects
from slopewise.reporting.figures import checks, quality, words
from slopewise.reporting.figures import effects as of_effects
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.figures import shapes as of_shapes
from slopewise.reporting.figures.style import fit_fonts
from slopewise.reporting.parts import is_flexible, part_entries
from slopewise.reporting.shapes import shapes
from slopewise.reporting.words import telling_words

_MOST_EFFECTS = 6
_FEW_VALUES = 50  # of a target, which a scatter plot would only stack
_MOST_SHAPES = {"curves": 24, "pairs": 16}
_SLIGHT = 0.3  # of the largest part's deviation: no scale is finer
# Text stays text, so the reader's browser supplies fonts for any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "slopewise", "font.size": 9.5}


def pictures(trained: Trained, figures: dict[str, Any] | None, sums: Sums | None) -> dict[str, Any]:
    model = trained.model
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {
            "words": _word_figures(model),
            **(_flexible_figures if is_flexible(model) else _straight_figures)(model),
            "quality": _quality_figures(model, figures, sums) if figures else [],
            **_check_figures(trained),
            "fitting": _fitting_figures(trained),
        }


def _svg(draw: Callable[..., Axes], *arguments: Any, height: float = 3.0) -> Markup:
    figure, stream = Figure((4.4, height), layout="constrained"), io.StringIO()
    ax = draw(figure.subplots(), *arguments)
    fit_fonts(ax)
    # At the figure's own edge, a title has the whole width, however long the labels are.
    title = ax.get_title("left")
    figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize="medium", fontweight="bold")
    ax.set_title("", loc="left")
    figure.savefig(
        stream, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    text = stream.getvalue()
    # Matplotlib names its own font alone, which few readers have.
    text = re.sub(
        r'(<text style="[^"]*?)font-family: [^;"]*',
        r"\1font-family: inherit",
        text[text.index("<svg") :],
    )
    text = re.sub(r"\s*\n\s*", " ", text)
    text = re.sub(r' d="[^"<>]*"(?=[^<>]*>)', _rounded, text)
    return Markup('<svg role="img" aria-label="{}"').format(title) + Markup(
        text.removeprefix("<svg")
    )


def _rounded(path: re.Match[str]) -> str:
    """A hundredth of a point is finer than any screen."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0])


def _word_figures(model: Model) -> list[Markup]:
    """Many classes get a table instead."""
    found = [one for one in telling_words(model) if one.words]
    return [
        _svg(words.bars, model, one, at % 2 == 0, height=1.1 + 0.21 * len(one.words))
        for at, one in enumerate(found if len(found) <= _MOST_EFFECTS else [])
    ]


def _listed(rows: int) -> float:
    """The height of a chart of so many rows."""
    return max(1.1 + 0.23 * min(rows, of_model.MOST_BARS), 2)


def _straight_figures(model: Model) -> dict[str, Any]:
    bars = len(of_model.drawn_cells(model))
    sizes, inputs = effects.importances(model), effects.varied_columns(model)
    charts = [of_model.coefficients] if bars else []
    charts += [of_model.importance] if bars or len(sizes) > 1 else []
    columns = [name for name, size in sizes.items() if size and name in inputs]
    found = [effects.effect(model, name) for name in columns[:_MOST_EFFECTS]]
    return {
        "coefficients": [
            _svg(draw, model, height=_listed(max(bars, len(sizes)))) for draw in charts
        ],
        "effects": [_svg(of_effects.effect, model, x, _ends(found, x), height=2.7) for x in found],
        "has_bands": any(one.bounds is not None for one in found),
    }


def _ends(found: list[effects.Effect], own: effects.Effect) -> tuple[float, float]:
    """One scale for all, but that a rare level widens only its own. A wide band may run over it."""
    values = np.concatenate([own.values.ravel(), *(x.values[:, x.is_usual].ravel() for x in found)])
    values = values[np.isfinite(values)]
    if not len(values):
        return 0, 0
    usual = [x.bounds[..., x.is_usual].ravel() for x in found if x.bounds is not None]
    bands = np.concatenate([values, *usual])
    room = np.ptp(values) / 2
    return max(np.nanmin(bands), values.min() - room), min(np.nanmax(bands), values.max() + room)


def _flexible_figures(model: Model) -> dict[str, Any]:
    shares = {entry["term"]: entry["share"] for entry in part_entries(model) or []}
    found = sorted(shapes(model), key=lambda shape: -shares[shape.group])
    least = _SLIGHT * max((shape.spreads.max() for shape in found), default=0)
    drawn: dict[str, Any] = {
        "coefficients": [_svg(of_model.importance, model, height=_listed(len(shares)))]
    }
    for sides, (name, most) in enumerate(_MOST_SHAPES.items(), 1):
        own = [shape for shape in found if len(shape.sides) == sides]
        drawn[name] = [_svg(of_shapes.draw, model, one, least, height=2.8) for one in own[:most]]
        drawn[f"other_{name}"] = len(own[most:])
    return drawn


def _quality_figures(model: Model, figures: dict[str, Any], sums: Sums | None) -> list[Markup]:
    target, drawn = model.target, []
    if target.classifies:
        drawn += [
            _svg(draw, target, figures) for draw in (quality.confusion_matrix, quality.calibration)
        ]
    if isinstance(sums, ClassSums):
        rankings = sums.rankings(target)
        drawn += [_svg(draw, target, rankings) for draw in (quality.roc, quality.precision_recall)]
    if isinstance(sums, DevianceSums):
        drawn += [_svg(draw, model, sums) for draw in (checks.rates, checks.lift)]
        if len(np.unique(sums.points[:, 1])) > _FEW_VALUES:
            drawn.append(_svg(quality.predicted_against_actual, target, sums.points))
    elif isinstance(sums, ErrorSums):
        drawn += [
            _svg(draw, target, sums.points)
            for draw in (quality.predicted_against_actual, quality.residuals)
        ]
    return drawn


def _check_figures(trained: Trained) -> dict[str, list[Markup]]:
    residuals, points = checks.normal_residuals(trained), trained.leverages
    has_points = points is not None and len(points.rows)
    return {
        "quantiles": [] if residuals is None else [_svg(checks.quantiles, *residuals)],
        "leverage": [_svg(checks.leverage, trained.model, points)] if has_points else [],
    }


def _fitting_figures(trained: Trained) -> list[Markup]:
    model = trained.model
    # A shrunk fit's history is only that of its last polish, and one step is no curve.
    has_curve = not model.record.shrinkage and len(model.record.result.history) > 2
    drawn = [_svg(of_model.cost_history, model)] if has_curve else []
    if (tuning := model.record.tuning) is not None:
        drawn.append(_svg(of_model.validation_curve, model))
    if tuning is not None and tuning.path is not None:
        drawn.append(
            _svg(of_model.path, tuning.alphas, tuning.path, tuning.terms, model.record.alpha)
        )
    if trained.learning_curve is not None:
        drawn.append(_svg(of_model.learning_curve, model, trained.learning_curve))
    return drawn
