"""Matrices of numbers, dense or sparse, with a coefficient for each column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block, DenseRows, ScatteredRows
from slopewise.engine.blocks.device import DeviceRows
from slopewise.support.arrays import Array
from slopewise.support.devices import is_foreign
from slopewise.support.expressions import Expression
from slopewise.support.inputs import is_sparse, to_weights
from slopewise.terms.designs.design import Design, Group
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.plain.number import Number

FAR_FROM_ZERO = 10  # standard deviations; beyond this a column must be centred before it is used


@dataclass(frozen=True)
class MatrixDesign(Design):
    kind = "matrix"
    features = terms = ()

    width: int
    names: tuple[str, ...] | None = None
    lifted: tuple[int, ...] | None = None  # for sparse input: the columns copied out as dense ones
    first_number: int = 1  # of the column called x1, or x0

    @cached_property
    def inputs(self) -> list[str]:
        return [self._name(column) for column in range(self.width)]

    def _name(self, column: int) -> str:
        return self.names[column] if self.names else f"x{column + self.first_number}"

    @property
    def dense(self) -> int:
        return self.width if self.lifted is None else len(self.lifted)

    @property
    def size(self) -> int:
        return self.width

    @property
    def slots(self) -> int:
        return 1 + self.width + len(self.lifted or ())

    @cached_property
    def coef_slots(self) -> Array:
        slots = np.arange(self.slots - self.width, self.slots)
        if self.lifted:
            slots[list(self.lifted)] = np.arange(1, 1 + self.dense)
        return slots

    @cached_property
    def indicators(self) -> Array:
        return np.zeros(self.slots, dtype=bool)

    @cached_property
    def groups(self) -> list[Group]:
        return [Group(name, range(at, at + 1), False) for at, name in enumerate(self.inputs)]

    def slot_name(self, slot: int) -> str:
        lifted = self.lifted or ()
        return self._name(lifted[slot - 1] if slot <= len(lifted) else slot - 1 - len(lifted))

    def expressions(self, coef: Array, centre: Array) -> list[Expression]:
        return [
            Number(self._name(at)).expression(coef[:, at : at + 1], centre[at : at + 1])
            for at in np.flatnonzero(coef.any(axis=0)).tolist()
        ]

    def as_table(self, span: Array | None) -> TableDesign:
        """The same coefficients, for dense columns that come by name and have this range."""
        ranges = [None] * self.width if span is None else list(map(tuple, span.T.tolist()))
        features = [Feature(name=x, range=own) for x, own in zip(self.inputs, ranges, strict=True)]
        return TableDesign(tuple(features), tuple(map(Number, self.inputs)))

    def for_input(self, matrix: Any, centred: Array) -> "MatrixDesign":
        """The design for this kind of matrix, when the ``centred`` columns need centring."""
        return replace(self, lifted=tuple(centred.tolist()) if is_sparse(matrix) else None)

    def encode(self, matrix: Any) -> Block:
        rows = matrix.shape[0]
        numbers, weights = range(rows), to_weights(None, rows)
        if self.lifted is None:
            return Block(
                (DeviceRows if is_foreign(matrix) else DenseRows)(matrix), None, numbers, weights
            )
        dense = matrix[:, list(self.lifted)].toarray() if self.lifted else np.zeros((rows, 0))
        scattered = ScatteredRows(matrix.indptr, matrix.indices, matrix.data, self.width)
        return Block(DenseRows(dense), scattered, numbers, weights)


def far_columns(matrix: Any) -> Array:
    """The sparse columns that need centring. They are all but full, so few rows tell."""
    if not is_sparse(matrix):
        return np.zeros(0, dtype=int)
    rows = np.unique(np.linspace(0, matrix.shape[0] - 1, 64).astype(int))
    columns, uses = np.unique(matrix[rows].indices, return_counts=True)
    full = columns[uses >= 0.9 * len(rows)]
    values = matrix[rows][:, full].toarray()
    with np.errstate(invalid="ignore", over="ignore"):
        low, middle, high = np.percentile(values, [10, 50, 90], axis=0).reshape(3, -1)
        return full[np.abs(middle) > FAR_FROM_ZERO * (high - low)]
