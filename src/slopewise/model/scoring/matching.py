"""Match a new table's columns to a model's: by name where it has names, or else by position."""

import difflib
import re
from dataclasses import replace

from slopewise.data.reading.formats import libsvm
from slopewise.data.reading.options import Expectation
from slopewise.data.reading.tables.table import Table, generated_names
from slopewise.data.reading.values.value_labels import as_learned
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.labels import LabelIndex
from slopewise.support.notes import count, listing, quote
from slopewise.terms.designs.matrix_design import MatrixDesign


def expectation(model: Model) -> Expectation:
    design, schema = model.design, model.schema
    if isinstance(design, MatrixDesign):
        return Expectation(design.names or (), design.names is not None, schema.encoding)
    return Expectation(schema.columns, schema.had_header, schema.encoding)


def _with_model_columns(model: Model, table: Table, chosen: int | None) -> Table:
    """A LIBSVM file's columns, under the indices that they had in training."""
    names = [*model.schema.columns, *model.design.inputs]
    indices = sorted({int(name[1:]) for name in names if re.fullmatch(r"x\d{1,9}", name)})
    if not indices:
        return table
    trained = min(indices[0], 1)
    first = libsvm.first_index(table, chosen, trained, indices[-1] + 1 - trained)
    found = libsvm.dense_columns(table.sparse, [index - trained + first for index in indices])
    own = {f"x{index}": column for index, column in zip(indices, found.values(), strict=True)}
    return replace(table, columns=table.columns | own)


def with_known_labels(model: Model, table: Table) -> Table:
    """A file that has both codes and labels gives those that the model learned."""
    if not table.coded:
        return table
    target = model.target
    learned = {one.name: one.index for one in model.design.features if one.is_category}
    if target.classifies and len(target.names) == 1:
        learned[target.names[0]] = LabelIndex([*target.classes, *target.others], target.spellings)
    return as_learned(table, learned)


def renamed(model: Model, table: Table, first_index: int | None) -> Table:
    design, schema, targets = model.design, model.schema, model.target.names
    if table.sparse is not None:
        if isinstance(design, MatrixDesign):
            return table
        table = _with_model_columns(model, table, first_index)
    needed = list(dict.fromkeys([*design.inputs, *schema.offset_columns]))
    absent = [name for name in needed if table.find(name) is None]
    if table.has_header and not absent:
        return table
    if table.has_header and expectation(model).had_header:
        spare = [name for name in table.columns if name not in {*needed, *targets}]
        near = difflib.get_close_matches(absent[0], spare, n=1)
        is_garbled = not ("".join(absent).isascii() or "".join(spare).isascii())
        cure = " If a name is garbled, pass the --encoding that spells it so, or fit again."
        raise InputError(
            f"The data has no column {listing(map(quote, absent))}, which the model needs."
            + (f" Is {quote(near[0])} misspelt?" if near else "")
            + (cure if is_garbled else "")
        )
    known = list(schema.columns) or [*needed, *targets]
    layouts = [known, [name for name in known if name not in targets], needed, [*needed, *targets]]
    fitting = [names for names in layouts if len(names) == len(table.columns)]
    renamed_only = table.has_header and set(table.columns) <= set(generated_names(len(known)))
    if not fitting or renamed_only:
        sizes = " or ".join(map(str, sorted({len(names) for names in layouts[:3]})))
        detail = (
            f"lacks {listing(absent)}"
            if renamed_only
            else f"has {count(len(table.columns), 'column')} and no names to match"
        )
        raise InputError(f"The data {detail}, but the model expects {sizes} columns.")
    return replace(table, columns=dict(zip(fitting[0], table.columns.values(), strict=True)))
