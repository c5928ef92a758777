"""The levels' part of a Hessian, which is never factored with the other terms.

One category's part is block diagonal, so the largest is eliminated. The others' Schur complement is
factored where its determinant is needed, as in Bates and others (2015), "Fitting linear
mixed-effects models using lme4". Otherwise conjugate gradients solve with it: under its
diagonal at first, and under a sparse factor where that is slow.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from slopewise.engine.hessian.complement import Complement, less_product, product_at
from slopewise.engine.hessian.conjugate_gradients import Progress, conjugate_gradients
from slopewise.engine.hessian.hessian import Factored
from slopewise.engine.hessian.level_sums import LevelGram, between, block_diagonal
from slopewise.engine.hessian.sparse_factor import SparseFactor
from slopewise.support.arrays import Array

_TOLERANCE = 1e-20  # of a residual's square, relative to its column's
_STEPS = 20_000
_EFFORTS = (0, 8, 100)  # of each preconditioner in turn; see ``SparseFactor``. 0 is the diagonal
_TRIAL_STEPS, _WORTH_A_FACTOR = 50, 500  # steps
_TILE_CELLS = 1 << 21


def _inverted(blocks: Array) -> tuple[Array, Array]:
    """The inverse of each level's block, and its pivots, by sweeps. An empty level's is zero."""
    swept, pivots = blocks.copy(), np.empty(blocks.shape[1:])
    for at in range(len(blocks)):
        pivots[at] = np.where(swept[at, at] > 1e-290, swept[at, at], np.inf)
        line = swept[at] / pivots[at]
        swept -= swept[:, at, None] * line
        swept[at] = swept[:, at] = line
        swept[at, at] = -1 / pivots[at]
    return -swept, pivots


def _is_done(goal: Array, may_give_up: bool, progress: Progress) -> Array:
    """It gives up where the steps so far promise so many more that a factor is cheaper."""
    if not may_give_up or progress.steps < _TRIAL_STEPS:
        return progress.size <= goal
    share = min(progress.steps / _WORTH_A_FACTOR, 1)
    on_course = np.abs(progress.first_size) ** (1 - share) * goal**share
    return (progress.size <= goal) | (progress.size > on_course)


class LevelSystem(Factored):
    """``Z'WZ``, plus ``ridge`` on its diagonal. Only a system of full rank can be factored."""

    def __init__(self, gram: LevelGram, ridge: Array, is_factored: bool = False) -> None:
        self.levels, self.weights, self.ridge = gram.levels, gram.diagonal, ridge
        self.rest, self._is_factored = gram.levels.rest, is_factored
        diagonal, blocks = self.weights + ridge, tuple(own.copy() for own in gram.blocks)
        self.inverse = 1 / np.where(diagonal > 1e-290, diagonal, np.inf)
        for own, span in zip(blocks, self.levels.spans, strict=True):
            np.einsum("aaj->aj", own)[:] = diagonal[span].reshape(len(own), -1)
        self._blocks, (self._own, self._pivots) = blocks, _inverted(blocks[-1])
        self._factors: dict[int, SparseFactor] = {}
        if gram.pairs is not None:
            self._pairs, self._largest = gram.pairs, gram.pairs.lines(self.levels.spans[-1])
            self._across, self._among = self._largest.matrix, block_diagonal(blocks[:-1])
            if len(blocks) > 2:
                lower = gram.pairs.lines(slice(0, self.rest)).matrix
                self._among = self._among + lower + lower.T

    def _by_largest(self, lines: Array) -> Array:
        if len(self._own) == 1:
            return lines * self._own[0, 0]
        parts = lines.reshape(len(lines), *self._own.shape[1:])
        return np.einsum("abj,kbj->kaj", self._own, parts).reshape(lines.shape)

    @cached_property
    def _shares(self) -> Any:
        """The regression of the other categories' effects on the largest's. It is sparse."""
        return between((self._own,), self._across)

    @cached_property
    def _complement(self) -> Complement:
        return Complement(less_product(self._among, self._across, self._shares))

    def _schur_times(self, lines: Array) -> Array:
        own = self._among @ lines.T
        if len(self._own) > 1:
            return own.T - lines @ self._across.T @ self._shares
        return (own - self._largest.round_trips(self._own[0, 0], lines.T)).T

    def _iterated(self, right: Array, sizes: Array, start: Array | None) -> tuple[Array, float]:
        found, goal = None if start is None else start[:, : self.rest], _TOLERANCE * sizes
        for effort in _EFFORTS:
            is_done = partial(_is_done, goal, effort < _EFFORTS[-1])
            precondition = partial(self._preconditioned, effort)
            found, progress = conjugate_gradients(
                self._schur_times, precondition, right, is_done, _STEPS, found
            )
            if progress.steps < _TRIAL_STEPS or (progress.size <= goal).all():
                break
        assert found is not None
        return found, float((progress.size / sizes).max(initial=0))

    def _preconditioned(self, effort: int, lines: Array) -> Array:
        """The factor is of all categories, whose complement may be far too full to form."""
        if not effort:
            return lines * self.inverse[: self.rest]
        if effort not in self._factors:
            from scipy.sparse import block_array

            largest = block_diagonal(self._blocks[-1:])
            whole = block_array([[self._among, self._across.T], [self._across, largest]])
            self._factors[effort] = SparseFactor(whole.tocsr(), effort)
        padded = np.pad(lines, ((0, 0), (0, len(self.inverse) - self.rest)))
        return self._factors[effort].solve(padded)[:, : self.rest]

    def solve(self, right: Array) -> Array:
        return self.solved(right, right**2 @ self.inverse)[0]

    def solved(self, right: Array, sizes: Array, start: Array | None = None) -> tuple[Array, float]:
        """One of the solutions for each line, and the greatest error left in ``right @ solution``,
        as a share of the line's size.
        """
        rest, error = self.rest, 0.0
        own = self._by_largest(right[:, rest:])
        if not rest:
            return own, error
        reduced = right[:, :rest] - (self._across.T @ own.T).T
        if self._is_factored:
            found = self._complement.solve(reduced)
        else:
            found, error = self._iterated(reduced, sizes + 1e-300, start)
        return np.hstack([found, own - self._by_largest((self._across @ found.T).T)]), error

    @property
    def log_determinant(self) -> float:
        own = float(np.log(self._pivots).sum())
        return own + self._complement.log_determinant if self.rest else own

    @cached_property
    def inverse_blocks(self) -> list[Array]:
        """Each category's, laid out as those of the sums."""
        if not self.rest:
            return [self._own]
        inverse, found = self._complement.inverse, []
        for span, width in zip(self.levels.spans[:-1], self.levels.widths_by_size, strict=False):
            places = np.arange(span.start, span.stop).reshape(width, -1)
            rows, columns = np.broadcast_arrays(places[:, None], places)
            found.append(inverse[rows.ravel(), columns.ravel()].reshape(rows.shape))
        (width, _, count), entries, own = self._own.shape, self._shares.tocoo(), self._own.copy()
        level = entries.row % count
        for at in range(width):
            products = product_at(self._shares, inverse, at * count + level, entries.col)
            own[at] += np.bincount(entries.row, products * entries.data, width * count).reshape(
                width, count
            )
        return [*found, own]

    @property
    def inverse_diagonal(self) -> Array:
        """Unless it is factored, as if each of several categories were alone."""
        if self.rest and not self._is_factored:
            return self.inverse
        return np.concatenate([np.einsum("aaj->aj", own).ravel() for own in self.inverse_blocks])

    def row_variances(self) -> "RowVariances":
        if not self.rest:
            return RowVariances(self.inverse_blocks[-1])
        return RowVariances(self.inverse_blocks[-1], self._shares, self._complement.inverse)

    def rank(self) -> int:
        """Exact for one or two categories. With more, it can be too high, as in fixest."""
        spans = self.levels.spans
        return int(np.count_nonzero(self.weights)) - sum(
            max(self._islands(earlier, later) for earlier in spans[:at])
            for at, later in enumerate(spans[1:], 1)
        )

    def _islands(self, earlier: slice, later: slice) -> int:
        """The groups of two categories' levels that no row connects."""
        pairs = self._pairs.lines(later)
        if len(self.levels.spans) > 2:
            pairs = type(pairs)(pairs.matrix[:, earlier])
        return int(np.count_nonzero(self.weights[earlier])) - pairs.joins()

    def variances(self, with_rest: bool) -> "LevelVariances":
        """Of fixed effects, whose system is singular."""
        if not (with_rest and self.rest):
            return LevelVariances(self.inverse)
        unit = np.sqrt(self.inverse[: self.rest, None])
        schur = (self._among - self._across.T @ self._shares).toarray()
        values, vectors = np.linalg.eigh(unit * schur * unit.T)
        kept = values > 1e-10
        root = unit * vectors[:, kept] / np.sqrt(values[kept])
        return LevelVariances(self.inverse, self._shares, root)


@dataclass(frozen=True, eq=False)
class RowVariances:
    """``z' H^-1 z`` for each row's part ``z`` of the levels' columns, in a factored system."""

    largest: Array  # the inverse's blocks
    shares: Any = None
    inverse: Any = None  # of the complement

    def of(self, codes: Array, values: Array) -> Array:
        width, rest = len(self.largest), 0 if self.shares is None else self.shares.shape[1]
        own, numbers = values[-width:], codes[-width:] - rest
        variances = np.einsum("an,abn,bn->n", own, self.largest[..., numbers[0]], own)
        others = list(zip(codes[:-width], values[:-width], strict=True))
        for columns, value in others:
            for rows, other in others:
                variances += value * other * self.inverse[rows, columns]
            for rows, other in zip(numbers, own, strict=True):
                variances -= (
                    2 * value * other * product_at(self.shares, self.inverse, rows, columns)
                )
        return variances


@dataclass(frozen=True, eq=False)
class LevelVariances:
    """``z' (Z'WZ)^-1 z`` for a row's indicators; without a root, by the largest category alone."""

    inverse: Array
    shares: Any = None  # of each of the largest category's levels, that the other levels have
    root: Array | None = None  # of the inverse of the others' Schur complement

    def spread(self, codes: Array) -> Array:
        """Rows by orthonormal columns: what the other categories add to the largest."""
        assert self.root is not None
        root = self.root
        return root[codes[:-1]].sum(axis=0) - self.shares[codes[-1] - len(root)] @ root

    def of(self, codes: Array) -> Array:
        variances, root = self.inverse[codes[-1]], self.root
        if root is None:
            return variances
        size = max(_TILE_CELLS // len(root), 1)
        for start in range(0, len(variances), size):
            spread = self.spread(codes[:, start : start + size])
            variances[start : start + size] += np.einsum("ij,ij->i", spread, spread)
        return variances
