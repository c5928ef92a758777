"""One fit from start to end. ``_train`` has the steps, and each follows it in that order."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from slopewise.data.checks.remarks import describe_columns
from slopewise.data.dataset import Dataset, Opened
from slopewise.data.rows.chunks import Chunk
from slopewise.errors import InputError
from slopewise.fitting import refusals
from slopewise.fitting.adjusting import missing_values
from slopewise.fitting.choosing import (
    ASKED,
    FOR_TESTS,
    choose,
    gaps_are_costly,
    may_be_tested,
    shrunk_for_gaps,
)
from slopewise.fitting.descent.costs import Weighing
from slopewise.fitting.descent.descending import by_descent
from slopewise.fitting.estimation.fit import Fit, estimate
from slopewise.fitting.estimation.fixed_effects import absorbed_columns
from slopewise.fitting.estimation.problem import Problem, with_device_copy
from slopewise.fitting.estimation.warm_starts import warm_start_of
from slopewise.fitting.findings.advice import (
    lasso_notes,
    way_to_classical,
)
from slopewise.fitting.findings.importances import pooled_importances
from slopewise.fitting.findings.of_estimates import estimate_notes, missing_value_notes
from slopewise.fitting.findings.target_range import target_range
from slopewise.fitting.fitted import Fitted, as_model, with_classical
from slopewise.fitting.mixed.fit import fit_mixed
from slopewise.fitting.outliers import without_outliers
from slopewise.fitting.rows.batches import score
from slopewise.fitting.rows.independence import with_related_rows
from slopewise.fitting.rows.weights import weighed
from slopewise.fitting.shapes.empty_levels import with_empty_levels_placed
from slopewise.fitting.shrinkage.flexible import as_table, fit_flexibly
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import FRESH, State
from slopewise.fitting.statistics.information import with_margins
from slopewise.fitting.statistics.testing import Tests, tests_of
from slopewise.fitting.validation.folds import Split
from slopewise.fitting.validation.held_out import held_out_context, hold_out, tune_threshold
from slopewise.fitting.validation.overfitting import Judge
from slopewise.fitting.validation.refitting import Refits
from slopewise.fitting.validation.spreads import spreads_of
from slopewise.fitting.validation.tuning import tune, with_path
from slopewise.inference import metrics
from slopewise.inference.covariance.leverage import Leverages
from slopewise.inference.sample import Sample
from slopewise.model import Model, Tuning
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.system import progress
from slopewise.support.system.threads import serial_blas
from slopewise.terms.plain.random_effects import random_terms


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, with the detail behind its figures. That comes from rows, so it is never saved."""

    model: Model
    train: metrics.Sums | None = None
    held_out: metrics.Sums | None = None
    inputs: tuple[str, ...] = ()  # the files it was read from
    learning_curve: Array | None = None  # lines of rows, training loss and held-out loss
    leverages: Leverages | None = None
    weighing: Weighing | None = None
    judge: Judge | None = None  # for held-out rows that come later
    sample: Sample | None = None  # of the training rows
    test_sample: Sample | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "learning_curve": self.learning_curve,
            "weighing": self.weighing,
        }


@serial_blas
def train(opened: Opened, spec: Spec, state: State, thorough: bool) -> Trained:
    """``thorough`` adds the training figures and the influential rows, at a pass or two more."""
    if (absorbed := absorbed_columns(opened.dataset, spec)) or spec.absorb is not None:
        spec = replace(spec, absorb=absorbed)
    with refusals.advising(spec, opened.dataset):
        refusals.check(spec, opened.dataset)
        return _train(opened, spec, state, thorough)


def _train(opened: Opened, spec: Spec, state: State, thorough: bool) -> Trained:
    # The rows.
    dataset = as_table(opened.dataset, spec) if spec.flexible else opened.dataset
    dataset, on_levels = with_empty_levels_placed(dataset, spec)
    dataset, on_weights = prepared(dataset, spec)
    used, on_outliers = without_outliers(dataset, spec) if spec.drop_outliers else (dataset, [])
    incomplete = missing_values.incomplete_rows(used)

    # The estimates, and their tests.
    fit, classical = _final_fits(used, spec, state, incomplete)
    tests = tests_of(fit, classical, thorough)
    notes = [*opened.notes, *on_levels, *on_outliers]
    notes += missing_value_notes(used, incomplete, fit, classical, tests)
    notes += estimate_notes(fit, tests, notes, on_weights, thorough)

    # How well they predict.
    judge = Judge.of(fit.problem, fit.found)
    on_train = _training_sums(fit) if thorough else None
    held_out, figures = _held_out(fit, dataset, judge, notes)
    if spec.held_out is not None:
        comparable = score(fit.model, used) if fit.problem.state.leaves_gaps else on_train
        notes += judge.notes(comparable, held_out)
    notes += lasso_notes(fit.problem, fit.found, held_out.skill if held_out else None)

    # The model, with its record.
    model = _recorded(fit, tests, dataset, notes, on_train, figures)
    spreads = spreads_of(model, fit.problem, fit.found, used, (on_train, held_out))
    model = replace(model, spreads=spreads)
    return Trained(
        with_margins(model, fit.dataset) if spec.margins else model,
        on_train,
        held_out,
        leverages=tests.leverages,
        weighing=Weighing.of(fit.problem, fit.found),
        judge=judge,
        sample=_sample(model, dataset, held_out or on_train),
    )


def prepared(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Note]]:
    """With what the weights mean, and which rows are related. The notes are about the errors."""
    dataset, notes = weighed(dataset, spec)
    return with_device_copy(with_related_rows(dataset, spec), spec), notes


def _final_fits(
    dataset: Dataset, spec: Spec, state: State, incomplete: int
) -> tuple[Fitted, Fitted | None]:
    """What predicts, and what may be tested. The first one's state is for the folds to follow."""
    if not missing_values.can_leave(dataset, spec, incomplete):
        return with_classical(dataset, _fit(dataset, spec, state, final=True))
    leaving = replace(state, leaves_gaps=True)
    if spec.asks_for_statistics(dataset.has("clusters")):
        try:
            return with_classical(dataset, _fit(dataset, spec, leaving, final=True))
        except InputError as error:
            error.args = (f"Among the complete rows: {error}",)
            raise
    filled = _fit(dataset, spec, state, final=False)
    complete = _of_complete_rows(dataset, spec, leaving, filled)
    if filled.found.penalised:
        return filled, complete
    is_left = complete and not missing_values.fills_better(
        filled.model, complete.model, dataset, filled.problem
    )
    fit = complete if complete and is_left else filled
    if filled.found.choice and gaps_are_costly(filled.problem, fit.problem):
        fit = _fitted(dataset, filled.problem, shrunk_for_gaps(filled.problem))
    return fit, complete


def _of_complete_rows(
    dataset: Dataset, spec: Spec, leaving: State, filled: Fitted
) -> Fitted | None:
    """Their classical fit, if they have one."""
    if filled.found.penalised and not may_be_tested(filled.problem, filled.found):
        return None
    if filled.found.penalised:  # the classical fit predicts nothing, and needs no threshold
        spec, choice = replace(spec, threshold=0.5), FOR_TESTS
    else:
        choice = filled.found.choice or ASKED
    try:
        complete = _fit(dataset, spec, replace(leaving, choice=choice), final=True)
    except InputError:  # as when a class has no complete row
        return None
    return None if complete.found.penalised else complete


def _fit(dataset: Dataset, spec: Spec, state: State, final: bool) -> Fitted:
    estimated = dataset.where(Chunk.complete) if state.leaves_gaps else dataset
    design, tuning = dataset.learn_design(spec.fit_intercept, estimated), None
    if spec.flexible:
        problem, found = fit_flexibly(dataset, spec, design, state)
    else:
        problem = Problem.of(estimated, spec, design, state)
        found, tuning = _solve(dataset, problem, final)
    return _fitted(dataset, problem, found, tuning)


def _fitted(dataset: Dataset, problem: Problem, found: Fit, tuning: Tuning | None = None) -> Fitted:
    model, spec = as_model(dataset, problem, found).model, problem.spec
    if isinstance(spec.threshold, str):
        fitter = partial(fit_fold, state=_for_folds(problem, found))
        model = replace(model, threshold=tune_threshold(fitter, dataset, spec, found.alpha))
    if tuning:
        model = replace(model, record=replace(model.record, tuning=tuning))
    return Fitted(model, problem.dataset, problem, found)


def _solve(dataset: Dataset, problem: Problem, final: bool) -> tuple[Fit, Tuning | None]:
    spec = problem.spec
    if random_terms(problem.design.terms):
        return fit_mixed(problem, final and spec.wants_errors), None
    if (warm := problem.state.warm) and warm.alpha:
        return _at(problem, warm.alpha, final), None
    if spec.alpha == "cv":
        alpha, tuning = tune(dataset, problem)
        found = _at(problem, alpha, final)
        return found, with_path(tuning, problem, found) if final else tuning
    if spec.is_penalised or spec.descent:
        return _at(problem, spec.given_alpha, final), None
    # Standard errors make a coefficient's last digits matter.
    with_tests = final and spec.wants_errors
    return choose(problem, 1e-19 if with_tests else 1e-9, with_tests), None


def _at(problem: Problem, alpha: float, final: bool) -> Fit:
    descent = problem.spec.descent
    return by_descent(problem, descent, final) if descent else estimate(problem, alpha)


def _training_sums(fit: Fitted) -> metrics.Sums:
    if fit.problem.class_weights is None:
        return metrics.score(fit.model.bind(fit.problem.design), fit.problem.raw_source)
    return score(fit.model, fit.dataset)


def _held_out(
    fit: Fitted, dataset: Dataset, judge: Judge, notes: list[Note]
) -> tuple[metrics.Sums | None, dict[str, Any] | None]:
    if (spec := fit.problem.spec).held_out is None:
        return None, None
    state = _for_folds(fit.problem, fit.found)
    fitter = partial(_fold_model, Refits.of(fit.model, fit.problem, fit.found), spec, state)
    sums, about = hold_out(fitter, dataset, spec.held_out, judge, notes)
    if not sums:
        return sums, None
    unchosen = partial(fit_fold, state=replace(state, choice=None))
    return sums, about | sums.figures(fit.model.target) | held_out_context(unchosen, dataset, spec)


def _for_folds(problem: Problem, found: Fit) -> State:
    return replace(problem.state, choice=found.choice, warm=warm_start_of(problem, found))


def _fold_model(refits: Refits | None, spec: Spec, state: State, split: Split) -> Model:
    return (refits and refits.model(split)) or fit_fold(split.training, spec, state)


def fit_fold(dataset: Dataset, spec: Spec, state: State = FRESH) -> Model:
    """All is learned again from these rows alone, but what the state holds."""
    spec = replace(spec, alpha="auto") if spec.alpha == 0 else spec
    with progress.listening(None):
        if spec.drop_outliers:
            dataset, _ = without_outliers(dataset, spec)
        return _fit(dataset, spec, state, final=False).model


def _recorded(
    fit: Fitted,
    tests: Tests,
    dataset: Dataset,
    notes: list[Note],
    on_train: metrics.Sums | None,
    held_out: dict[str, Any] | None,
) -> Model:
    model, spec = fit.model, fit.problem.spec
    is_counted = dataset.are_counts or model.target.family.response.has_trials
    record = replace(
        model.record,
        settings=spec.to_plain(),
        result=replace(model.record.result, notes=refusals.advised(notes, spec, dataset)),
        way_to_classical=way_to_classical(tests.of.problem, tests.of.found),
        columns=describe_columns(dataset, model.design),
        importances={} if spec.flexible else pooled_importances(model, fit.dataset),
        train=on_train.figures(model.target) if on_train else None,
        held_out=held_out,
        observations=fit.problem.total_weight if is_counted else None,
    )
    return tests.beside(replace(model, record=record, target_range=target_range(fit.problem)), fit)


def _sample(model: Model, dataset: Dataset, sums: metrics.Sums | None) -> Sample | None:
    """With the worst mistakes. Rows that are elsewhere take a pass, which a bare fit is spared."""
    if sums is None and dataset.chunk is None:
        return None
    also = sums.mistakes.numbers if sums else np.zeros(0, int)
    return Sample.of_dataset(dataset, model.design, also)
