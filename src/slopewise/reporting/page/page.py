"""Put the page together. Jinja escapes all text; figures are inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopewise import __version__
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation
from slopewise.inference.metrics import ClassSums, ErrorSums, Sums
from slopewise.model import Model
from slopewise.reporting import effects
from slopewise.reporting import quality as quality_tables
from slopewise.reporting.analysis import margin_sections
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.figures import quality, words
from slopewise.reporting.figures.style import fit_fonts
from slopewise.reporting.page import verdict
from slopewise.reporting.sections import Section, printable, to_html
from slopewise.reporting.summary import Summary
from slopewise.reporting.words import telling_words, word_sections

_MOST_COLUMNS, _MOST_COEFFICIENTS, _MOST_EFFECTS = 60, 60, 6
# Text stays text, so the reader's browser supplies fonts for any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "slopewise", "font.size": 9.5}


def render(trained: Trained, evaluation: Evaluation | None = None) -> str:
    model, record = trained.model, trained.model.record
    summary = Summary(model, most=_MOST_COEFFICIENTS)
    judged = {
        "training": (record.train, trained.train),
        "held-out": (record.held_out, trained.held_out),
    }
    if evaluation is not None:
        judged["evaluated"] = evaluation.figures(), evaluation.sums
    known = {where: figures for where, (figures, _) in judged.items() if figures}
    where = list(known)[-1] if known else ""
    figures, sums = judged.get(where, (None, None))
    worries, done = verdict.sort_notes(
        [*record.result.notes, *(evaluation.notes if evaluation else [])]
    )
    title, *fitted = summary.headline()
    tables = (
        [quality_tables.overview(known), *quality_tables.by_class(figures, f"{where} rows")[:1]]
        if figures
        else []
    )
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        pictures = {
            "words": _word_figures(model),
            "coefficients": _coefficient_figures(model),
            "effects": _effect_figures(model),
            "quality": _quality_figures(model, figures, sums) if figures else [],
            "fitting": _fitting_figures(trained),
        }
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_cleaned
    )
    return environment.from_string(
        files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        title=title,
        fitted=fitted,
        where=where,
        verdict=verdict.sentence(model, figures, where) if figures else "",
        tiles=verdict.tiles(model, figures) if figures else [],
        worries=worries,
        done=done,
        columns=_table([_columns(record.columns)]) if record.columns else "",
        coefficients=_table(
            [
                summary.coefficient_section(odds=True),
                *summary.test_sections(),
                *margin_sections(model),
            ]
        ),
        words=_table([] if pictures["words"] else word_sections(model)),
        quality=_table(tables),
        pictures=pictures,
        version=__version__,
    )


def _cleaned(value: Any) -> Any:
    return value if isinstance(value, Markup) else printable(value)


def _table(sections: list[Section]) -> Markup:
    return Markup(to_html(sections, "h3"))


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


def _svg(draw: Callable[..., Axes], *arguments: Any, height: float = 3.0) -> Markup:
    figure, stream = Figure((4.4, height), layout="constrained"), io.StringIO()
    ax = draw(figure.subplots(), *arguments)
    fit_fonts(ax)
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
    return Markup('<svg role="img" aria-label="{}"').format(ax.get_title("left")) + Markup(
        text.removeprefix("<svg")
    )


def _word_figures(model: Model) -> list[Markup]:
    """Many classes get a table instead."""
    found = [one for one in telling_words(model) if one.words]
    return [
        _svg(words.bars, model, one, at % 2 == 0, height=1.1 + 0.21 * len(one.words))
        for at, one in enumerate(found if len(found) <= _MOST_EFFECTS else [])
    ]


def _coefficient_figures(model: Model) -> list[Markup]:
    if not (bars := len(Coefficients(model).largest(of_model.MOST_BARS, intercepts=False))):
        return []
    height = 1.1 + 0.23 * bars
    return [
        _svg(draw, model, height=max(height, 2))
        for draw in (of_model.coefficients, of_model.importance)
    ]


def _effect_figures(model: Model) -> list[Markup]:
    inputs = effects.varied_columns(model)
    columns = [name for name, size in effects.importances(model).items() if size and name in inputs]
    values = {name: effects.effect(model, name).values for name in columns[:_MOST_EFFECTS]}
    ends = (
        min((v.min() for v in values.values()), default=0),
        max((v.max() for v in values.values()), default=0),
    )
    return [_svg(of_model.effect, model, name, ends, height=2.5) for name in values]


def _quality_figures(model: Model, figures: dict[str, Any], sums: Sums | None) -> list[Markup]:
    target, drawn = model.target, []
    if target.classifies:
        drawn += [
            _svg(draw, target, figures) for draw in (quality.confusion_matrix, quality.calibration)
        ]
    if isinstance(sums, ClassSums):
        rankings = sums.rankings(target)
        drawn += [_svg(draw, target, rankings) for draw in (quality.roc, quality.precision_recall)]
    if isinstance(sums, ErrorSums):
        drawn += [
            _svg(draw, target, sums.points)
            for draw in (quality.predicted_against_actual, quality.residuals)
        ]
    return drawn


def _fitting_figures(trained: Trained) -> list[Markup]:
    model = trained.model
    drawn = [_svg(of_model.cost_history, model)]
    if (tuning := model.record.tuning) is not None:
        drawn.append(_svg(of_model.validation_curve, model))
    if tuning is not None and tuning.path is not None:
        drawn.append(
            _svg(of_model.path, tuning.alphas, tuning.path, tuning.terms, model.record.alpha)
        )
    if trained.learning_curve is not None:
        drawn.append(_svg(of_model.learning_curve, model, trained.learning_curve))
    return drawn
