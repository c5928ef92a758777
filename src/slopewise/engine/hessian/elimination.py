"""A Hessian whose large categories are eliminated: only the other terms' complement is dense."""

from functools import cached_property, partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.hessian import Dense, Factored
from slopewise.engine.hessian.level_sums import LevelGram, LevelSums
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.objective import Objective
from slopewise.families import Family
from slopewise.support.arrays import Array

ABSENT = 1e100  # a ridge, for a slot that has no coefficient


class Eliminated(Factored):
    """A line has the other terms first, and then the levels."""

    def __init__(self, system: LevelSystem, across: Array, others: Array) -> None:
        """``others`` is the other terms' own part, and ``across`` is those by levels."""
        self.system, self.means = system, system.solved(across, others.diagonal())[0]
        self.complement = Dense(others - across @ self.means.T)

    def solve(self, right: Array) -> Array:
        first, own = np.split(right, [len(self.means)], axis=1)
        first = self.complement.solve(first - own @ self.means.T)
        return np.hstack([first, self.system.solve(own) - first @ self.means])

    @property
    def log_determinant(self) -> float:
        return self.system.log_determinant + self.complement.log_determinant

    @cached_property
    def spread(self) -> Array:
        """``spread.T @ spread`` is what the other terms add to the levels' part of the inverse."""
        return self.complement.root @ self.means

    @property
    def inverse_diagonal(self) -> Array:
        own = self.system.inverse_diagonal + np.einsum("ij,ij->j", self.spread, self.spread)
        return np.r_[self.complement.inverse_diagonal, own]


def measure_levels(
    objective: Objective, levels: Levels, coef: Array
) -> tuple[LevelGram, Array, Array]:
    """Of the summed loss: the levels' part, the other slots by levels, and the others' own."""
    sums, others = objective.source.reduce(partial(_sums, objective.family, levels, coef))
    gram = LevelGram.of(levels, sums, objective.source.shape)
    return gram, np.vstack([sums.totals, sums.across]), others


def _sums(family: Family, levels: Levels, coef: Array, block: Block) -> tuple[LevelSums, Array]:
    weights = block.curvatures(family, coef)[0]
    own = LevelSums.of(levels, block, levels.codes(block), weights)
    return own, block.columns(levels.others).gram(weights)
