"""The covariance of an ordinal model, whose parameters are the basis's and then the cuts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.distributions.ordinal import Ordinal
from slopewise.inference.covariance.clusters import ClusterSums, gradients_by_cluster
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.row_terms import RowTerms
from slopewise.inference.cuts import cut_sums, derivatives, lines_times
from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedRowTerms(RowTerms):
    def _cut_slopes(self, block: Block) -> Array:
        assert isinstance(self.family, Ordinal)
        return derivatives(self.family, self.coef, block).slopes

    def all_slopes(self, block: Block, scores: Array) -> Array:
        return np.vstack([self.slopes(block, scores), self._cut_slopes(block)])

    def meat(self, block: Block, kind: str, mean_leverage: float) -> Array:
        slopes = self._cut_slopes(block)
        weighted = slopes * block.weights * self.unit_weights(block)
        lines = weighted * self.slopes(block, block.scores(self.coef))
        across = self.basis.pull(lines_times(block, lines))
        own = super().meat(block, kind, mean_leverage)
        return np.block([[own, across.T], [across, weighted @ slopes.T]])

    def cluster_gradients(self, block: Block) -> tuple[ClusterSums, ...]:
        rows = block.with_weight()
        slopes = self.slopes(rows, rows.scores(self.coef)) * rows.weights
        return gradients_by_cluster(rows, slopes, self._cut_slopes(rows) * rows.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedCovariance(Covariance):
    @property
    def cuts(self) -> int:
        return len(self.objective.moments.target_sums) - 2

    @cached_property
    def joint_hessian(self) -> Array:
        basis = self.objective.basis
        sums = cut_sums(self.objective, basis.coefficients(self.params))
        across = basis.pull(sums.across)
        return np.block([[self.hessian, across.T], [across, sums.hessian]])

    def in_slots(self, root: Array) -> Array:
        return super().in_slots(root[:, : self.objective.basis.size])

    @cached_property
    def rows(self) -> RowTerms:
        return OrderedRowTerms(**vars(super().rows))
