"""One fit from start to end, and the fits on folds that judge it."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice

import numpy as np

from slopewise import metrics, progress
from slopewise.arrays import Array
from slopewise.datasets.dataset import Dataset, Opened
from slopewise.encoders.matrix import FAR_FROM_ZERO
from slopewise.errors import InputError
from slopewise.fitting.descending import by_descent
from slopewise.fitting.estimate import Estimate, estimate
from slopewise.fitting.folds import Folds, splits
from slopewise.fitting.outliers import without_outliers
from slopewise.fitting.problem import Problem
from slopewise.fitting.settings import Settings
from slopewise.fitting.statistics import Inference, can_infer
from slopewise.fitting.tuning import tune, with_path
from slopewise.model import Model, Record, Result
from slopewise.notes import Note, count, listing
from slopewise.sources.source import add
from slopewise.threads import serial_blas

LARGE_ROWS = 100_000  # from here, one split is precise enough, and arrays skip the extras
_OVERFIT = 0.15  # skill lost between training and held-out rows


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, with the detail behind its figures. That comes from rows, so it is never saved."""

    model: Model
    train: metrics.Sums | None = None
    held_out: metrics.Sums | None = None
    inputs: tuple[str, ...] = ()  # the files it was read from
    learning_curve: Array | None = None  # lines of rows, training loss and held-out loss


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
        statistics = inference.statistics(_dense_centre(model), with_influence=thorough)
        notes += inference.notes
    elif settings.errors in ("hc0", "hc1", "hc3") or problem.source.has_clusters:
        message = "Standard errors need an exact, unpenalised fit of one target, so there are none."
        notes.append(Note("inference", message))
    if thorough:
        plain = (
            problem.raw_source
            if problem.class_weights is None
            else dataset_used.source(model.encoder)
        )
        on_train = metrics.score(model.bind(), plain)
    if settings.held_out is not None:
        held_out, method = _hold_out(dataset, settings, settings.held_out, notes)
        notes += _judge(on_train, held_out, settings)
    record = replace(
        model.record,
        settings=settings.to_plain(),
        result=replace(model.record.result, notes=notes),
        columns=opened.columns,
        statistics=statistics,
        train=on_train.figures(model.target) if on_train else None,
        held_out={"method": method, **held_out.figures(model.target)} if held_out else None,
    )
    return Trained(replace(model, record=record), on_train, held_out)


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
        found = estimate(problem, settings.alpha, 1e-13 if exacting else 1e-9)
    model = _assemble(dataset, problem, found, problem.source.tally.passes)
    if isinstance(settings.threshold, str):
        model = replace(model, threshold=_tune_threshold(dataset, settings, found.alpha))
    return (
        replace(model, record=replace(model.record, tuning=tuning)) if tuning else model,
        problem,
        found,
    )


def _dense_centre(model: Model) -> Array:
    centre = model.bind().centre
    return np.zeros(model.encoder.dense) if centre is None else centre


def _assemble(dataset: Dataset, problem: Problem, found: Estimate, passes: int) -> Model:
    encoder, moments, solution, settings = (
        problem.encoder,
        problem.moments,
        found.solution,
        problem.settings,
    )
    slots, centre = encoder.term_slots, np.zeros(encoder.slots)
    if found.centre is not None:
        far = np.abs(found.centre) > FAR_FROM_ZERO * moments.deviation[moments.dense]
        centre[moments.dense] = np.where(far & problem.free[moments.dense], found.centre, 0)
    marks = {
        "constant": problem.is_term & ~problem.free,
        "redundant": np.zeros(encoder.slots, bool),
    }
    marks["redundant"][[item.slot for item in found.redundant]] = True
    if found.separation:
        marks["held"] = found.separation.slots
    notes = list(found.notes)
    if len(constant := np.flatnonzero(marks["constant"])):
        verb = "are" if len(constant) > 1 else "is"
        notes.insert(
            0,
            Note(
                "constant", f"{encoder.name_slots(constant)} {verb} constant, with coefficient 0."
            ),
        )
    if settings.l1_ratio and settings.alpha in ("auto", 0):
        notes.append(
            Note("options", 'l1_ratio has no effect until alpha is a number above 0, or "cv".')
        )
    if not solution.converged and settings.descent is None:
        message = (
            f"The solver stopped short of the optimum: the estimated gap is {solution.gap:.2g}. "
            "A larger alpha makes the problem easier."
        )
        notes.append(Note("convergence", message))
    passes = max(passes, len(solution.history)) if settings.descent else passes
    result = Result(
        solution.converged,
        passes,
        solution.gap,
        solution.method,
        solution.history,
        solution.accuracy,
        notes,
    )
    status = {kind: np.flatnonzero(marked[slots]).tolist() for kind, marked in marks.items()}
    intercept = found.level_at(0)
    return Model(
        dataset.target,
        encoder,
        intercept,
        found.coef[:, slots],
        centre[slots],
        found.level_at(centre[moments.dense]) if centre.any() else intercept,
        moments.mean[slots],
        moments.deviation[slots],
        moments.usual_range()[:, slots],
        0.5 if isinstance(settings.threshold, str) else float(settings.threshold),
        dataset.reading,
        Record(
            moments.rows,
            found.alpha,
            {},
            result,
            status,
            found.penalised,
            moments.weight != moments.rows or moments.least_weight != 1,
        ),
    )


def _score_folds(
    dataset: Dataset, settings: Settings, cv: object, faults: list[str]
) -> list[metrics.Sums]:
    """A fold that cannot be fitted, as when it lacks a class, is passed over."""
    most = 1 if isinstance(cv, Folds) and dataset.rows > LARGE_ROWS else None
    sums = []
    for done, (training, test) in enumerate(islice(splits(dataset, cv), most)):
        progress.report("Held-out folds", done, most or getattr(cv, "count", None))
        try:
            model = fit_fold(training, settings)
        except InputError as error:
            faults.append(str(error))
            continue
        sums.append(metrics.score(model.bind(), test.source(model.encoder), dataset.rows))
    return [one for one in sums if one.rows]


def _merge(sums: list[metrics.Sums]) -> metrics.Sums:
    return reduce(add, sums)


def _hold_out(
    dataset: Dataset, settings: Settings, folds: Folds, notes: list[Note]
) -> tuple[metrics.Sums | None, str | None]:
    faults: list[str] = []
    sums = _score_folds(dataset, settings, folds, faults)
    if faults:
        notes.append(
            Note(
                "folds",
                f"Held-out figures lack {count(len(faults), 'fold')} that could not be fitted. "
                f"{faults[0]}",
            )
        )
    keys = dataset.keys()
    if keys is not None and dataset.target.classifies:
        sizes = np.bincount(keys.target, minlength=len(dataset.target.classes))
        if rare := [
            f"{c} ({count(n, 'row')})"
            for c, n in zip(dataset.target.coded, sizes, strict=True)
            if n < folds.count
        ]:
            lone = " A class's only row is never held out." if (sizes == 1).any() else ""
            notes.append(
                Note(
                    "rare_class",
                    f"Class {listing(rare)} is too rare to be in every fold, so held-out figures "
                    f"say little about it.{lone}",
                )
            )
    if not sums:
        return None, None
    how = "one split" if dataset.rows > LARGE_ROWS else count(len(sums), "fold")
    return _merge(sums), how + (" in time order" if folds.split == "time" else "")


def _tune_threshold(dataset: Dataset, settings: Settings, alpha: float) -> float:
    plain = replace(
        settings, threshold=0.5, alpha=alpha if settings.alpha == "cv" else settings.alpha
    )
    cv = Folds(settings.cv) if isinstance(settings.cv, int) else settings.cv
    if not (sums := _score_folds(dataset, plain, cv, [])):
        raise InputError("There are too few rows to tune a threshold on. Give it as a number.")
    merged = _merge(sums)
    assert isinstance(merged, metrics.ClassSums)
    cut = merged.scores.ranking(0).best_cut(str(settings.threshold))
    return float(1 / (1 + np.exp(-np.clip(cut, -30, 30))))


def _judge(
    on_train: metrics.Sums | None, held_out: metrics.Sums | None, settings: Settings
) -> list[Note]:
    if on_train is None or held_out is None or on_train.skill is None or held_out.skill is None:
        return []
    name = "log loss" if isinstance(on_train, metrics.ClassSums) else "mean squared error"
    figures = (
        f"its {name} is {held_out.loss:.3g} on held-out rows and {on_train.loss:.3g} in training"
    )
    if on_train.skill - held_out.skill > _OVERFIT:
        cure = (
            "fewer terms or more rows"
            if settings.alpha == "cv"
            else 'alpha="cv" (--alpha cv), or fewer terms'
        )
        return [Note("overfit", f"The model overfits: {figures}. Try {cure}.")]
    if held_out.skill <= 0:
        return [
            Note(
                "no_skill",
                "On held-out rows the model does no better than one that ignores every column.",
            )
        ]
    return []
