"""Match a new table to a model: by name where it has names, and otherwise by position."""

import difflib
from dataclasses import replace

import numpy as np

from slopewise.data.chunks import Account, read_offset, read_weights
from slopewise.data.reading import libsvm
from slopewise.data.reading.notation import Notation
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.table import Table, generated_names
from slopewise.data.reading.typist import Typist
from slopewise.data.table_targets import code_target
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch, Surprises, from_matrix
from slopewise.support.labels import MISSING_LEVEL
from slopewise.support.notes import count, listing, quote
from slopewise.terms.columns import Column, Labels
from slopewise.terms.features import Feature
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.table import TableEncoder


def expectation(model: Model) -> Expectation:
    encoder, reading = model.encoder, model.reading
    if isinstance(encoder, MatrixEncoder):
        return Expectation(encoder.names or (), had_header=encoder.names is not None)
    return Expectation(reading.columns, reading.had_header)


def typist_for(model: Model, table: Table, options: ReadOptions) -> Typist:
    """The table under the model's names, to be read as the training data was."""
    words = (*model.reading.missing_values, *options.missing_values)
    return Typist(
        _renamed(model, table), replace(options, missing_values=words), model.reading.decimal
    )


def _renamed(model: Model, table: Table) -> Table:
    encoder, reading, targets = model.encoder, model.reading, model.target.names
    if table.sparse is not None:
        if isinstance(encoder, MatrixEncoder):
            return table
        indices = [
            int(name[1:]) for name in encoder.inputs if name[0] == "x" and name[1:].isdigit()
        ]
        table = replace(table, columns=table.columns | libsvm.dense_columns(table.sparse, indices))
    needed = list(dict.fromkeys([*encoder.inputs, *reading.offsets]))
    absent = [name for name in needed if table.find(name) is None]
    if table.has_header and not absent:
        return table
    if table.has_header and expectation(model).had_header:
        spare = [name for name in table.columns if name not in {*needed, *targets}]
        near = difflib.get_close_matches(absent[0], spare, n=1)
        raise InputError(
            f"The data has no column {listing(map(quote, absent))}, which the model needs."
            + (f" Is {quote(near[0])} misspelt?" if near else "")
        )
    known = list(reading.columns) or [*needed, *targets]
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


def from_table(model: Model, typist: Typist) -> Batch:
    table, encoder = typist.table, model.encoder
    if isinstance(encoder, MatrixEncoder):
        if table.sparse is not None:
            matrix = libsvm.resized(table.sparse, encoder.first_number + encoder.width)
            return replace(
                from_matrix(model, encoder, matrix[:, encoder.first_number :]),
                damaged=typist.damaged,
            )
        encoder = TableEncoder(tuple(map(Feature, encoder.inputs)))
    names = {feature.name: table.resolve(feature.name) for feature in encoder.features}
    typist.prepare(names[feature.name] for feature in encoder.features if feature.kind == "number")
    columns = {
        f.name: typist.read_as(names[f.name], f.kind, Notation(f.date_order))
        for f in encoder.features
    }
    offsets = tuple(map(table.resolve, model.reading.offsets))
    offset = read_offset(typist, offsets)
    sound = np.ones(table.rows, dtype=bool)
    sound[list(typist.damaged)] = False

    surprises = Surprises()
    strict = model.reading.missing == "error"
    absent = {
        f.name: columns[f.name].missing
        for f in encoder.features
        if strict or (f.fill is None and not f.levels)
    }
    absent |= {name: np.isnan(offset[:, at]) for at, name in enumerate(offsets)}  # type: ignore[index]
    for name, missing in absent.items():
        if (missing & sound).any():
            place = table.where(int(np.argmax(missing & sound)))
            raise InputError(
                f"{place} has no value (NaN) in column {quote(name)}, and this model fills in none."
            )
    for feature in encoder.features:
        _count_surprises(
            feature,
            columns[feature.name] if sound.all() else columns[feature.name].take(sound),
            surprises,
        )
    block = encoder.encode(columns, range(table.rows))
    block.dense.values[~sound] = 0
    block = replace(block, offset=None if offset is None else np.nan_to_num(offset))
    return Batch(model, encoder, block, surprises, typist.damaged)


def _count_surprises(feature: Feature, column: Column, surprises: Surprises) -> None:
    if isinstance(column, Labels):
        labels = [*column.labels, MISSING_LEVEL]
        each = Labels(np.append(np.arange(len(column.labels)), -1), column.labels)
        for label, code, rows in zip(
            labels, feature.codes(each), column.counts().tolist(), strict=True
        ):
            if rows and code == len(feature.levels):
                surprises.unseen[feature.name, str(label)] += rows
    elif not feature.flags_missing and (rows := int(column.missing.sum())):
        surprises.missing[feature.name] += rows


def with_answers(model: Model, typist: Typist) -> tuple[Batch, Account]:
    """The rows with their targets. Those that have none, or are damaged, get no weight."""
    table, target = typist.table, model.target
    if absent := [name for name in target.names if table.find(name) is None]:
        raise InputError(
            f"The data has no column {quote(absent[0])}, the target, to compare predictions with."
        )
    names = [table.resolve(name) for name in target.names]
    labelled = target.classifies and len(names) == 1 and isinstance(target.classes[0], str | bool)
    columns = [typist.labels(name) if labelled else typist.numbers(name) for name in names]
    weights = read_weights(
        typist, table.find(model.reading.weights) if model.reading.weights else None
    )
    batch, values = from_table(model, typist), code_target(target, columns)

    account, keep = (
        Account(table.rows, damage=[why for _, why in sorted(typist.damaged.items())]),
        np.ones(table.rows, bool),
    )
    reasons = {
        "damaged": np.isin(np.arange(table.rows), list(typist.damaged)),
        "for having no target": np.any([column.missing for column in columns], axis=0),
        "for having no weight": np.isnan(weights),
    }
    for reason, unwanted in reasons.items():
        if rows := int(np.count_nonzero(keep & unwanted)):
            account.dropped[reason] = rows
        keep &= ~unwanted
    if target.classifies and (strange := keep & (values < 0)).any():
        raise InputError(
            f"{typist.cell(names[0], int(np.argmax(strange)))} is not one of the model's classes, "
            f"{listing(map(quote, target.classes))}."
        )
    return replace(
        batch, block=replace(batch.block, target=values, weights=np.where(keep, weights, 0))
    ), account
