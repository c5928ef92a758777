"""Put the page together. Jinja escapes all text; figures are inline SVG."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import zip_longest
from typing import Any

import jinja2
from markupsafe import Markup

from slopewise import __version__
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation
from slopewise.reporting import quality as quality_tables
from slopewise.reporting import several
from slopewise.reporting.headline import headline
from slopewise.reporting.page import verdict
from slopewise.reporting.page.pictures import pictures
from slopewise.reporting.page.worries import sort_notes
from slopewise.reporting.parts import is_flexible
from slopewise.reporting.sections import Section, printable, to_html
from slopewise.reporting.summary import Summary
from slopewise.reporting.words import word_sections

_MOST_COLUMNS, _MOST_COEFFICIENTS, _MOST_PARTS = 60, 60, 15
_OPEN_COLUMNS = 20  # a longer table is folded away


def render(fits: Sequence[Trained], evaluations: Sequence[Evaluation] = ()) -> str:
    """Several fits are those of overlapping 0/1 targets. Each may have an evaluation."""
    models = [trained.model for trained in fits]
    shown = list(zip_longest(fits, evaluations))[: several.MOST_IN_FULL]
    page = {"bodies": [_body(*pair) for pair in shown], "version": __version__}
    if len(models) == 1:
        return str(_filled("page.html", **page, title=headline(models[0])[0]))
    figures = [evaluation.figures() for evaluation in evaluations]
    overview = (
        several.overview(models, figures, "on the evaluated rows")
        if evaluations
        else several.fitted_overview(models)
    )
    title, remarks = several.title(models), several.remarks(models)
    return str(
        _filled("page.html", **page, title=title, remarks=remarks, overview=_table([overview]))
    )


def _filled(template: str, **values: Any) -> Markup:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_cleaned
    )
    source = files(__package__).joinpath(template).read_text("utf-8")
    return Markup(environment.from_string(source).render(**values))


def _body(trained: Trained, evaluation: Evaluation | None) -> Markup:
    model, record = trained.model, trained.model.record
    summary = Summary(model, most=_MOST_PARTS if is_flexible(model) else _MOST_COEFFICIENTS)
    judged = {
        "training": (record.train, trained.train),
        "held-out": (record.held_out, trained.held_out),
    }
    if evaluation is not None:
        judged["evaluated"] = evaluation.figures(), evaluation.sums
    known = {where: figures for where, (figures, _) in judged.items() if figures}
    where = list(known)[-1] if known else ""
    figures, sums = judged.get(where, (None, None))
    worries, done = sort_notes([*record.result.notes, *(evaluation.notes if evaluation else [])])
    title, *fitted = headline(model)
    tables = (
        [quality_tables.overview(known), *quality_tables.by_class(figures, f"{where} rows")[:1]]
        if figures
        else []
    )
    drawn = pictures(trained, figures, sums)
    return _filled(
        "model.html",
        title=title,
        fitted=fitted,
        where=where,
        verdict=verdict.sentence(model, figures, where) if figures else "",
        context=[
            verdict.against_straight(model, figures or {}),
            *quality_tables.scope_lines(figures or {}),
        ],
        tiles=verdict.tiles(model, figures) if figures else [],
        worries=worries,
        done=done,
        columns=_table([_columns(record.columns)]) if record.columns else "",
        coefficients=_table(summary.model_sections()),
        has_many_columns=len(record.columns) > _OPEN_COLUMNS,
        level=f"{100 * summary.coefficients.level:g}%",
        words=_table([] if drawn["words"] else word_sections(model)),
        quality=_table(tables),
        pictures=drawn,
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
