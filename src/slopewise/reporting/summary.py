"""What ``model.summary()`` returns."""

from typing import Any

from slopewise.inference.analyses.analysis_table import columns_of
from slopewise.model import Model
from slopewise.reporting import quality
from slopewise.reporting.analysis import frame_of, margin_sections
from slopewise.reporting.coefficient_table import coefficient_section
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.family import (
    parameters,
    proportional_odds,
    threshold_sections,
    thresholds,
)
from slopewise.reporting.headline import fit_kind, fit_reason, headline
from slopewise.reporting.notebook import Shown
from slopewise.reporting.parts import is_flexible, part_entries, part_sections
from slopewise.reporting.random_effects import variance_entries, variance_sections
from slopewise.reporting.sections import Section
from slopewise.reporting.significance import test_sections
from slopewise.reporting.words import word_entries, word_sections
from slopewise.support.notes import Note
from slopewise.support.plain import to_plain

MOST_COEFFICIENTS = 80


def note_sections(notes: list[Note]) -> list[Section]:
    return [Section("Notes", lines=[f"- {note}" for note in notes])] if notes else []


class Summary(Shown):
    """Prints as tables, shows as HTML in a notebook, and converts to a dict or a dataframe."""

    def __init__(
        self, model: Model, level: float | None = None, most: int | None = MOST_COEFFICIENTS
    ) -> None:
        self._model, self._most = model, most
        self.coefficients = Coefficients.of(model, level)

    def to_dict(self) -> dict[str, Any]:
        model, record, target = self._model, self._model.record, self._model.target
        result, statistics = record.result, model.tested.record.statistics
        is_logistic = target.has_positive_class
        inference = None
        if statistics is not None:
            names = ("errors", "weight_kind", "df", "overall", "joint", "smooths", "influential")
            inference = {
                "level": self.coefficients.level,
                "rows": model.tested.record.rows,
                **{n: getattr(statistics, n) for n in names},
                **statistics.figures,
                "errors_reason": statistics.reason,
                "clusters": statistics.clusters or None,
                "proportional_odds": proportional_odds(statistics),
            }
        head = {
            "model": target.family.name,
            "link": target.family.link.name,
            "target": target.names[0] if len(target.names) == 1 else target.names,
            "formula": model.schema.formula,
            "where": model.schema.where and model.schema.where.text,
            "transform": target.transform,
            "rows": record.rows,
            "fit": fit_kind(model),
            "fit_reason": fit_reason(model),
            "observations": record.observations or record.rows,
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
            "random": variance_entries(model),
            "thresholds": thresholds(model.tested) or None,
            "parts": part_entries(model),
            "edf": record.shrinkage and record.shrinkage.edf,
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
        """The coefficients, or a flexible fit's parts, in "pandas", "polars" or "pyarrow"."""
        parts = part_entries(self._model) if is_flexible(self._model) else None
        return frame_of(columns_of(parts) if parts else self.coefficients.columns(), library)

    def sections(self, with_notes: bool = True) -> list[Section]:
        record = self._model.record
        title, *lines = headline(self._model)
        sections = [
            Section(title, lines=lines),
            *word_sections(self._model),
            *self.model_sections(),
            *self.quality_sections(),
        ]
        return sections + note_sections(record.result.notes if with_notes else [])

    def model_sections(self) -> list[Section]:
        model = self._model
        listed = [] if is_flexible(model) else [coefficient_section(self.coefficients, self._most)]
        return [
            *part_sections(model, self._most),
            *listed,
            *variance_sections(model),
            *threshold_sections(model.tested),
            *test_sections(model.tested),
            *margin_sections(model),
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
