"""Several 0/1 targets, each with a model of its own, shown together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import columns_of
from slopewise.model import Model
from slopewise.reporting.analysis import frame_of
from slopewise.reporting.notebook import Shown
from slopewise.reporting.parts import is_flexible, part_entries
from slopewise.reporting.quality import METRIC_NAMES, Figures
from slopewise.reporting.sections import Section, figure
from slopewise.reporting.summary import Summary, note_sections
from slopewise.support.notes import Note, listing

_SHARED = ("accuracy", "log_loss", "auc", "brier")
MOST_IN_FULL = 12  # targets


def name_of(model: Model) -> str:
    return model.target.names[0]


def title(models: Sequence[Model]) -> str:
    kind = models[0].target.family.title
    return f"{kind} regressions of {listing(map(name_of, models))}: one model for each"


def merged_notes(models: Sequence[Model], notes: Sequence[list[Note]] | None = None) -> list[Note]:
    """Those of the fits, unless given. What they all have is said once; the rest say whose."""
    notes = [model.record.result.notes for model in models] if notes is None else notes
    if len(models) == 1:
        return notes[0]
    uses = Counter(message for own in notes for message in {note.message for note in own})
    shared = [note for note in notes[0] if uses[note.message] == len(models)]
    # The same file was read for each, with at most a remark on its own target.
    reading = [x for own in notes for x in own if x.kind == "reading" and x not in shared]
    return [*shared, *sorted(reading, key=lambda note: len(note.message))[-1:]] + [
        replace(note, message=f"For {name_of(model)}: {note.message}")
        for model, own in zip(models, notes, strict=True)
        for note in own
        if uses[note.message] < len(models) and note.kind != "reading"
    ]


def merged_figures(models: Sequence[Model], figures: Sequence[Figures | None]) -> Figures | None:
    """The means over the targets, and each one's own."""
    known = [own for own in figures if own]
    if len(models) == 1 or len(known) < len(models):
        return figures[0] if len(models) == 1 else None
    means = {}
    for key in _SHARED:
        values = [own[key] for own in known if own[key] is not None]
        means[key] = sum(values) / len(values) if values else None
    by_target = dict(zip(map(name_of, models), known, strict=True))
    return {"rows": known[0]["rows"], **means, "targets": by_target}


def overview(models: Sequence[Model], figures: Sequence[Figures | None], where: str) -> Section:
    rows = [
        [
            name_of(model),
            *(figure(own[key]) for key in _SHARED),
            figure(own["baseline"]["accuracy"]),
        ]
        for model, own in zip(models, figures, strict=True)
        if own
    ]
    header = ["target", *(METRIC_NAMES[key] for key in _SHARED), "baseline accuracy"]
    return Section(f"Quality of each, {where}" if rows else "", header, rows)


def fitted_overview(models: Sequence[Model]) -> Section:
    if any(model.record.held_out for model in models):
        return overview(models, [model.record.held_out for model in models], "held out")
    return overview(models, [model.record.train for model in models], "in training")


def remarks(models: Sequence[Model]) -> list[str]:
    lines = ["A row may have any number of these targets, so its probabilities need not sum to 1."]
    if len(models) > MOST_IN_FULL:
        lines.append(f"The first {MOST_IN_FULL} are shown in full; estimators_ has them all.")
    return lines


class Summaries(Shown):
    """A ``Summary`` for each target, under one heading."""

    def __init__(self, models: Sequence[Model], level: float | None = None) -> None:
        self._models, self._each = models, [Summary(model, level) for model in models]

    def to_dict(self) -> dict[str, Any]:
        models, each = self._models, [summary.to_dict() for summary in self._each]
        return {
            "model": each[0]["model"],
            "target": [own["target"] for own in each],
            "coefficients": self._named([own["coefficients"] for own in each]),
            "train": merged_figures(models, [own["train"] for own in each]),
            "held_out": merged_figures(models, [own["held_out"] for own in each]),
            "models": each,
        }

    def to_frame(self, library: str = "pandas") -> Any:
        each = [
            (is_flexible(model) and part_entries(model)) or summary.coefficients.entries()
            for model, summary in zip(self._models, self._each, strict=True)
        ]
        return frame_of(columns_of(self._named(each)), library)

    def _named(self, each: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
        pairs = zip(self._models, each, strict=True)
        return [{"target": name_of(model), **row} for model, rows in pairs for row in rows]

    def sections(self, with_notes: bool = True) -> list[Section]:
        models = self._models
        sections = [Section(title(models), lines=remarks(models)), fitted_overview(models)]
        for summary in self._each[:MOST_IN_FULL]:
            sections += summary.sections(with_notes=False)
        return sections + note_sections(merged_notes(models) if with_notes else [])


def summarise(models: Sequence[Model], level: float | None = None) -> Summary | Summaries:
    if level is not None and all(model.tested.record.statistics is None for model in models):
        raise InputError("level is for intervals, and this model has none.")
    return Summary(models[0], level) if len(models) == 1 else Summaries(models, level)
