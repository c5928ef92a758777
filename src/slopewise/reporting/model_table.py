"""The table for a paper: a column for each model. Whatever a user wrote stays text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from slopewise.errors import InputError
from slopewise.inference.findings import Findings, columns_of
from slopewise.model import Model
from slopewise.reporting.analysis import Analysis
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.sections import Section, figure, printable, to_html
from slopewise.support.checks import check_choice, check_whole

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


class ModelTable(Analysis):
    """Prints in the form that was asked for. Its rows are the models' coefficients."""

    def __init__(self, models: Mapping[str, Model], to: str = "markdown", digits: int = 3) -> None:
        check_choice("to", to, _WRITERS)
        check_whole("digits", digits, least=1)
        if not models:
            raise InputError("A table needs at least one model.")
        self._models, self._to, self._digits = models, to, digits
        self._entries = {name: _entries(model) for name, model in models.items()}
        rows = [
            {"model": name} | entry for name, own in self._entries.items() for entry in own.values()
        ]
        super().__init__(Findings(title="", labels={}, figures=columns_of(rows)))

    def sections(self) -> list[Section]:
        rows = [["target", *(", ".join(model.target.labels) for model in self._models.values())]]
        for term in dict.fromkeys(term for own in self._entries.values() for term in own):
            estimates, errors = zip(
                *(self._cells(own.get(term)) for own in self._entries.values()), strict=True
            )
            rows += [[term, *estimates], ["", *errors]] if any(errors) else [[term, *estimates]]
        footer = columns_of([self._footer(model) for model in self._models.values()])
        rows += [[name, *(x or "" for x in cells)] for name, cells in footer.items() if any(cells)]
        return [Section("", ["", *self._models], rows, [_LEGEND])]

    def _cells(self, entry: dict[str, Any] | None) -> tuple[str, str]:
        if entry is None:
            return "", ""
        if entry["status"] in ("constant", "redundant"):
            return entry["status"], ""
        estimate, error = (figure(entry[key], self._digits) for key in ("estimate", "std_error"))
        stars = sum(entry["p_value"] is not None and entry["p_value"] < cut for cut in _STARS)
        return estimate + "*" * stars, f"({error})" if error else ""

    def _footer(self, model: Model) -> dict[str, str]:
        statistics = model.record.statistics
        figures = statistics.figures if statistics else {}
        return (
            {
                "model": model.target.family.name,
                "errors": statistics.errors if statistics else "none",
                "observations": f"{figures.get('observations') or model.record.rows:,.0f}",
            }
            | {
                name: f"{edf:.1f} edf"
                for name, edf in (statistics.smooths if statistics else {}).items()
            }
            | {
                name: figure(figures.get(key), 5 if key == "aic" else self._digits)
                for key, name in _FIGURES.items()
            }
        )

    def __str__(self) -> str:
        return _WRITERS[self._to](self.sections()[0])


def _entries(model: Model) -> dict[str, dict[str, Any]]:
    """By the row's name. The terms that only predict rows with gaps are no estimates."""
    return {
        ": ".join(str(entry[key]) for key in ("class", "target", "term") if key in entry): entry
        for entry in Coefficients(model).entries()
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
