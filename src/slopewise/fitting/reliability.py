"""What makes classical estimates unreliable: terms tied to each other, and too few events."""

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.fitting.problem import Problem
from slopewise.inference.covariance import Covariance
from slopewise.inference.hierarchy import Hierarchy
from slopewise.support.arrays import Array
from slopewise.support.linalg import Factor
from slopewise.support.notes import Note, count, listing

_EVENTS_PER_TERM = 10
_HIGH_INFLATION = 10


def variance_inflation(
    problem: Problem, covariance: Covariance, fitted: Array, hierarchy: Hierarchy
) -> tuple[Array, list[Note]]:
    """1 / (1 - R2) of each ``fitted`` term on the others, weighted as the fit weighs the rows."""
    objective, design = covariance.objective, problem.design
    basis, slots = objective.basis, design.coef_slots
    gram = objective.design_gram if problem.target.family.has_free_shift else covariance.hessian
    root = basis.coefficients(Factor(gram).inverse_root())
    spreads = np.full(design.slots, np.nan)
    plain = slice(1, len(basis.plain))
    spreads[basis.plain[1:]] = (
        gram.diagonal()[plain] - gram[0, plain] ** 2 / gram[0, 0]
    ) * basis.scale[basis.plain[1:]] ** 2
    # Slots that derived columns stand in for are inflated a millionfold; their spread is near
    # enough.
    spreads = np.where(np.isnan(spreads), gram[0, 0] * basis.scale**2, spreads)
    inflation = np.where(fitted, (spreads * (root**2).sum(axis=0))[slots], np.nan)
    tied = np.flatnonzero((inflation > _HIGH_INFLATION) & ~design.indicators[slots])
    # That x goes with x^2, or with x:z, is by design, and changes with where zero is.
    shares = hierarchy.unexplained(root[:, slots], tied) if len(tied) else 1
    high = slots[tied[inflation[tied] * shares > _HIGH_INFLATION]]
    if not len(high):
        return inflation, []
    message = (
        f"{design.name_slots(high)} {'are' if len(high) > 1 else 'is'} closely tied to other terms "
        f"(variance inflation above {_HIGH_INFLATION}). Predictions are unharmed, but single "
        "coefficients are uncertain."
    )
    return inflation, [Note("collinearity", message)]


def event_notes(problem: Problem, objective: Objective, observations: float) -> list[Note]:
    totals = objective.moments.target_sums
    terms = objective.basis.size - problem.settings.fit_intercept
    if problem.class_weights is not None:
        totals = totals / problem.class_weights
    events = totals * observations / totals.sum()
    classes = zip(problem.target.coded, events, strict=True)
    if not (few := [name for name, found in classes if found < _EVENTS_PER_TERM * terms]):
        return []
    noun, verb = ("Classes", "have") if len(few) > 1 else ("Class", "has")
    message = (
        f"{noun} {listing(few, 6)} {verb} fewer than "
        f"{_EVENTS_PER_TERM} rows for each of the {count(terms, 'term')} "
        f"({events.min() / terms:.2g} at the least), so estimates and p-values may be unreliable."
    )
    return [Note("few_events", message)]
