"""Some of the rows, for a report to average over and to show. They are never saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks import Block, DenseRows
from slopewise.engine.blocks.block import concatenate
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.devices import is_foreign
from slopewise.support.numerics.hashing import scatter
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.values import Coded, Values

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 2000, 50, 1 << 20


@dataclass(frozen=True, eq=False)
class Sample:
    """A row weighs as much as those it stands for, and nothing if it is here only to be shown."""

    design: Design
    block: Block
    values: dict[str, Array]  # of a table's plain columns: numbers, or the codes of levels
    is_complete: Array
    is_whole: bool  # whether these are all the rows

    @classmethod
    def of_dataset(cls, dataset: Dataset, design: Design, also: Array) -> "Sample":
        """``also`` has the numbers of rows that must be among them."""
        design = dataset.plan if isinstance(dataset.plan, MatrixDesign) else design
        one_in = _one_in(dataset.rows, design)
        return cls.joined(dataset.store.total(partial(_of_chunk, design, one_in, also)))

    @classmethod
    def of_batch(cls, batch: Batch, also: Array, before: int = 0) -> "Sample":
        """Of a part that follows ``before`` rows. Later parts give fewer, as the end is unknown."""
        one_in = _one_in(before + len(batch.block), batch.design)
        rows, weights = _chosen(batch.block.numbers, batch.block.weights, one_in, also)
        block = batch.encoded(batch.block.take(rows))
        columns = {name: column.take(rows) for name, column in batch.columns.items()}
        block = replace(block, numbers=rows + before, weights=weights)
        return cls._of(batch.design, block, Values(columns, batch.design.named), one_in)

    @classmethod
    def _of(cls, design: Design, block: Block, read: Values, one_in: int) -> "Sample":
        values, is_complete = {}, np.ones(len(block), bool)
        for name, column in read.columns.items():
            is_complete &= ~column.missing
            if isinstance(column, Numbers):
                values[name] = column.values
            elif design.named[name].is_category:
                values[name] = read.codes(name)
        on_host = DenseRows(block.dense.take(slice(None)))
        block = replace(block, dense=on_host, clusters=None, time=None)
        return cls(design, block, values, is_complete, one_in == 1)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        if len(parts) == 1:
            return parts[0]
        return cls(
            parts[0].design,
            concatenate([part.block for part in parts]),
            {x: np.concatenate([part.values[x] for part in parts]) for x in parts[0].values},
            np.concatenate([part.is_complete for part in parts]),
            all(part.is_whole for part in parts),
        )

    def take(self, rows: Array) -> "Sample":
        values = {name: line[rows] for name, line in self.values.items()}
        block, is_complete = self.block.take(rows), self.is_complete[rows]
        return replace(self, block=block, values=values, is_complete=is_complete)

    def values_of(self, name: str) -> Array:
        if not isinstance(self.design, MatrixDesign):
            return self.values[name]
        unit = np.zeros((1, self.design.slots))
        unit[0, self.design.coef_slots[self.design.inputs.index(name)]] = 1
        return self.block.times(unit)[0]

    def column(self, name: str, values: Array) -> Column:
        """Such values, as the design's terms take them."""
        feature = self.design.named.get(name)
        if feature is not None and feature.is_category:
            return Coded(values.astype(np.int32), [])
        return Numbers(values.astype(np.float64), feature.kind if feature else "number")


def _one_in(rows: int, design: Design) -> int:
    wanted = min(max(_MOST_CELLS // (1 + design.dense), _LEAST_ROWS), _MOST_ROWS)
    return max(-(-rows // wanted), 1)


def _of_chunk(design: Design, one_in: int, also: Array, chunk: Chunk) -> list[Sample]:
    rows, weights = _chosen(chunk.numbers, chunk.weights, one_in, also)
    if is_foreign(chunk.matrix):  # only its block can pick rows on a device
        return [
            Sample._of(
                design, chunk.encode(design).take(rows).weighted(weights), Values({}, {}), one_in
            )
        ]
    some = chunk.take(rows)
    values = Values(some.columns, design.named)  # so that many levels are looked up only once
    block = replace(some, columns=values.coded()).encode(design).weighted(weights)
    return [Sample._of(design, block, values, one_in)]


def _chosen(
    numbers: range | Array, weights: Array, one_in: int, also: Array
) -> tuple[Array, Array]:
    """One row from each run of ``one_in`` and those numbered ``also``, with their new weights."""
    if one_in == 1:
        rows = np.flatnonzero(weights)
        return rows, weights[rows]
    runs = np.arange(-(-len(numbers) // one_in))
    drawn = runs * one_in + scatter(runs, one_in, 0)
    if isinstance(numbers, range):
        shown = also - numbers.start
    else:
        shown = np.flatnonzero(np.isin(numbers, also))
    rows = np.union1d(drawn, shown)
    rows = rows[(rows >= 0) & (rows < len(numbers))]
    rows = rows[weights[rows] > 0]
    return rows, weights[rows] * one_in * np.isin(rows, drawn)
