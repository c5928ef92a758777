"""A run of typed rows that are ready to train on."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.blocks.device import DeviceRows
from slopewise.support.arrays import Array
from slopewise.support.devices import is_foreign
from slopewise.support.inputs import add_offsets
from slopewise.terms.columns import Column
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.surveys import Survey
from slopewise.terms.text.column import Texts


@dataclass(frozen=True, eq=False, kw_only=True)
class Chunk:
    columns: dict[str, Column] = field(default_factory=dict)
    matrix: Any = None  # instead of columns, for plain numbers
    on_device: DeviceRows | None = None  # the matrix again, so that folds pick their rows there
    numbers: range | Array  # each row's place in the user's data, from 0
    weights: Array
    answers: tuple[Column, ...] = ()  # the target as it was read, until it is coded
    target: Array = field(default_factory=partial(np.zeros, 0))  # class codes, or rows by targets
    offset: Array | None = None
    clusters: Array | None = None
    groups: Array | None = None
    time: Array | None = None
    unused: Array | None = None  # rows by some of the table's other columns, as hashes

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def row_numbers(self) -> Array:
        numbers = self.numbers
        return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers

    def take(self, rows: Array) -> "Chunk":
        def part(values: Any) -> Any:
            return None if values is None else values[rows]

        return Chunk(
            columns={name: column.take(rows) for name, column in self.columns.items()},
            matrix=DeviceRows(self.matrix).part(rows).values
            if is_foreign(self.matrix)
            else part(self.matrix),
            on_device=None if self.on_device is None else self.on_device.part(rows),
            numbers=self.row_numbers[rows],
            weights=self.weights[rows],
            answers=tuple(column.take(rows) for column in self.answers),
            target=self.target[rows] if len(self.target) else self.target,
            offset=part(self.offset),
            clusters=part(self.clusters),
            groups=part(self.groups),
            time=part(self.time),
            unused=part(self.unused),
        )

    def with_weight(self) -> "Chunk":
        """Without the rows whose weight is zero. A matrix keeps them, so as not to be copied."""
        if self.matrix is not None or (has_weight := self.weights != 0).all():
            return self
        return self.take(np.flatnonzero(has_weight))

    def survey(self) -> tuple[Survey, ...]:
        rows = self.with_weight()
        weights = None if not rows.columns or (rows.weights == 1).all() else rows.weights
        return tuple(Survey.of(column, weights) for column in rows.columns.values())

    def complete(self) -> Array:
        """Whether each row has a value in every column."""
        complete = np.ones(len(self), dtype=bool)
        for column in self.columns.values():
            complete &= ~column.missing
        return complete

    def count_tokens(self) -> int:
        return sum(one.bag.holds.nnz for one in self.columns.values() if isinstance(one, Texts))

    def encode(self, design: Design, on_grid: bool = False) -> Block:
        if isinstance(design, TableDesign):
            block = design.encode(self.columns, self.numbers, on_grid)
        else:
            assert isinstance(design, MatrixDesign)
            block = design.encode(self.matrix)
        return replace(
            block,
            numbers=self.numbers,
            weights=self.weights,
            target=self.target,
            offset=add_offsets(block.offset, self.offset),
            clusters=self.clusters,
            time=self.time,
        )
