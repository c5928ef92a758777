"""What a page is about: one fit, and the rows that it is judged on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation
from slopewise.inference.metrics import Sums
from slopewise.inference.sample import Sample
from slopewise.model import Model
from slopewise.reporting.averages import Averages
from slopewise.reporting.page.worries import sort_notes
from slopewise.support.notes import Note

_LOSSES = ("log_loss", "pinball_loss", "mean_deviance", "rmse")


@dataclass(frozen=True, eq=False)
class Subject:
    trained: Trained
    evaluation: Evaluation | None = None

    @property
    def model(self) -> Model:
        return self.trained.model

    @cached_property
    def judged(self) -> dict[str, dict[str, Any]]:
        """The quality figures of each kind of row. The last kind is the most telling."""
        record, evaluated = self.model.record, self.evaluation and self.evaluation.figures()
        known = {"training": record.train, "held-out": record.held_out, "evaluated": evaluated}
        return {where: figures for where, figures in known.items() if figures}

    @property
    def where(self) -> str:
        return next(reversed(self.judged), "")

    @property
    def figures(self) -> dict[str, Any]:
        return self.judged.get(self.where, {})

    @property
    def sums(self) -> Sums | None:
        """The detail behind ``figures``, which a loaded model lacks."""
        if self.evaluation is not None:
            return self.evaluation.sums
        return self.trained.held_out if self.where == "held-out" else self.trained.train

    @property
    def beats_baseline(self) -> bool:
        """By the first of these losses that the figures have; true if there are none."""
        baseline = self.figures.get("baseline", {})
        key = next((key for key in _LOSSES if key in baseline), None)
        return key is None or bool(self.figures[key] < baseline[key])

    @property
    def judged_sample(self) -> Sample | None:
        """Of the rows behind ``sums``."""
        if self.evaluation is not None:
            return self.evaluation.sample
        return self.trained.test_sample or self.trained.sample

    @cached_property
    def averages(self) -> Averages:
        """Over the evaluated rows, or else those of training."""
        own = self.evaluation.sample if self.evaluation else self.trained.sample
        return Averages(self.model, own)

    @cached_property
    def notes(self) -> tuple[list[Note], list[Note]]:
        """The worries, and the rest."""
        evaluated = self.evaluation.notes if self.evaluation else []
        return sort_notes([*self.model.record.result.notes, *evaluated])

    @property
    def level(self) -> str:
        return f"{100 * self.model.record.settings.get('level', 0.95):g}%"
