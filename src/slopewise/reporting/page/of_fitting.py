"""The chapters on how the model was made."""

from markupsafe import Markup

from slopewise.fitting.training import Trained
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.figures.charts import chart
from slopewise.reporting.headline import headline
from slopewise.reporting.page.markup import Chapter, bullets, folded, remark, side_by_side, tables
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.sections import Section

_MOST_COLUMNS = 60
_OPEN_COLUMNS = 20  # a longer table is folded away


def the_data(subject: Subject) -> Chapter:
    columns = subject.model.record.columns
    table = tables(_columns(columns)) if columns else Markup()
    if len(columns) > _OPEN_COLUMNS:
        table = folded("How each column was used", table)
    return Chapter("What was done with the data", [bullets(subject.notes[1]), table])


def _columns(columns: dict[str, str]) -> Section:
    """With many columns, those that needed more than reading come first."""
    rows = [[name, done] for name, done in columns.items()]
    if len(rows) <= _MOST_COLUMNS:
        return Section("", ["column", "used as"], rows, labels=2)
    rows.sort(key=lambda row: row[1] == "a number")
    return Section(
        "",
        ["column", "used as"],
        rows[:_MOST_COLUMNS],
        [f"And {len(rows) - _MOST_COLUMNS:,} more."],
        2,
    )


def the_fitting(subject: Subject) -> Chapter:
    charts = side_by_side(*_fitting_charts(subject.trained))
    return Chapter("How it was fitted", [remark(headline(subject.model)[-1]), charts])


def _fitting_charts(trained: Trained) -> list[Markup]:
    model = trained.model
    # A shrunk fit's history is only that of its last polish, and one step is no curve.
    has_curve = not model.record.shrinkage and len(model.record.result.history) > 2
    drawn = [chart(of_model.cost_history, model)] if has_curve else []
    if (tuning := model.record.tuning) is not None:
        drawn.append(chart(of_model.validation_curve, model))
    if tuning is not None and tuning.path is not None:
        drawn.append(
            chart(of_model.path, tuning.alphas, tuning.path, tuning.terms, model.record.alpha)
        )
    if trained.learning_curve is not None:
        drawn.append(chart(of_model.learning_curve, model, trained.learning_curve))
    return drawn
