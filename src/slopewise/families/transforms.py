"""A target that is fitted as its logarithm or its root, and predicted in its own units.

The mean of a row is not the inverse of its score, so a correction is learned from the residuals:
Duan (1983), "Smearing estimate: a nonparametric retransformation method".
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.families.links import Link
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, call


@dataclass(frozen=True, kw_only=True)
class Transform(Link):
    """The fitted target is ``function(factor * y + shift)``."""

    label: str
    function: str  # "log", "sqrt" or "identity"
    factor: float = 1.0
    shift: float = 0.0
    correction: float = 0.0  # the log of the smearing factor, or the mean squared residual
    correction_error: float = 0.0  # its standard error, given the scores

    score_name = "change"

    def __post_init__(self) -> None:
        numbers = [self.factor, self.shift, self.correction, self.correction_error]
        if self.function not in ("log", "sqrt", "identity") or not np.isfinite(numbers).all():
            raise ValueError("the target's transform is not known")
        if not self.factor:
            raise ValueError("the target's transform has no inverse")

    @np.errstate(all="ignore")
    def scores(self, means: Array) -> Array:
        inner = self.factor * means + self.shift
        return {"log": np.log, "sqrt": np.sqrt, "identity": np.positive}[self.function](inner)

    def inverse(self, scores: Array, correction: Any = 0.0, xp: Any = np) -> Array:
        if self.function == "log":
            scores = xp.exp(scores + correction)
        elif self.function == "sqrt":
            scores = xp.where(scores < 0, 0.0, scores) ** 2 + correction
        return (scores - self.shift) / self.factor

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return self.inverse(scores, self.correction, xp)

    def expression(self, scores: Expression) -> Expression:
        if self.function == "log":
            scores = call("exp", scores + self.correction)
        elif self.function == "sqrt":
            root = call("greatest", scores, 0.0)
            scores = root * root + self.correction
        return (scores - self.shift) / self.factor

    def mean_bounds(self, scores: Array, half: Array, reach: float) -> Array:
        """From ``half`` an interval of the scores; it is ``reach`` standard errors."""
        signs, own = np.array([-1, 1])[:, None, None], reach * self.correction_error
        if self.function != "sqrt":
            return np.sort(self.mean(scores + signs * np.hypot(half, own)), axis=0)
        middle = self.mean(scores)
        widths = np.hypot(self.mean(scores + signs * half) - middle, own / self.factor)
        return np.sort(middle + signs * np.sign(self.factor) * widths, axis=0)

    def residual_sums(self, residuals: Array, weights: Array) -> Array:
        """What ``learned`` needs of some rows. They merge with ``+``."""
        smeared = np.exp(residuals) if self.function == "log" else residuals**2
        lines = np.array([np.ones_like(residuals), smeared, residuals])
        return np.array([(lines * weights**power) @ lines.T for power in (1, 2)])

    def learned(self, sums: Array, weights_are_counts: bool) -> Self:
        if self.function == "identity":
            return self
        weight, mean = sums[0, 0, 0], sums[0, 0, 1] / sums[0, 0, 0]
        # A row's influence. Through the intercept, it also moves every residual.
        influence = np.array([-1, 1 / mean, -1] if self.function == "log" else [-mean, 1, 0])
        variance = influence @ sums[0 if weights_are_counts else 1] @ influence / weight**2
        return replace(
            self,
            correction=float(np.log(mean) if self.function == "log" else mean),
            correction_error=float(np.sqrt(max(variance, 0))),
        )

    def of_quantile(self) -> Self:
        if self.factor < 0:
            raise InputError(
                f"{self.label} reverses the order of the targets, and so their quantiles. Fit the "
                "target as it is."
            )
        return self

    def describe(self, target: str) -> str:
        how = ""
        if self.correction and self.function == "log":
            factor = np.exp(min(self.correction, 700))
            how = f", by Duan's smearing: exp of the linear predictor, times {factor:.4g}"
        elif self.correction and self.function == "sqrt":
            how = (
                ": the linear predictor squared, plus the mean squared residual, "
                f"{self.correction:.4g}"
            )
        return (
            f"The coefficients are for {self.label}. Predictions and quality figures are for "
            f"{target} itself{how}."
        )
