"""New rows, encoded for a model."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.data.reading.tables.table import Damage
from slopewise.engine.blocks import Block
from slopewise.engine.blocks.device import DeviceRows
from slopewise.engine.sources import MemorySource, Source
from slopewise.engine.sources.tiled import TiledSource
from slopewise.errors import InputError
from slopewise.families.links import Bounded
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.model.scoring.estimable import ties_of
from slopewise.model.scoring.ranges import tame_scores
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.checks import is_number
from slopewise.support.inputs import fit_offset, to_offset
from slopewise.support.system.threads import ordered_map, serial_blas
from slopewise.terms.columns import Column, Labels
from slopewise.terms.designs.bad_values import describe_bad_value
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.matrix_input import as_rows, to_matrix
from slopewise.terms.designs.table_design import TableDesign

RUN_ROWS = 1 << 14


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    model: Model
    design: Design  # the model's, or its variant for this kind of input
    block: Block  # without its columns, if there is an ``encode``
    encode: Callable[[Array | range], Block] | None = None  # the rows that have these numbers
    columns: dict[str, Column] = field(default_factory=dict)  # of a table, as they were read
    in_columns: Surprises = field(default_factory=Surprises)
    damaged: dict[int, Damage] = field(default_factory=dict)  # rows that get no prediction
    gaps: dict[str, Array] = field(default_factory=dict)  # where each column was filled in

    @cached_property
    def scorer(self) -> Scorer:
        lifted = getattr(self.design, "lifted", None)
        return self.model.prepared(("scorer", lifted), lambda model: model.bind(self.design))

    def encoded(self, run: Block) -> Block:
        """Some rows of ``block``, with their columns."""
        if self.encode is None:
            return run
        found = self.encode(run.numbers)
        return replace(run, dense=found.dense, scattered=found.scattered)

    @property
    def source(self) -> Source:
        source = MemorySource.of(self.block, compiled=False)
        if self.encode is None:
            return source
        shape = replace(source.shape, slots=self.design.slots)
        return TiledSource(source, (self.encoded,), RUN_ROWS, shape, source.tally)

    @serial_blas
    def each(self, function: Callable[[Block], Array], rows: int = RUN_ROWS) -> Array:
        """Join ``function`` of runs of rows along its last axis."""
        runs = list(self.block.runs(rows))
        if len(runs) == 1:
            return function(self.encoded(runs[0]))
        answers = ordered_map(lambda run: function(self.encoded(run)), runs)
        return np.concatenate(list(answers), axis=-1)

    @cached_property
    def scores(self) -> Array:
        return self.check()

    @property
    def surprises(self) -> Surprises:
        """Those in the columns, and those in the predictions."""
        found = replace(self.in_columns, not_estimable=self._not_estimable())
        if isinstance(link := self.model.target.link, Bounded):
            is_clipped = link.is_beyond(self.scores[0])
            is_clipped[list(self.damaged)] = False
            found = replace(found, clipped=int(np.count_nonzero(is_clipped)))
        if (tame := self.model.prepared("tame", tame_scores)) is None:
            return found
        offset = self.block.offset
        net = self.scores[0] if offset is None else self.scores[0] - offset[:, 0]
        is_wild = (net < tame[0]) | (net > tame[1])
        is_wild[list(self.damaged)] = False
        return replace(found, wild=int(np.count_nonzero(is_wild)))

    def _not_estimable(self) -> Counter[tuple[str, ...]]:
        """Apart from rows with a missing value or an unseen level, which are told of as such."""
        if (ties := self.model.prepared("ties", ties_of)) is None:
            return Counter()
        change = self.model.slot_coefficients(self.design, ties.level, ties.coef)
        is_untied = np.abs(self.each(lambda run: run.centred(self.scorer.centre).times(change))) > 1
        is_untied[:, list(self.damaged)] = False
        for name, column in self.columns.items() if is_untied.any() else ():
            is_untied &= ~column.missing
            if isinstance(column, Labels):
                feature = self.model.table_design().named[name]
                is_untied &= feature.codes(column) < len(feature.levels)
        return +Counter({ties.terms: int(np.count_nonzero(is_untied))})

    def on_device(self) -> AbstractContextManager[object]:
        """Work on ``scores_in_place`` belongs inside this."""
        rows = self.block.dense
        return rows.device.active() if isinstance(rows, DeviceRows) else nullcontext()

    def scores_in_place(self) -> tuple[Any, Any]:
        """The array namespace of the rows, and their scores on the same device."""
        rows = self.block.dense
        if not isinstance(rows, DeviceRows):
            return np, self.scores
        scores = DeviceRows(rows.values, self.scorer.centre).device_scores(self.scorer.coef)
        if self.block.offset is not None:
            scores = scores + rows.device.put(self.block.offset.T)
        if not rows.device.xp.all(rows.device.xp.isfinite(scores)):
            self.check()
        return rows.device.xp, scores

    def check(self) -> Array:
        """The scores, which show any value that is not finite."""
        scores = self.each(self.scorer.scores)
        if not np.isfinite(scores).all():
            raise describe_bad_value(self.source, self.design)
        return scores

    def with_offset(self, offset: Any) -> "Batch":
        """Take an array, or one number for all rows. A model that needs an offset must get one."""
        target, block, schema = self.model.target, self.block, self.model.schema
        if offset is not None and schema.offsets and schema.exposure:
            raise InputError("This model reads its offset and its exposure from their columns.")
        if offset is not None:
            check_no_formula_offset(self.design)
        offset = np.full(len(block), offset) if is_number(offset) else offset
        offset = block.offset if offset is None else to_offset(offset, len(block))
        if offset is None and schema.has_offset:
            what = "offset or exposure" if target.family.link.takes_exposure else "offset"
            raise InputError(f"The model was fitted with an {what}, so it needs one: pass {what}.")
        return replace(
            self,
            block=replace(
                block,
                offset=fit_offset(offset, target.family.outputs, target.family.has_free_shift),
            ),
        )


def check_no_formula_offset(design: Design) -> None:
    if isinstance(design, TableDesign) and design.offsets:
        raise InputError("The model's formula has an offset, which comes from the data.")


def from_matrix(model: Model, design: MatrixDesign, data: Any, owner: str = "slopewise") -> Batch:
    matrix = to_matrix(as_rows(data, design.width))
    if matrix.shape[1] != design.width:
        raise InputError(
            f"X has {matrix.shape[1]} features, but {owner} is expecting {design.width} features "
            "as input."
        )
    design = design.for_input(matrix, model.centred_terms)
    return Batch(model=model, design=design, block=design.encode(matrix))
