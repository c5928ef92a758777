"""Weights as a user types them: like ``coef_``, or with a row for each term, as the course does."""

from typing import Any, NamedTuple

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.inputs import check_finite, to_numbers
from slopewise.terms.designs.design import Design


class GivenWeights(NamedTuple):
    coef: Array
    intercept: Array
    is_transposed: bool

    @classmethod
    def of(cls, coef: Any, intercept: Any, outputs: int, terms: int, name: str) -> "GivenWeights":
        """A square matrix fits both layouts, and is taken to be like ``coef_``."""
        coef, intercept = to_numbers(coef, name), to_numbers(intercept, name)
        is_line = coef.ndim < 2 and coef.size == outputs * terms and 1 in (outputs, terms)
        is_usual = is_line or coef.shape == (outputs, terms)
        if not (is_usual or coef.shape == (terms, outputs)) or intercept.size not in (1, outputs):
            raise InputError(
                f"{name} must be a coef of shape ({outputs}, {terms}) or ({terms}, {outputs}), and "
                f"an intercept of shape ({outputs},); not {coef.shape} and {intercept.shape}."
            )
        check_finite(np.append(coef, intercept)[None], name)
        return cls(coef, intercept, not is_usual)

    def lines(self, outputs: int) -> Array:
        """The coefficients, outputs by terms."""
        return self.coef.T if self.is_transposed else self.coef.reshape(outputs, -1)

    def in_slots(self, design: Design, outputs: int) -> Array:
        weights = np.zeros((outputs, design.slots))
        weights[:, design.coef_slots], weights[:, 0] = self.lines(outputs), self.intercept.ravel()
        return weights

    def laid_out(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """A gradient, outputs by terms and outputs, in the shapes that these came in."""
        shared = intercept.sum() if self.intercept.size == 1 else intercept
        coef = coef.T if self.is_transposed else coef.reshape(self.coef.shape)
        return coef[()], np.reshape(shared, self.intercept.shape)[()]
