"""Coefficients as sums of shapes, in whose weights every penalty is a plain ridge."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

import numpy as np

from slopewise.support.arrays import Array, as_slice

FLAT = "flat"  # the kind of what is not shrunk: the intercept, and fixed effects
Key = tuple[str, str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Component:
    """Adds ``shapes @ weights`` to some slots. Its weights are normal, with one variance.

    Only *factored* components enter the dense Hessian. *Disjoint* ones, such as levels, can be
    eliminated from it. Otherwise only their diagonal is kept, which tells much about them, and
    little about *overlapping* ones.
    """

    name: str  # of its term
    kind: str  # the variances of one kind are pulled together
    slots: Array
    shapes: Array  # slots by weights, or only a diagonal; that is all it can be unless factored
    size: float = 1.0  # the variance of the scores, for a variance of 1
    is_pooled: bool = False  # whether its kind has just one variance
    is_graded: bool = False  # whether its shapes fall in size, so that the last may be left out
    layout: Literal["factored", "disjoint", "overlapping"] = "factored"
    category: range | None = None  # all slots of its term, if its levels are to be eliminated
    effects: int = 1  # that each level of that term has

    @property
    def key(self) -> Key:
        return self.name, self.kind

    @property
    def width(self) -> int:
        return int(self.shapes.shape[-1])

    def leading(self, rank: int) -> "Component":
        return replace(self, shapes=self.shapes[:, :rank].copy()) if rank < self.width else self


class Coordinates:
    """Lays out the weights of all components, the factored ones first."""

    def __init__(self, components: Iterable[Component], slots: int) -> None:
        self.components = sorted(components, key=lambda one: one.layout != "factored")
        self.slots = slots
        widths = [one.width for one in self.components]
        self.spans = [
            slice(end - width, end) for width, end in zip(widths, accumulate(widths), strict=True)
        ]
        self.size = sum(widths)
        self.factored = sum(one.width for one in self.components if one.layout == "factored")
        self.owners = np.repeat(np.arange(len(widths)), widths)  # each weight's component
        self.overlaps = np.repeat([one.layout == "overlapping" for one in self.components], widths)
        self._matrices = [
            (as_slice(one.slots), span, one.shapes)
            for one, span in zip(self.components, self.spans, strict=True)
            if one.shapes.ndim == 2
        ]
        diagonal = [one for one in self.components if one.shapes.ndim == 1]
        is_diagonal = np.repeat([one.shapes.ndim == 1 for one in self.components], widths)
        self._weights = as_slice(np.flatnonzero(is_diagonal))
        self._slots = as_slice(np.concatenate([np.zeros(0, int), *(one.slots for one in diagonal)]))
        self._factors = np.concatenate([np.zeros(0), *(one.shapes for one in diagonal)])

    def coefficients(self, weights: Array) -> Array:
        coef = np.zeros((len(weights), self.slots))
        coef[:, self._slots] = weights[:, self._weights] * self._factors
        for slots, span, shapes in self._matrices:
            coef[:, slots] += weights[:, span] @ shapes.T
        return coef

    def pull(self, gradient: Array) -> Array:
        """Lines over the slots, as lines over the weights."""
        pulled = np.empty((len(gradient), self.size))
        pulled[:, self._weights] = gradient[:, self._slots] * self._factors
        for slots, span, shapes in self._matrices:
            pulled[:, span] = gradient[:, slots] @ shapes
        return pulled

    def pull_gram(self, gram: Array) -> Array:
        """Of one matrix, or of a stack of them."""
        if not self._matrices:
            factors = np.outer(self._factors, self._factors)
            return gram[..., self._slots, :][..., self._slots] * factors
        stack = gram.reshape(-1, self.slots, self.slots)
        half = self.pull(gram.reshape(-1, self.slots)).reshape(len(stack), self.slots, self.size)
        whole = self.pull(half.transpose(0, 2, 1).reshape(-1, self.slots))
        return whole.reshape(*gram.shape[:-2], self.size, self.size)

    def pull_diagonal(self, diagonal: Array) -> Array:
        """The same for a diagonal matrix, over the weights that are not factored."""
        pulled = np.zeros((len(diagonal), self.size))
        pulled[:, self._weights] = diagonal[:, self._slots] * self._factors**2
        return pulled[:, self.factored :]

    def by_component(self, values: Array) -> Array:
        return np.bincount(self.owners, values, len(self.components))
