"""Give redundant columns what they explain of the levels' effects, to predict new levels by."""

from dataclasses import replace

import numpy as np

from slopewise.engine.hessian.within import project
from slopewise.engine.solvers.absorbed_newton import whole_aliases
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fixed_effects import Absorption
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.level_effects import to_least_effects
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.terms import Category

_ROUNDING = 1e-6  # of the largest part of a sum


def with_least_effects(model: Model, problem: Problem, found: Fit) -> Model:
    """It predicts the training rows as before, and its tables keep the classical estimates."""
    design = model.design
    has_levels = any(isinstance(term, Category) for term in design.terms)
    if found.penalised or not (has_levels and found.redundant):
        return model
    if not len(aliases := _aliases(model, problem, found)):
        return model
    change, names = to_least_effects(model, aliases, np.column_stack([model.level, model.coef]))
    if not names:  # the redundant columns are the categories over again
        return model
    sizes = np.abs(change[:, 1:]).max(axis=0) * model.deviation
    is_moved = sizes > _ROUNDING * sizes.max()
    takers = [g.name for g in design.groups if g.name not in names and is_moved[g.coefs].any()]
    message = (
        f"To predict new levels of {listing(names)}, the model moves what it can of their effects "
        f"to {listing(takers)}. Known levels are predicted the same either way. The table of "
        "coefficients shows the fit before that move, and coef_ after it."
    )
    record = replace(
        model.record,
        status=model.record.status | _tied(model, is_moved),
        result=replace(
            model.record.result,
            notes=[*model.record.result.notes, Note("redundant", message, names)],
        ),
    )
    level, coef = model.level + change[:, 0], model.coef + change[:, 1:]
    intercept = level - coef @ model.centre
    moved = np.column_stack([intercept - model.intercept, change[:, 1:]])
    return replace(model, intercept=intercept, level=level, coef=coef, moved=moved, record=record)


def _tied(model: Model, is_moved: Array) -> dict[str, list[int]]:
    """The slopes that stand in for a redundant column too, such as age for the year."""
    design = model.design
    slopes = np.flatnonzero(is_moved & ~design.indicators[design.coef_slots]).tolist()
    tied = set(slopes).difference(*model.record.status.values())
    return {"tied": sorted(tied)} if tied else {}


def _aliases(model: Model, problem: Problem, found: Fit) -> Array:
    """Changes of the model's level and coefficients that move no row."""
    design = problem.design
    lines = np.array([item.alias for item in found.redundant]).reshape(-1, design.slots)
    if len(lines) and found.absorption and found.absorption.unbounded.any():
        lines = _of_all_rows(found.absorption, lines)
    aliases = lines[:, np.r_[0, design.coef_slots]]
    if found.centre is not None:
        aliases[:, 0] += (
            aliases[:, 1:] @ model.centre - lines[:, 1 : 1 + design.dense] @ found.centre
        )
    for term, coefs, _ in design.placed:
        if isinstance(term, Category):  # a level without rows keeps the average effect
            own, shares = aliases[:, 1:][:, coefs], term.feature.share_line[term.coef_slots]
            own[:, shares == 0] = (own @ shares)[:, None]
    return aliases


def _of_all_rows(absorption: Absorption, lines: Array) -> Array:
    """The fit set aside the rows of unbounded levels, where a redundant column may yet vary."""
    objective, others = absorption.on_all_rows(), absorption.levels.others
    projection = project(objective, np.zeros_like(lines[:1]), None)
    lines = whole_aliases(objective.basis, projection, lines[:, others])
    squares = objective.source.reduce(lambda block: block.times(lines) ** 2 @ block.weights)
    sizes = np.abs(lines * objective.moments.deviation).max(axis=1)
    return lines[np.sqrt(squares / objective.moments.weight) < _ROUNDING * sizes]
