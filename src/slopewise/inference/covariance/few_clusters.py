"""Bell and McCaffrey's (2002) bias-reduced clustered covariance, CR2, as clubSandwich gives it.

A fit follows each cluster's noise a little, so its residuals are too small. They are stretched
to the covariance that the noise would have if the rows were independent.

In coordinates where the information is the identity, let a cluster's standardised residuals be
``e = (I - U V') noise``, so that its gradient is ``V' e``. ``U`` and ``V`` differ only under
sampling weights. With ``K`` the cluster's block of that covariance and ``D`` its rows' variances,
the adjusted gradient is ``V' (D K D)^(-1/2) D e``.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.inference.covariance.absorbed import LevelColumns
from slopewise.inference.covariance.clusters import ClusterSums, ways
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.row_terms import RowTerms
from slopewise.model.information import ClusterMoments
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

# Any ``D`` removes the bias. Past so many rows it is the identity, which lets them be compressed.
_MOST_ROWS = 200
_FITTED = 1e-9  # of a residual's variance, left where a cluster decides a term alone
_STEP = 1e-5
_LEAST_HIDDEN = 3  # rows


class Rows(NamedTuple):
    lines: Array  # ``U``, ``V`` if it differs, and ``e``, side by side; or any rotation of them
    variances: Array | None  # None where they count as equal
    size: int  # the rows that the lines stand for


@dataclass(frozen=True, eq=False)
class _RowsByCluster:
    clusters: dict[int, Rows]

    def __add__(self, other: "_RowsByCluster") -> "_RowsByCluster":
        found = defaultdict(list)
        for name, rows in (*self.clusters.items(), *other.clusters.items()):
            found[name].append(rows)
        return _RowsByCluster({name: _joined(parts) for name, parts in found.items()})


def _joined(parts: list[Rows]) -> Rows:
    lines = np.vstack([one.lines for one in parts])
    variances = [one.variances for one in parts if one.variances is not None]
    count = sum(one.size for one in parts)
    if count <= _MOST_ROWS and len(variances) == len(parts):
        return Rows(lines, np.hstack(variances), count)
    is_tall = len(lines) > lines.shape[1]
    return Rows(np.asarray(np.linalg.qr(lines, mode="r")) if is_tall else lines, None, count)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Whitening:
    """It travels to wherever the blocks are."""

    terms: RowTerms
    lines: Array  # of slot coefficients
    levels: LevelColumns | None
    is_reweighted: bool
    is_curved: bool  # otherwise every row's curvature is taken to be the same

    def _curvatures(self, block: Block, scores: Array) -> Array:
        if not self.is_curved:
            return np.ones(len(block))
        family = self.terms.family
        return np.maximum(family.information(scores, family.expand(block.target))[0], 1e-300)

    def leverages(self, block: Block) -> ClusterSums:
        rows = block.with_weight()
        squares = np.hstack([(x.times(self.lines) ** 2).sum(axis=0) for x in self.terms.runs(rows)])
        own = squares * rows.weights * self._curvatures(rows, rows.scores(self.terms.coef))
        return ClusterSums(((ways(rows)[0], own[:, None]),)).tidied()

    def rows(self, block: Block) -> _RowsByCluster:
        found, rows = _RowsByCluster({}), block.with_weight()
        for run in self.terms.runs(rows.take(np.argsort(ways(rows)[0], kind="stable"))):
            lines, variances, _ = self._of_run(run)
            names, starts = np.unique(ways(run)[0], return_index=True)
            parts = map(slice, starts, np.append(starts[1:], len(run)))
            own = (
                Rows(lines[at], None if variances is None else variances[at], len(lines[at]))
                for at in parts
            )
            for name, part in zip(names.tolist(), own, strict=True):
                earlier = found.clusters.get(name)
                found.clusters[name] = _joined([part] if earlier is None else [earlier, part])
        return found

    def _of_run(self, run: Block) -> Rows:
        terms, family = self.terms, self.terms.family
        scores, unit = run.scores(terms.coef), terms.unit_weights(run)
        curvatures = self._curvatures(run, scores)
        shares = unit / family.response.trials(run.target) if self.is_reweighted else 1.0
        design = run.times(self.lines)
        design = design if self.levels is None else np.vstack([design, self.levels.of(run)])
        design *= np.sqrt(run.weights * curvatures / shares)
        residuals = terms.all_slopes(run, scores) * np.sqrt(run.weights / (curvatures * shares))
        lines = [design, design * shares, residuals] if self.is_reweighted else [design, residuals]
        variances = shares / (unit * curvatures)
        if self.is_curved and not family.link.has_units:
            step = _STEP * family.link.unit
            means = family.link.mean(scores + step) - family.link.mean(scores - step)
            return Rows(np.vstack(lines).T, variances * means[0] ** 2, len(run))
        are_precisions = not self.is_reweighted and (unit != 1).any()
        return Rows(np.vstack(lines).T, variances if are_precisions else None, len(run))


class Adjusted(NamedTuple):
    meat: Array  # by the parameters
    moments: ClusterMoments  # its root is by one output's parameters
    variance: Array  # that the estimates would have, were the rows independent; whitened
    shows_rows: bool  # whether the moments of some small cluster would give its rows' values away


@dataclass(frozen=True, eq=False)
class FewClusters:
    covariance: Covariance
    source: Source  # the fit's rows, with their clusters
    is_reweighted: bool

    @cached_property
    def _levels(self) -> tuple[LevelColumns | None, int]:
        levels = self.covariance.counted_levels
        return (None, 0) if levels is None else levels.columns(self.source)

    @property
    def _is_curved(self) -> bool:
        family = self.covariance.objective.family
        return family.outputs == 1 and family.has_deviance and not self.covariance.cuts

    @cached_property
    def _gram(self) -> Array:
        objective = self.covariance.objective
        gram = self.covariance.hessian if self._is_curved else objective.design_gram
        return gram * objective.moments.weight

    @cached_property
    def _root(self) -> Array:
        """Of the inverse of the Gram matrix. Beside levels, the intercept only stands for them."""
        first = int(self.covariance.absorbed is not None)
        root = Factor(self._gram[first:, first:]).inverse_root()
        return np.pad(root, [(0, 0), (first, 0)])

    @cached_property
    def _whitening(self) -> _Whitening:
        covariance = self.covariance
        return _Whitening(
            terms=replace(covariance.rows, inverse=None),
            lines=covariance.objective.basis.coefficients(self._root),
            levels=self._levels[0],
            is_reweighted=self.is_reweighted,
            is_curved=self._is_curved,
        )

    @property
    def width(self) -> int:
        """The columns of ``U``."""
        levels = self._levels[0]
        return self.covariance.objective.basis.size + (levels.width if levels else 0)

    def greatest_leverage(self) -> float:
        """Of a cluster: the sum of its rows'."""
        sums = self.source.reduce(self._whitening.leverages)
        return float(sums.summed()[1].max())

    def adjusted(self, is_calibrated: bool) -> Adjusted:
        covariance, size = self.covariance, len(self._root)
        found = self.source.reduce(self._whitening.rows).clusters
        clusters = [found[name] for name in sorted(found)]
        width = self.width - (covariance.objective.basis.size - size)
        u, v = slice(width), slice(width, 2 * width) if self.is_reweighted else slice(width)
        total = np.asarray(sum(rows.lines[:, v].T @ rows.lines[:, v] for rows in clusters))
        scores, own, left, right = [], [], [], []
        for lines, variances, _ in clusters:
            stretched = _stretch(lines[:, u], lines[:, v], total, variances) @ lines[:, v][:, :size]
            scores.append(lines[:, v.stop :].T @ stretched)
            own.append(stretched.T @ stretched)
            on_u, on_v = lines[:, u].T @ stretched, lines[:, v].T @ stretched
            left.append(np.vstack([on_u, on_v]) if self.is_reweighted else on_u)
            right.append(np.vstack([on_v - total @ on_u, on_u]))
        moments = ClusterMoments(
            root=self._root,
            own=np.array(own),
            left=np.array(left),
            right=np.array(right) if self.is_reweighted else None,
            is_calibrated=is_calibrated,
        )
        shows_rows = min(rows.size for rows in clusters) < _LEAST_HIDDEN
        return Adjusted(self._meat(np.array(scores)), moments, total[:size, :size], shows_rows)

    def _meat(self, scores: Array) -> Array:
        """``scores`` is clusters by outputs, and then cuts, by whitened parameters."""
        covariance = self.covariance
        scores, outputs = scores @ (self._root @ self._gram), covariance.objective.family.outputs
        lines = np.hstack([scores[:, :outputs].reshape(len(scores), -1), scores[:, outputs:, 0]])
        if not (uncorrected := self._levels[1]):
            return lines.T @ lines
        assert covariance.counted_levels is not None
        rows = covariance.counted_levels.observations - 1
        return lines.T @ lines * rows / max(rows - uncorrected, 1)


def _stretch(u: Array, v: Array, total: Array, variances: Array | None) -> Array:
    """``D (D K D)^(-1/2)``, but for the directions in which there are no residuals."""
    across = u @ v.T
    spread = np.eye(len(u)) - across - across.T + u @ total @ u.T
    values, vectors = np.linalg.eigh(spread)
    fitted, scale = np.count_nonzero(values < _FITTED), np.ones((len(u), 1))
    if variances is not None and variances.any():
        scale = np.maximum(variances / variances.max(), 1e-6)[:, None]
        values, vectors = np.linalg.eigh(scale * spread * scale.T)
    values, vectors = np.maximum(values[fitted:], 1e-16), vectors[:, fitted:]
    return scale * (vectors / np.sqrt(values)) @ vectors.T
