"""All that is said of the estimates, in the order in which it is read."""

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.fitting.adjusting import missing_values
from slopewise.fitting.assembling import constant_notes
from slopewise.fitting.choosing import FOR_GAPS
from slopewise.fitting.findings.advice import (
    curve_notes,
    reference_notes,
)
from slopewise.fitting.findings.exact_fits import exact_fit_notes
from slopewise.fitting.fitted import Fitted
from slopewise.fitting.statistics.statistics import can_infer
from slopewise.fitting.statistics.testing import Tests
from slopewise.model import Model
from slopewise.support.notes import Note


def missing_value_notes(
    used: Dataset, incomplete: int, fit: Fitted, classical: Fitted | None, tests: Tests
) -> list[Note]:
    is_apart = tests.of is not fit
    is_testable = can_infer(fit.found) or fit.found.choice == FOR_GAPS
    has_errors = fit.problem.spec.wants_errors and is_testable
    is_withheld = has_errors and classical is not fit and not is_apart
    leaves_gaps, is_tested = fit.problem.state.leaves_gaps, tests.of.problem.state.leaves_gaps
    return missing_values.gap_notes(used, incomplete, leaves_gaps, is_tested, is_withheld)


def estimate_notes(
    fit: Fitted, tests: Tests, earlier: list[Note], on_weights: list[Note], thorough: bool
) -> list[Note]:
    tested, plan = tests.of, fit.dataset.plan
    notes = _of_coefficients(fit.model, tested.model)
    notes += exact_fit_notes(tested.model, tested.found, [*earlier, *notes])
    notes += tests.notes
    if tests.statistics is not None:
        notes += on_weights + reference_notes(tested.problem, tested.found, plan)
    if fit.found.choice and not fit.problem.spec.absorb and (thorough or isinstance(plan, Plan)):
        notes += curve_notes(fit.problem, fit.found)
    return notes


def _of_coefficients(model: Model, tested: Model) -> list[Note]:
    """What is said of single coefficients is about those in the table."""
    notes = [*constant_notes(tested), *tested.record.result.notes]
    kinds = {"redundant", "separation", *(note.kind for note in notes)}
    return notes + [
        x for x in model.record.result.notes if tested is not model and x.kind not in kinds
    ]
