"""Open any kind of new data for a model."""

import contextlib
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
    from slopewise.data.opening import _files, tables_of
    from slopewise.data.reading.notation import Notation
    from slopewise.data.reading.settling import in_agreement
    from slopewise.model.scoring import tables

    if is_sparse(data):
        raise InputError("This model was fitted on a table, so it needs a table or dense rows.")
    features = () if isinstance(model.encoder, MatrixEncoder) else model.encoder.features
    kinds = dict.fromkeys([*model.encoder.inputs, *model.reading.offsets], "number")
    kinds |= {feature.name: feature.kind for feature in features}
    if model.reading.weights:
        kinds[model.reading.weights] = "number"
    if not model.target.classifies:
        kinds |= dict.fromkeys(model.target.names, "number")
    usual = {feature.name: Notation(feature.date_order) for feature in features}
    # Standard input is copied once, since the file may have to be read twice.
    with _files(data) if is_path(data) else contextlib.nullcontext(data) as source:

        def open_parts() -> Iterator["Typist"]:
            for table in tables_of(source, options, tables.expectation(model), budget):
                yield tables.typist_for(model, table, options)

        yield from in_agreement(open_parts, kinds, usual)
