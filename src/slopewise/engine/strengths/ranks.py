"""How many of a graded component's shapes the rows can resolve. The others are left out.

A curve has many knots, but its rough shapes are held so firmly that their weights stay near zero.
Without them a Hessian is a fraction of the size, and the fit all but the same.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Component, Coordinates
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array

_RESOLVED = 0.25  # the least ratio of a shape's variance to that of its estimate
_FEWEST = 1
_LARGER = 4.0 ** np.arange(6)[:, None]  # multiples of a variance, that are tried
_CLEARLY = 3.0  # of log marginal likelihood


def evidence(squares: Array, information: Array, variance: Array | float) -> Array:
    """What a weight at zero would add to the log marginal likelihood, from its squared score."""
    ratios = variance * information
    return (squares * variance / (1 + ratios) - np.log1p(ratios)) / 2


class Ranks:
    """``components`` are in the order of a learner's, and have all their shapes."""

    def __init__(self, components: Sequence[Component], slots: int) -> None:
        self.widths = np.array([one.width for one in components])
        self._graded = np.flatnonzero([one.is_graded for one in components])
        graded = [components[at] for at in self._graded.tolist()]
        self._shapes = Coordinates(graded, slots)
        self._squares = Coordinates((replace(x, shapes=x.shapes**2) for x in graded), slots)

    def wanted(
        self, objective: Objective, coef: Array, unit: float, variances: Array, ranks: Array
    ) -> Array:
        """Of every component. ``unit`` turns the summed loss into a log-likelihood.

        The variance may have been learned from too few shapes, so the others get their say.
        """
        sums = unit * objective.source.reduce(partial(_slot_sums, objective.family, coef))
        shapes, graded, outputs = self._shapes, self._graded, len(coef)
        squares, information = shapes.pull(sums[:outputs]) ** 2, self._squares.pull(sums[outputs:])
        firsts = np.array([span.start for span in shapes.spans])
        is_out = np.arange(shapes.size) >= (firsts + ranks[graded])[shapes.owners]
        tried = _LARGER * variances[graded]
        each = evidence(squares, information, tried[:, None, shapes.owners]).sum(axis=1)
        totals = np.add.reduceat(each * is_out, firsts, axis=1)
        totals[0] += _CLEARLY
        best = tried[totals.argmax(axis=0), np.arange(len(graded))]
        resolved = shapes.by_component(information.mean(axis=0) * best[shapes.owners] > _RESOLVED)
        wanted = self.widths.copy()
        wanted[graded] = np.minimum(np.maximum(resolved, _FEWEST), wanted[graded])
        return wanted


def _slot_sums(family: Family, coef: Array, block: Block) -> Array:
    """The gradient, and then the curvature. A row's entries in a term are shares of one whole."""
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    lines = np.vstack([family.slopes(scores, target), family.curvature(scores, target)])
    lines *= block.weights
    if len(coef) > 1:
        return block.transpose_times(lines)
    return np.vstack([block.transpose_times(line[None]) for line in lines])  # quicker for so few
