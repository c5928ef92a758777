"""The covariance of the estimate, classic or robust, and the influence of single rows.

A covariance is held as a root ``R`` with ``R'R`` equal to it. Variances are then sums of
squares, which cannot cancel however collinear the columns are.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.objective import Basis, Objective, sums
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.inference.covariance.absorbed import Absorbed, CountedLevels
from slopewise.inference.covariance.row_terms import (
    MOST_INFLUENTIAL,
    Information,
    RowTerms,
    information_of,
)
from slopewise.inference.covariance.score_variances import has_few_entries
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_SKETCHED, _SHORTLIST = 16, 200  # random directions, and the rows that they pick out
_FREE_WORK, _MOST_WORK = 1e8, 1e9  # operations, on leaving out rows with several scores


def _information_gram(
    information: Information, family: Family, basis: Basis, coef: Array, block: Block
) -> Array:
    weights = information(block.safe_scores(family, coef), family.expand(block.target))[0]
    return sums.gram(block, basis, weights * block.weights)


class Clustered(NamedTuple):
    root: Array
    counts: list[int]  # of the clusters in each way
    negative: Array | None  # the root of what two ways gave below zero, which is left out


class RowLeverages(NamedTuple):
    greatest: float  # short of 1
    lone_pulls: Array  # lines of slot coefficients, of the rows that leave no residual


@dataclass(frozen=True, eq=False, kw_only=True)
class Covariance:
    objective: Objective
    params: Array
    counts: bool
    class_weights: Array | None
    observations: float
    absorbed: Absorbed | None = None  # if the objective is what is left within levels
    levels: LevelSystem | None = None  # of those
    follows_fixest: bool = False  # in what its corrections count, as where ``absorb`` was given
    is_robust: bool = False
    smooths: tuple[Array, ...] = ()  # the slots of each

    @property
    def cuts(self) -> int:
        """The parameters that follow those of the basis."""
        return 0

    @property
    def factored(self) -> int:
        """The parameters that are not absorbed."""
        outputs = self.objective.family.outputs - self.objective.family.has_free_shift
        return outputs * self.objective.basis.size + self.cuts

    @property
    def parameters(self) -> float:
        """A smooth counts for its effective degrees of freedom."""
        lost = sum(float(np.trace(matrix)) for matrix in self.held_back)
        return self.factored + (self.absorbed.parameters if self.absorbed else 0) - lost

    @cached_property
    def held_back(self) -> list[Array]:
        """What the penalty takes of each smooth's coefficients. The trace is the freedom lost."""
        if not self.smooths:
            return []
        objective, root = self.objective, self.in_slots(self.bread)
        if objective.family.has_free_shift:
            root = root - root.mean(axis=1, keepdims=True)
        root = root * np.sqrt(objective.penalty.ridge * objective.moments.weight)
        lines = (root[..., slots[1:]].reshape(len(root), -1) for slots in self.smooths)
        return [own.T @ own for own in lines]

    @cached_property
    def hessian(self) -> Array:
        objective, family = self.objective, self.objective.family
        if type(family).information is Family.information:
            return objective.hessian(self.params)
        of_block = partial(
            _information_gram,
            information_of(family, self.is_robust),
            family,
            objective.basis,
            objective.basis.coefficients(self.params),
        )
        return (
            objective.source.reduce(of_block) / objective.moments.weight + objective.penalty_matrix
        )

    @cached_property
    def joint_hessian(self) -> Array:
        """With the ``cuts``."""
        return self.hessian

    @cached_property
    def bread(self) -> Array:
        return Factor(self.joint_hessian).inverse_root() / np.sqrt(self.objective.moments.weight)

    def in_slots(self, root: Array) -> Array:
        basis, outputs = self.objective.basis, self.objective.family.outputs
        return basis.coefficients(root.reshape(-1, basis.size)).reshape(len(root), outputs, -1)

    @cached_property
    def rows(self) -> RowTerms:
        basis, family = self.objective.basis, self.objective.family
        coef, root = basis.coefficients(self.params), self.in_slots(self.bread)
        return RowTerms(
            basis=basis,
            family=family,
            coef=coef,
            root=root,
            counts=self.counts,
            class_weights=self.class_weights,
            absorbed=self.absorbed,
            information=information_of(family, self.is_robust),
            inverse=root[:, 0].T @ root[:, 0] if has_few_entries(self.objective) else None,
        )

    def classic(self, dispersion: float) -> Array:
        return self.bread * np.sqrt(dispersion * self.objective.moments.weight / self.observations)

    @cached_property
    def counted_levels(self) -> CountedLevels | None:
        if self.levels is None:
            return None
        return CountedLevels(self.levels, self.objective.source, self.rows.repeats)

    def counted_rows(self, source: Source) -> Source:
        levels = self.counted_levels
        return levels.rows(source) if levels and self.follows_fixest else source

    def _counted(self, clustered: Source | None = None) -> tuple[float, float]:
        """The ``n`` and ``p`` of the corrections."""
        if not (self.follows_fixest and (levels := self.counted_levels)):
            return self.observations, self.parameters
        own = levels.parameters
        own = own if clustered is None else min(own, sum(levels.crossing(clustered)))
        return levels.observations, self.factored + own

    def robust(self, kind: str) -> Array:
        leverage = self.parameters / self.observations
        meat = self.objective.source.reduce(
            partial(self.rows.meat, kind=kind, mean_leverage=leverage)
        )
        if kind == "hc1":
            observations, parameters = self._counted()
            meat = meat * observations / (observations - parameters)
        return self.sandwich(meat)

    def clustered(self, source: Source, corrects_df: bool) -> Clustered:
        """With the corrections of R's ``vcovCL``, or of fixest."""
        totals = source.reduce(self.rows.cluster_gradients)
        basis, is_compiled = self.objective.basis, source.shape.is_compiled
        meats, counts = zip(*(x.meat(basis, self.cuts, is_compiled) for x in totals), strict=True)
        if min(counts) < 2:
            raise InputError("Clustered errors need at least two clusters.")
        sizes = np.full(len(counts), min(counts)) if self.follows_fixest else np.array(counts)
        factors = sizes / (sizes - 1) * np.array([1, 1, -1])[: len(sizes)]
        if corrects_df:
            observations, parameters = self._counted(source)
            factors *= (observations - 1) / (observations - parameters)
        meat = np.tensordot(factors, meats, 1)
        if self.absorbed:  # the intercept only stands in for the levels
            meat[0] = meat[:, 0] = 0
        negative = self.sandwich(-meat) if len(sizes) > 1 else None
        return Clustered(self.sandwich(meat), list(counts[:2]), negative)

    @cached_property
    def leverages(self) -> RowLeverages:
        slots = len(self.objective.basis.scale)
        if self.objective.family.outputs > 1:  # there a row that fits itself is separated
            return RowLeverages(0.0, np.zeros((0, slots)))
        greatest, found = self.objective.source.reduce(self.rows.leverages)
        return RowLeverages(max(greatest), np.reshape(found, (len(found), slots)))

    def with_lone_rows(self, root: Array, noise: float) -> Array:
        """Rows that leave no residual are given the usual ``noise``, as classic errors give it."""
        lines = self.objective.basis.parameters(self.leverages.lone_pulls) * np.sqrt(noise)
        return np.vstack([root, lines]) if len(lines) else root

    def sandwich(self, meat: Array) -> Array:
        return self._positive_part(self.bread @ meat @ self.bread.T)

    def _positive_part(self, whitened: Array) -> Array:
        values, vectors = np.linalg.eigh(whitened)
        return (vectors * np.sqrt(np.maximum(values, 0))).T @ self.bread

    def _whitened(self, root: Array) -> Array:
        """A covariance, in the coordinates where the inverse information is the identity."""
        lines = np.linalg.solve(self.bread.T, root.T)
        return lines @ lines.T

    def raised(self, root: Array, floor: Array) -> Array:
        """The root of a covariance that is in no direction below either of these."""
        least = self._whitened(floor)
        values, vectors = np.linalg.eigh(self._whitened(root) - least)
        return self._positive_part(least + vectors * np.maximum(values, 0) @ vectors.T)

    def exceeds(self, root: Array, other: Array, factor: float) -> bool:
        """Whether the first covariance is over ``factor`` times the second, in some direction."""
        first = self._whitened(root)
        excess = np.linalg.eigvalsh(first - factor * self._whitened(other))[-1]
        return bool(excess > 1e-9 * np.trace(first))

    def _influences(self) -> list[tuple[float, int, float]]:
        """With many classes, only a shortlist of rows can be left out, or none at all."""
        rows, source = self.rows, self.objective.source
        lines, outputs, slots = rows.root.shape
        work = lines * outputs * (slots + outputs) + outputs**3
        if outputs == 1 or work * source.shape.rows <= _FREE_WORK:
            return source.reduce(rows.influence)
        if (most := min(int(_MOST_WORK / work), _SHORTLIST)) < 2 * MOST_INFLUENTIAL:
            return []
        mixing = np.random.default_rng(0).standard_normal((_SKETCHED, lines))
        rough = source.reduce(
            partial(rows.rough_influence, np.tensordot(mixing, rows.root, 1), most)
        )
        numbers = [number for _, number in sorted(rough, reverse=True)[:most]]
        return source.reduce(partial(rows.influence_among, numbers))

    def influential(self, dispersion: float) -> list[dict[str, float]]:
        found = sorted(self._influences(), reverse=True)
        return [
            {
                "row": row + 1,
                "cooks_distance": distance / (self.parameters * dispersion),
                "leverage": leverage,
            }
            for distance, row, leverage in found[:MOST_INFLUENTIAL]
            if distance > 0
        ]
