"""Absorbed categories: their part of the Hessian, which is never factored with the rest.

One category's part is diagonal. Of several, the largest is eliminated in the same way, and the
others are found by conjugate gradients on the table of the levels that share rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.support.arrays import Array

_TOLERANCE = 1e-20  # of a residual's square, relative to its column's
_STEPS = 20_000
_LOOSE_PAIRS = 1 << 22
_TILE_CELLS = 1 << 21


@dataclass(frozen=True)
class Levels:
    """Numbers the levels of all absorbed categories in one run, the largest category last."""

    categories: tuple[range, ...]  # the slots of each
    slots: int

    def __getstate__(self) -> dict[str, object]:
        return {"categories": self.categories, "slots": self.slots}

    @cached_property
    def by_size(self) -> list[range]:
        return sorted(self.categories, key=len)

    @cached_property
    def spans(self) -> list[slice]:
        """Of each category's numbers."""
        ends = accumulate(map(len, self.by_size))
        return [slice(end - len(own), end) for own, end in zip(self.by_size, ends, strict=True)]

    @cached_property
    def own(self) -> Array:
        """The slot of each level."""
        return np.concatenate([np.arange(own.start, own.stop) for own in self.by_size])

    @cached_property
    def others(self) -> Array:
        """The remaining slots, from the intercept's on."""
        return np.delete(np.arange(self.slots), self.own)

    def codes(self, block: Block) -> Array:
        """Categories by rows: the number of each row's level."""
        assert block.scattered is not None
        entries, first = block.scattered.slots, block.dense.width
        codes = np.empty((len(self.spans), len(block)), np.intp)
        for line, own, span in zip(codes, self.by_size, self.spans, strict=True):
            if len(entries) == codes.size:
                slots = entries[sorted(x.start for x in self.categories).index(own.start) :]
                slots = slots[:: len(codes)]
            else:
                slots = entries[(entries >= own.start - first) & (entries < own.stop - first)]
            np.add(slots, first - own.start + span.start, out=line)
        return codes

    def sums(self, codes: Array, values: Array | None) -> Array:
        """Of one value for each row, by level."""
        sums = np.zeros(len(self.own))
        for line, span in zip(codes, self.spans, strict=True):
            sums[span] = np.bincount(line, values, span.stop)[span]
        return sums

    def other_entries(self, block: Block) -> Any:
        """The remaining scattered slots, as a sparse matrix; None if there are none."""
        chosen = self.others[block.dense.width :] - block.dense.width
        assert block.scattered is not None
        return block.scattered.columns(chosen).matrix if len(chosen) else None


@dataclass(frozen=True, eq=False)
class SharedRows:
    """The weight of each pair of levels. Pieces are summed only now and then, to merge quickly."""

    shape: tuple[int, int]  # all levels by those outside the largest category
    pieces: tuple[tuple[Array, Array, Array], ...]  # the later level, the earlier, and the weight

    @classmethod
    def of(cls, levels: Levels, codes: Array, weights: Array) -> "SharedRows":
        kept = slice(None) if weights.all() else weights > 0
        lines = [line[kept].astype(np.int32) for line in codes] if len(codes) > 1 else []
        pieces = tuple((later, earlier, weights[kept]) for earlier, later in combinations(lines, 2))
        return cls((len(levels.own), levels.spans[-1].start), pieces)

    def __add__(self, other: "SharedRows") -> "SharedRows":
        merged = SharedRows(self.shape, self.pieces + other.pieces)
        sizes = [len(weights) for _, _, weights in merged.pieces]
        if sum(sizes) <= 2 * max(sizes, default=0) + _LOOSE_PAIRS:
            return merged
        summed = merged.matrix().tocoo()
        return SharedRows(self.shape, ((summed.row, summed.col, summed.data),))

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        later, earlier, weights = map(np.concatenate, zip(*self.pieces, strict=True))
        return csr_array((weights, (later, earlier)), self.shape)


class LevelSystem:
    """``Z'WZ`` for the levels' indicators ``Z``, plus ``damping`` on its diagonal."""

    def __init__(self, levels: Levels, weights: Array, shared: SharedRows, damping: Array) -> None:
        self.levels, self.weights, self.damping = levels, weights, damping
        self._diagonal = weights + damping
        self.inverse = 1 / np.where(self._diagonal > 1e-290, self._diagonal, np.inf)
        self.rest = rest = levels.spans[-1].start  # the levels outside the largest category
        if rest:
            self._pairs = shared.matrix()
            self._across, among = self._pairs[rest:], self._pairs[:rest]
            self._among = among + among.T

    def solve(self, right: Array, sizes: Array, start: Array | None = None) -> tuple[Array, float]:
        """One of the solutions for each line, and the greatest error left in ``right @ solution``,
        as a share of the line's size.
        """
        solved, rest = right * self.inverse, self.rest
        if not rest:
            return solved, 0.0
        reduced = right[:, :rest].T - self._across.T @ solved[:, rest:].T
        first = None if start is None else np.ascontiguousarray(start[:, :rest].T)
        found, error = self._conjugate_gradients(reduced, sizes + 1e-300, first)
        solved[:, :rest] = found.T
        solved[:, rest:] -= (self._across @ found).T * self.inverse[rest:]
        return solved, error

    def _schur_times(self, columns: Array) -> Array:
        largest = self._across @ columns
        largest *= self.inverse[self.rest :, None]
        own = self._diagonal[: self.rest, None] * columns + self._among @ columns
        return own - self._across.T @ largest

    def _conjugate_gradients(
        self, right: Array, sizes: Array, start: Array | None
    ) -> tuple[Array, float]:
        inverse = self.inverse[: self.rest, None]
        found = np.zeros_like(right) if start is None else start
        residual = right if start is None else right - self._schur_times(start)
        direction = inverse * residual
        squares = np.einsum("ij,ij->j", residual, direction)
        for _ in range(_STEPS):
            # A column that is done must stop: the rest is rounding, and has no solution.
            if not (going := np.flatnonzero(squares > _TOLERANCE * sizes)).size:
                break
            along = direction.take(going, axis=1)
            product = self._schur_times(along)
            curvature = np.einsum("ij,ij->j", along, product)
            length = squares[going] / np.where(curvature > 0, curvature, np.inf)
            found[:, going] += length * along
            residual[:, going] -= length * product
            scaled = inverse * residual[:, going]
            new = np.einsum("ij,ij->j", residual[:, going], scaled)
            direction[:, going] = scaled + new / squares[going] * along
            squares[going] = np.where(curvature > 0, new, 0)
        return found, float((squares / sizes).max())

    def rank(self) -> int:
        """Exact for one or two categories. With more, it can be too high, as in fixest."""
        spans = self.levels.spans
        return int(np.count_nonzero(self.weights)) - sum(
            max(self._islands(earlier, later) for earlier in spans[:at])
            for at, later in enumerate(spans[1:], 1)
        )

    def _islands(self, earlier: slice, later: slice) -> int:
        """The groups of two categories' levels that no row connects."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        pairs = self._across if len(self.levels.spans) == 2 else self._pairs[later, earlier]
        size, starts = sum(pairs.shape), np.r_[np.zeros(pairs.shape[1], np.int32), pairs.indptr]
        graph = csr_array((pairs.data, pairs.indices, starts), (size, size))
        empty = np.count_nonzero(np.r_[self.weights[earlier], self.weights[later]] == 0)
        return int(connected_components(graph, directed=False, return_labels=False) - empty)

    def variances(self, with_rest: bool) -> "LevelVariances":
        if not (with_rest and self.rest):
            return LevelVariances(self.inverse)
        from scipy.sparse import csr_array

        shares = csr_array(self._across.multiply(self.inverse[self.rest :, None]))
        schur = np.diag(self._diagonal[: self.rest]) + (self._among - self._across.T @ shares)
        unit = np.sqrt(self.inverse[: self.rest, None])
        values, vectors = np.linalg.eigh(unit * schur * unit.T)
        kept = values > 1e-10
        return LevelVariances(self.inverse, shares, unit * vectors[:, kept] / np.sqrt(values[kept]))


@dataclass(frozen=True, eq=False)
class LevelVariances:
    """``z' (Z'WZ)^-1 z`` for a row's indicators; without a root, by the largest category alone."""

    inverse: Array
    shares: Any = None  # of each of the largest category's levels, that the other levels have
    root: Array | None = None  # of the inverse of the others' Schur complement

    def of(self, codes: Array) -> Array:
        variances, root = self.inverse[codes[-1]], self.root
        if root is None:
            return variances
        size = max(_TILE_CELLS // len(root), 1)
        for start in range(0, len(variances), size):
            run = codes[:, start : start + size]
            spread = root[run[:-1]].sum(axis=0) - self.shares[run[-1] - len(root)] @ root
            variances[start : start + size] += np.einsum("ij,ij->i", spread, spread)
        return variances
