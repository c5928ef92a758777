"""A straight line through the scores of a text model of two classes, where they need one.

A ridge on words that all but separate the classes leaves new rows too near the commoner one. The
line is that of Platt (1999), "Probabilistic outputs for support vector machines", fitted to the
scores that the rows would have had if they had been left out.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.strengths.held_out import left_out_variance
from slopewise.families import Family, Logistic
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.state import Recalibration
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

_SCORES = np.arange(-1024, 1025) / 32
_CLEARLY = 4.6  # of log-likelihood: chance gains this with two parameters once in a hundred
_WORTHWHILE = 0.02  # a share of the loss
_STEPS = 30


def platt_line(problem: Problem, found: Fit, rows: float) -> Recalibration | None:
    """``rows`` is how many the weights count as."""
    objective, family = found.objective, found.objective.family
    is_plain = problem.spec.fit_intercept and not problem.source.has_offset
    if type(family) is not Logistic or not is_plain or found.shrinkage is None:
        return None
    variance = left_out_variance(objective, found.coef, found.shrinkage.edf / rows)
    counts = objective.source.reduce(partial(_left_out_counts, family, found.coef, variance))
    counts *= rows / counts.sum()
    # Platt's targets stop short of 0 and 1, which keeps the line finite where all rows are right.
    sizes = counts.sum(axis=1)
    targets = np.array([1, sizes[1] + 1]) / (sizes + 2)
    weights, positives = counts.sum(axis=0), targets @ counts
    design, line = np.c_[np.ones(len(_SCORES)), _SCORES], np.array([0.0, 1.0])

    def loss(line: Array) -> float:
        return float(weights @ np.logaddexp(0, design @ line) - positives @ design @ line)

    before = loss(line)
    for _ in range(_STEPS):
        chances = family.link.mean(design @ line)
        hessian = design.T * (weights * chances * (1 - chances)) @ design
        step = np.linalg.lstsq(hessian, (positives - weights * chances) @ design, rcond=None)[0]
        line = min((line + length * step for length in (1, 0.25, 0.05, 0)), key=loss)
    is_better = before - loss(line) > max(_CLEARLY, _WORTHWHILE * before)
    return Recalibration(*line.tolist()) if is_better and line[1] > 0 else None


def _left_out_counts(family: Family, coef: Array, variance: float, block: Block) -> Array:
    """The weight of each class at each score."""
    scores = block.scores(coef)
    moved = scores[0] + variance * family.slopes(scores, family.expand(block.target))[0]
    places = np.searchsorted((_SCORES[:-1] + _SCORES[1:]) / 2, moved)
    cells = block.target.astype(np.intp) * len(_SCORES) + places
    return np.bincount(cells, block.weights, 2 * len(_SCORES)).reshape(2, -1)


def recalibrated(found: Fit, line: Recalibration | None) -> Fit:
    if line is None:
        return found
    coef = line.slope * found.coef
    coef[:, 0] += line.shift
    message = (
        "The probabilities were recalibrated on left-out rows: the log-odds of the shrunk fit were "
        f"multiplied by {line.slope:.2f}, and then shifted by {line.shift:+.2f}."
    )
    notes = [*found.notes, Note("shrunk", message)]
    return replace(found, solution=replace(found.solution, params=coef), notes=notes)
