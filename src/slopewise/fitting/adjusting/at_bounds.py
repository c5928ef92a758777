"""A model within its constraints, to the last digit."""

from dataclasses import replace

import numpy as np

from slopewise.errors import SlopewiseError
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing

_BROKEN = 1e-6  # a slack, beside the strongest term


def bound_slots(problem: Problem, found: Fit) -> Array:
    """Whether each slot is in a condition that holds with nothing to spare."""
    slots = np.zeros(problem.design.slots, bool)
    if (constraints := problem.constraints) and not problem.spec.flexible:
        slots[constraints.slots] = constraints.binding(found.coef, problem.spread)[0].any(axis=0)
    return slots & problem.free & ~found.is_redundant


def with_bounds(model: Model, problem: Problem, found: Fit) -> Model:
    """Rounding is taken out of the coefficients at their bounds, and those are marked."""
    if (constraints := problem.constraints) is None:
        return model
    if constraints.relative_slack(found.coef, problem.spread).min() < -_BROKEN:
        raise SlopewiseError("The fit did not keep to its bounds and directions.")
    if not (marked := bound_slots(problem, found)).any():
        return model
    design, coef = problem.design, found.coef[0].copy()
    for line, lower in zip(*constraints.binding(found.coef, problem.spread), strict=True):
        if (sizes := np.abs(line) * problem.free[constraints.slots]).any():
            last = np.flatnonzero(sizes == sizes.max())[-1]  # it follows from the others
            slot = constraints.slots[last]
            coef[slot] = 0
            coef[slot] = (lower - line @ coef[constraints.slots]) / line[last] + 0.0  # never -0
    places = np.flatnonzero(marked[design.coef_slots]).tolist()
    names = [one.name for one in design.groups if not set(one.coefs).isdisjoint(places)]
    message = f"Held at a bound, where the data alone would go further: {listing(names)}."
    record = replace(
        model.record,
        status={"bound": places} | model.record.status,
        result=replace(
            model.record.result, notes=[*model.record.result.notes, Note("bound", message)]
        ),
    )
    return replace(
        model,
        coef=np.where(marked[design.coef_slots], coef[design.coef_slots], model.coef),
        record=record,
    )
