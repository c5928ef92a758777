"""Targets that several columns give away together, such as a total."""

import numpy as np

from slopewise.data import leaks
from slopewise.fitting.estimate import Estimate
from slopewise.model import Model
from slopewise.support.notes import Note, listing

_UNEXPLAINED = 1e-6  # of the variance: what rounding a sum to cents may leave
_SPARE_ROWS = 10


def exact_fit_notes(model: Model, found: Estimate, earlier: list[Note]) -> list[Note]:
    objective, design, rows = found.objective, model.design, model.record.rows
    if model.target.classifies or found.penalised or len(design.inputs) < 2:
        return []
    if rows < max(leaks.LEAST_ROWS, objective.basis.size + _SPARE_ROWS):
        return []
    if not found.solution.value < _UNEXPLAINED * found.solution.history[0]:
        return []
    parts = np.abs(model.coef * model.deviation).max(axis=0)
    names = tuple(g.name for g in design.groups if (parts[g.coefs] > 1e-3 * parts.max()).any())
    if not names or any(
        note.kind == "leak" and set(names) <= set(note.columns) for note in earlier
    ):
        return []
    verb = "gives" if len(names) == 1 else "together give"
    return [Note("leak", f"{listing(names)} {verb} the target away. {leaks.CURE}", names)]
