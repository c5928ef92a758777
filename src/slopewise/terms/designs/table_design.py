"""Typed columns to blocks, term by term."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import Self

import numpy as np

from slopewise.engine.blocks import Block, DenseRows, ScatteredRows
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.terms.columns import Column
from slopewise.terms.designs.design import Design, Group, Placed
from slopewise.terms.designs.grids import fit_a_grid, grid_entries, grid_rows
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import Arithmetic
from slopewise.terms.penalties import as_matrices
from slopewise.terms.plain.number import Number
from slopewise.terms.plain.random_effects import random_terms
from slopewise.terms.plain.text import Text
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values

_TILE_CELLS = 1 << 17


@dataclass(frozen=True)
class TableDesign(Design):
    kind = "table"

    features: tuple[Feature, ...]
    terms: tuple[Term, ...]  # in the order of the coefficients
    offsets: tuple[Arithmetic, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        return {"features": self.features, "terms": self.terms, "offsets": self.offsets}

    def check_size(self, rows: int) -> None:
        """Refuse a design that is too large, before any of it is built."""
        cure = "Use fewer --terms, or categories with fewer levels in them."
        products = sum(term.size for term in self.terms if len(term.columns) > 1)
        products -= sum(term.size for term in random_terms(self.terms) if len(term.columns) > 1)
        limits.check("product terms", products, limits.DERIVED_TERMS * 50, cure)
        limits.check("dense terms", self.dense, limits.COLUMNS + limits.DERIVED_TERMS, cure)
        limits.check("numbers to hold", rows * self.dense, limits.DENSE_CELLS, cure)

    @cached_property
    def placed(self) -> list[Placed]:
        following = {True: 1, False: 1 + self.dense}  # the next dense slot, and the next other
        placed, ends = [], accumulate(term.size for term in self.terms)
        for term, end in zip(self.terms, ends, strict=True):
            first = following[term.is_dense]
            following[term.is_dense] += term.slots
            placed.append(
                Placed(term, slice(end - term.size, end), slice(first, first + term.slots))
            )
        return placed

    @cached_property
    def _by_slot(self) -> list[Placed]:
        return sorted(self.placed, key=lambda one: (one.slots.start, one.slots.stop))

    @property
    def inputs(self) -> list[str]:
        return list(self.named)

    @cached_property
    def dense(self) -> int:
        return sum(term.slots for term in self.terms if term.is_dense)

    @cached_property
    def slots(self) -> int:
        return 1 + sum(term.slots for term in self.terms)

    @cached_property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    @cached_property
    def coef_slots(self) -> Array:
        parts = [slots.start + term.coef_slots for term, _, slots in self.placed]
        return np.concatenate([np.zeros(0, dtype=int), *parts])

    @cached_property
    def indicators(self) -> Array:
        return np.arange(self.slots) > self.dense

    @cached_property
    def groups(self) -> list[Group]:
        groups = []
        for name, neighbours in groupby(self.placed, lambda one: one.term.group):
            members = list(neighbours)
            coefs = range(members[0].coefs.start, members[-1].coefs.stop)
            groups.append(Group(name, coefs, any(one.term.has_levels for one in members)))
        return groups

    @property
    def has_curves(self) -> bool:
        """Or other terms with penalties of their own, which give a row many entries."""
        return any(term.penalties for term in self.terms)

    @property
    def penalties(self) -> list[tuple[Array, tuple[Array, ...]]]:
        return [
            (self.coef_slots[coefs], as_matrices(penalties))
            for term, coefs, _ in self.placed
            if (penalties := term.penalties)
        ]

    def shrunk(self) -> Self:
        """A category in a product stays as it is: both must average over its levels alike."""
        crossings = [term.crossing for term in self.terms if len(term.columns) > 1]
        crossed = {name for one in crossings if one for name in one.axes}
        terms = (term if crossed & set(term.columns) else term.shrunk() for term in self.terms)
        return replace(self, terms=tuple(terms))

    def slot_name(self, slot: int) -> str:
        at = bisect_right(self._by_slot, slot, key=lambda one: one.slots.start) - 1
        term, _, slots = self._by_slot[at]
        return term.slot_name(slot - slots.start)

    def spread(self, coef: Array) -> Array:
        spread = np.zeros((*coef.shape[:-1], self.slots))
        for term, coefs, slots in self.placed:
            spread[..., slots] = term.spread(coef[..., coefs])
        return spread

    def expressions(self, coef: Array, centre: Array) -> list[Expression]:
        return [
            term.expression(coef[:, coefs], centre[coefs])
            for term, coefs, _ in self.placed
            if coef[:, coefs].any()
        ] + [offset.guarded for offset in self.offsets]

    @cached_property
    def fits_a_grid(self) -> bool:
        return fit_a_grid([term for term in self.terms if not term.is_dense])

    @property
    def row_entries(self) -> int:
        """How many numbers a row is encoded as, its words aside."""
        if self.fits_a_grid:
            return 1 + self.dense + sum(map(grid_entries, self.terms))
        return self.encode({one.name: one.typical(1) for one in self.features}, range(1)).entries

    def encode(
        self, columns: Mapping[str, Column], numbers: range | Array, on_grid: bool = False
    ) -> Block:
        """``on_grid`` asks for the compact form that kernels sum, which the design must fit."""
        values, rows = Values(columns, self.named), len(numbers)
        ready, scattered, ragged = self._as_they_lie(values), [], []
        grid = grid_rows([x for x in self.terms if not x.is_dense], values) if on_grid else None
        dense = np.empty((self.dense, rows)) if ready is None else ready
        for term, _, slots in self.placed:
            if ready is not None if term.is_dense else on_grid:
                continue
            encoded = term.encode(values)
            if isinstance(encoded, Entries):
                scattered.append((slots.start - 1 - self.dense, encoded))
            elif isinstance(encoded, ScatteredRows):
                ragged.append((slots.start - 1 - self.dense, encoded))
            else:
                dense[slots.start - 1 : slots.stop - 1] = encoded
        width = self.slots - 1 - self.dense
        if scattered:
            ragged.append((0, _joined(scattered, rows, width)))
        return Block(
            dense=DenseRows(dense.T),
            scattered=_interleaved(ragged, width) if ragged else grid,
            numbers=numbers,
            weights=np.broadcast_to(1.0, rows),
            offset=self.offset(values),
        )

    def _as_they_lie(self, values: Values) -> Array | None:
        """The dense slots without a copy, where they are the lines of one matrix in its order."""
        terms, matrix = [term for term in self.terms if term.is_dense], None
        for at, term in enumerate(terms):
            if type(term) is not Number:
                return None
            line = values.numbers(term.column)
            matrix = line.base if matrix is None else matrix
            if not isinstance(matrix, np.ndarray) or matrix.shape != (len(terms), len(line)):
                return None
            if line.__array_interface__ != matrix[at].__array_interface__:
                return None
        return matrix

    def offset(self, values: Values) -> Array | None:
        """Rows by one: what a formula adds to the scores as it is."""
        lines = [offset.values(values) for offset in self.offsets]
        return np.sum(lines, axis=0)[:, None] if lines else None


def _joined(terms: list[tuple[int, Entries]], rows: int, width: int) -> ScatteredRows:
    """Each term's entries come with its first scattered slot."""
    lines = [
        (first, own, None if entries.values is None else entries.values[at])
        for first, entries in terms
        for at, own in enumerate(entries.slots)
    ]
    slots = np.empty((rows, len(lines)), np.int32)
    values = None if all(one.values is None for _, one in terms) else np.empty(slots.shape)
    size = max(_TILE_CELLS // len(lines), 1024)  # rows that stay in the cache while they are filled
    for tile in (slice(start, start + size) for start in range(0, rows, size)):
        for at, (first, own, amounts) in enumerate(lines):
            np.add(own[tile], first, out=slots[tile, at], casting="unsafe")
            if values is not None:
                values[tile, at] = 1 if amounts is None else amounts[tile]
    if values is None:
        return ScatteredRows.from_codes(slots, width)
    return ScatteredRows.from_entries(slots, values, width)


def _interleaved(parts: list[tuple[int, ScatteredRows]], width: int) -> ScatteredRows:
    """The same for rows that differ in their number of entries."""
    if len(parts) == 1 and not parts[0][0]:
        return replace(parts[0][1], width=width)
    starts = np.sum([part.starts for _, part in parts], axis=0)
    slots, values, filled = np.empty(starts[-1], np.int32), np.ones(starts[-1]), starts[:-1].copy()
    for first, part in parts:
        lengths = np.diff(part.starts)
        places = np.repeat(filled - part.starts[:-1], lengths) + np.arange(len(part.slots))
        slots[places] = part.slots + first
        values[places] = 1 if part.values is None else part.values
        filled += lengths
    return ScatteredRows(starts, slots, values, width)


def texts_of(design: Design) -> list[Placed]:
    return [one for one in design.placed if isinstance(one.term, Text)]
