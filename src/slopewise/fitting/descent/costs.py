"""The cost that a descent follows, and its gradient, at any weights in the data's units."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.descent import cost_factor
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.families.target import Target
from slopewise.fitting.descent.descending import is_scaled
from slopewise.fitting.descent.given_weights import GivenWeights
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem, weigh_classes
from slopewise.support.arrays import Array
from slopewise.support.system.threads import serial_blas
from slopewise.terms.designs.design import Design


@dataclass(frozen=True, eq=False)
class Weighing:
    """What a fit adds to the plain mean loss."""

    design: Design  # whose slots the penalty is on
    penalty: Penalty | None = None
    class_weights: Array | None = None

    @classmethod
    def of(cls, problem: Problem, found: Fit) -> "Weighing":
        """Only a penalty that was asked for counts."""
        is_asked = problem.spec.alpha not in ("auto", 0)
        penalty = found.objective.penalty if is_asked else None
        if is_asked and (problem.has_coef & ~problem.free).any() and not is_scaled(problem):
            penalty = penalty_on_all(problem, found.alpha)
        return cls(problem.design, penalty, problem.class_weights)

    def penalised(self, coef: Array) -> tuple[float, Array | float]:
        """The penalty of these coefficients, and its gradient."""
        if self.penalty is None:
            return 0.0, 0.0
        slots = np.zeros((len(coef), self.design.slots))
        slots[:, self.design.coef_slots] = coef
        slopes = self.penalty.subgradient(slots)
        return self.penalty.value(slots), slopes[:, self.design.coef_slots]


def penalty_on_all(problem: Problem, alpha: float) -> Penalty:
    """A fit leaves out the columns that are constant in its rows, but a cost may weigh them."""
    whole = copy(problem)
    whole.free = problem.free | problem.has_coef
    for derived in ("factors", "groups"):
        vars(whole).pop(derived, None)
    return whole.penalty(alpha)


class CostAndGradient(NamedTuple):
    cost: float
    gradient: tuple[Array, Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class CostFunction:
    target: Target
    design: Design
    source: Source  # of rows that are neither centred nor weighed by class
    weighing: Weighing

    @serial_blas
    def at(self, coef: Any, intercept: Any) -> CostAndGradient:
        family, design = self.target.family, self.design
        given = GivenWeights.of(coef, intercept, family.outputs, design.size, "The weights")
        sign = 1 if self.target.positive else -1
        lines = sign * given.lines(family.outputs)
        slots = design.spread(lines)
        slots[:, 0] = sign * given.intercept.ravel()
        totals = self.source.reduce(partial(_sums, family, slots, self.weighing.class_weights))
        if not totals[0]:
            raise InputError("There are no rows with a weight to take the cost of.")
        loss, slopes = totals[1] / totals[0], totals[2:].reshape(slots.shape) / totals[0]
        penalty, pull = self.weighing.penalised(lines)
        factor = cost_factor(family)
        by_coef = slopes[:, design.coef_slots] + pull
        gradient = given.laid_out(sign * factor * by_coef, sign * factor * slopes[:, 0])
        return CostAndGradient(float(factor * (loss + penalty)), gradient)


def _sums(family: Family, slots: Array, class_weights: Array | None, block: Block) -> Array:
    """The weight, the loss, and then the gradient."""
    if class_weights is not None:
        block = weigh_classes(block, class_weights)
    loss, _, slopes = block.loss_sums(family, slots)
    return np.r_[block.weights.sum(), loss, slopes.ravel()]
