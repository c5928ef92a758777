"""One fit from start to end."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.data.checks.remarks import describe_columns
from slopewise.data.dataset import Dataset, Opened
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.errors import InputError
from slopewise.fitting import refusals
from slopewise.fitting.assembling import assemble, constant_notes, dense_centre
from slopewise.fitting.choosing import ASKED, choose, may_be_tested
from slopewise.fitting.descent.costs import Weighing
from slopewise.fitting.descent.descending import by_descent
from slopewise.fitting.estimation import missing_values
from slopewise.fitting.estimation.fit import Fit, estimate
from slopewise.fitting.estimation.fixed_effects import absorbed_columns
from slopewise.fitting.estimation.level_effects import with_least_effects
from slopewise.fitting.estimation.nested_levels import with_nested_levels
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.warm_starts import warm_start_of
from slopewise.fitting.findings.advice import (
    curve_notes,
    lasso_notes,
    reference_notes,
    way_to_classical,
)
from slopewise.fitting.findings.exact_fits import exact_fit_notes
from slopewise.fitting.findings.importances import pooled_importances
from slopewise.fitting.findings.target_range import target_range
from slopewise.fitting.formulas import with_smearing
from slopewise.fitting.outliers import without_outliers
from slopewise.fitting.rows.batches import score
from slopewise.fitting.rows.independence import with_related_rows
from slopewise.fitting.rows.weights import weighed
from slopewise.fitting.shrinkage.flexible import as_table, fit_flexibly
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import FRESH, State
from slopewise.fitting.statistics.information import with_margins
from slopewise.fitting.statistics.ordered_statistics import OrderedInference
from slopewise.fitting.statistics.statistics import Inference, can_infer
from slopewise.fitting.statistics.within_statistics import WithinInference
from slopewise.fitting.validation.folds import Split
from slopewise.fitting.validation.held_out import held_out_context, hold_out, tune_threshold
from slopewise.fitting.validation.overfitting import Judge
from slopewise.fitting.validation.refitting import Refits
from slopewise.fitting.validation.tuning import tune, with_path
from slopewise.inference import metrics
from slopewise.inference.covariance.leverage import Leverages
from slopewise.inference.row_sums import fitted_rows
from slopewise.inference.sample import Sample
from slopewise.model import Model, Record, Statistics, Tuning
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.system import progress
from slopewise.support.system.threads import serial_blas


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


class Fitted(NamedTuple):
    model: Model
    dataset: Dataset  # the rows behind the estimates
    problem: Problem
    found: Fit


@serial_blas
def train(opened: Opened, spec: Spec, state: State, thorough: bool) -> Trained:
    """``thorough`` adds the training figures and the influential rows, at a pass or two more."""
    if (absorbed := absorbed_columns(opened.dataset, spec)) or spec.absorb is not None:
        spec = replace(spec, absorb=absorbed)
    with refusals.advising(spec, opened.dataset):
        refusals.check(spec, opened.dataset)
        return _train(opened, spec, state, thorough)


def prepared(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Note]]:
    """With what the weights mean, and which rows are related. The notes are about the errors."""
    dataset, notes = weighed(dataset, spec)
    return with_related_rows(dataset, spec), notes


def _train(opened: Opened, spec: Spec, state: State, thorough: bool) -> Trained:
    dataset = as_table(opened.dataset, spec) if spec.flexible else opened.dataset
    dataset, on_weights = prepared(dataset, spec)
    used, notes = dataset, list(opened.notes)
    if spec.drop_outliers:
        used, dropped = without_outliers(dataset, spec)
        notes += dropped
    incomplete = missing_values.incomplete_rows(used)
    fit, classical = _final_fits(used, spec, state, incomplete)
    state, on_errors = fit.problem.state, list[Note]()
    statistics = leverages = on_train = held_out = figures = None
    if classical and spec.wants_errors and can_infer(classical.found):
        statistics, leverages = _statistics(classical, thorough, on_errors)
    elif spec.wants_robust_errors or dataset.has("clusters"):
        message = "Standard errors need an exact, unpenalised fit of one target, so there are none."
        on_errors.append(Note("inference", message))
    model, tested = fit.model, classical if classical and statistics else fit
    is_apart, has_errors = tested is not fit, spec.wants_errors and can_infer(fit.found)
    is_withheld = has_errors and classical is not fit and not is_apart
    notes += missing_values.gap_notes(used, incomplete, state.leaves_gaps, is_apart, is_withheld)
    notes += _estimate_notes(model, tested.model)
    notes += exact_fit_notes(tested.model, tested.found, notes)
    notes += on_errors if classical is tested else []
    if statistics is not None:
        notes += on_weights
        notes += reference_notes(tested.problem, tested.found, dataset.plan)
    if fit.found.choice and not spec.absorb and (thorough or isinstance(dataset.plan, Plan)):
        notes += curve_notes(fit.problem, fit.found)
    if thorough:
        if fit.problem.class_weights is None:
            on_train = metrics.score(model.bind(fit.problem.design), fit.problem.raw_source)
        else:
            on_train = score(model, fit.dataset)
    judge = Judge.of(fit.problem, fit.found)
    if spec.held_out is not None:
        for_folds = _for_folds(fit.problem, fit.found)
        fitter = partial(_fold_model, Refits.of(model, fit.problem, fit.found), spec, for_folds)
        held_out, about = hold_out(fitter, dataset, spec.held_out, judge, notes)
        comparable = on_train  # of the same rows as the held-out figures
        if state.leaves_gaps:
            comparable = score(model, used)
        notes += judge.notes(comparable, held_out)
        if held_out:
            figures = about | held_out.figures(model.target)
            unchosen = partial(fit_fold, state=replace(for_folds, choice=None))
            figures |= held_out_context(unchosen, dataset, spec)
    notes += lasso_notes(fit.problem, fit.found, held_out.skill if held_out else None)
    is_counted = dataset.are_counts or model.target.family.response.has_trials
    record = replace(
        model.record,
        settings=spec.to_plain(),
        result=replace(model.record.result, notes=refusals.advised(notes, spec, dataset)),
        way_to_classical=way_to_classical(tested.problem, tested.found),
        columns=describe_columns(dataset, model.design),
        statistics=None if is_apart else statistics,
        importances={} if spec.flexible else pooled_importances(model, fit.dataset),
        train=on_train.figures(model.target) if on_train else None,
        held_out=figures,
        observations=fit.problem.total_weight if is_counted else None,
    )
    model = replace(model, record=record, target_range=target_range(fit.problem))
    if is_apart:
        model = replace(model, classical=_for_tests(tested.model, record, statistics))
    if spec.margins:
        model = with_margins(model, fit.dataset)
    return Trained(
        model,
        on_train,
        held_out,
        leverages=leverages,
        weighing=Weighing.of(fit.problem, fit.found),
        judge=judge,
        sample=_sample(model, dataset, held_out or on_train),
    )


def _sample(model: Model, dataset: Dataset, sums: metrics.Sums | None) -> Sample | None:
    """With the worst mistakes. Rows that are elsewhere take a pass, which a bare fit is spared."""
    if sums is None and dataset.chunk is None:
        return None
    also = sums.mistakes.numbers if sums else np.zeros(0, int)
    return Sample.of_dataset(dataset, model.design, also)


def _final_fits(
    dataset: Dataset, spec: Spec, state: State, incomplete: int
) -> tuple[Fitted, Fitted | None]:
    """What predicts, and what may be tested. The first one's state is for the folds to follow."""
    if not missing_values.can_leave(dataset, spec, incomplete):
        fit = _fit(dataset, spec, state, final=True)
        beside = fit.found.classical
        return fit, _fitted(dataset, fit.problem, beside) if beside else fit
    leaving = replace(state, leaves_gaps=True)
    if spec.asks_for_statistics(dataset.has("clusters")):
        try:
            return (fit := _fit(dataset, spec, leaving, final=True)), fit
        except InputError as error:
            error.args = (f"Among the rows without gaps: {error}",)
            raise
    filled = _fit(dataset, spec, state, final=False)
    if filled.found.penalised and not may_be_tested(filled.problem, filled.found):
        return filled, None
    if filled.found.penalised:  # the classical fit predicts nothing, and needs no threshold
        spec, choice = replace(spec, threshold=0.5), ASKED
    else:
        choice = filled.found.choice or ASKED
    try:
        complete = _fit(dataset, spec, replace(leaving, choice=choice), final=True)
    except InputError:  # as when a class has no complete row
        return filled, None
    if complete.found.penalised:
        return filled, None
    is_filled = filled.found.penalised or missing_values.fills_better(
        filled.model, complete.model, dataset, filled.problem
    )
    return filled if is_filled else complete, complete


def _estimate_notes(model: Model, tested: Model) -> list[Note]:
    """What is said of single coefficients is about those in the table."""
    notes = [*constant_notes(tested), *tested.record.result.notes]
    kinds = {"redundant", "separation", *(note.kind for note in notes)}
    return notes + [
        x for x in model.record.result.notes if tested is not model and x.kind not in kinds
    ]


def _for_tests(classical: Model, beside: Record, statistics: Statistics | None) -> Model:
    record = classical.record
    result = replace(record.result, notes=[])
    record = replace(record, settings=beside.settings, result=result, statistics=statistics)
    return replace(classical, record=replace(record, reason=None))


def _statistics(
    fit: Fitted, with_influence: bool, notes: list[Note]
) -> tuple[Statistics | None, Leverages | None]:
    found, problem = fit.found, fit.problem
    rows, size = fitted_rows(found.objective, found.coef), found.objective.basis.size
    family, said = found.objective.family.for_errors(rows, problem.observations, size)
    if family is not found.objective.family:
        found = replace(found, objective=replace(found.objective, family=family))
    notes += said
    kind = OrderedInference if found.objective.family.response.is_ordered else Inference
    inference = (
        WithinInference(found, found.absorption) if found.absorption else kind(fit.problem, found)
    )
    statistics = inference.statistics(dense_centre(fit.model), with_influence)
    notes += inference.notes
    return statistics, inference.leverages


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


def _fit(dataset: Dataset, spec: Spec, state: State, final: bool) -> Fitted:
    estimated = dataset.where(Chunk.complete) if state.leaves_gaps else dataset
    design, tuning = dataset.learn_design(spec.fit_intercept, estimated), None
    if spec.flexible:
        problem, found = fit_flexibly(dataset, spec, design, state)
    else:
        problem = Problem.of(estimated, spec, design, state)
        found, tuning = _solve(dataset, problem, final)
    model = _fitted(dataset, problem, found).model
    if isinstance(spec.threshold, str):
        fitter = partial(fit_fold, state=_for_folds(problem, found))
        model = replace(model, threshold=tune_threshold(fitter, dataset, spec, found.alpha))
    if tuning:
        model = replace(model, record=replace(model.record, tuning=tuning))
    return Fitted(model, estimated, problem, found)


def _fitted(dataset: Dataset, problem: Problem, found: Fit) -> Fitted:
    model = assemble(dataset, problem, found, problem.source.tally.passes)
    model = with_least_effects(with_smearing(model, problem), problem, found)
    model = with_nested_levels(model, problem, found)
    if problem.state.leaves_gaps:
        model = missing_values.with_gap_terms(model, dataset, problem)
    return Fitted(model, problem.dataset, problem, found)


def _solve(dataset: Dataset, problem: Problem, final: bool) -> tuple[Fit, Tuning | None]:
    spec = problem.spec
    if spec.descent:
        return by_descent(problem, spec.descent, final), None
    if (warm := problem.state.warm) and warm.alpha:
        return estimate(problem, warm.alpha), None
    if spec.alpha == "cv":
        alpha, tuning = tune(dataset, problem)
        found = estimate(problem, alpha)
        return found, with_path(tuning, problem, found) if final else tuning
    if spec.alpha not in ("auto", 0):
        return estimate(problem, spec.alpha), None
    # Standard errors make a coefficient's last digits matter.
    with_tests = final and spec.wants_errors
    return choose(problem, 1e-19 if with_tests else 1e-9, with_tests), None
