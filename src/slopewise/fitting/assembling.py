"""From a solver's estimate to a model."""

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.fitting.estimate import Estimate
from slopewise.fitting.problem import Problem
from slopewise.model import Model, Record, Result
from slopewise.support.arrays import Array, as_slice
from slopewise.support.notes import Note
from slopewise.terms.matrix import FAR_FROM_ZERO


def dense_centre(model: Model) -> Array:
    centre = model.bind().centre
    return np.zeros(model.encoder.dense) if centre is None else centre


def assemble(dataset: Dataset, problem: Problem, found: Estimate, passes: int) -> Model:
    encoder, moments, solution, settings = (
        problem.encoder,
        problem.moments,
        found.solution,
        problem.settings,
    )
    slots, centre = as_slice(encoder.term_slots), np.zeros(encoder.slots)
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
