"""What every pair of terms would add to the marginal likelihood, from one pass over the rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.strengths.learner import Learner
from slopewise.engine.strengths.projections import projections
from slopewise.families import Family
from slopewise.support.arrays import Array

_SIGNALS = 4.0 ** np.arange(8)  # the variances that are tried, times the information


class Screened(NamedTuple):
    gains: Array  # terms by terms, in log marginal likelihood
    signals: Array  # each pair's best variance, times the information
    information: float  # that the rows hold on a constant score


def screen(learner: Learner, shapes: Any, starts: Array) -> Screened:
    """``shapes`` is sparse, slots by shapes. Each term's shapes begin at its one of ``starts``."""
    objective = learner.objective
    sums, curvature = objective.source.reduce(
        partial(_product_sums, objective.family, learner.fit.coef, shapes)
    )
    unit = learner.rows / (objective.moments.weight * learner.dispersion)
    slopes, curvatures, spreads = sums * unit
    information = max(curvature * unit, 1e-300)
    # The sandwich's correction keeps a few wild rows from electing a pair.
    squares = slopes**2 / np.maximum(spreads / (learner.dispersion * curvatures + 1e-300), 1)
    gains, signals = np.zeros((2, len(starts), len(starts)))
    for signal in _SIGNALS:
        variance = signal / information
        ratios = variance * curvatures
        each = np.sum(squares * variance / (1 + ratios) - np.log1p(ratios), axis=0) / 2
        tried = np.add.reduceat(np.add.reduceat(each, starts, axis=0), starts, axis=1)
        signals[tried > gains] = signal
        gains = np.maximum(gains, tried)
    return Screened(gains, signals, information)


def _product_sums(family: Family, coef: Array, shapes: Any, block: Block) -> tuple[Array, float]:
    """Along the product of every two shapes: the slope, the curvature and the squared slopes."""
    sums, total = np.zeros((3, family.outputs, shapes.shape[1], shapes.shape[1])), 0.0
    for run, values in projections(block, shapes):
        scores, target = run.safe_scores(family, coef), family.expand(run.target)
        slopes = family.loss_and_slopes(scores, target)[1]
        curvatures, squares = family.curvature(scores, target) * run.weights, values**2
        total += float(curvatures.sum()) / family.outputs
        for at, (slope, curvature) in enumerate(zip(slopes, curvatures, strict=True)):
            sums[0, at] += (values.T * (slope * run.weights)) @ values
            for line, weights in enumerate((curvature, slope**2 * run.weights), 1):
                scaled = squares * np.sqrt(weights)[:, None]
                sums[line, at] += scaled.T @ scaled
    return sums, total
