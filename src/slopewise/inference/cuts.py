"""Sums for the cuts of an ordinal model, which are estimated along with the coefficients."""

from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families.distributions.ordinal import CutDerivatives, Ordinal
from slopewise.support.arrays import Array


class CutSums(NamedTuple):
    """Mean derivatives of the loss by every cut but the first."""

    gradient: Array
    across: Array  # by a cut and a slot's coefficient
    hessian: Array


def cut_sums(objective: Objective, coef: Array) -> CutSums:
    family, weight = objective.family, objective.moments.weight
    assert isinstance(family, Ordinal)
    return CutSums(*(one / weight for one in objective.source.reduce(partial(_sums, family, coef))))


def derivatives(family: Ordinal, coef: Array, block: Block) -> CutDerivatives:
    return family.cut_derivatives(block.scores(coef)[0], block.target, block.weights)


def _sums(family: Ordinal, coef: Array, block: Block) -> tuple[Array, Array, Array]:
    slopes, across, hessian = derivatives(family, coef, block)
    return slopes @ block.weights, lines_times(block, across * block.weights), hessian


def lines_times(block: Block, lines: Array) -> Array:
    """``transpose_times``, for a model of two classes too, which has no lines."""
    return block.transpose_times(lines) if len(lines) else np.zeros((0, block.slots))
