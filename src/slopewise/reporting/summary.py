"""What ``model.summary()`` returns."""

from typing import Any

from slopewise.inference.findings import columns_of
from slopewise.model import Model, Statistics, Test
from slopewise.reporting import quality
from slopewise.reporting.analysis import frame_of, margin_sections
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.family import (
    family_lines,
    parameters,
    proportional_odds,
    threshold_sections,
    thresholds,
)
from slopewise.reporting.sections import Section, figure, probability, to_html, to_text
from slopewise.reporting.words import word_entries, word_sections
from slopewise.support.notes import count, listing
from slopewise.support.plain import to_plain

MOST_COEFFICIENTS = 80
_ERRORS = {
    "classic": "Classic",
    "cluster": "Clustered",
    "quasi": "Quasi-likelihood",
    "overdispersed": "Overdispersion-robust",
}
_WEIGHTS = {"counts": "counts", "precision": "precisions", "sampling": "sampling weights"}
_FIGURES = {
    "adjusted_r2": "adjusted R2",
    "within_r2": "R2 within levels",
    "pseudo_r2": "pseudo R2 (McFadden)",
    "deviance_explained": "deviance explained",
    "sigma": "residual SD",
    "dispersion": "dispersion",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}


class Summary:
    """Prints as tables, shows as HTML in a notebook, and converts to a dict or a dataframe."""

    def __init__(
        self, model: Model, level: float | None = None, most: int | None = MOST_COEFFICIENTS
    ) -> None:
        self._model, self._most = model, most
        self.coefficients = Coefficients(model, level)

    def to_dict(self) -> dict[str, Any]:
        model, record, target = self._model, self._model.record, self._model.target
        result, statistics, is_logistic = (
            record.result,
            record.statistics,
            target.has_positive_class,
        )
        inference = None
        if statistics is not None:
            names = ("errors", "weight_kind", "df", "overall", "joint", "smooths", "influential")
            inference = {
                "level": self.coefficients.level,
                **{n: getattr(statistics, n) for n in names},
                **statistics.figures,
                "proportional_odds": proportional_odds(statistics),
            }
        head = {
            "model": target.family.name,
            "target": target.names[0] if len(target.names) == 1 else target.names,
            "formula": model.schema.formula,
            "transform": target.transform,
            "rows": record.rows,
            "fit": self._kind,
            "fit_reason": record.reason,
            "absorbed": record.settings.get("absorb") or None,
            "classes": target.classes or None,
            "positive_class": target.coded[1] if is_logistic else None,
            "threshold": model.threshold if is_logistic else None,
            "parameters": parameters(model),
            "alpha": record.alpha,
            "l1_ratio": record.settings.get("l1_ratio"),
            "converged": result.converged,
            "gap": result.gap,
            "passes": result.passes,
            "method": result.method,
        }
        tail = {
            "thresholds": thresholds(model) or None,
            "words": word_entries(model),
            "statistics": inference,
            "margins": record.margins,
            "train": record.train,
            "held_out": record.held_out,
            "tuning": record.tuning,
            "columns": record.columns,
            "history": result.history,
            "accuracy_history": result.accuracy_history,
            "notes": result.notes,
        }
        return {**to_plain(head), "coefficients": self.coefficients.entries(), **to_plain(tail)}

    def to_frame(self, library: str = "pandas") -> Any:
        """The coefficient table in "pandas", "polars" or "pyarrow"."""
        return frame_of(columns_of(self.coefficients.entries()), library)

    def __str__(self) -> str:
        return to_text(self.sections())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return to_html(self.sections())

    def sections(self, with_notes: bool = True) -> list[Section]:
        record = self._model.record
        title, *lines = self.headline()
        sections = [
            Section(title, lines=lines),
            *word_sections(self._model),
            self.coefficient_section(),
            *self.test_sections(),
            *margin_sections(self._model),
            *self.quality_sections(),
        ]
        if with_notes and record.result.notes:
            sections.append(Section("Notes", lines=[f"- {note}" for note in record.result.notes]))
        return sections

    def headline(self) -> list[str]:
        model, record, target = self._model, self._model.record, self._model.target
        lines = [
            f"{target.family.name.capitalize()} regression of {listing(target.labels)} on "
            f"{count(model.coef.shape[1], 'term')}, fitted to {count(record.rows, 'row')}"
        ]
        if model.schema.formula:
            lines.append(f"Formula: {model.schema.formula}")
        if target.transform:
            lines.append(target.transform.describe(target.names[0]))
        if target.has_positive_class:
            rule = (
                ""
                if model.threshold == 0.5
                else f" It is predicted above a probability of {model.threshold:.3g}."
            )
            lines.append(
                f"The positive class is {target.coded[1]}; the other is {target.coded[0]}.{rule}"
            )
        elif target.family.response.is_ordered:
            lines.append(
                f"The classes are {' < '.join(map(str, target.classes))}. A positive coefficient "
                "favours the higher ones."
            )
        elif target.classifies:
            reference = model.reference
            against = (
                ""
                if reference is None
                else f" Coefficients are against {target.classes[reference]}."
            )
            lines.append(
                f"The {len(target.classes)} classes are {listing(target.classes)}.{against}"
            )
        lines += family_lines(model)
        if record.reason:
            cure = " alpha=0 asks for a classical one." if record.shrinkage else ""
            lines.append(f"The fit is {self._kind}, because {record.reason}.{cure}")
        if absorbed := self.coefficients.absorbed:
            features = getattr(model.design, "named", {})
            sizes = (f"{x.name} ({count(len(features[x.name].levels), 'level')})" for x in absorbed)
            lines.append(f"Absorbed, and not listed: {listing(sizes)}.")
        result = record.result
        if result.method == "descent":
            progress = (
                f"Gradient descent took the cost from {result.history[0]:.6g} to "
                f"{result.history[-1]:.6g}"
            )
            return [
                *lines,
                f"{self._penalty()} {progress} in {count(len(result.history) - 1, 'epoch')}.",
            ]
        outcome = "Converged" if result.converged else "Did NOT converge"
        return [
            *lines,
            f"{self._penalty()} {outcome} in {count(result.passes, 'pass', 'passes')} (gap "
            f"{result.gap:.0e}).",
        ]

    @property
    def _kind(self) -> str:
        record = self._model.record
        return "shrunk" if record.shrinkage else "penalised" if record.penalised else "classical"

    def _penalty(self) -> str:
        record = self._model.record
        if record.shrinkage:
            return (
                "Strengths were learned from the data, leaving "
                f"{record.shrinkage.edf:,.1f} effective degrees of freedom."
            )
        if record.settings.get("firth"):
            return "Firth's penalised likelihood."
        if record.status.get("smooth") and not (record.penalised or record.status.get("held")):
            return "No penalty but on the smooths' bending."
        if not record.penalised:
            return (
                "A weak ridge on separated terms only."
                if record.status.get("held")
                else "No penalty."
            )
        ratio = 0 if record.settings.get("alpha") == "auto" else record.settings.get("l1_ratio")
        kind = (
            "Ridge" if not ratio else "Lasso" if ratio == 1 else f"Elastic net (l1_ratio={ratio:g})"
        )
        used = f", keeping {count(self._model.coef.any(axis=0).sum(), 'term')}" if ratio else ""
        return (
            f"{kind} penalty, "
            f"alpha={record.alpha:.4g}{' by cross-validation' * bool(record.tuning)}{used}."
        )

    def coefficient_section(self, odds: bool = False) -> Section:
        """``odds`` gives the intervals of the odds ratios, where there are any."""
        table, statistics = self.coefficients, self._model.record.statistics
        size = len(table.lines) * len(table.all_columns)
        entries = table.entries(
            None if self._most is None or size <= self._most else table.largest(self._most)
        )
        size -= sum(entry["status"] == "smooth" for entry in entries)
        entries = [entry for entry in entries if entry["status"] != "smooth"]
        labels = [*table.lines[0], "term"]
        columns = {"estimate": "estimate"}
        if statistics is not None and any(entry["std_error"] is not None for entry in entries):
            tail = 50 * (1 - table.level)
            columns |= {
                "std_error": "std error",
                "statistic": "z" if statistics.df is None else "t",
                "p_value": "p",
            }
            columns |= {"ci_low": f"{tail:g}%", "ci_high": f"{100 - tail:g}%"}
        if table.ratio_name:
            columns[table.ratio_key] = table.ratio_name
        if table.ratio_name and odds and "ci_low" in columns:
            columns |= {
                f"{table.ratio_key}_{end}": columns.pop(f"ci_{end}") for end in ("low", "high")
            }
        formats: dict[str, Any] = {
            "p_value": probability,
            "statistic": lambda value: figure(value, 3),
        }
        rows = [
            [str(entry[name]) for name in labels]
            + [formats.get(key, figure)(entry[key]) for key in columns]
            for entry in entries
        ]
        header = [*labels, *columns.values()]
        for row, entry in zip(rows, entries, strict=True):
            for at, key in enumerate(columns, len(labels)):
                if entry["term"] == "intercept" and key.startswith(table.ratio_key):
                    row[at] = ""  # the odds where every column is zero are no ratio
        if any(entry["status"] for entry in entries):
            header, rows = (
                [*header, ""],
                [[*row, e["status"] or ""] for row, e in zip(rows, entries, strict=True)],
            )
        lines = []
        if len(entries) < size:
            folded = listing(
                f"{g.name} ({len(g.coefs):,})" for g in table.folded(self._most or size)
            )
            of = f"Only the largest effects of {folded} are shown. " if folded else ""
            lines.append(
                f"{of}These are {len(entries)} of {size:,} coefficients, ranked by the effect of "
                "one standard deviation; --json has all."
            )
        if statistics is not None and "std_error" in columns:
            profile = " Intervals and p-values are by profile likelihood." * (
                statistics.profile is not None
            )
            weighted = f" Weights are {_WEIGHTS.get(statistics.weight_kind)}."
            name = _ERRORS.get(statistics.errors, statistics.errors.upper())
            lines.append(
                f"{name} standard errors.{profile}{weighted * self._model.record.weighted}"
            )
        elif self._model.record.penalised:
            lines.append(
                "A penalty shrinks the estimates, so they have no standard errors or p-values."
            )
        return Section("Coefficients", header, rows, lines, len(labels))

    def test_sections(self) -> list[Section]:
        statistics = self._model.record.statistics
        if statistics is None:
            return threshold_sections(self._model)
        tests = [
            test
            for test in [statistics.overall, *statistics.joint, proportional_odds(statistics)]
            if test and test.statistic is not None
        ]
        names = dict(_FIGURES)
        if not self._model.record.settings.get("fit_intercept", True):
            names["adjusted_r2"] = "adjusted R2 about zero"
        known = [
            f"{name} {figure(statistics.figures[key], 5)}"
            for key, name in names.items()
            if statistics.figures.get(key) is not None
        ]
        lines = ["; ".join(known) + "."] * bool(known) + _influence(statistics)
        lines += [
            f"{name} has {edf:.3g} effective degrees of freedom; its test is approximate."
            for name, edf in statistics.smooths.items()
        ]
        header = ["terms", tests[0].distribution if tests else "", "df", "p"]
        return [
            *threshold_sections(self._model),
            Section(
                "Tests" if tests else "Fit", header, [_test_row(test) for test in tests], lines
            ),
        ]

    def quality_sections(self) -> list[Section]:
        record = self._model.record
        columns = {"training": record.train} if record.train else {}
        if record.held_out:
            columns[f"held out ({record.held_out['method']})"] = record.held_out
        if not columns:
            return []
        where = "held out" if record.held_out else "training"
        return [quality.overview(columns), *quality.by_class(list(columns.values())[-1], where)]


def _test_row(test: Test) -> list[str]:
    return [test.name, figure(test.statistic), str(test.df), probability(test.p_value)]


def _influence(statistics: Statistics) -> list[str]:
    rows = [f"{one['row']:.0f} ({one['cooks_distance']:.2g})" for one in statistics.influential]
    return [f"Most influential data rows (Cook's distance): {', '.join(rows)}."] * bool(rows)
