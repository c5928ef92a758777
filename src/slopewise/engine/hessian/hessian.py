"""The Hessian of a penalised objective at one point, in the forms that are not by levels.

Its traces against a block of the penalty are sums over the diagonal of its inverse.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.engine.hessian.conjugate_gradients import IsDone, Progress, conjugate_gradients
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

Solve = Callable[[Array], Array]


class Hessian(ABC):
    @abstractmethod
    def solve(self, right: Array) -> Array:
        """For each line."""


class Factored(Hessian):
    """One that is known in full."""

    @property
    @abstractmethod
    def log_determinant(self) -> float: ...

    @property
    @abstractmethod
    def inverse_diagonal(self) -> Array: ...


class Dense(Factored):
    def __init__(self, matrix: Array) -> None:
        self._factor = Factor(matrix)

    @cached_property
    def root(self) -> Array:
        """``root.T @ root`` is the inverse."""
        return self._factor.inverse_root()

    def solve(self, right: Array) -> Array:
        return self._factor.solve_each(right)

    @property
    def log_determinant(self) -> float:
        return self._factor.log_determinant

    @cached_property
    def inverse_diagonal(self) -> Array:
        return np.einsum("ij,ij->j", self.root, self.root)


@dataclass(frozen=True)
class ByProducts(Hessian):
    """One that is too large to form. The lines of the outputs are coupled, and so one system."""

    times: Solve
    precondition: Solve
    is_done: IsDone
    steps: int

    def solve(self, right: Array) -> Array:
        return self.attempt(right)[0]

    def attempt(self, right: Array) -> tuple[Array, bool]:
        """Also whether it got as near as was asked."""
        solution, progress = conjugate_gradients(
            lambda stack: self.times(stack[0])[None],
            lambda stack: self.precondition(stack[0])[None],
            right[None],
            self.is_done,
            self.steps,
        )
        return solution[0], bool(self.is_done(progress)[0])


def by_residual(accuracy: float, progress: Progress) -> Array:
    return progress.size <= accuracy**2 * progress.first_size


def by_gain(share: float, negligible: float, progress: Progress) -> Array:
    """Once a step adds less than this share, allowing for slow progress, or a negligible amount.

    That is the rule of Nash (2000), "A survey of truncated-Newton methods". The residual must
    promise no more, since a few strong directions stall the steps for a while.
    """
    promised = np.maximum(max(progress.steps, 1) * progress.gain, progress.size)
    is_spent = progress.size <= negligible + 1e-20 * progress.gained
    return is_spent | (promised < share * progress.gained)
