"""The statistics of a fit with ``smooth`` terms, as mgcv gives them.

The covariance is the Bayesian one, and a smooth counts for its effective degrees of freedom (edf).
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.distributions import chi_squared_test
from slopewise.model import Test
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.numerics.linalg import semidefinite_root
from slopewise.terms.designs.design import Design
from slopewise.terms.functions.cubics import MOST_KNOTS
from slopewise.terms.functions.smooth import Smooth

_CRAMPED = 0.9  # of the most edf that the knots allow


def smooth_slots(design: Design) -> dict[str, Array]:
    """By name. The first is the straight line's."""
    placed = design.placed
    return {name: x.slots.start + own for x in placed for name, own in x.term.smooths.items()}


def _grams(smooths: list[Array], block: Block) -> tuple[Array, ...]:
    return tuple(block.dense.columns(slots - 1).gram(block.weights) for slots in smooths)


@dataclass(frozen=True, eq=False)
class Smooths:
    covariance: Covariance
    smooths: dict[str, Array]

    @cached_property
    def _held_back(self) -> dict[str, Array]:
        return dict(zip(self.smooths, self.covariance.held_back, strict=True))

    def _most(self, name: str) -> int:
        family, used = self.covariance.objective.family, self.covariance.objective.basis.origins
        return (family.outputs - family.has_free_shift) * int(
            np.isin(self.smooths[name], used).sum()
        )

    @cached_property
    def edf(self) -> dict[str, float]:
        return {name: self._most(name) - float(np.trace(x)) for name, x in self._held_back.items()}

    @cached_property
    def _grams(self) -> dict[str, Array]:
        """Of each one's curves, after a constant."""
        found = self.covariance.objective.source.reduce(partial(_grams, [*self.smooths.values()]))
        return dict(zip(self.smooths, found, strict=True))

    def test(self, name: str, coef: Array, root: Array, df: float | None) -> Test:
        """That the curve is flat, on as many of its best-known directions as it can use.

        This is the test of Wood (2013), "On p-values for smooth components of an extended
        generalized additive model", with the rank rounded up. Both arrays end in the slots.
        """
        slots = self.smooths[name]
        rank = int(np.ceil(self._most(name) - np.sum(self._held_back[name] ** 2) - 0.05))
        sums = self._grams[name]
        curve = semidefinite_root(sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]).T
        _, sizes, directions = np.linalg.svd(
            (root[..., slots] @ curve).reshape(len(root), -1), False
        )
        rank, statistic = max(rank, 1), None
        if rank <= len(sizes) and sizes[rank - 1] > 1e-9 * sizes[0]:
            whitened = directions[:rank] @ (coef[..., slots] @ curve).ravel() / sizes[:rank]
            statistic = float(whitened @ whitened)
        return chi_squared_test(name, statistic, rank, df)

    def notes(self, design: Design) -> list[Note]:
        """Of those that could use more knots, where the column has the values for them."""
        smooths = (
            (name, part)
            for term in design.terms
            for part in getattr(term, "parts", [term])
            for name in term.smooths
            if isinstance(part, Smooth)
        )
        return [
            Note(
                "smooth",
                f"{name} bends nearly as much as its {term.most_knots} knots allow. Give it "
                f"more, such as k={min(3 * term.most_knots, MOST_KNOTS)}.",
                (name,),
            )
            for name, term in smooths
            if 5 < len(term.knots) == term.most_knots < MOST_KNOTS
            and self.edf[name] > _CRAMPED * self._most(name)
        ]
