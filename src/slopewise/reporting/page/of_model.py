"""The chapters on what the model is."""

from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from slopewise.inference.analyses.random_effects import level_effects
from slopewise.model import Model
from slopewise.model.record import RandomFactor
from slopewise.reporting import effects
from slopewise.reporting.analysis import Analysis
from slopewise.reporting.figures import effects as of_effects
from slopewise.reporting.figures import estimates, words
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.figures import shapes as of_shapes
from slopewise.reporting.figures.charts import chart
from slopewise.reporting.headline import headline
from slopewise.reporting.page.findings import basis
from slopewise.reporting.page.markup import Chapter, folded, remark, side_by_side, tables
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.parts import is_flexible, part_entries
from slopewise.reporting.shapes import shapes
from slopewise.reporting.summary import Summary
from slopewise.reporting.words import telling_words, word_sections

_MOST_EFFECTS, _MOST_COEFFICIENTS, _MOST_PARTS = 6, 60, 15
_MOST_CURVES, _MOST_PAIRS = 24, 16
_SLIGHT = 0.3  # of the largest part's deviation: no scale is finer


def the_model(subject: Subject) -> Chapter:
    model = subject.model
    lines = map(remark, headline(model)[1:-1])
    return Chapter("The model", [*lines, _words(model), *_estimates(subject)])


def _words(model: Model) -> Markup:
    """Many classes get a table."""
    found = [one for one in telling_words(model) if one.words]
    if not 0 < len(found) <= _MOST_EFFECTS:
        return tables(*word_sections(model))
    return side_by_side(
        *(
            chart(words.bars, model, one, at % 2 == 0, height=1.1 + 0.21 * len(one.words))
            for at, one in enumerate(found)
        )
    )


def _estimates(subject: Subject) -> list[Markup]:
    model, importance = subject.model, partial(of_model.importance, averages=subject.averages)
    if is_flexible(model):
        shares = chart(importance, model, height=_listed(len(part_entries(model) or [])))
        return [side_by_side(shares, tables(*Summary(model, most=_MOST_PARTS).model_sections()))]
    bars, columns = len(of_model.drawn_cells(model)), len(effects.importances(model))
    charts: list[Callable[[Axes, Model], Axes]] = [importance] if columns > 1 else []
    charts += [of_model.coefficients] if bars else []
    return [
        side_by_side(*(chart(draw, model, height=_listed(max(bars, columns))) for draw in charts)),
        tables(*Summary(model, most=_MOST_COEFFICIENTS).model_sections()),
    ]


def _listed(rows: int) -> float:
    """The height of a chart of so many rows."""
    return max(1.1 + 0.23 * min(rows, of_model.MOST_BARS), 2)


def each_effect(subject: Subject) -> Chapter:
    model = subject.model
    return Chapter("Each column's effect", (_curves if is_flexible(model) else _effects)(subject))


def _effects(subject: Subject) -> list[Markup]:
    averages, varied = subject.averages, effects.varied_columns(subject.model)
    columns = [name for name in effects.ranked_columns(averages) if name in varied]
    if not (found := [effects.effect(averages, name) for name in columns[:_MOST_EFFECTS]]):
        return []
    whose = "" if averages.tested is averages else ", from the fit behind the table of coefficients"
    has_bands = any(one.bounds is not None for one in found)
    charts = (
        chart(of_effects.effect, averages, one, _ends(found, one), height=2.7) for one in found
    )
    return [
        remark(
            "The prediction as one column varies, for the columns that matter most.",
            basis(subject, columns[:_MOST_EFFECTS]),
            f"Bands are {subject.level} intervals{whose}." if has_bands else "",
        ),
        side_by_side(*charts),
    ]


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


def _curves(subject: Subject) -> list[Markup]:
    return _shapes(
        subject.model,
        1,
        _MOST_CURVES,
        "A row's linear predictor is the sum of its height in each picture, and a constant. The "
        f"largest shares come first. Bands are {subject.level} intervals; grey bars and "
        "percentages show where the training rows lie. Columns that go together share their "
        "effect.",
    )


def each_level(subject: Subject) -> Chapter:
    model = subject.model
    if (random := model.record.random) is None:
        return Chapter("", [])
    each = [level_effects(model, factor.group) for factor in random.factors]
    charts = [
        chart(estimates.levels, found, effect, subject.model, height=_ranked(factor))
        for found, factor in zip(each, random.factors, strict=True)
        for effect in factor.effects
    ]
    legend = (
        "What each level adds to the linear predictor. A level of few rows is drawn towards zero. "
        f"Bars are {subject.level} intervals, which take the fixed terms and variances as known."
    )
    listed = (folded(one.title, tables(*Analysis(one).sections())) for one in each)
    return Chapter("Each level's effect", [remark(legend), side_by_side(*charts), *listed])


def _ranked(factor: RandomFactor) -> float:
    levels = factor.conditional.shape[2]
    return 1.1 + 0.2 * levels if levels <= estimates.MOST_NAMED else 2.8


def pairs(subject: Subject) -> Chapter:
    legend = (
        "These add to the two columns' own effects. In a map, red raises the prediction and blue "
        "lowers it, cells are spaced by rank, and no training row lies in a grey one."
    )
    parts = _shapes(subject.model, 2, _MOST_PAIRS, legend) if is_flexible(subject.model) else []
    return Chapter("What pairs of columns add", parts)


def _shapes(model: Model, sides: int, most: int, legend: str) -> list[Markup]:
    shares = {entry["term"]: entry["share"] for entry in part_entries(model) or []}
    found = sorted(shapes(model), key=lambda shape: -shares[shape.group])
    least = _SLIGHT * max((shape.spreads.max() for shape in found), default=0)
    if not (own := [shape for shape in found if len(shape.sides) == sides]):
        return []
    others = (
        f"{len(own) - most} more, with smaller shares, are not drawn here. slopewise.plot.effect "
        "draws any of them."
    )
    return [
        remark(legend),
        side_by_side(*(chart(of_shapes.draw, model, one, least, height=2.8) for one in own[:most])),
        remark(others if own[most:] else ""),
    ]
