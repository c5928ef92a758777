"""Targets that a fit's terms give away together, which no look at plain numbers would show."""

from dataclasses import replace

import numpy as np

from slopewise.data.checks import leaks
from slopewise.families.links import Bounded
from slopewise.fitting.estimation.fit import Fit
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.support.notes import Note


def exact_fit_notes(model: Model, found: Fit, earlier: list[Note]) -> list[Note]:
    objective, design, rows = found.objective, model.design, model.record.rows
    if model.target.classifies or found.penalised or len(design.inputs) < 2:
        return []
    if rows < max(leaks.LEAST_ROWS, objective.basis.size + leaks.SPARE_ROWS):
        return []
    # A nuisance changes the loss's scale, so the history's start does not compare.
    first = objective.at_start.value if objective.family.nuisance else found.solution.history[0]
    if not found.solution.value < leaks.ROUNDING * first:
        return []
    # Without an intercept the solver starts from zero, which a constant alone can beat as far.
    # So it can a start that is beyond the edge of the mean's range.
    if not objective.basis.has_intercept or isinstance(objective.family.link, Bounded):
        skill = metrics.score(replace(model.bind(), coef=found.coef), objective.source).skill
        if skill is None or skill < 1 - leaks.ROUNDING:
            return []
    parts = np.abs(model.coef * model.deviation).max(axis=0)
    names = tuple(g.name for g in design.groups if (parts[g.coefs] > 1e-3 * parts.max()).any())
    if not names or any(note.kind == "leak" and set(names) & set(note.columns) for note in earlier):
        return []
    return [leaks.joint_note(names)]
