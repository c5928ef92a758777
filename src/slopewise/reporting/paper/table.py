"""The table for a paper: a column for each model."""

from typing import Any, Self

from slopewise.families.distributions.quantile import Quantile
from slopewise.inference.analyses.analysis_table import AnalysisTable, columns_of, wald_headings
from slopewise.inference.analyses.random_effects import by_full_likelihood, differ_in_fixed_terms
from slopewise.model import Model, Statistics
from slopewise.reporting.analysis import Analysis
from slopewise.reporting.paper.formats import TEXT_FORMATS, Layout, to_file, to_word
from slopewise.reporting.paper.rows import REFERENCE, Entry, Lineup
from slopewise.reporting.random_effects import variance_entries
from slopewise.reporting.sections import Section
from slopewise.support.checks import check_choice, check_whole
from slopewise.support.notes import listing
from slopewise.support.system.atomic_writes import PathLike, atomic
from slopewise.support.system.output_names import format_of

ENDINGS = {"markdown": "md", "latex": "tex", "html": "html", "csv": "csv", "docx": "docx"}
_STARS = (0.05, 0.01, 0.001)
_LEGEND = "* p < 0.05, ** p < 0.01, *** p < 0.001."
_FIGURES = {
    "r2": "R2",
    "adjusted_r2": "adjusted R2",
    "within_r2": "within R2",
    "pseudo_r2": "pseudo R2",
    "aic": "AIC",
}


class ModelTable(Analysis):
    """It shows in a notebook, and its rows are the coefficients."""

    def __init__(self, findings: AnalysisTable, layout: Layout, to: str) -> None:
        super().__init__(findings)
        self._layout, self._to = layout, to

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._findings, self._layout, self._to)

    def sections(self) -> list[Section]:
        return [self._layout.section]

    def save(self, path: PathLike) -> None:
        """In the format that the name's ending says; without one, in the table's own."""
        endings = dict.fromkeys([ENDINGS[self._to], *ENDINGS.values()])
        to = {own: to for to, own in ENDINGS.items()}[format_of(path, list(endings))]
        content = to_file(self._layout, to)
        with atomic(path) as stream:
            stream.write(content)


class TextTable(ModelTable, str):
    def __new__(cls, findings: AnalysisTable, layout: Layout, to: str) -> Self:
        return super().__new__(cls, TEXT_FORMATS[to](layout))

    def __str__(self) -> str:
        return str.__str__(self)


class WordTable(ModelTable, bytes):
    """Its bytes are the document."""

    def __new__(cls, findings: AnalysisTable, layout: Layout, to: str) -> Self:
        return super().__new__(cls, to_word(layout))


def tabulate(lineup: Lineup, intervals: bool | None, to: str, digits: int) -> ModelTable:
    check_choice("to", to, ENDINGS)
    check_choice("intervals", intervals, (None, True, False))
    check_whole("digits", digits, least=1)
    table = _Table(lineup, lineup.ratios if intervals is None else intervals, digits)
    listed = [
        {"model": name} | entry | {"label": lineup.label(row)}
        for name, own in lineup.entries.items()
        for row in lineup.rows
        if (entry := own.get(row[:2])) and entry["status"] != REFERENCE
    ]
    findings = AnalysisTable(title="", labels={}, figures=columns_of(listed))
    return (WordTable if to == "docx" else TextTable)(findings, table.layout(), to)


def _classes(model: Model) -> str | None:
    """Which the coefficients are for, unless it goes without saying."""
    target = model.target
    if target.has_positive_class and target.coded != (0, 1):
        return f"{target.coded[1]} against {target.coded[0]}"
    return None if model.reference is None else f"against {target.classes[model.reference]}"


class _Table:
    def __init__(self, lineup: Lineup, intervals: bool, digits: int) -> None:
        self._lineup, self._intervals, self._digits = lineup, intervals, digits
        models = lineup.models.values()
        self._targets = [", ".join(map(lineup.names.of, x.target.labels)) for x in models]
        self._is_by_full_likelihood = differ_in_fixed_terms(models)
        groups = zip(*map(self._footer, models), strict=True)
        footer = {key: line for rows in groups for key, line in columns_of(list(rows)).items()}
        self._footers = {key: [x or "" for x in line] for key, line in footer.items() if any(line)}

    def layout(self) -> Layout:
        lineup, rows = self._lineup, [["target", *self._targets]]
        for row in lineup.rows:
            cells = (self._cells(own.get(row[:2])) for own in lineup.entries.values())
            estimates, below = zip(*cells, strict=True)
            rows += [[lineup.label(row), *estimates], *([["", *below]] if any(below) else [])]
        footer = [[name, *line] for name, line in self._footers.items()]
        section = Section("", ["", *lineup.models], rows + footer, self._lines())
        return Layout(section, len(rows), self._sheet())

    def _figure(self, value: float | None, digits: int | None = None) -> str:
        """Zeros at the end stay, since they say how exact it is."""
        digits = digits or self._digits
        if value is None:
            return ""
        if 10**digits - 0.5 <= abs(value) < 1e9:
            return f"{value:,.0f}"
        return f"{value + 0:#.{digits}g}".removesuffix(".").replace(".e", "e")

    def _cells(self, entry: Entry | None) -> tuple[str, str]:
        if entry is None:
            return "", ""
        if entry["status"] in ("constant", "redundant", REFERENCE):
            return entry["status"], ""
        value, error, low, high = map(self._figure, self._lineup.shown(entry))
        stars = sum(entry["p_value"] is not None and entry["p_value"] < cut for cut in _STARS)
        below = (low or high) and f"{low or '-inf'}, {high or 'inf'}" if self._intervals else error
        return value + "*" * stars, f"({below})" if below else ""

    def _footer(self, model: Model) -> list[dict[str, Any]]:
        """In groups, so that a row which only a later model has stays with its kind."""
        lineup, headings = self._lineup, _FIGURES
        statistics, names = model.record.statistics, lineup.names
        if self._is_by_full_likelihood:
            statistics = by_full_likelihood(model).tested.record.statistics
        elif model.record.result.method == "reml":
            headings = headings | {"aic": "AIC (REML)"}
        figures, smooths = (statistics.figures, statistics.smooths) if statistics else ({}, {})
        family = model.target.family
        about = {
            "model": family.name,
            "quantile": f"{family.quantile:g}" if isinstance(family, Quantile) else None,
            "figures": f"{lineup.ratio_name(model)}s" if len(lineup.meanings) > 1 else None,
            "classes": _classes(model),
            "where": model.schema.where.text if model.schema.where else None,
            "absorbed": ", ".join(map(names.of, model.record.settings.get("absorb") or ())),
            **{names.of(name): f"{edf:.1f} edf" for name, edf in smooths.items()},
        }
        of_fit = {
            "errors": statistics.errors if statistics else "none",
            "clusters": self._clusters(statistics) if statistics else None,
            "intervals": "profile" if statistics and statistics.profile is not None else None,
            "observations": f"{figures.get('observations') or model.record.rows:,.0f}",
            **{
                name: self._figure(figures.get(key), 5 if key == "aic" else None)
                for key, name in headings.items()
            },
        }
        return [about, *self._variances(model), of_fit]

    def _variances(self, model: Model) -> list[dict[str, str]]:
        names, rows = self._lineup.names, {}
        for one in variance_entries(model) or ():
            group, term = names.of(one["group"]), one["term"] and names.of(one["term"])
            rows[f"SD of {term} by {group}" if term else "residual SD"] = one["std_dev"]
            for other, value in one["correlations"].items():
                rows[f"correlation of {names.of(other)} and {term} by {group}"] = value
        factors = model.record.random.factors if model.record.random else []
        counts = {f"levels of {names.of(x.group)}": f"{x.conditional.shape[2]:,}" for x in factors}
        shown = {name: self._figure(value) for name, value in rows.items()}
        return [shown, {"residual SD": shown.pop("residual SD", "")} | counts]

    def _clusters(self, statistics: Statistics) -> str:
        if len(statistics.clustered_by) != len(statistics.clusters):
            return ", ".join(f"{size:,}" for size in statistics.clusters)
        pairs = zip(statistics.clustered_by, statistics.clusters, strict=True)
        return ", ".join(f"{self._lineup.names.of(name)} ({size:,})" for name, size in pairs)

    def _lines(self) -> list[str]:
        lineup = self._lineup
        below = f"{100 * lineup.level:g}% intervals" if self._intervals else "standard errors"
        start = f"{lineup.in_plural}, with {below}" if lineup.ratios else f"{below} are"
        lines = [f"{start[0].upper()}{start[1:]} in parentheses. {_LEGEND}"]
        if not any(model.record.statistics for model in lineup.models.values()):
            lines = [f"{lineup.in_plural.capitalize()}, which have no standard errors."]
        if self._is_by_full_likelihood and "AIC" in self._footers:
            lines.append("The fixed terms differ, so AIC is by the full likelihood, not REML's.")
        hidden = {name: listing(own, 30) for name in lineup.models if (own := lineup.hidden(name))}
        for terms in dict.fromkeys(hidden.values()):
            names = [name for name, own in hidden.items() if own == terms]
            where = "" if len(names) == len(lineup.models) else f" in {listing(names)}"
            lines.append(f"Also adjusted{where} for {terms}.")
        return lines

    def _sheet(self) -> list[tuple[str, list[str]]]:
        """A spreadsheet would take (1.5) for a negative number, and -2* for a formula."""
        lineup, tails = self._lineup, wald_headings(None, self._lineup.level)
        beside = [tails["ci_low"], tails["ci_high"]] if self._intervals else ["std error"]
        columns = [("term", ["target", *map(lineup.label, lineup.rows), *self._footers])]
        for at, (name, own) in enumerate(lineup.entries.items()):
            cells = [self._in_sheet(own.get(row[:2])) for row in lineup.rows]
            for place, heading in enumerate([lineup.meaning, *beside, "p"]):
                target, *footer = (
                    "" if place else line[at] for line in (self._targets, *self._footers.values())
                )
                figures = [(*cell[place:], "")[0] for cell in cells]
                columns.append((f"{name} {heading}", [target, *figures, *footer]))
        return columns

    def _in_sheet(self, entry: Entry | None) -> list[str]:
        if entry is None or entry["status"] in ("constant", "redundant", REFERENCE):
            return [self._cells(entry)[0]]
        value, error, low, high = self._lineup.shown(entry)
        figures = [value, *([low, high] if self._intervals else [error]), entry["p_value"]]
        return [self._figure(one).replace(",", "") for one in figures]
