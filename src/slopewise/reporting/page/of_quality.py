"""The chapters on how well the model predicts."""

import numpy as np
from markupsafe import Markup

from slopewise.inference.metrics import ClassSums, ErrorSums
from slopewise.inference.metrics.deviance import DevianceSums
from slopewise.reporting.figures import checks, quality
from slopewise.reporting.figures.charts import chart
from slopewise.reporting.page.markup import Chapter, remark, side_by_side, tables
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.quality import by_class, overview

_FEW_VALUES = 50  # of a target, which a scatter plot would only stack


def how_well(subject: Subject) -> Chapter:
    title = f"How well it predicts {subject.where} rows"
    if not subject.figures:
        return Chapter(title, [])
    classes = by_class(subject.figures, f"{subject.where} rows")[:1]
    shown = side_by_side(tables(overview(subject.judged)), tables(*classes))
    return Chapter(title, [side_by_side(*_quality_charts(subject)), shown])


def _quality_charts(subject: Subject) -> list[Markup]:
    model, figures, sums = subject.model, subject.figures, subject.sums
    target, drawn = model.target, []
    if target.classifies:
        drawn += [
            chart(draw, target, figures) for draw in (quality.confusion_matrix, quality.calibration)
        ]
    if isinstance(sums, ClassSums):
        rankings = sums.rankings(target)
        drawn += [chart(draw, target, rankings) for draw in (quality.roc, quality.precision_recall)]
    if isinstance(sums, DevianceSums):
        drawn += [chart(draw, model, sums) for draw in (checks.rates, checks.lift)]
        if len(np.unique(sums.points[:, 1])) > _FEW_VALUES:
            drawn.append(chart(quality.predicted_against_actual, target, sums.points))
    elif isinstance(sums, ErrorSums):
        drawn += [
            chart(draw, target, sums.points)
            for draw in (quality.predicted_against_actual, quality.residuals)
        ]
    return drawn


def row_checks(subject: Subject) -> Chapter:
    trained, drawn, legend = subject.trained, [], []
    if (residuals := checks.normal_residuals(trained)) is not None:
        drawn.append(chart(checks.quantiles, *residuals))
        legend.append("In a Q-Q plot, normal noise follows the line.")
    if (points := trained.leverages) is not None and len(points.rows):
        drawn.append(chart(checks.leverage, trained.model, points))
        legend.append(
            "A row with both high leverage and a large residual moves the fit; the most "
            "influential are numbered."
        )
    parts = [remark(*legend, "Of many rows, a sample is drawn."), side_by_side(*drawn)]
    return Chapter("Checks on the training rows", parts if drawn else [])
