"""What the likelihoods of mixed models share. Their sums are totals, not means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopewise.engine.hessian.elimination import Eliminated
from slopewise.engine.hessian.level_sums import LevelGram
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.mixed.roots import Layout, Roots
from slopewise.engine.objective import Objective, Point
from slopewise.errors import SlopewiseError
from slopewise.families import Family
from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedObjective:
    objective: Objective  # of the loss alone
    layout: Layout
    lines: Array  # for each fixed parameter, the coefficients of the other slots
    ridge: Array  # on those parameters, as of a smooth

    def coef(self, fixed: Array, effects: Array) -> Array:
        levels = self.layout.levels
        coef = np.empty((1, levels.slots))
        coef[0, levels.others], coef[0, levels.own] = fixed @ self.lines, effects
        return coef

    def split(self, gradient: Array) -> tuple[Array, Array]:
        """A line over the slots, by the fixed parameters and by the effects."""
        levels = self.layout.levels
        return self.lines @ gradient[levels.others], gradient[levels.own]

    def system(self, gram: LevelGram, roots: Roots) -> LevelSystem:
        scaled = gram.scaled(roots.matrices)
        return LevelSystem(scaled, np.ones(len(gram.levels.own)), is_factored=True)

    def hessian(
        self, system: LevelSystem, roots: Roots, across: Array, others: Array
    ) -> Eliminated:
        """``across`` and ``others`` are by the slots."""
        own = self.lines @ others @ self.lines.T + self.ridge
        return Eliminated(system, roots.pull(self.lines @ across), own)


class Mode(NamedTuple):
    """The likeliest coefficients at some parameters, and what was found on the way."""

    point: Point
    roots: Roots
    fixed: Array
    effects: Array
    system: LevelSystem
    family: Family
    dispersion: float
    loss: float
    information: Callable[
        [], Array
    ]  # about the Hessian, by the parameters that are not fixed terms

    @property
    def edf(self) -> float:
        """The effective degrees of freedom: a little more, since the fixed terms count in full."""
        return len(self.fixed) + float(np.sum(1 - self.system.inverse_diagonal))


class Marginal(ABC):
    """Minus the log of the marginal likelihood. The first parameters are the roots' entries."""

    def __init__(self, mixed: MixedObjective, fixed: Array, effects: Array) -> None:
        """The coefficients are to start from."""
        self.mixed, self._start = mixed, (fixed, effects)
        self._mode: Mode | None = None
        self._least = np.inf

    @abstractmethod
    def _find(self, params: Array, fixed: Array, effects: Array) -> Mode: ...

    @abstractmethod
    def curvature(self, params: Array) -> Array:
        """About the Hessian."""

    @abstractmethod
    def fixed_covariance(self, mode: Mode) -> Array:
        """Of the fixed parameters, if the others were known."""

    def parameters(self, entries: Array) -> Array:
        return entries

    @cached_property
    def examined(self) -> Array:
        """The parameters whose second derivatives are worth finding by differences."""
        return np.arange(self.mixed.layout.size)

    def mode(self, params: Array) -> Mode:
        """Each search starts from the best so far, since a trial step may be wild."""
        if self._mode is None or not np.array_equal(self._mode.point.params, params):
            self._mode = None  # free the old one first
            self._mode = mode = self._find(params, *self._start)
            if mode.point.value < self._least:
                self._least, self._start = mode.point.value, (mode.fixed, mode.effects)
        return self._mode

    def evaluate(self, params: Array) -> Point:
        try:
            return self.mode(params).point
        except SlopewiseError:
            if self._least == np.inf:
                raise
            return Point(params, np.inf, np.zeros(len(params)))

    def relative(self, decrease: float, value: float) -> float:
        """A difference of log-likelihoods has no units."""
        return max(decrease, 0.0)


def used_by(blocks: list[Array]) -> list[Array]:
    """What the rows tell of each level's ``u``, from the blocks of the inverse Hessian."""
    return [np.eye(len(own))[..., None] - own for own in blocks]
