"""Amounts that are often exactly zero, with a variance proportional to ``mean ^ power``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.families.amounts import SkewedAmount
from slopewise.families.family import Constants
from slopewise.families.glm import ExponentialFamily
from slopewise.families.links import LogLink
from slopewise.support.arrays import Array
from slopewise.support.checks import is_number
from slopewise.support.notes import quote
from slopewise.support.numerics.scalars import exp, log


@dataclass(frozen=True)
class Tweedie(ExponentialFamily):
    power: float = 1.5

    name = "tweedie"
    response = SkewedAmount()
    link = LogLink()
    links = ("identity", "inverse")
    valid_targets = "zero or more"
    has_dispersion = True

    def __post_init__(self) -> None:
        if not (is_number(self.power) and 1 < self.power < 2):
            raise InputError(
                f"power must lie between 1 and 2, not {quote(self.power)}. The model for 1 is "
                "poisson, and for 2 gamma."
            )

    def _parts(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        """The slope is the first less the second."""
        falling = xp.exp(xp.where(target > 0, (1 - self.power) * scores, 0.0))
        return xp.exp((2 - self.power) * scores), target * falling

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        rising, falling = self._parts(scores, target, xp)
        up, down = 2 - self.power, self.power - 1
        least = xp.abs(target) ** up
        return ((rising - least) / up + (falling - least) / down)[..., 0, :], rising - falling

    def curvature(self, scores: Array, target: Array) -> Array:
        rising, falling = self._parts(scores, target)
        return (2 - self.power) * rising + (self.power - 1) * falling

    @staticmethod
    def row_loss(score: float, target: float, constants: Constants) -> tuple[float, float, float]:
        up, down = 2.0 - constants[0], constants[0] - 1.0
        rising, falling = exp(up * score), target * exp(-down * score if target > 0 else 0.0)
        least = exp(up * log(target if target > 0 else 1.0)) * (1.0 if target > 0 else 0.0)
        loss = (rising - least) * (1.0 / up) + (falling - least) * (1.0 / down)
        return loss, rising - falling, up * rising + down * falling

    def is_valid(self, target: Array) -> Array:
        return target >= 0
