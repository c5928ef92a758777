"""Typed columns to blocks: numbers become dense columns, and categories stay integer codes."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from slopewise.engine.blocks import Block, DenseRows, ScatteredRows
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.terms.encoder import Encoder, Group
from slopewise.terms.features import Feature
from slopewise.terms.products import Product, product_name

if TYPE_CHECKING:
    from slopewise.terms.columns import Column


@dataclass(frozen=True)
class Piece:
    """The terms of one column, of one product, or of one "is missing" flag.

    With categories, a piece is a table with one axis for each. An axis has a place for every
    level and one more for unseen levels. The cells that avoid the references are terms.
    """

    factors: tuple[tuple[Feature, int], ...]
    is_flag: bool = False
    skipped: int = 1  # 0 where the reference level too is a term

    @property
    def name(self) -> str:
        return product_name(tuple((feature.name, power) for feature, power in self.factors))

    @cached_property
    def categories(self) -> list[Feature]:
        return [feature for feature, _ in self.factors if feature.kind == "category"]

    @cached_property
    def numbers(self) -> list[tuple[Feature, int]]:
        factors = () if self.is_flag else self.factors
        return [factor for factor in factors if factor[0].kind != "category"]

    @property
    def is_dense(self) -> bool:
        return bool(self.numbers)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (2,) if self.is_flag else tuple(len(c.levels) + 1 for c in self.categories)

    @property
    def terms(self) -> int:
        return 1 if self.is_flag else prod(size - 1 - self.skipped for size in self.shape)

    @property
    def width(self) -> int:
        return self.terms if self.is_dense else prod(self.shape)

    @cached_property
    def term_cells(self) -> Array:
        """The flat position of each term in the table."""
        if self.is_flag:
            return np.array([1])
        inner = tuple(slice(self.skipped, -1) for _ in self.shape)
        return np.arange(prod(self.shape)).reshape(self.shape)[inner].reshape(-1)

    def cell_name(self, cell: int) -> str:
        if self.is_flag:
            return f"{self.name} is {'missing' if cell else 'present'}"
        places = iter(np.unravel_index(cell, self.shape))
        return ":".join(
            f"{feature.name}={(*feature.levels, '(unseen)')[next(places)]}"
            if feature.kind == "category"
            else product_name(((feature.name, power),))
            for feature, power in self.factors
        )

    def table(self, coef: Array) -> Array:
        """The effect in every cell, from that of the terms. An unseen level gets the average."""
        lead = coef.shape[:-1]
        cells = np.zeros((*lead, prod(self.shape)))
        cells[..., self.term_cells] = coef
        table = cells.reshape(*lead, *self.shape)
        for axis, category in enumerate([] if self.is_flag else self.categories, len(lead)):
            along = np.moveaxis(table, axis, -1)
            along[..., -1] = along[..., :-1] @ np.array(category.shares)
        return cells


@dataclass(frozen=True)
class TableEncoder(Encoder):
    features: tuple[Feature, ...]
    products: tuple[Product, ...] = ()
    keeps_first_level: bool = False  # with no intercept, one category needs all its levels

    def check_size(self, rows: int) -> None:
        """Refuse a design that is too large, before any of it is built."""
        cure = "Use fewer --terms, or categories with fewer levels in them."
        derived = self.pieces[len(self.pieces) - len(self.products) :]
        limits.check(
            "product terms", sum(p.terms for p in derived), limits.DERIVED_TERMS * 50, cure
        )
        limits.check("dense terms", self.dense, limits.COLUMNS + limits.DERIVED_TERMS, cure)
        limits.check("numbers to hold", rows * self.dense, limits.DENSE_CELLS, cure)

    @cached_property
    def pieces(self) -> list[Piece]:
        """In the order of the terms."""
        named = {feature.name: feature for feature in self.features}
        first = next((f for f in self.features if f.kind == "category"), None)
        pieces = []
        for feature in self.features:
            skipped = 0 if self.keeps_first_level and feature is first else 1
            pieces.append(Piece(((feature, 1),), skipped=skipped))
            if feature.flags_missing:
                pieces.append(Piece(((feature, 1),), is_flag=True))
        return pieces + [Piece(tuple((named[n], power) for n, power in p)) for p in self.products]

    @cached_property
    def _placed(self) -> list[tuple[int, Piece]]:
        """Each piece with its first slot, in the order of the slots."""
        placed, slot = [], 1
        for piece in sorted(self.pieces, key=lambda piece: not piece.is_dense):
            placed.append((slot, piece))
            slot += piece.width
        return placed

    @cached_property
    def piece_terms(self) -> list[tuple[Piece, slice]]:
        ends = np.cumsum([0] + [piece.terms for piece in self.pieces]).tolist()
        return [(piece, slice(ends[at], ends[at + 1])) for at, piece in enumerate(self.pieces)]

    @cached_property
    def _first_slot(self) -> dict[int, int]:
        return {id(piece): slot for slot, piece in self._placed}

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def inputs(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def dense(self) -> int:
        return sum(piece.width for piece in self.pieces if piece.is_dense)

    @cached_property
    def slots(self) -> int:
        return 1 + sum(piece.width for piece in self.pieces)

    @cached_property
    def term_slots(self) -> Array:
        parts = [
            self._first_slot[id(piece)]
            + (np.arange(piece.terms) if piece.is_dense else piece.term_cells)
            for piece in self.pieces
        ]
        return np.concatenate([np.zeros(0, dtype=int), *parts])

    @cached_property
    def indicators(self) -> Array:
        return np.arange(self.slots) > self.dense

    @cached_property
    def groups(self) -> list[Group]:
        groups: list[Group] = []
        for piece, terms in self.piece_terms:
            start = groups.pop().terms.start if piece.is_flag else terms.start
            groups.append(Group(piece.name, range(start, terms.stop), bool(piece.categories)))
        return groups

    def slot_name(self, slot: int) -> str:
        first, piece = self._placed[bisect_right(self._placed, slot, key=lambda pair: pair[0]) - 1]
        return piece.cell_name(piece.term_cells[slot - first] if piece.is_dense else slot - first)

    def spread(self, coef: Array) -> Array:
        slots = super().spread(coef)
        for piece, terms in self.piece_terms:
            if not piece.is_dense:
                first = self._first_slot[id(piece)]
                slots[..., first : first + piece.width] = piece.table(coef[..., terms])
        return slots

    def encode(self, columns: Mapping[str, "Column"], numbers: range | Array) -> Block:
        rows = len(numbers)
        levels = {f.name: f.codes(columns[f.name]) for f in self.features if f.kind == "category"}
        coded = [pair for pair in self._placed if not pair[1].is_dense]
        dense, codes = np.empty((self.dense, rows)), np.empty((rows, len(coded)), np.int32)
        for first, piece in self._placed[: len(self._placed) - len(coded)]:
            with np.errstate(over="ignore", invalid="ignore"):
                values = reduce(
                    np.multiply, (_power(columns[f.name], f, p) for f, p in piece.numbers)
                )
            if piece.categories:
                values = values * _memberships(piece, levels)
            dense[first - 1 : first - 1 + piece.terms] = values
        for at, (first, piece) in enumerate(coded):
            if piece.is_flag:
                cell = columns[piece.name].missing
            else:
                cell = levels[piece.categories[0].name]
                for category, size in zip(piece.categories[1:], piece.shape[1:], strict=True):
                    cell = cell * size + levels[category.name]
            np.add(cell, first - 1 - self.dense, out=codes[:, at])
        scattered = ScatteredRows.from_codes(codes, self.slots - 1 - self.dense) if coded else None
        return Block(DenseRows(dense.T), scattered, numbers, np.broadcast_to(1.0, rows))


def _power(column: "Column", feature: Feature, power: int) -> Array:
    missing = column.missing
    values: Array = getattr(column, "values", np.full(len(missing), np.nan))
    if feature.fill is not None and missing.any():
        values = np.where(missing, feature.fill, values)
    return values if power == 1 else values**power


def _memberships(piece: Piece, levels: Mapping[str, Array]) -> Array:
    """Terms by rows: 1 in a row's own cell, or the levels' shares if its level is unseen."""
    lines: Array = np.ones((1, 1))
    for category in piece.categories:
        codes, size = levels[category.name], len(category.levels)
        member = (np.arange(1, size)[:, None] == codes).astype(np.float64)
        member[:, codes == size] = np.array(category.shares)[1:, None]
        lines = (lines[:, None] * member).reshape(-1, len(codes))
    return lines
