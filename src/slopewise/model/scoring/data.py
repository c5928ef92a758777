"""Open any kind of new data for a model."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

from slopewise.data import flat
from slopewise.data.loading.routes import local_files, tables_of
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch, from_matrix
from slopewise.model.scoring.exposure import WithExposure
from slopewise.support.devices import to_host
from slopewise.support.inputs import is_frame, is_path, is_sparse
from slopewise.support.system.memory import Budget
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import texts_of

if TYPE_CHECKING:
    from slopewise.data.reading.tables.table import Table
    from slopewise.data.typed import TypedTable


def open_batch(
    model: Model, data: Any, options: ReadOptions, offset: Any = None, owner: str = "slopewise"
) -> Batch:
    return open_batches([model], data, options, offset, owner)[0]


def open_batches(
    models: Sequence[Model],
    data: Any,
    options: ReadOptions,
    offset: Any = None,
    owner: str = "slopewise",
) -> list[Batch]:
    """For the models of one fit, which read the same columns."""
    is_table = is_frame(data) or is_path(data) or flat.is_series(data)
    if isinstance(design := models[0].design, MatrixDesign) and not is_table:
        if options != ReadOptions():
            raise InputError("Reading options apply to files and tables, and this is an array.")
        return [from_matrix(one, design, data, owner).with_offset(offset) for one in models]
    from slopewise.model.scoring import tables

    whole = Budget(sys.maxsize)  # the answers are held whole too
    (typed,) = typed_tables(models[0], to_host(data), options, whole)
    return [tables.from_table(one, typed).with_offset(offset) for one in models]


def typed_tables(
    model: Model, data: Any, options: ReadOptions, budget: Budget
) -> Iterator["TypedTable"]:
    """Under the model's names, and held against the way that its training data was written."""
    from slopewise.data.reading.values.column_types import Typist
    from slopewise.data.reading.values.shared_notation import in_agreement
    from slopewise.data.typed import TypedTable
    from slopewise.model.scoring.matching import expectation

    if is_sparse(data):
        raise InputError("This model was fitted on a table, so it needs a table or dense rows.")
    schema, budget = model.schema, budget.for_words() if texts_of(model.design) else budget
    if isinstance(options, WithExposure) and options.exposure.size > 1:
        budget = Budget(sys.maxsize)
    both = replace(options, missing_values=(*schema.missing_values, *options.missing_values))
    data = [data] if isinstance(data, Real) else data
    if flat.is_flat(data):
        data = flat.to_predict(data, model.design.inputs)
    # Standard input is copied once, since the file may have to be read twice.
    with local_files(data) if is_path(data) else contextlib.nullcontext(data) as source:

        def parts() -> Iterator[Typist]:
            for table in tables_of(source, options, expectation(model), budget):
                yield Typist(_matched(model, table, options), both, schema.decimal)

        for typist in in_agreement(parts, _kinds(model), schema.notations):
            yield TypedTable(typist, schema.notations)


def _matched(model: Model, table: "Table", options: ReadOptions) -> "Table":
    from slopewise.model.scoring.matching import renamed, with_known_labels

    table = with_known_labels(model, table)
    if options.first_index is not None and table.sparse is None:
        raise InputError("first_index is for a LIBSVM file, and this is none.")
    if not isinstance(options, WithExposure):
        return renamed(model, table, options.first_index)
    without = replace(model, schema=replace(model.schema, exposure=None))
    return options.filled(model, renamed(without, table, options.first_index))


def _kinds(model: Model) -> dict[str, str]:
    design, schema, target = model.design, model.schema, model.target
    numbers = [
        *design.inputs,
        *schema.offset_columns,
        *filter(None, [schema.weights, schema.trials]),
    ]
    kinds = dict.fromkeys([*numbers, *(() if target.classifies else target.names)], "number")
    for value in filter(None, [schema.where, *schema.computed.values()]):
        kinds |= value.kinds
    return kinds | {feature.name: feature.kind for feature in design.features}
