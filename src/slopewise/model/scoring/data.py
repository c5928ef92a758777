"""Open any kind of new data for a model."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch, from_matrix
from slopewise.support.inputs import is_frame, is_path, is_sparse
from slopewise.support.memory import Budget
from slopewise.terms.matrix import MatrixEncoder

if TYPE_CHECKING:
    from slopewise.data.reading.typist import Typist


def open_batch(
    model: Model, data: Any, options: ReadOptions, offset: Any = None, owner: str = "slopewise"
) -> Batch:
    if isinstance(model.encoder, MatrixEncoder) and not (is_frame(data) or is_path(data)):
        return from_matrix(model, model.encoder, data, owner).with_offset(offset)
    from slopewise.model.scoring import tables

    (typist,) = typists(model, data, options, Budget(sys.maxsize))  # the answers are held whole too
    return tables.from_table(model, typist).with_offset(offset)


def typists(model: Model, data: Any, options: ReadOptions, budget: Budget) -> Iterator["Typist"]:
    from slopewise.data.opening import tables_of
    from slopewise.model.scoring import tables

    if is_sparse(data):
        raise InputError("This model was fitted on a table, so it needs a table or dense rows.")
    for table in tables_of(data, options, tables.expectation(model), budget):
        yield tables.typist_for(model, table, options)
