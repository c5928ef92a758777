"""One fit from start to end."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.dataset import Dataset, Opened
from slopewise.engine.blocks import Block, DenseRows
from slopewise.fitting.assembling import assemble, dense_centre
from slopewise.fitting.descending import by_descent
from slopewise.fitting.estimate import Estimate, estimate
from slopewise.fitting.outliers import without_outliers
from slopewise.fitting.problem import Problem
from slopewise.fitting.settings import Settings
from slopewise.fitting.statistics import Inference, can_infer
from slopewise.fitting.tuning import tune, with_path
from slopewise.fitting.validation import hold_out, judge, tune_threshold
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.support import progress
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, with the detail behind its figures. That comes from rows, so it is never saved."""

    model: Model
    train: metrics.Sums | None = None
    held_out: metrics.Sums | None = None
    inputs: tuple[str, ...] = ()  # the files it was read from
    learning_curve: Array | None = None  # lines of rows, training loss and held-out loss
    unscored: tuple[Block, Array] | None = None  # targets and scores that ``scored`` will judge

    def scored(self) -> "Trained":
        """With the training figures, which would be a fifth of the time of a small fit."""
        if self.unscored is None:
            return self
        sums = metrics.of_scores(self.model.bind(), *self.unscored)
        record = replace(self.model.record, train=sums.figures(self.model.target))
        return replace(self, model=replace(self.model, record=record), train=sums, unscored=None)


@serial_blas
def train(opened: Opened, settings: Settings, thorough: bool) -> Trained:
    """``thorough`` adds the training figures and the influential rows, at a pass or two more."""
    dataset = dataset_used = opened.dataset
    notes = list(opened.notes)
    settings.check_for(dataset.target)
    if settings.drop_outliers:
        dataset_used, dropped = without_outliers(dataset, settings)
        notes += dropped
    model, problem, found = _fit(dataset_used, settings, final=True)
    notes += model.record.result.notes
    statistics = on_train = held_out = method = None
    if settings.wants_errors and can_infer(found):
        inference = Inference(problem, found)
        statistics = inference.statistics(dense_centre(model), with_influence=thorough)
        notes += inference.notes
    elif settings.errors in ("hc0", "hc1", "hc3") or problem.source.has_clusters:
        message = "Standard errors need an exact, unpenalised fit of one target, so there are none."
        notes.append(Note("inference", message))
    unscored = None
    if (
        thorough
        and settings.held_out is None
        and problem.class_weights is None
        and len(getattr(problem.source, "blocks", ())) == 1
    ):
        unscored = _keep_scores(found.objective.source.first(Block.with_weight), found.coef)
    elif thorough:
        plain = (
            problem.raw_source
            if problem.class_weights is None
            else dataset_used.source(model.encoder)
        )
        on_train = metrics.score(model.bind(), plain)
    if settings.held_out is not None:
        held_out, method = hold_out(fit_fold, dataset, settings, settings.held_out, notes)
        notes += judge(on_train, held_out, settings)
    record = replace(
        model.record,
        settings=settings.to_plain(),
        result=replace(model.record.result, notes=notes),
        columns=opened.columns,
        statistics=statistics,
        train=on_train.figures(model.target) if on_train else None,
        held_out={"method": method, **held_out.figures(model.target)} if held_out else None,
    )
    return Trained(replace(model, record=record), on_train, held_out, unscored=unscored)


def _keep_scores(rows: Block, coef: Array) -> tuple[Block, Array]:
    """Copies, since the user's arrays may change, and without the columns."""
    answers = Block(
        DenseRows(np.empty((len(rows), 0))),
        None,
        rows.numbers,
        rows.weights.copy(),
        rows.target.copy(),
    )
    return answers, rows.scores(coef)


def fit_fold(dataset: Dataset, settings: Settings) -> Model:
    """Everything that is learned from data is learned again, from these rows alone."""
    settings = replace(settings, alpha="auto") if settings.alpha == 0 else settings
    with progress.listening(None):
        if settings.drop_outliers:
            dataset, _ = without_outliers(dataset, settings)
        return _fit(dataset, settings, final=False)[0]


def _fit(dataset: Dataset, settings: Settings, final: bool) -> tuple[Model, Problem, Estimate]:
    problem, tuning = Problem.of(dataset, settings), None
    if settings.descent:
        found = by_descent(problem, settings.descent, final)
    elif settings.alpha == "cv":
        alpha, tuning = tune(dataset, problem)
        found = estimate(problem, alpha)
        tuning = with_path(tuning, problem, found) if final else tuning
    else:
        # Standard errors make a coefficient's last digits matter.
        exacting = final and settings.wants_errors and settings.alpha in ("auto", 0)
        found = estimate(problem, settings.alpha, 1e-19 if exacting else 1e-9)
    model = assemble(dataset, problem, found, problem.source.tally.passes)
    if isinstance(settings.threshold, str):
        model = replace(model, threshold=tune_threshold(fit_fold, dataset, settings, found.alpha))
    return (
        replace(model, record=replace(model.record, tuning=tuning)) if tuning else model,
        problem,
        found,
    )
