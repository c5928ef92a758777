"""Strengths of curves and pairs, whose weights are so many that each Hessian and factor counts."""

from collections.abc import Sequence

import numpy as np

from slopewise.engine.components import Component, Coordinates
from slopewise.engine.hessian.posterior import contrast_share
from slopewise.engine.objective import Objective
from slopewise.engine.strengths.learner import Learner, Start
from slopewise.engine.strengths.ranks import Ranks
from slopewise.engine.strengths.secant_ridge import SecantRidge
from slopewise.support.arrays import Array

_COLD_CYCLES, _OUTGROWN = 3, 1.5
_INNER_ROUNDS, _FARTHEST = 8, 10.0  # the factor by which a variance may leap
_NEGLIGIBLE = 0.3  # of log-likelihood
_SETTLED, _SETTLED_BY_ROW = 1.0, 1e-3  # about four times what a round gains


def suits_grading(objective: Objective, components: Sequence[Component]) -> bool:
    """A family's own parameters, and levels that are eliminated, need the exact Hessian."""
    is_exact = objective.family.has_auxiliary or any(one.category for one in components)
    return not is_exact and any(one.is_graded for one in components)


class GradedLearner(Learner):
    """It keeps only the shapes that the rows resolve, and gets several rounds from one factor."""

    fit: SecantRidge

    def __init__(
        self,
        objective: Objective,
        rows: float,
        components: Sequence[Component],
        start: Start | None = None,
    ) -> None:
        super().__init__(objective, rows, components, start, SecantRidge)

    def _begin(self, weights: Array) -> None:
        self._whole = self.coordinates.components  # with all their shapes
        self._ranks = Ranks(self._whole, self.coordinates.slots)
        known = self._start.weights
        ranks = [known[x.key].shape[1] if x.key in known else x.width for x in self._whole]
        self._take(weights, self._wanted_ranks(weights, np.array(ranks)))
        if not self._start.variances:  # the first ones are a guess
            self._graded_at[:] = 0

    def unresolved(self) -> dict[str, Array]:
        each = zip(self._whole, self.coordinates.components, self.variances, strict=True)
        return {
            whole.name: variance * np.sum(whole.shapes[:, kept.width :] ** 2, axis=1)
            for whole, kept, variance in each
            if whole.is_graded
        }

    def _wanted_ranks(self, weights: Array, ranks: Array) -> Array:
        unit = self.rows / (self.objective.moments.weight * self.dispersion)
        coef = self.coordinates.coefficients(weights)
        self._graded_at = self.variances / self.dispersion
        return self._ranks.wanted(self.objective, coef, unit, self.variances, ranks)

    def _take(self, weights: Array, ranks: Array) -> None:
        """Go on with so many of each component's shapes."""
        old = self.coordinates
        self.coordinates = Coordinates(map(Component.leading, self._whole, ranks), old.slots)
        kept = np.zeros((len(weights), self.coordinates.size))
        for before, after, rank in zip(old.spans, self.coordinates.spans, ranks, strict=True):
            own = weights[:, before][:, :rank]
            kept[:, after][:, : own.shape[1]] = own
        super()._begin(kept)

    def _regrade(self) -> bool:
        """Other ranks take a new curvature, so they wait for one unless they are far too low."""
        ranks, weights = np.bincount(self.coordinates.owners), self.fit.point.params
        has_grown = (self.variances / self.dispersion > _OUTGROWN**2 * self._graded_at) & (
            ranks < self._ranks.widths
        )
        if not (self.fit.is_outdated or has_grown.any()):
            return False
        wanted = self._wanted_ranks(weights, ranks)
        if is_due := self.fit.is_outdated or bool((wanted > _OUTGROWN * ranks + 2).any()):
            self._take(weights, wanted)
        return is_due

    def learn(self, cycles: int) -> None:
        """A cycle factors the Hessian once. One will do from variances that were estimated."""
        change = self._cycle()
        for _ in range(0 if self._start.variances else min(cycles, _COLD_CYCLES) - 1):
            if not self._regrade() and change < _SETTLED + _SETTLED_BY_ROW * self.rows:
                break
            change = self._cycle()

    def conclude(self) -> None:
        """A new curvature that is due anyway is worth another cycle."""
        for _ in range(_COLD_CYCLES):
            if not self.fit.is_outdated:
                self._come_near()
            if not (self.fit.is_outdated and self._regrade()):
                break
            self._cycle()

    def _come_near(self) -> None:
        self.fit.come_near(_NEGLIGIBLE * self.dispersion / self.rows)

    def _cycle(self) -> float:
        self._come_near()
        self.edf, old = self.fit.edf(), self.dispersion
        return self._update_dispersion() + self._leap(old / self.dispersion)

    def _leap(self, gain: float) -> float:
        """Further rounds, as if each weight were estimated alone. Tipping and Faul (2003), "Fast
        marginal likelihood maximisation for sparse Bayesian models", do so for one at a time.

        ``gain`` is the factor by which the information has grown since the edf were found.
        """
        family, coordinates, old = self.objective.family, self.coordinates, self.variances
        outputs, owners = family.outputs * contrast_share(family), coordinates.owners
        shares, squares = (
            np.minimum(self.edf / outputs, 1),
            np.sum(self.fit.point.params**2, axis=0),
        )
        new = old
        for _ in range(_INNER_ROUNDS):
            ratios = (gain * new / old)[owners]
            growth = ratios / (1 + (ratios - 1) * shares)  # of each weight, and of its edf
            edf = coordinates.by_component(self.edf * growth)
            new = self._updated(new, coordinates.by_component(squares * growth**2), edf)
            new = np.clip(new, old / _FARTHEST, old * _FARTHEST)
        self.set_variances(new)
        return float(edf @ np.log(new / old) ** 2)
