"""The sums over rows that eliminating levels takes. ``Z`` is their part of the model matrix."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block, ScatteredRows
from slopewise.engine.hessian.level_pairs import PairTable, SharedRows
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.sources import Shape
from slopewise.support.arrays import Array


class LevelSums(NamedTuple):
    totals: Array  # ``Z'W1``
    blocks: tuple[Array, ...]  # each category's own part of ``Z'WZ``: effects by effects by levels
    shared: SharedRows  # the rest of that
    across: Array  # ``X'WZ``, for the other slots after the intercept's
    squares: Array  # the diagonal of their ``X'WX``

    @classmethod
    def of(
        cls, levels: Levels, block: Block, codes: Array, weights: Array, with_others: bool = True
    ) -> "LevelSums":
        weights, values = np.ascontiguousarray(weights), levels.values(block)
        members = levels.members(block, codes)
        if values is not None:
            members = ScatteredRows.from_entries(codes.T, values.T, len(levels.own))
        totals = members.transpose_times(weights[None])[0]
        others = len(levels.others) - 1 if with_others else 0
        across, squares = np.zeros((others, len(totals))), np.empty(others)
        for at, line in enumerate(block.dense.explicit()[1:] if with_others else ()):
            weighted = line * weights
            members.add_transpose_times(weighted[None], across[at : at + 1])
            squares[at] = weighted @ line
        if with_others and (entries := levels.other_entries(block)) is not None:
            scattered = slice(block.dense.width - 1, None)
            for at, own in enumerate(codes):
                by_row = weights if values is None else weights * values[at]
                _add_by_level(entries, own, by_row, across[scattered])
            squares[scattered] = entries.squares_times(weights[None])[0]
        if values is None:
            blocks = tuple(totals[None, None, span] for span in levels.spans)
        else:
            blocks = _own_blocks(levels, codes, values, weights)
        return cls(totals, blocks, _shared(levels, codes, values, weights), across, squares)


def _add_by_level(entries: ScatteredRows, codes: Array, weights: Array, sums: Array) -> None:
    """``sums`` is the entries' slots by levels."""
    counts = np.diff(entries.starts)
    terms = np.repeat(weights, counts) * (1 if entries.values is None else entries.values)
    cells = entries.slots * np.int64(sums.shape[1]) + np.repeat(codes, counts)
    np.add.at(sums.reshape(-1), cells, terms)


def _own_blocks(levels: Levels, codes: Array, values: Array, weights: Array) -> tuple[Array, ...]:
    found = []
    for span, lines in zip(levels.spans, levels.lines, strict=True):
        own, numbers = values[lines], codes[lines.start] - np.intp(span.start)
        blocks = np.empty((len(own), len(own), (span.stop - span.start) // len(own)))
        for a, b in zip(*np.triu_indices(len(own)), strict=True):
            products = weights * own[a] * own[b]
            blocks[a, b] = blocks[b, a] = np.bincount(numbers, products, blocks.shape[2])
        found.append(blocks)
    return tuple(found)


def _shared(levels: Levels, codes: Array, values: Array | None, weights: Array) -> SharedRows:
    kept = slice(None) if weights.all() else weights > 0
    lines = [np.ascontiguousarray(line[kept]) for line in codes] if levels.rest else []
    lists = [
        (lines[b], lines[a], (weights if values is None else weights * values[a] * values[b])[kept])
        for earlier, later in combinations(levels.lines, 2)
        for a, b in product(range(earlier.start, earlier.stop), range(later.start, later.stop))
    ]
    return SharedRows((len(levels.own), levels.rest), tuple(lists))


def block_diagonal(blocks: tuple[Array, ...]) -> Any:
    """A sparse matrix, from each category's effects by effects by levels."""
    from scipy.sparse import csr_array

    columns, lengths, first = [], [], 0
    for width, _, count in (own.shape for own in blocks):
        places = first + np.arange(count)[:, None] + count * np.arange(width)
        columns.append(np.tile(places.ravel(), width))
        lengths.append(np.full(width * count, width))
        first += width * count
    values = np.concatenate([own.transpose(0, 2, 1).ravel() for own in blocks])
    starts = np.r_[0, np.cumsum(np.concatenate(lengths))]
    return csr_array((values, np.concatenate(columns), starts), (first, first))


def between(left: tuple[Array, ...], table: Any, right: tuple[Array, ...] = ()) -> Any:
    """A sparse table times block diagonals. Blocks of one entry only scale its own."""
    if any(len(own) > 1 for own in (*left, *right)):
        return block_diagonal(left) @ (table @ block_diagonal(right) if right else table)
    rows = np.concatenate([own[0, 0] for own in left])
    values = table.data * np.repeat(rows, np.diff(table.indptr))
    if right:
        values *= np.concatenate([own[0, 0] for own in right])[table.indices]
    return type(table)((values, table.indices, table.indptr), table.shape)


@dataclass(frozen=True, eq=False)
class LevelGram:
    """``Z'WZ``."""

    levels: Levels
    blocks: tuple[Array, ...]
    pairs: PairTable | None  # None for a single category

    @classmethod
    def of(cls, levels: Levels, sums: LevelSums, shape: Shape) -> "LevelGram":
        if not levels.rest:
            return cls(levels, sums.blocks, None)
        kind = PairTable
        if shape.is_compiled:
            from slopewise.engine.hessian.compiled_pairs import CompiledPairTable as kind
        return cls(levels, sums.blocks, kind.of(sums.shared.lists, sums.shared.shape))

    @property
    def diagonal(self) -> Array:
        return np.concatenate([np.einsum("aaj->aj", own).ravel() for own in self.blocks])

    def scaled(self, roots: list[Array]) -> "LevelGram":
        """By ``u``, where each level's effects are ``root @ u`` for its category's root."""
        both = list(zip(roots, self.blocks, strict=True))
        blocks = tuple(root.T @ np.tensordot(root.T, own, 1) for root, own in both)
        if self.pairs is None:
            return replace(self, blocks=blocks)
        each = tuple(np.broadcast_to(root[..., None], own.shape) for root, own in both)
        table = between(tuple(own.transpose(1, 0, 2) for own in each), self.pairs.matrix, each[:-1])
        return replace(self, blocks=blocks, pairs=type(self.pairs)(table))
