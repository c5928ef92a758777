"""From a solver's estimate to a model."""

from dataclasses import replace

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.errors import Advice
from slopewise.fitting.edges import edge_notes
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.covariance.smooths import smooth_slots
from slopewise.inference.row_sums import constant_score
from slopewise.model import Model, Record, Result
from slopewise.model.packing import in_single_precision
from slopewise.support.arrays import Array, as_slice
from slopewise.support.notes import Note
from slopewise.terms.designs.matrix_design import FAR_FROM_ZERO


def dense_centre(model: Model) -> Array:
    centre = model.bind().centre
    return np.zeros(model.design.dense) if centre is None else centre


def assemble(dataset: Dataset, problem: Problem, found: Fit, passes: int) -> Model:
    design, moments, solution, spec = (
        problem.design,
        problem.moments,
        found.solution,
        problem.spec,
    )
    slots, centre = as_slice(design.coef_slots), np.zeros(design.slots)
    if found.centre is not None:
        far = np.abs(found.centre) > FAR_FROM_ZERO * moments.deviation[moments.dense]
        centre[moments.dense] = np.where(far & problem.free[moments.dense], found.centre, 0)
    marks = {
        "constant": problem.has_coef & ~problem.free & ~found.coef.any(axis=0),
        "redundant": found.is_redundant,
    }
    if smooths := list(smooth_slots(design).values()):
        marks["smooth"] = np.isin(np.arange(design.slots), np.concatenate(smooths))
        marks["smooth"] &= ~marks["redundant"]
    if found.held.any():
        marks["held"] = found.held
    family = found.objective.family
    notes = [*found.notes, *family.notes(), *edge_notes(found)]
    if not solution.converged and spec.descent is None:
        message = (
            f"The solver stopped short of the optimum: the optimality gap is about "
            f"{solution.gap:.2g}."
        )
        alpha = float(f"{10 * found.alpha or 0.001:.1g}")
        larger = Advice(
            f"A larger penalty, such as alpha={alpha:g}, makes the problem easier.",
            {"alpha": alpha},
        )
        notes.append(Note("convergence", message, advice=(larger,)))
    passes = max(passes, len(solution.history)) if spec.descent else passes
    result = Result(
        converged=solution.converged,
        passes=passes,
        gap=solution.gap,
        method=solution.method,
        history=solution.history,
        accuracy_history=solution.accuracy,
        notes=notes,
    )
    if found.trail:
        epochs, coefs, intercepts = found.trail
        result = replace(
            result, history_epochs=epochs, coef_history=coefs, intercept_history=intercepts
        )
    record = Record(
        rows=moments.rows,
        alpha=found.alpha,
        settings={},
        result=result,
        status={kind: np.flatnonzero(marked[slots]).tolist() for kind, marked in marks.items()},
        penalised=found.penalised,
        weighted=dataset.weights != "none" if family.response.has_trials else problem.is_weighted,
        shrinkage=found.shrinkage,
        reason=found.choice.reason if found.choice else None,
    )
    intercept = found.level_at(0)
    model = Model(
        target=replace(dataset.target, family=family),
        design=design.shrunk() if found.shrinkage or found.starts else design,
        intercept=intercept,
        coef=found.coef[:, slots],
        centre=centre[slots],
        level=found.level_at(centre[moments.dense]) if centre.any() else intercept,
        mean=moments.mean[slots],
        deviation=moments.deviation[slots],
        span=moments.span()[:, slots],
        threshold=0.5 if isinstance(spec.threshold, str) else float(spec.threshold),
        schema=dataset.schema,
        record=record,
        baseline=constant_score(found.objective) if needs_baseline(problem) else 0.0,
    )
    return in_single_precision(model)


def needs_baseline(problem: Problem) -> bool:
    """Whether the model with no terms is more than the mean, or the classes' shares."""
    target = problem.target
    is_binary = target.has_positive_class and problem.class_weights is None
    is_bent = is_binary or not (target.classifies or target.link.has_units)
    return target.family.response.metrics in ("deviance", "pinball") or (
        is_bent and problem.source.has_offset
    )


def constant_notes(model: Model) -> list[Note]:
    if not (constant := model.record.status["constant"]):
        return []
    names = model.design.name_slots(model.design.coef_slots[constant])
    verb = "are" if len(constant) > 1 else "is"
    return [Note("constant", f"{names} {verb} constant, with coefficient 0.")]
