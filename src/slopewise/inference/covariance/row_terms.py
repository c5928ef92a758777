"""What single rows add to a covariance: their gradients, their leverage and their influence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.within import codes_of
from slopewise.engine.objective import Basis, sums
from slopewise.families import Family
from slopewise.inference.covariance.absorbed import Absorbed
from slopewise.inference.covariance.clusters import ClusterSums, gradients_by_cluster
from slopewise.inference.covariance.score_variances import by_entries
from slopewise.support.arrays import Array, places_of_largest

_TILE_CELLS = 1 << 19
MOST_INFLUENTIAL = 5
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
        return self.family.robust_slopes(scores, self.family.expand(block.target))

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
        elif kind == "kernel":
            slopes = np.full((1, len(block)), self.family.slope_variance) ** 0.5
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
            for at in places_of_largest(distance, MOST_INFLUENTIAL).tolist():
                found.append((float(distance[at]), int(run.numbers[at]), float(leverage[at])))
        return sorted(found, reverse=True)[:MOST_INFLUENTIAL]

    def rough_influence(self, sketch: Array, most: int, block: Block) -> list[tuple[float, int]]:
        """The largest, from a few random combinations of the root's lines, and with no leverage."""
        slopes = self.slopes(block, block.scores(self.coef)) * block.weights
        sizes = sum(np.einsum("kn,kn->n", block.times(line), slopes) ** 2 for line in sketch)
        top = places_of_largest(np.asarray(sizes), most)
        return list(zip(np.take(sizes, top).tolist(), block.row_numbers[top].tolist(), strict=True))

    def influence_among(self, numbers: list[int], block: Block) -> list[tuple[float, int, float]]:
        rows = np.flatnonzero(np.isin(block.row_numbers, numbers))
        return self.influence(block.take(rows)) if len(rows) else []


def information_of(family: Family, is_robust: bool) -> Information:
    return family.robust_information if is_robust else family.information
