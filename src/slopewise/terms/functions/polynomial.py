"""R's ``poly`` and ``scale``: polynomials that are learned from the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.terms.features import Feature
from slopewise.terms.functions.written import FunctionCall, Written
from slopewise.terms.term import weighted_sum
from slopewise.terms.values import Values

Number = TypeVar("Number", Array, Expression)
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Recurrence:
    """Of the polynomials that are orthonormal over some values, by Lanczos's method:
    ``norms[k] * p[k + 1] = (x - centres[k]) * p[k] - norms[k - 1] * p[k - 1]``.

    It has fewer norms than its degree if the values are too few.
    """

    degree: int
    rows: float
    centres: Array
    norms: Array

    @classmethod
    def of(cls, values: Array, weights: Array, degree: int) -> "Recurrence":
        if not (rows := float(weights.sum())):
            return cls(degree, 0, np.zeros(0), np.zeros(0))
        mean = values[0] + weights @ (values - values[0]) / rows
        values, lines = values - mean, np.zeros((degree + 1, len(values)))
        lines[0], centres, norms = np.sqrt(weights / rows), [], []
        for at in range(degree + 1):
            following, earlier = values * lines[at], lines[: at + 1]
            centres.append(following @ lines[at])
            size = np.linalg.norm(following)
            for _ in range(2):  # once leaves rounding behind
                following -= (earlier @ following) @ earlier
            if at == degree or not (norm := np.linalg.norm(following)) > _ROUNDING * size:
                break
            norms.append(norm)
            lines[at + 1] = following / norm
        return cls(degree, rows, mean + np.array(centres), np.array(norms))

    def _gauss_rule(self) -> Array:
        """A few values, and their weights, with the same moments as far as they matter."""
        mean = self.centres[0]
        values, vectors = np.linalg.eigh(np.diag(self.centres - mean) + np.diag(self.norms, -1))
        return np.array([mean + values, self.rows * vectors[0] ** 2])

    def __add__(self, other: "Recurrence") -> "Recurrence":
        if not (self.rows and other.rows):
            return self if self.rows else other
        values, weights = np.hstack([self._gauss_rule(), other._gauss_rule()])
        return Recurrence.of(values, weights, self.degree)


@dataclass(frozen=True, kw_only=True)
class Polynomial(Written):
    """Orthogonal over the training rows, each of length 1; or, if raw, the plain powers."""

    kind = "polynomial"
    functions = ("poly",)
    needs_survey = True

    degree: int = 1
    is_raw: bool = False
    centres: tuple[float, ...] = ()
    norms: tuple[float, ...] = ()
    factor: float = 1.0

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        options = call.options("degree", "raw")
        degree = call.whole(options["degree"], 1, limits.POWER) if "degree" in options else 1
        is_raw = call.switch(options.get("raw"), False)
        return cls(call.node.label, call.arithmetic(), degree=degree, is_raw=is_raw)

    @property
    def slots(self) -> int:
        return self.degree

    def survey(self, values: Values, weights: Array) -> Recurrence:
        numbers = self.argument.values(values)
        return Recurrence.of(numbers, np.ones(len(numbers)), self.degree)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        if self.is_raw:
            return self
        if len(survey.norms) < self.degree:
            raise InputError(
                f"{self.label} needs at least {self.degree + 1} distinct values.",
                column=self.columns[0],
            )
        centres, norms = tuple(survey.centres[:-1].tolist()), tuple(survey.norms.tolist())
        return replace(self, centres=centres, norms=norms, factor=survey.rows**-0.5)

    def _lines(self, x: Number) -> list[Number]:
        lines = [x if self.is_raw else (x - self.centres[0]) / self.norms[0]]
        for at in range(1, self.degree):
            if self.is_raw:
                lines.append(lines[-1] * x)
            else:
                earlier = lines[-2] * self.norms[at - 1] if at > 1 else self.norms[0]
                lines.append(((x - self.centres[at]) * lines[-1] - earlier) / self.norms[at])
        return [line * self.factor for line in lines]

    @np.errstate(over="ignore", invalid="ignore")
    def encode(self, values: Values) -> Array:
        return np.array(self._lines(self.argument.values(values)))

    def expression(self, coef: Array, centre: Array) -> Expression:
        return weighted_sum(self._lines(self.argument.guarded), coef, centre)

    def describe(self) -> str:
        return f"in a polynomial of degree {self.degree}"


@dataclass(frozen=True, kw_only=True)
class Scaled(Polynomial):
    """Less its mean, and over its standard deviation."""

    kind = "scaled"
    functions = ("scale",)

    is_centred: bool = True
    is_divided: bool = True

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        options = call.options("center", "scale")
        is_centred, is_divided = (call.switch(options.get(x), True) for x in ("center", "scale"))
        return cls(call.node.label, call.arithmetic(), is_centred=is_centred, is_divided=is_divided)

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        plain = super().learn(features, survey)
        (mean,), (deviation,), rows = plain.centres, plain.norms, survey.rows
        centre = mean if self.is_centred else 0.0
        size = float(np.hypot(deviation, mean - centre) * np.sqrt(rows / (rows - 1)))
        return replace(self, centres=(centre,), norms=(size if self.is_divided else 1.0,))

    def describe(self) -> str:
        return f"less {self.centres[0]:.6g}, over {self.norms[0]:.6g}"
