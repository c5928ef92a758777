"""Weaken a classifier's learned strengths, all by one factor, where that predicts better.

Where classes are all but separated, as words and embeddings leave them, the posterior is far from
normal. Laplace's approximation then shrinks ten times too much or more.
"""

import math
from copy import copy

import numpy as np

from slopewise.engine.strengths.learner import Learner

_FACTOR, _MOST_STEPS = 3.0, 7
_LEAST_OPTIMISM = 0.1  # the share of the held-out loss that training must hide for a try
_FEW_ROWS = 500  # with no more, the losses are too noisy to interpolate
_NEAR = 1e-3  # the relative gap at which a fit is judged


def loosen(learner: Learner) -> None:
    best = _judged(learner)
    if learner.fit.loss > (1 - _LEAST_OPTIMISM) * best:
        return
    losses = [best + _surprise(learner)]
    for _ in range(_MOST_STEPS):
        variances, fit = learner.variances, copy(learner.fit)
        learner.set_variances(_FACTOR * variances)
        losses.append(_judged(learner) + _surprise(learner))
        if not losses[-1] < losses[-2]:
            learner.variances, learner.fit = variances, fit
            if len(losses) > 2 and learner.rows > _FEW_ROWS:
                learner.set_variances(variances * _FACTOR ** (1 + vertex(*losses[-3:])))
            return


def vertex(first: float, second: float, last: float) -> float:
    """Of the parabola through three rungs' losses, in rungs beyond the last."""
    if not np.isfinite(last):
        return -1.0
    curvature = first - 2 * second + last
    return (first - last) / (2 * curvature) - 1 if curvature > 0 else np.inf


def _surprise(learner: Learner) -> float:
    """What one more row would add, if it were confidently wrong. So few rows earn no certainty."""
    return -math.log(max(learner.fit.loss, 1e-300)) / learner.rows


def _judged(learner: Learner) -> float:
    """The estimated held-out loss near the minimum, to which the fit is moved."""
    learner.fit.approach(_NEAR)
    return learner.fit.held_out_loss(learner.rows)
