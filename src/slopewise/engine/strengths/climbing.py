"""Variances for words, by the estimated loss on rows left out.

Words all but separate the classes. Laplace's approximation is poor there: the variance that it
favours is 3 to 30 times too small.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from slopewise.engine.components import FLAT, Component
from slopewise.engine.objective import Objective
from slopewise.engine.strengths.dual_ridge import DualRidge, suits_dual
from slopewise.engine.strengths.learner import Learner, Start
from slopewise.engine.strengths.loosening import vertex
from slopewise.engine.strengths.wide_ridge import WideRidge
from slopewise.support.arrays import Array

_FIRST_SHARE = 0.8  # of the noise, for rows of length 1
_FACTOR, _MOST_RUNGS = 3.0, 6
_NEAR = 3e-3  # the relative gap at which a fit is judged


class Climber(Learner):
    """Raises the variances of the ``terms`` together, for as long as that predicts better.

    Their ratios, and all other variances, are still those of the marginal likelihood.
    """

    def __init__(
        self,
        objective: Objective,
        rows: float,
        components: Sequence[Component],
        start: Start | None,
        terms: Collection[str],
        known: Mapping[str, float],
    ) -> None:
        """``known`` are variances, by kind, from all the rows of which these are a fold."""
        super().__init__(objective, rows, components, start)
        components = self.coordinates.components
        is_dual = start is None and suits_dual(objective, self.coordinates)
        self._wide = DualRidge(self.fit) if is_dual else WideRidge(self.fit)
        self.fit = self._wide
        self._climbs = np.array([one.name in terms for one in components])
        self._is_alone = sum(one.kind != FLAT for one in components) == 1
        self._is_settled = start is not None or bool(known)
        if known:
            pairs = zip(components, self.variances, strict=True)
            self.set_variances(np.array([known.get(one.kind, own) for one, own in pairs]))
            self._wide.is_rough = self._is_alone
            if not self._is_alone:
                self._wide.approach(_NEAR)

    def learn(self, cycles: int) -> None:
        if not self._is_settled:
            self._is_settled = True
            self._climb()
        if not (self._is_alone and self._climbs.any()):
            super().learn(cycles)

    def _climb(self) -> None:
        first = _FIRST_SHARE * self._start.noise / np.sqrt(self.objective.family.outputs)
        self.variances[self._climbs] = first
        losses = [self._rung(1), self._rung(_FACTOR)]
        if not losses[1] < losses[0]:
            below = self._rung(_FACTOR**-2)
            if below > losses[0]:
                self._scale(_FACTOR ** -vertex(losses[1], losses[0], below))
            else:  # the words say little, and then the approximation holds
                self._climbs[:] = False
                self.fit = self._wide = WideRidge(self._wide)
            return
        ahead = np.inf
        while ahead > 0.5 and len(losses) < _MOST_RUNGS:
            losses.append(self._rung(_FACTOR))
            ahead = vertex(*losses[-3:])
        self._scale(_FACTOR ** min(ahead, 0.5))

    def _scale(self, factor: float) -> None:
        self.set_variances(np.where(self._climbs, factor, 1) * self.variances)

    def _rung(self, factor: float) -> float:
        fit = self._wide
        self._scale(factor)
        fit.approach(_NEAR)
        if self._is_alone:
            return fit.held_out_loss(self.rows)
        fit.forget_curvature()
        self.edf = fit.edf()
        loss = fit.estimated_loss(self.edf, self.rows)
        self._update(fit.point.params)
        return loss

    def _update(self, weights: Array) -> float:
        old = self.variances
        super()._update(weights)
        edf = self.coordinates.by_component(self.edf)
        if self._climbs.any():
            changes = np.log(old / self.variances)[self._climbs]
            self._scale(float(np.exp(np.average(changes, weights=edf[self._climbs]))))
        return float(edf @ np.log(self.variances / old) ** 2)
