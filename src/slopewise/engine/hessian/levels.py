"""Absorbed categories: their part of the Hessian, which is never factored with the rest.

One category's part is diagonal. Of several, the largest is eliminated in the same way, and the
others are found by conjugate gradients on the table of the levels that share rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block, ScatteredRows
from slopewise.engine.hessian.level_pairs import PairTable
from slopewise.support.arrays import Array

_TOLERANCE = 1e-20  # of a residual's square, relative to its column's
_STEPS = 20_000
_TILE_CELLS = 1 << 21


def indicators(codes: Array, levels: int, is_compiled: bool) -> ScatteredRows:
    """``codes`` is rows by categories."""
    if not is_compiled:
        return ScatteredRows.from_codes(codes, levels)
    from slopewise.engine.blocks.compiled_codes import CompiledCodes

    return CompiledCodes.from_codes(codes, levels)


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
        codes = np.empty((len(block), len(self.spans)), np.int32).T
        for line, own, span in zip(codes, self.by_size, self.spans, strict=True):
            if len(entries) == codes.size:
                slots = entries[sorted(x.start for x in self.categories).index(own.start) :]
                slots = slots[:: len(codes)]
            else:
                slots = entries[(entries >= own.start - first) & (entries < own.stop - first)]
            np.add(slots, first - own.start + span.start, out=line, dtype=np.int32)
        return codes

    def members(self, block: Block, codes: Array) -> ScatteredRows:
        """The levels' indicators, summed by the same means as the block's own columns."""
        return indicators(codes.T, len(self.own), type(block.scattered) is not ScatteredRows)

    def other_entries(self, block: Block) -> ScatteredRows | None:
        """The remaining scattered slots, if there are any."""
        chosen = self.others[block.dense.width :] - block.dense.width
        assert block.scattered is not None
        return block.scattered.columns(chosen) if len(chosen) else None


class LevelSystem:
    """``Z'WZ`` for the levels' indicators ``Z``, plus ``damping`` on its diagonal."""

    def __init__(
        self, levels: Levels, weights: Array, pairs: PairTable | None, damping: Array
    ) -> None:
        """``pairs`` is None for a single category."""
        self.levels, self.weights, self.damping = levels, weights, damping
        self._diagonal = weights + damping
        self.inverse = 1 / np.where(self._diagonal > 1e-290, self._diagonal, np.inf)
        self.rest = rest = levels.spans[-1].start  # the levels outside the largest category
        if pairs is not None:
            self._pairs, self._largest = pairs, pairs.lines(levels.spans[-1])
            self._across, among = self._largest.matrix, pairs.lines(slice(0, rest)).matrix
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
        own = self._diagonal[: self.rest, None] * columns + self._among @ columns
        return own - self._largest.round_trips(self.inverse[self.rest :], columns)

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
        pairs = self._pairs.lines(later)
        if len(self.levels.spans) > 2:
            pairs = type(pairs)(pairs.matrix[:, earlier])
        return int(np.count_nonzero(self.weights[earlier])) - pairs.joins()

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
