"""New rows, encoded for a model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.data.dataset import AnyEncoder
from slopewise.data.reading.table import Damage
from slopewise.engine.blocks import Block
from slopewise.engine.sources import MemorySource
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array
from slopewise.support.inputs import fit_offset, to_offset
from slopewise.support.notes import Note, count, listing, quote
from slopewise.support.threads import ordered_map, serial_blas
from slopewise.terms.bad_values import describe_bad_value
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.matrix_input import to_matrix


@dataclass(frozen=True)
class Surprises:
    """What new rows hold that training did not, counted by column."""

    unseen: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and level
    missing: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Surprises") -> "Surprises":
        return Surprises(self.unseen + other.unseen, self.missing + other.missing)

    def notes(self) -> list[Note]:
        notes = []
        for name in dict.fromkeys(column for column, _ in self.unseen):
            levels = {
                level: rows for (column, level), rows in self.unseen.items() if column == name
            }
            message = (
                f"{count(sum(levels.values()), 'row')} had a level of {name} that was not in "
                "training "
                f"({listing(map(quote, levels), 5)}), and got the column's average effect."
            )
            notes.append(Note("unseen", message))
        if self.missing:
            columns = listing(
                f"{name} ({count(rows, 'row')})" for name, rows in self.missing.items()
            )
            notes.append(
                Note(
                    "unseen",
                    f"Values are missing in {columns}, where training had none. They got the "
                    "training mean.",
                )
            )
        return notes


@dataclass(frozen=True, eq=False)
class Batch:
    model: Model
    encoder: AnyEncoder  # the model's, or its variant for this kind of input
    block: Block
    surprises: Surprises = field(default_factory=Surprises)
    damaged: dict[int, Damage] = field(default_factory=dict)  # rows that get no prediction

    @cached_property
    def scorer(self) -> Scorer:
        return self.model.bind(self.encoder)

    @serial_blas
    def each(self, function: Callable[[Block], Array], rows: int = 1 << 14) -> Array:
        """Join ``function`` of runs of rows along its last axis."""
        runs = list(self.block.runs(rows))
        return (
            function(runs[0])
            if len(runs) == 1
            else np.concatenate(list(ordered_map(function, runs)), axis=-1)
        )

    @cached_property
    def scores(self) -> Array:
        return self.check()

    def check(self) -> Array:
        """The scores, which show any value that is not finite."""
        scores = self.each(self.scorer.scores)
        if not np.isfinite(scores).all():
            raise describe_bad_value(MemorySource.of(self.block), self.encoder)
        return scores

    def with_offset(self, offset: Any) -> "Batch":
        """Add an offset given as an array, and check that the model gets one if it needs one."""
        target, block = self.model.target, self.block
        offset = block.offset if offset is None else to_offset(offset, len(block))
        if offset is None and self.model.reading.has_offset:
            raise InputError("The model was fitted with an offset, so it needs one: pass offset.")
        return replace(
            self,
            block=replace(
                block,
                offset=fit_offset(offset, target.family.outputs, target.family.has_free_shift),
            ),
        )


def from_matrix(model: Model, encoder: MatrixEncoder, data: Any, owner: str = "slopewise") -> Batch:
    matrix = to_matrix(data)
    if matrix.shape[1] != encoder.width:
        raise InputError(
            f"X has {matrix.shape[1]} features, but {owner} is expecting {encoder.width} features "
            "as input."
        )
    encoder = encoder.for_input(matrix, np.flatnonzero(model.centre))
    return Batch(model, encoder, encoder.encode(matrix))
