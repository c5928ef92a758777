"""The elastic net, with a strength of its own for each coefficient, and blocks, groups and bounds.

Coefficients have the shape ``(outputs, slots)``, and every output bears the same penalty.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from slopewise.engine.constraints import Constraints
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import semidefinite_root

Values = TypeVar("Values", float, Array)


@dataclass(frozen=True, eq=False)
class PenaltyBlock:
    """``b' matrix b / 2`` over distinct slots, never the intercept's.

    The matrix is symmetric and positive semi-definite.
    """

    slots: range | Array
    matrix: Array

    def __post_init__(self) -> None:
        if self.matrix.shape != (len(self.slots),) * 2:
            raise ValueError("A penalty block needs one row and column for each coefficient.")

    @cached_property
    def indices(self) -> Array:
        return np.asarray(self.slots, dtype=np.intp)

    @cached_property
    def root(self) -> Array:
        """``root.T @ root`` is the matrix. By it, a stiff block leaves its null space free."""
        return semidefinite_root(self.matrix)

    def take(self, slots: Array) -> "PenaltyBlock":
        kept = np.isin(self.indices, slots)
        places = np.searchsorted(slots, self.indices[kept])
        return PenaltyBlock(places, self.matrix[np.ix_(kept, kept)])


@dataclass(frozen=True, eq=False)
class PenaltyGroup:
    """The length of ``root @ b`` over all outputs, which sets these slots to zero together."""

    slots: Array
    root: Array

    def take(self, slots: Array) -> "PenaltyGroup":
        kept = np.isin(self.slots, slots)
        return PenaltyGroup(np.searchsorted(slots, self.slots[kept]), self.root[:, kept])


@dataclass(frozen=True, eq=False)
class Penalty:
    """``sum(ridge * b**2) / 2 + sum(lasso * abs(b))``, plus the blocks, which may overlap.

    The *smooth* part is the ridge and the blocks. The lasso, the groups and the constraints have
    *corners*, which call for a proximal solver.
    """

    ridge: Array
    lasso: Array
    blocks: tuple[PenaltyBlock, ...] = ()
    groups: tuple[PenaltyGroup, ...] = ()
    constraints: Constraints | None = None

    @classmethod
    def none(cls, size: int) -> "Penalty":
        return cls(np.zeros(size), np.zeros(size))

    @classmethod
    def elastic_net(cls, alpha: float, l1_ratio: float, units: Array, factors: Array) -> "Penalty":
        """The penalty on ``b * units``, the coefficients of scaled columns."""
        zeros, weights = np.zeros(len(units)), alpha * factors * units
        return cls(
            (1 - l1_ratio) * weights * units if l1_ratio < 1 else zeros,
            l1_ratio * weights if l1_ratio else zeros,
        )

    def __add__(self, other: "Penalty") -> "Penalty":
        assert not (self.constraints and other.constraints)
        return Penalty(
            self.ridge + other.ridge,
            self.lasso + other.lasso,
            (*self.blocks, *other.blocks),
            (*self.groups, *other.groups),
            self.constraints or other.constraints,
        )

    @cached_property
    def has_ridge(self) -> bool:
        return bool(self.ridge.any())

    @cached_property
    def has_lasso(self) -> bool:
        return bool(self.lasso.any())

    @property
    def is_coupled(self) -> bool:
        """Whether its corners may be other than those of single coefficients at zero."""
        return bool(self.groups or self.constraints)

    @property
    def has_corners(self) -> bool:
        return self.has_lasso or self.is_coupled

    @cached_property
    def keeps_finite(self) -> Array:
        """Whether a ridge, a lasso or a group bears on each slot."""
        found = (self.ridge > 0) | (self.lasso > 0)
        for group in self.groups:
            found[group.slots] = True
        return found

    @cached_property
    def has_blocks(self) -> bool:
        return any(block.matrix.any() for block in self.blocks)

    @property
    def has_smooth_part(self) -> bool:
        return self.has_ridge or self.has_blocks

    def value(self, coef: Array) -> float:
        lengths = sum(np.linalg.norm(coef[:, one.slots] @ one.root.T) for one in self.groups)
        return self.smooth_value(coef) + float(np.sum(np.abs(coef) @ self.lasso) + lengths)

    def subgradient(self, coef: Array) -> Array:
        """Of the whole value. A corner adds nothing at zero."""
        found = self.gradient(coef) + self.lasso * np.sign(coef)
        for one in self.groups:
            if length := np.linalg.norm(image := coef[:, one.slots] @ one.root.T):
                found[:, one.slots] += image @ one.root / length
        return found

    def smooth_value(self, coef: Array) -> float:
        squares = float(np.vdot(self.ridge * coef, coef))
        for block in self.blocks:
            squares += float(np.sum((coef[:, block.indices] @ block.root.T) ** 2))
        return 0.5 * squares

    def gradient(self, coef: Array) -> Array:
        """Of the smooth part. That is quadratic, so this is also ``coef @ matrix()``."""
        gradient = self.ridge * coef
        for block in self.blocks:
            gradient[:, block.indices] += coef[:, block.indices] @ block.root.T @ block.root
        return gradient

    def matrix(self) -> Array:
        """The Hessian of the smooth part, slots by slots."""
        matrix = np.diag(self.ridge.astype(np.float64))
        for block in self.blocks:
            matrix[np.ix_(block.indices, block.indices)] += block.matrix
        return matrix

    @cached_property
    def diagonal(self) -> Array:
        """Of ``matrix()``."""
        diagonal = self.ridge.astype(np.float64)
        for block in self.blocks:
            diagonal[block.indices] += block.matrix.diagonal()
        return diagonal

    @cached_property
    def in_blocks(self) -> Array:
        """Whether a block bears on each slot."""
        found = np.zeros(len(self.ridge), dtype=bool)
        for block in self.blocks:
            found[block.indices] |= block.matrix.diagonal() > 0
        return found

    def greatest_curvature(self, scale: Array) -> float:
        """A bound, by Gershgorin's circles, for the smooth part as a function of ``b * scale``."""
        sums = self.ridge / scale
        for block in self.blocks:
            sums[block.indices] += np.abs(block.matrix) @ (1 / scale[block.indices])
        return float((sums / scale).max(initial=0))

    def at_unit_strength(self, scale: Array) -> "Penalty":
        """A smooth penalty on ``b * scale`` that leaves the same directions free."""
        blocks = tuple(
            PenaltyBlock(block.slots, block.matrix / greatest)
            for block in self.blocks
            if (greatest := (block.matrix.diagonal() / scale[block.indices] ** 2).max(initial=0))
        )
        return Penalty(self.keeps_finite * scale**2, np.zeros(len(scale)), blocks)

    def take(self, slots: Array) -> "Penalty":
        """The penalty where all but these sorted slots are zero."""
        blocks = (block.take(slots) for block in self.blocks)
        kept = tuple(block for block in blocks if len(block.slots))
        groups = tuple(own for one in self.groups if len((own := one.take(slots)).slots))
        constraints = self.constraints and self.constraints.take(slots)
        return Penalty(self.ridge[slots], self.lasso[slots], kept, groups, constraints)


def soft_threshold(value: Values, threshold: Values) -> Values:
    """The lasso's proximal step, for arrays, floats and compiled loops alike."""
    return (value - threshold) * (value > threshold) + (value + threshold) * (value < -threshold)
