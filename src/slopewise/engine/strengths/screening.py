"""What every pair of terms would add to the marginal likelihood, from one pass over the rows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Component, Coordinates
from slopewise.engine.hessian.panels import Panels
from slopewise.engine.strengths.learner import Learner
from slopewise.engine.strengths.ranks import evidence
from slopewise.families import Family
from slopewise.support.arrays import Array

_SIGNALS = 4.0 ** np.arange(10)  # the variances that are tried, times the information


class Screened(NamedTuple):
    gains: Array  # terms by terms, in log marginal likelihood
    signals: Array  # each pair's best variance, times the information
    information: float  # that the rows hold on a constant score


def screen(learner: Learner, sides: Sequence[Component]) -> Screened:
    """Each side has the leading shapes of one term."""
    objective = learner.objective
    coordinates = Coordinates(sides, learner.coordinates.slots)
    shapes = Panels(coordinates, objective.moments.dense.stop)
    starts = [span.start for span in coordinates.spans]
    sums, curvature = objective.source.reduce(
        partial(_product_sums, objective.family, learner.fit.coef, shapes)
    )
    unit = learner.rows / (objective.moments.weight * learner.dispersion)
    slopes, curvatures, spreads = shapes.restored(sums) * unit
    information = max(curvature * unit, 1e-300)
    # The sandwich's correction keeps a few wild rows from electing a pair.
    squares = slopes**2 / np.maximum(spreads / (learner.dispersion * curvatures + 1e-300), 1)
    gains, signals = np.zeros((2, len(starts), len(starts)))
    for signal in _SIGNALS:
        each = evidence(squares, curvatures, signal / information).sum(axis=0)
        tried = np.add.reduceat(np.add.reduceat(each, starts, axis=0), starts, axis=1)
        signals[tried > gains] = signal
        gains = np.maximum(gains, tried)
    return Screened(gains, signals, information)


def _product_sums(family: Family, coef: Array, shapes: Panels, block: Block) -> tuple[Array, float]:
    """Along the product of every two shapes: the slope, the curvature and the squared slopes."""
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    slopes, weights = family.slopes(scores, target), block.weights
    curvatures = family.curvature(scores, target) * weights
    lines = np.array([slopes * weights, np.sqrt(curvatures), slopes * np.sqrt(weights)])
    # Only choices come of these sums, so single precision will do, in units that suit it.
    sizes = np.abs(lines).max(axis=(1, 2), initial=1e-150)
    lines /= sizes[:, None, None]
    lines = np.where(np.abs(lines) > 1e-9, lines, 0).astype(np.float32)
    slopes, roots = lines[0], lines[1:]

    def of_tile(run: Block, rows: slice) -> Array:
        sums = np.empty((3, family.outputs, shapes.size, shapes.size))
        values = shapes.values(run, np.ones(len(run))).astype(np.float32)
        squares, scaled = values**2, np.empty_like(values)
        for at, slope in enumerate(slopes):
            sums[0, at] = values.T @ np.multiply(values, slope[rows, None], out=scaled)
            for line, root in enumerate(roots[:, at, rows, None], 1):
                np.multiply(squares, root, out=scaled)
                sums[line, at] = scaled.T @ scaled
        return sums

    sums = shapes.total(block, of_tile) * np.array([sizes[0], *sizes[1:] ** 2])[:, None, None, None]
    return sums, float(curvatures.sum()) / family.outputs
