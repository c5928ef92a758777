"""One row, as a server asks for it. Opening it as a table would take far longer than its sum.

A row with a value that must be guessed at or refused takes the general path. What training did not
see is counted as it is there, so that both word their warnings alike.
"""

import math
import sys
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block, DenseRows
from slopewise.families.links import Bounded
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.estimable import ties_of
from slopewise.model.scoring.ranges import tame_scores
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_sparse
from slopewise.terms.designs.matrix_design import MatrixDesign

_NO_COLUMNS = Block(DenseRows(np.zeros((1, 0))), None, range(1), np.ones(1))
_NO_SURPRISES = Surprises()


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScoredRow(Batch):
    known: Array

    def check(self) -> Array:
        return self.known

    @property
    def surprises(self) -> Surprises:
        return self.in_columns


def one_row(model: Model, data: Any) -> Batch | None:
    """A batch that has only its scores and surprises; None unless the data is one plain row."""
    if is_sparse(data):
        scores = _sparse_scores(model, data)
        found = None if scores is None else (scores, list[Surprises]())
    else:
        row = _named_values(data)
        found = None if row is None else _named_scores(model, *row)
    if found is None or not math.isfinite(sum(found[0].tolist())):
        return None
    if isinstance(link := model.target.link, Bounded) and link.is_beyond(found[0]):
        return None
    known, surprises = found[0][:, None], reduce(add, found[1] or [_NO_SURPRISES])
    return _ScoredRow(
        model=model, design=model.design, block=_NO_COLUMNS, known=known, in_columns=surprises
    )


def _named_values(data: Any) -> tuple[tuple[Any, ...], list[Any]] | None:
    row = data[0] if type(data) is list and len(data) == 1 else data
    if type(row) is dict:
        is_columns = all(type(cells) is list and len(cells) == 1 for cells in row.values())
        values = [x[0] for x in row.values()] if is_columns and row is data else list(row.values())
        return (tuple(row), values) if row else None
    if _is_one_row_of("pandas", data):
        return tuple(data.columns.tolist()), data.to_numpy(object)[0].tolist()
    if _is_one_row_of("polars", data):
        values = list(data.row(0))
        return None if None in values else (tuple(data.columns), values)  # a null has a type
    return None


def _is_one_row_of(library: str, data: Any) -> bool:
    return type(data) is getattr(sys.modules.get(library), "DataFrame", None) and len(data) == 1


def _named_scores(
    model: Model, keys: tuple[Any, ...], values: list[Any]
) -> tuple[Array, list[Surprises]] | None:
    from slopewise.model.scoring.named_row import NamedRowScorer

    scorer = model.prepared("named row", NamedRowScorer.of)
    return scorer.scores(keys, values) if scorer else None


def _sparse_scores(model: Model, row: Any) -> Array | None:
    design = model.design
    if not isinstance(design, MatrixDesign) or model.schema.has_offset:
        return None
    if row.format != "csr" or row.shape != (1, design.width) or row.dtype.kind not in "biuf":
        return None
    if len(model.centred_terms):
        return None
    entries = slice(row.indptr[1])
    with np.errstate(all="ignore"):
        scores = model.coef[:, row.indices[entries]] @ row.data[entries] + model.level
    ties = model.prepared("ties", ties_of)
    if ties and abs(ties.coef[0, row.indices[entries]] @ row.data[entries] + ties.level[0]) > 1:
        return None
    tame = model.prepared("tame", tame_scores)
    return scores if tame is None or tame[0] <= scores[0] <= tame[1] else None
