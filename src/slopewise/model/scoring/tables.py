"""A new table's rows, read as the training data was."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopewise.data.account import UNCHOSEN, Account
from slopewise.data.formulas.domains import check_domains, check_target, written_terms
from slopewise.data.reading.formats import libsvm
from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.targets.coding import code_target, first_invalid
from slopewise.data.typed import TypedTable
from slopewise.engine.blocks import Block
from slopewise.engine.blocks.dense import DenseRows
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.scoring.batch import RUN_ROWS, Batch, from_matrix
from slopewise.model.scoring.ranges import usual_numbers
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.inputs import add_offsets
from slopewise.support.notes import listing, quote
from slopewise.terms import CrossedCategory, Values
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign

_LONGEST_MISSING = max(map(len, MISSING))


def _doubtful(labels: tuple[object, ...]) -> list[str]:
    """Those that would be read as missing if the model did not know them."""
    short = (x for x in labels if isinstance(x, str) and len(x) <= _LONGEST_MISSING)
    return [label for label in short if label.lower() in MISSING]


def _only_compared(model: Model) -> frozenset[str]:
    terms = model.design.terms
    names = frozenset(name for term in written_terms(terms) for name, _ in term.argument.texts)
    return names.difference(*(term.columns for term in terms if term.has_levels))


def from_table(model: Model, typed: TypedTable, chosen: Array | None = None) -> Batch:
    """Rows that are not ``chosen`` are not checked, and their scores mean nothing."""
    table, schema = typed.table, model.schema
    offset = typed.offset(schema.offsets, schema.exposure)
    if isinstance(model.design, MatrixDesign) and table.sparse is not None:
        return _from_sparse(model, model.design, typed)
    design = model.table_design(guess_ranges=False)
    typed.prepare({feature.name: feature.kind for feature in design.features})
    doubtful = model.prepared(
        "doubtful", lambda _: {f.name: _doubtful(f.levels) for f in design.features}
    )
    columns = {f.name: typed.column(f.name, f.kind, doubtful[f.name]) for f in design.features}
    sound = np.ones(table.rows, dtype=bool) if chosen is None else chosen.copy()
    sound[list(typed.typist.damaged)] = False

    gaps = {name: missing for name, c in columns.items() if (missing := c.missing & sound).any()}
    unfilled = {name: np.isnan(typed.numbers(name)) & sound for name in schema.offset_columns}
    for name, missing in gaps.items():
        feature, is_number = design.named[name], isinstance(columns[name], Numbers)
        if schema.missing == "error" or (feature.fill is None and is_number):
            unfilled[name] = missing
    for name, missing in unfilled.items():
        if missing.any():
            raise typed.gap(name, int(np.argmax(missing)), " (NaN), and this model fills in none.")
    check_domains(typed, design.terms, design.offsets, columns, design.features, sound)
    surprises = Surprises(
        remarks=tuple(typed.typist.notes), compared=model.prepared("compared", _only_compared)
    )
    usual = model.prepared("usual", partial(usual_numbers, features=design.features))
    for feature in design.features:
        column = columns[feature.name]
        surprises.count(
            feature, column if sound.all() else column.take(sound), usual.get(feature.name)
        )
    for term in (term for term in design.terms if isinstance(term, CrossedCategory)):
        surprises.count_combinations(term, Values(columns, design.named), sound)
    block, encode = _rows(design, columns, sound)
    offset = add_offsets(block.offset, offset)
    return Batch(
        model=model,
        design=design,
        block=replace(
            block, offset=None if offset is None else np.nan_to_num(offset, posinf=0, neginf=0)
        ),
        encode=encode,
        columns=columns,
        in_columns=surprises,
        damaged=typed.typist.damaged,
        gaps=gaps,
    )


def _rows(
    design: TableDesign, columns: dict[str, Column], sound: Array
) -> tuple[Block, Callable[[Array | range], Block] | None]:
    """Curves and pairs take kilobytes a row, so they are encoded only a run at a time."""
    rows = len(sound)
    if rows <= RUN_ROWS or design.offsets or not design.has_curves:
        return _encoded(design, columns, sound, range(rows)), None
    bare = Block(DenseRows(np.zeros((rows, 0))), None, range(rows), np.broadcast_to(1.0, rows))
    return bare, partial(_encoded, design, Values(columns, design.named).coded(), sound)


def _encoded(
    design: TableDesign, columns: dict[str, Column], sound: Array, numbers: Array | range
) -> Block:
    if len(numbers) < len(sound):
        rows: Any = slice(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        columns, sound = {name: one.take(rows) for name, one in columns.items()}, sound[rows]
    block = design.encode(columns, numbers)
    block.dense.values[~sound] = 0
    return block


def _from_sparse(model: Model, design: MatrixDesign, typed: TypedTable) -> Batch:
    entries = typed.table.sparse
    trained = design.first_number if model.schema.columns else None
    first = libsvm.first_index(typed.table, typed.typist.options.first_index, trained, design.width)
    beyond = np.count_nonzero(np.diff(entries[:, first + design.width :].indptr))
    batch = from_matrix(model, design, libsvm.resized(entries, first + design.width)[:, first:])
    return replace(batch, damaged=typed.typist.damaged, in_columns=Surprises(beyond=int(beyond)))


def with_answers(
    model: Model, typed: TypedTable, chosen: Array | None = None
) -> tuple[Batch, Account]:
    """The rows with their targets. Those that have none, or are damaged, get no weight."""
    table, target, computed = typed.table, model.target, model.schema.computed
    needed = [x for one in computed.values() for x in one.kinds]
    needed += [name for name in target.names if name not in computed]
    if absent := [name for name in needed if table.find(name) is None]:
        raise InputError(
            f"The data has no column {quote(absent[0])}, the target, to compare predictions with.",
            column=absent[0],
        )
    typed.add(computed)
    labelled = len(target.names) == 1 and isinstance((*target.classes, 0)[0], str | bool)
    kind, known = "category" if labelled else "number", (*target.classes, *target.others)
    answers = tuple(typed.column(name, kind, _doubtful(known)) for name in target.names)
    weights = typed.weights(table.find(model.schema.weights) if model.schema.weights else None)
    names = target.names[0], model.schema.trials
    answers, weights = typed.with_trials(target.family, answers, weights, names)
    if invalid := first_invalid(target.family, answers):
        raise typed.fault(
            target.names[invalid[0]], invalid[1], f"is not {target.family.valid_targets}"
        )
    batch, values = from_table(model, typed, chosen), code_target(target, answers)
    unwanted = [("for having no target", column.missing) for column in answers]
    unwanted.append(("for having no weight", np.isnan(weights)))
    unwanted += [] if chosen is None else [(UNCHOSEN, ~chosen)]
    account, keep = Account.of(table.rows, typed.typist.damaged, unwanted)
    check_target(typed, target.names[0], target.transform, answers[0], keep)
    if target.classifies and (strange := keep & (values < 0)).any():
        classes = listing(map(quote, target.classes))
        raise typed.fault(
            target.names[0],
            int(np.argmax(strange)),
            f"is not one of the model's classes, {classes}",
        )
    block = replace(batch.block, target=values, weights=np.where(keep, weights, 0))
    return replace(batch, block=block), account
