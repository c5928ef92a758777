"""The scores of one row of named values, from the expressions that the terms give."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from slopewise.data.formulas.domains import conditions_of
from slopewise.data.reading.tables.table import Table, distinct_names
from slopewise.model import Model
from slopewise.model.scoring.estimable import ties_of
from slopewise.model.scoring.expressions import scores_of
from slopewise.model.scoring.plain_cells import NotPlain, cell_reader
from slopewise.model.scoring.ranges import tame_scores, usual_numbers
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.expressions import Constant, Expression, total
from slopewise.support.row_program import RowProgram
from slopewise.terms import CrossedCategory
from slopewise.terms.features import Feature

_ONE_CELL = (str, Real, np.bool_, dt.date, type(None))  # a list would be a column of several rows


class NamedRowScorer:
    @classmethod
    def of(cls, model: Model) -> "NamedRowScorer | None":
        """None for a model whose every row needs the table's reader."""
        try:
            return cls(model)
        except NotPlain:
            return None

    def __init__(self, model: Model) -> None:
        design, schema = model.table_design(guess_ranges=False), model.schema
        if schema.has_offset and not (schema.offset_columns or design.offsets):
            raise NotPlain
        if any(isinstance(term, CrossedCategory) for term in design.terms):
            raise NotPlain  # known levels may be a new combination, which needs a warning
        features = dict(design.named)
        for name in schema.offset_columns:
            features.setdefault(name, Feature(name=name))
        self._names = list(features)
        usual = usual_numbers(model, design.features)
        self._readers = [cell_reader(one, schema, usual.get(one.name)) for one in features.values()]
        inputs = {
            (name, aspect): 2 * at + (aspect == "missing")
            for at, name in enumerate(features)
            for aspect in ("number", "code", "tokens", "missing")
        }
        scores = scores_of(model, design.expressions(model.coef, model.centre))
        conditions = [one.expression for one in conditions_of(design.terms, design.offsets)]
        self._tame, self._level = tame_scores(model), float(model.level[0])
        # The level and the offsets, of a model that needs its scores without the latter.
        is_offset = self._tame and schema.has_offset
        start = scores_of(model, [one.guarded for one in design.offsets]) if is_offset else scores
        untied: Expression = Constant(np.zeros(1))
        if ties := model.prepared("ties", ties_of):
            parts = replace(design, offsets=()).expressions(ties.coef, model.centre)
            untied = total([Constant(ties.level), *parts])
        self._program = RowProgram([scores, start, untied, *conditions], inputs)
        self._is_offset, self._tied = is_offset, ties.terms if ties else ()
        self._places = lru_cache(16)(self._find)

    def _find(self, keys: tuple[Any, ...]) -> list[int]:
        """Where each of the model's columns is among these."""
        if not all(isinstance(key, str) for key in keys):
            raise NotPlain
        places = {name: at for at, name in enumerate(distinct_names(keys))}
        found = list(map(Table(places, 1).find, self._names))
        if None in found:
            raise NotPlain
        return [places[str(name)] for name in found]

    def scores(
        self, keys: tuple[Any, ...], values: Sequence[Any]
    ) -> tuple[Array, list[Surprises]] | None:
        """None for a row that needs the table's reader."""
        cells: list[Any] = []
        surprises: list[Surprises] = []
        try:
            places = self._places(keys)
            if len(places) < len(values) and not all(isinstance(x, _ONE_CELL) for x in values):
                return None
            for read, at in zip(self._readers, places, strict=True):
                cells += read(values[at], surprises)
            with np.errstate(all="ignore"):
                scores, start, untied, *conditions = self._program.run(cells)
        except (NotPlain, ArithmeticError, ValueError, TypeError):
            return None
        if abs(untied) > 1 and not any(
            [*cells[1 : 2 * len(places) : 2], *(x.unseen for x in surprises)]
        ):
            surprises.append(Surprises(not_estimable=Counter([self._tied])))
        if tame := self._tame:
            net = scores - start + self._level if self._is_offset else scores
            if not tame[0] <= net <= tame[1]:
                surprises.append(Surprises(wild=1))
        is_sound = all(map(math.isfinite, conditions))
        return (np.array(scores, ndmin=1), surprises) if is_sound else None
