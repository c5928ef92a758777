"""What ``test``, ``contrasts``, ``margins``, ``diagnostics`` and ``compare`` return."""

import importlib
from collections.abc import Mapping
from typing import Any

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import AnalysisTable, columns_of, wald_headings
from slopewise.model import Model
from slopewise.reporting.notebook import Shown
from slopewise.reporting.sections import Section, figure, probability
from slopewise.support.checks import check_choice

_MOST_SHOWN = 200
_FIRST_SHOWN = 20
_DIGITS = {"statistic": 3, "aic": 5, "bic": 5, "log_likelihood": 5}


class Analysis(Shown):
    """Prints as a table, shows as HTML in a notebook, and converts to rows or a dataframe."""

    def __init__(self, findings: AnalysisTable) -> None:
        self._findings = findings

    def to_dict(self) -> list[dict[str, Any]]:
        """A dict for each row. What does not exist is None."""
        return self._findings.rows()

    def to_frame(self, library: str = "pandas") -> Any:
        """In "pandas", "polars" or "pyarrow"."""
        return frame_of(self._findings.columns, library)

    def sections(self) -> list[Section]:
        findings, lines = self._findings, list(self._findings.lines)
        size = len(next(iter(findings.columns.values())))
        rows = findings.rows(slice(_FIRST_SHOWN if size > _MOST_SHOWN else None))
        if len(rows) < size:
            lines.append(
                f"These are the first {len(rows)} of {size:,} rows; to_frame() and --json have all."
            )
        headings = {
            key: self._heading(key)
            for key in findings.columns
            if self._heading(key) and any(row[key] is not None for row in rows)
        }
        cells = [[self._cell(key, row[key]) for key in headings] for row in rows]
        labels = sum(key in findings.labels for key in headings)
        return [Section(findings.title, list(headings.values()), cells, lines, labels)]

    def _heading(self, key: str) -> str:
        plain = key.replace("_", " ") if key in self._findings.figures else key
        return self._findings.headings.get(key, plain)

    def _cell(self, key: str, value: Any) -> str:
        if value is None:
            return ""
        if key in self._findings.labels or isinstance(value, str):
            return f"{value:.12g}" if isinstance(value, float) else str(value)
        return probability(value) if key == "p_value" else figure(value, _DIGITS.get(key, 4))


def margin_sections(model: Model) -> list[Section]:
    """Those that the fit was asked for."""
    rows, statistics = model.record.margins, model.record.statistics
    if not rows or statistics is None:
        return []
    from slopewise.inference.analyses.margins import margins_title

    labels, headings = columns_of(rows), wald_headings(statistics.df, statistics.level)
    figures = {key: labels.pop(key) for key in list(labels) if key in ("estimate", "df", *headings)}
    findings = AnalysisTable(
        title=margins_title(model), labels=labels, figures=figures, headings=headings
    )
    return Analysis(findings).sections()


def frame_of(columns: Mapping[str, Any], library: str) -> Any:
    check_choice("library", library, ("pandas", "polars", "pyarrow"))
    try:
        module = importlib.import_module(library)
    except ImportError:
        raise InputError(
            f'{library} is not installed. Install it, or pass library="pyarrow".'
        ) from None
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
