"""The covariance of the estimate, classic or robust, and the influence of single rows.

A covariance is held as a root ``R`` with ``R'R`` equal to it. Variances are then sums of
squares, which cannot cancel however collinear the columns are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis, Objective, sums
from slopewise.engine.objective.levels import LevelSystem
from slopewise.engine.objective.within import codes_of
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.inference.absorbed import Absorbed, CountedLevels
from slopewise.inference.clusters import ClusterSums, gradients_by_cluster
from slopewise.inference.score_variances import by_entries, has_few_entries
from slopewise.support.arrays import Array, places_of_largest
from slopewise.support.linalg import Factor

_TILE_CELLS = 1 << 19
_MOST_INFLUENTIAL = 5
_SKETCHED, _SHORTLIST = 16, 200  # random directions, and the rows that they pick out
_FREE_WORK, _MOST_WORK = 1e8, 1e9  # operations, on leaving out rows with several scores
Information = Callable[[Array, Array], Array]  # of scores and target


@dataclass(frozen=True, eq=False, kw_only=True)
class RowTerms:
    """What the sums below need to know of a fit; it travels to wherever the blocks are."""

    basis: Basis
    family: Family
    coef: Array
    root: Array  # of the inverse of the total Hessian: any by outputs by slots
    counts: bool  # whether a weight is so many repeats of a row
    class_weights: Array | None
    absorbed: Absorbed | None
    information: Information
    inverse: Array | None = None  # ``root' root``, where rows have few entries

    def slopes(self, block: Block, scores: Array) -> Array:
        return self.family.loss_and_slopes(scores, self.family.expand(block.target))[1]

    def all_slopes(self, block: Block, scores: Array) -> Array:
        """Followed by those of any cuts."""
        return self.slopes(block, scores)

    def repeats(self, block: Block) -> Array:
        """How many independent observations each row is."""
        return block.weights / self.unit_weights(block) if self.counts else block.weights > 0

    def left_by_levels(self, block: Block) -> Array | float:
        """The share of each row's variance that absorbed levels leave in its residual."""
        if self.absorbed is None:
            return 1.0
        variances = self.absorbed.variances.of(codes_of(block))
        return np.maximum(1 - variances * self._unit_information(block), 1e-3)

    def unit_weights(self, block: Block) -> Array:
        """The weight of one independent observation."""
        if not self.counts:
            return block.weights
        if self.class_weights is None:
            return np.ones(len(block)) * self.family.response.trials(block.target)
        return self.class_weights[block.target]

    def runs(self, block: Block) -> Iterator[Block]:
        lines = len(self.root) if self.inverse is None else block.dense.width + 8
        return block.runs(max(8, _TILE_CELLS // (lines * self.family.outputs)))

    def _variances(self, run: Block) -> Array:
        """Of a single score."""
        if self.inverse is not None and len(run):
            return by_entries(self.inverse, run)
        spread = run.times(self.root[:, 0])
        variances = np.einsum("mn,mn->n", spread, spread)
        return variances + self.absorbed.variance(run) if self.absorbed else variances

    def leverage(self, run: Block) -> Array:
        """Of one observation with a single score."""
        return self._variances(run) * self._unit_information(run)

    def _unit_information(self, block: Block) -> Array:
        information = self.information(block.scores(self.coef), self.family.expand(block.target))
        return information[0] * self.unit_weights(block)

    def left_out(self, run: Block, weights: Array) -> tuple[Array, Array, Array]:
        """Each row's slopes had it been left out, the variance of its scores, and its leverage."""
        scores, outputs = run.scores(self.coef), self.family.outputs
        slopes, target = self.slopes(run, scores), self.family.expand(run.target)
        if outputs == 1:
            variance = self._variances(run)
            leverage = weights * self.information(scores, target)[0] * variance
            # A row that fits itself has no residual to learn from.
            return (
                slopes / np.where(leverage < 1 - 1e-9, 1 - leverage, np.inf),
                variance[:, None, None],
                leverage,
            )
        spread = run.times(self.root.reshape(-1, run.slots)).reshape(-1, outputs, len(run))
        spread = np.ascontiguousarray(spread.T)
        variance = spread @ spread.transpose(0, 2, 1)
        hat = (self.family.curvature_times(scores, target, variance.T) * weights).T
        rest = np.eye(outputs) * (1 + 1e-12) - hat
        return (
            np.linalg.solve(rest, slopes.T[..., None])[..., 0].T,
            variance,
            np.einsum("nkk->n", hat),
        )

    def _corrected_slopes(self, run: Block, kind: str, mean_leverage: float) -> Array:
        slopes, _, leverage = self.left_out(run, self.unit_weights(run))
        if kind == "hc4":  # Cribari-Neto's (2004), but from once to four times HC3's variance
            further = np.clip(leverage / mean_leverage, 2, 4) - 2
            return slopes / np.maximum(1 - leverage, 0.5) ** (further / 2)
        return slopes if kind == "hc3" else slopes * np.sqrt(np.maximum(1 - leverage, 0))

    def meat(self, block: Block, kind: str, mean_leverage: float) -> Array:
        if kind in ("hc2", "hc3", "hc4"):
            runs = self.runs(block)
            slopes = np.hstack([self._corrected_slopes(x, kind, mean_leverage) for x in runs])
        else:
            slopes = self.slopes(block, block.scores(self.coef))
        weights = block.weights * self.unit_weights(block)
        if self.family.outputs == 1:
            return sums.gram(block, self.basis, weights * slopes[0] ** 2)
        return sums.outer_gram(block, self.basis, slopes * np.sqrt(weights))

    def cluster_gradients(self, block: Block) -> tuple[ClusterSums, ...]:
        rows = block.with_weight()
        return gradients_by_cluster(rows, self.slopes(rows, rows.scores(self.coef)) * rows.weights)

    def leverages(self, block: Block) -> tuple[list[float], list[Array]]:
        """The greatest; and how the noise of each row that fits itself moves the estimates."""
        greatest, found = 0.0, []
        for run in self.runs(block.with_weight()):
            leverage = self.leverage(run)
            greatest = leverage.max(initial=greatest, where=leverage <= 1 - 1e-9)
            if (lone := np.flatnonzero(leverage > 1 - 1e-9)).size:
                root = self.root[:, 0]
                rows = run.take(lone)
                trials = self.family.response.trials(rows.target)
                sizes = np.sqrt(self._unit_information(rows) * rows.weights / trials)
                found += list((rows.times(root) * sizes).T @ root)
        return [greatest], found

    def influence(self, block: Block) -> list[tuple[float, int, float]]:
        """The largest Cook's distances, not yet divided by the parameters and the dispersion."""
        found = []
        for run in self.runs(block):
            slopes, variance, leverage = self.left_out(run, run.weights)
            distance = np.einsum("kn,nkl,ln->n", slopes, variance, slopes) * run.weights**2
            for at in places_of_largest(distance, _MOST_INFLUENTIAL).tolist():
                found.append((float(distance[at]), int(run.numbers[at]), float(leverage[at])))
        return sorted(found, reverse=True)[:_MOST_INFLUENTIAL]

    def rough_influence(self, sketch: Array, most: int, block: Block) -> list[tuple[float, int]]:
        """The largest, from a few random combinations of the root's lines, and with no leverage."""
        slopes = self.slopes(block, block.scores(self.coef)) * block.weights
        sizes = sum(np.einsum("kn,kn->n", block.times(line), slopes) ** 2 for line in sketch)
        top = places_of_largest(np.asarray(sizes), most)
        return list(
            zip(np.take(sizes, top).tolist(), np.take(block.numbers, top).tolist(), strict=True)
        )

    def influence_among(self, numbers: list[int], block: Block) -> list[tuple[float, int, float]]:
        rows = np.flatnonzero(np.isin(block.numbers, numbers))
        return self.influence(block.take(rows)) if len(rows) else []


def information_of(family: Family, is_robust: bool) -> Information:
    return family.robust_information if is_robust else family.information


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
        if (most := min(int(_MOST_WORK / work), _SHORTLIST)) < 2 * _MOST_INFLUENTIAL:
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
            for distance, row, leverage in found[:_MOST_INFLUENTIAL]
            if distance > 0
        ]
