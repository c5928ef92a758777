"""The outcome of an analysis, as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopewise.inference.distributions import critical, two_sided
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.plain import to_plain


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisTable:
    title: str
    labels: dict[str, Any]  # the columns that tell the rows apart
    figures: dict[str, Any]  # NaN or None where nothing exists
    lines: list[str] = field(default_factory=list)  # sentences
    headings: dict[str, str] = field(default_factory=dict)  # where a column's key is not shown

    @property
    def columns(self) -> dict[str, Any]:
        return self.labels | self.figures

    def rows(self, chosen: slice = slice(None)) -> list[dict[str, Any]]:
        """As plain values."""
        cells = zip(*(to_plain(values[chosen]) for values in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def chosen_level(model: Model, level: float | None) -> float:
    statistics = model.record.statistics
    if level is None:
        return statistics.level if statistics else float(model.record.settings.get("level") or 0.95)
    check_number("level", level, above=0, below=1)
    return level


def wald_figures(
    estimates: Array, errors: Array, df: Array | float | None, level: float
) -> dict[str, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / errors
    reach = critical(level, df) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        **({"df": df} if isinstance(df, np.ndarray) else {}),
        "p_value": two_sided(statistics, df),
        "ci_low": estimates - reach,
        "ci_high": estimates + reach,
    }


def wald_headings(df: Array | float | None, level: float) -> dict[str, str]:
    tail = 50 * (1 - level)
    return {
        "std_error": "std error",
        "statistic": "z" if df is None else "t",
        "p_value": "p",
        "ci_low": f"{tail:g}%",
        "ci_high": f"{100 - tail:g}%",
    }
