"""The coefficients as a summary prints them."""

from typing import Any

import numpy as np

from slopewise.model import Model
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.sections import Section, figure, probability
from slopewise.support.notes import listing

_ERRORS = {
    "classic": "Classic",
    "cluster": "Clustered",
    "cr2": "Clustered (CR2)",
    "kernel": "Kernel (Powell)",
    "hac": "Autocorrelation-robust (HAC)",
    "quasi": "Quasi-likelihood",
    "overdispersed": "Overdispersion-robust",
}
_WEIGHTS = {"counts": "counts", "precision": "precisions", "sampling": "sampling weights"}
_MOST_REFERENCES = 30
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


def coefficient_section(table: Coefficients, most: int | None) -> Section:
    size = len(table.lines) * len(table.all_columns)
    entries = table.entries(None if most is None or size <= most else table.largest(most))
    size -= sum(entry["status"] == "smooth" for entry in entries)
    entries = [entry for entry in entries if entry["status"] != "smooth"]
    entries = [_without_rounding(table, entry) for entry in entries]
    labels, columns = [*table.lines[0], "term"], _headings(table, entries)
    rows = [
        [str(entry[name]) for name in labels] + [_cell(table, entry, key) for key in columns]
        for entry in entries
    ]
    lines = []
    if len(entries) < size:
        folded = listing(f"{g.name} ({len(g.coefs):,})" for g in table.folded(most or size))
        of = f"Only the largest effects of {folded} are shown. " if folded else ""
        lines.append(
            f"{of}These are {len(entries)} of {size:,} coefficients, ranked by the effect of "
            "one standard deviation; --json has all."
        )
    lines += _references(table, {entry["term"] for entry in entries})
    if any(len(term.constituents) > 1 for term in table.model.design.terms):
        lines.append(
            "A term that is also in an interaction or a power has its effect where the rest of "
            "that is 0, or at its reference."
        )
    if any(entry["status"] == "gap" for entry in entries):
        lines.append("Terms marked gap are for missing values, and were fitted afterwards.")
    if any(entry["status"] == "tied" for entry in entries):
        lines.append(
            "A term marked tied includes the effect of a redundant one, and the data cannot tell "
            "its own."
        )
    if "ratio_unit" in columns:
        lines.append(f"The {table.ratio_name} is for a rise of 1, or of the amount under per.")
    if table.shrunk:
        lines.append("The column shrunk is what predicts. The others are the classical fit's.")
    if "std_error" in columns:
        lines.append(_errors(table.model))
    elif table.model.record.penalised:
        lines.append(
            "A penalty shrinks the estimates, so they have no standard errors or p-values."
        )
    return Section("Coefficients", [*labels, *columns.values()], rows, lines, len(labels))


def _without_rounding(table: Coefficients, entry: dict[str, Any]) -> dict[str, Any]:
    """An intercept is a difference of large numbers, so a true 0 comes out as 1e-16 or so."""
    if entry["term"] != "intercept" or len(table.lines) > 1 or not entry["estimate"]:
        return entry
    scale = np.abs(table.model.shown[0, 1:]) @ np.abs(table.model.mean)
    if abs(entry["estimate"]) < _ROUNDING * scale:
        return entry | {key: 0.0 for key in ("estimate", "statistic") if entry[key] is not None}
    return entry


def _headings(table: Coefficients, entries: list[dict[str, Any]]) -> dict[str, str]:
    """Where there are ratios, the interval is theirs, and follows them."""
    statistics, columns = table.model.record.statistics, {"estimate": "estimate"}
    has_errors = any(entry["std_error"] is not None for entry in entries)
    if statistics is not None and has_errors:
        letter = "z" if statistics.df is None else "t"
        columns |= {"std_error": "std error", "statistic": letter}
        columns |= {"p_value": "p"} if statistics.dfs is None else {"df": "df", "p_value": "p"}
    if table.ratio_name:
        columns[table.ratio_key] = table.ratio_name
    if has_errors:
        tail, of = 50 * (1 - table.level), table.ratio_key if table.ratio_name else "ci"
        columns |= {f"{of}_low": f"{tail:g}%", f"{of}_high": f"{100 - tail:g}%"}
    if any(entry.get("ratio_unit", 1) != 1 for entry in entries):
        columns["ratio_unit"] = "per"
    if table.shrunk:
        columns["shrunk"] = "shrunk"
    if any(entry["status"] for entry in entries):
        columns["status"] = ""
    return columns


def _cell(table: Coefficients, entry: dict[str, Any], key: str) -> str:
    value = entry[key]
    if key == "status":
        return value or ""
    if key == "ratio_unit":
        return "" if value == 1 else figure(value)
    if key.startswith(table.ratio_key):
        end = key.removeprefix(table.ratio_key)
        score = entry[f"ci{end}" if end else "estimate"]
        if score is None or entry["term"] == "intercept":  # the odds at zero are no ratio
            return ""
        with np.errstate(over="ignore"):
            return figure(float(np.exp(score * entry["ratio_unit"])))
    return (
        probability(value)
        if key == "p_value"
        else figure(value, 3 if key in ("statistic", "df") else 4)
    )


def _references(table: Coefficients, shown: set[str]) -> list[str]:
    """Of the terms that the table shows."""
    absorbed = {group.name for group in table.absorbed}
    references = [
        reference
        for term in table.model.design.terms
        if term.group not in absorbed
        and (reference := term.reference)
        and any(name.startswith(reference[: len(term.group) + 1]) for name in shown)
    ]
    noun = "levels are" if len(references) > 1 else "level is"
    return [f"The reference {noun} {listing(references, _MOST_REFERENCES)}."] if references else []


def _errors(model: Model) -> str:
    statistics = model.record.statistics
    assert statistics is not None
    line = f"{_ERRORS.get(statistics.errors, statistics.errors.upper())} standard errors"
    if statistics.clusters:
        line += f", from {listing(f'{size:,}' for size in statistics.clusters)} clusters"
    line += f", because {statistics.reason}." if statistics.reason else "."
    if statistics.profile is not None:
        line += " Intervals and p-values are by profile likelihood."
    if model.record.weighted and "weights" not in line:
        line += f" Weights are {_WEIGHTS.get(statistics.weight_kind)}."
    return line
