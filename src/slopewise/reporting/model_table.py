"""The table for a paper: a column for each model. Whatever a user wrote stays text."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Self

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import AnalysisTable, columns_of
from slopewise.model import Model
from slopewise.reporting.analysis import Analysis
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.family import thresholds
from slopewise.reporting.sections import Section, figure, printable, to_html
from slopewise.support.checks import check_choice, check_whole
from slopewise.support.plain import to_plain

_STARS = (0.05, 0.01, 0.001)
_LEGEND = "Standard errors are in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."
_FIGURES = {"r2": "R2", "adjusted_r2": "adjusted R2", "pseudo_r2": "pseudo R2", "aic": "AIC"}
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # After a row's end, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


class ModelTable(Analysis, str):
    """The table's text, which also shows in a notebook. Its rows are the coefficients."""

    def __new__(cls, findings: AnalysisTable, section: Section, to: str) -> Self:
        return super().__new__(cls, _WRITERS[to](section))

    def __init__(self, findings: AnalysisTable, section: Section, to: str) -> None:
        super().__init__(findings)
        self._section, self._to = section, to

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._findings, self._section, self._to

    def sections(self) -> list[Section]:
        return [self._section]

    def __str__(self) -> str:
        return str.__str__(self)


def tabulate(models: Mapping[str, Model], to: str, digits: int) -> ModelTable:
    check_choice("to", to, _WRITERS)
    check_whole("digits", digits, least=1)
    if not models:
        raise InputError("A table needs at least one model.")
    entries = {name: _entries(model.tested) for name, model in models.items()}
    rows = [["target", *(", ".join(model.target.labels) for model in models.values())]]
    statuses = {term: x["status"] for own in entries.values() for term, x in own.items()}
    for term in sorted(statuses, key=lambda term: statuses[term] == "threshold"):
        cells = (_cells(own.get(term), digits) for own in entries.values())
        estimates, errors = zip(*cells, strict=True)
        rows += [[term, *estimates], ["", *errors]] if any(errors) else [[term, *estimates]]
    footer = columns_of([_footer(model.tested, digits) for model in models.values()])
    rows += [[name, *(x or "" for x in line)] for name, line in footer.items() if any(line)]
    listed = [{"model": name} | entry for name, own in entries.items() for entry in own.values()]
    findings = AnalysisTable(title="", labels={}, figures=columns_of(listed))
    return ModelTable(findings, Section("", ["", *models], rows, [_LEGEND]), to)


def _cells(entry: dict[str, Any] | None, digits: int) -> tuple[str, str]:
    if entry is None:
        return "", ""
    if entry["status"] in ("constant", "redundant"):
        return entry["status"], ""
    estimate, error = (figure(entry[key], digits) for key in ("estimate", "std_error"))
    stars = sum(entry["p_value"] is not None and entry["p_value"] < cut for cut in _STARS)
    return estimate + "*" * stars, f"({error})" if error else ""


def _footer(model: Model, digits: int) -> dict[str, str]:
    statistics = model.record.statistics
    figures, smooths = (statistics.figures, statistics.smooths) if statistics else ({}, {})
    return {
        "model": model.target.family.name,
        "absorbed": ", ".join(model.record.settings.get("absorb") or ()),
        **{name: f"{edf:.1f} edf" for name, edf in smooths.items()},
        "errors": statistics.errors if statistics else "none",
        "observations": f"{figures.get('observations') or model.record.rows:,.0f}",
        **{
            name: figure(figures.get(key), 5 if key == "aic" else digits)
            for key, name in _FIGURES.items()
        },
    }


def _entries(model: Model) -> dict[str, dict[str, Any]]:
    """By the row's name. The terms that only predict rows with gaps are no estimates."""
    # That a threshold differs from zero means nothing, so it has no test.
    cuts = [
        cut | {"term": f"threshold {cut['term']}", "p_value": None, "status": "threshold"}
        for cut in to_plain(thresholds(model))
    ]
    return {
        ": ".join(str(entry[key]) for key in ("class", "target", "term") if key in entry): entry
        for entry in Coefficients(model).entries() + cuts
        if entry["status"] not in ("gap", "smooth")
    }


def _markdown(section: Section) -> str:
    def text(cell: str) -> str:
        # Underscores within a word are no emphasis. A colon or an at sign could make a link.
        signs = r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
        return re.sub(signs, r"\\\g<0>", printable(cell))

    rows = [list(map(text, row)) for row in (section.header, *section.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = [
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in rows
    ]
    return "\n".join([*lines, "", *map(text, section.lines)])


def _latex(section: Section) -> str:
    def text(cell: str) -> str:
        return printable(cell).translate(str.maketrans(_LATEX))

    def number(cell: str) -> str:
        """With true minus signs, and raised stars."""
        found = re.fullmatch(r"(-?)([\d.,e+-]+)(\**)", cell)
        if not found:
            return text(cell)
        return ("$-$" if found[1] else "") + found[2] + (f"$^{{{found[3]}}}$" if found[3] else "")

    width = len(section.header)
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
        r"\hline",
        " & ".join(map(text, section.header)) + r" \\",
        r"\hline",
        *(" & ".join([text(row[0]), *map(number, row[1:])]) + r" \\" for row in section.rows),
        r"\hline",
        *(rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {text(x)}}} \\" for x in section.lines),
        r"\end{tabular}",
    ]
    return "\n".join(lines)


_WRITERS: dict[str, Callable[[Section], str]] = {
    "markdown": _markdown,
    "latex": _latex,
    "html": lambda section: to_html([section]),
}
