"""Training data given as ``X`` and ``y``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.data.dataset import AnyEncoder, Dataset, RowKeys, Selection
from slopewise.data.schema import Reading
from slopewise.engine.blocks import Block
from slopewise.engine.sources import MemorySource, Source
from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.terms.matrix import MatrixEncoder, far_columns


@dataclass(frozen=True, eq=False)
class MatrixDataset(Dataset):
    block: Block
    encoder: MatrixEncoder
    target: Target
    reading: Reading
    groups: Array | None = None

    @classmethod
    def of(
        cls,
        matrix: Any,
        encoder: MatrixEncoder,
        target: Target,
        reading: Reading,
        target_values: Array,
        groups: Array | None = None,
        **per_row: Any,
    ) -> "MatrixDataset":
        encoder = encoder.for_input(matrix, far_columns(matrix))
        block = replace(encoder.encode(matrix), target=target_values, **per_row)
        return cls(block, encoder, target, reading, groups)

    @property
    def rows(self) -> int:
        return len(self.block)

    def _all_keys(self) -> RowKeys:
        return RowKeys(np.asarray(self.block.numbers), self.block.target, self.groups)

    def keys(self) -> RowKeys:
        present = self.block.weights > 0
        numbers, target, groups = self._all_keys()
        return RowKeys(
            numbers[present], target[present], None if groups is None else groups[present]
        )

    def where(self, selection: Selection) -> "MatrixDataset":
        """By zero weights, so that the matrix is not copied."""
        return replace(
            self, block=self.block.weighted(self.block.weights * selection(self._all_keys()))
        )

    def learn_encoder(self, fit_intercept: bool) -> AnyEncoder:
        return self.encoder

    def source(self, encoder: AnyEncoder) -> Source:
        return MemorySource.of(self.block)
