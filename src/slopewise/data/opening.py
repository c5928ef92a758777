"""The one way in, for arrays, dataframes, files, streams and Dask. Memory is the case of one part.

Each part is read to a chunk and a summary. Whatever depends on all rows is then decided from the
sum of the summaries, so that the route cannot change it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from slopewise.data.account import ReadingRemarks
from slopewise.data.arguments import Arguments, warn_of_column
from slopewise.data.checks.code_notes import code_notes
from slopewise.data.checks.leaks import leak_notes
from slopewise.data.checks.missing_codes import missing_code_notes
from slopewise.data.checks.remarks import check_references
from slopewise.data.checks.sample import sample_columns
from slopewise.data.dataset import Dataset, MemoryStore, Opened
from slopewise.data.formulas.formula import with_trials
from slopewise.data.loading.filling import Filled, fill, fill_with_tables
from slopewise.data.loading.matrix_reader import MatrixReader
from slopewise.data.loading.routes import route_of
from slopewise.data.options import Request, TableOptions
from slopewise.data.orders import declared_order
from slopewise.data.plan import Plan
from slopewise.data.planning import spellings
from slopewise.data.reading.files import passed_over
from slopewise.data.rows.chunks import Chunk
from slopewise.data.schema import Schema
from slopewise.data.targets import coding
from slopewise.engine.sources.stores import Store
from slopewise.errors import InputError
from slopewise.families import Linear
from slopewise.families.distributions.ordinal import Ordinal
from slopewise.families.responses import TwoClasses
from slopewise.families.target import Target
from slopewise.options.conflicts import ONE_OFFSET, SOFTMAX, refuse
from slopewise.support.inputs import fit_offset, is_path
from slopewise.support.notes import Note, count, listing, quote
from slopewise.support.system.threads import serial_blas
from slopewise.terms import Text
from slopewise.terms.columns import Numbers


@contextmanager
def open_data(
    data: Any, request: Request, arguments: Arguments | None = None
) -> Iterator[list[Opened]]:
    """Without ``arguments``, the data is a table that holds its own target.

    There is one dataset for each model: several only for a table's overlapping 0/1 targets.
    """
    request = replace(request, table=with_trials(request.table))
    family = request.table.family
    names = arguments.target_names(family is None or family.classifies) if arguments else ()
    with serial_blas, route_of(data, arguments, request) as route:
        if route.matrix is None:
            filled = fill_with_tables(route, request).gathered()
        else:
            has_offset = arguments is not None and arguments.offset is not None
            schema = Schema(missing=request.table.missing, has_offset=has_offset)
            filled = fill(route, MatrixReader(route.matrix, schema, family))
        total, schema = filled.total, filled.reader.schema
        for value in filter(None, [schema.where, *schema.computed.values()]):
            value.check_labels(total.seen)
        if not total.target.rows:
            raise total.account.nothing_left()
        for column in total.sums.values():
            column.check()
        store = filled.store.only(at for at, one in enumerate(filled.summaries) if one.target.rows)
        notes = [total.account.where_note(schema.where.text)] if schema.where else []
        notes += total.account.notes()
        if arguments is not None:
            names = (request.target_name,) if request.target_name else names
            target = _given_target(filled, names, arguments, request)
            yield [_opened(filled, request, store, target, notes)]
            return
        notes, names = [_reading_note(filled, data), *notes], _target_names(filled)
        if each := coding.overlapping_targets(total.target, names, family, request.positive):
            yield [
                _opened(filled, request, store.map(partial(_with_one_answer, at)), target, notes)
                for at, target in enumerate(each)
            ]
            return
        target, on_target = _table_target(filled, request)
        yield [_opened(filled, request, store, target, notes + on_target)]


def _opened(
    filled: Filled, request: Request, store: Store, target: Target, notes: list[Note]
) -> Opened:
    total, schema = filled.total, filled.reader.schema
    target = coding.linked(target, request.table.link)
    starts = list(accumulate((one.account.rows for one in filled.summaries), initial=0))
    dataset = Dataset(
        store=store.map(partial(_coded, starts, target)),
        plan=filled.reader.plan,
        target=target,
        schema=replace(
            schema,
            encoding=request.reading.code_page,
            options=_given_options(request.table),
            notations={n: total.notations.get(n, x) for n, x in schema.notations.items()},
        ),
        rows=total.target.rows,
        weights=total.weights,
        extras=total.extras,
        known_surveys=total.surveys,
        compiled_from=request.compiled_from,
    )
    dataset, on_columns = _with_levels(dataset)
    return Opened(dataset, [*notes, *total.remarks.notes, *on_columns, *_suspicions(dataset)])


def _given_options(options: TableOptions) -> tuple[str, ...]:
    usual = vars(TableOptions())
    pairs = ((one.name, getattr(options, one.name)) for one in fields(options))
    return tuple(x for x, own in pairs if own is not usual[x] and repr(own) != repr(usual[x]))


def _with_one_answer(at: int, numbered: tuple[int, Chunk]) -> tuple[int, Chunk]:
    number, chunk = numbered
    return number, replace(chunk, answers=(chunk.answers[at],))


def _target_names(filled: Filled) -> tuple[str, ...]:
    plan = filled.reader.plan
    return plan.roles.targets if isinstance(plan, Plan) else filled.reader.schema.columns


def _reading_note(filled: Filled, data: Any) -> Note:
    store, total = filled.store, filled.total
    where = "on the cluster" if store.is_remote else "streamed through temporary files"
    route = f" The data is {where}, in {count(len(store.handles), 'part')}."
    remarks = total.remarks
    if is_path(data) and (others := passed_over(data)):
        remarks += ReadingRemarks(assumed=(f"passed over {listing(map(quote, others), 6)}",))
    return remarks.note(total.account.rows, "" if isinstance(store, MemoryStore) else route)


def _given_target(
    filled: Filled, names: tuple[str, ...], arguments: Arguments, request: Request
) -> Target:
    """An estimator's labels are taken exactly as they are."""
    survey, family = filled.total.target, request.table.family
    if (family is None or family.classifies) and not survey.labels.labels:
        raise InputError("There are no rows to fit: every weight is zero.")
    classes = request.all_classes or tuple(sorted(survey.labels.labels))
    if strange := set(survey.labels.labels) - set(classes):
        raise InputError(f"y holds {quote(min(strange))}, which is not among classes.")
    takes_two = family is not None and isinstance(family.response, TwoClasses)
    if takes_two and len(classes) > 2:
        raise InputError(f"Only binary classification is supported: y has {len(classes)} classes.")
    order = request.classes or declared_order(arguments.y)
    order = order if family is not None and family.response.is_ordered else None
    target = coding.decide_target(survey, names, classes, family, request.positive, order)
    as_column = not target.classifies and len(names) == 1 and len(_shape(arguments.y)) == 2
    if as_column and not target.family.response.allows_several:
        warn_of_column(arguments.y, "one target")
        return target
    return replace(target, as_column=True) if as_column else target


def _shape(y: Any) -> tuple[Any, ...]:
    return tuple(y.shape if hasattr(y, "shape") else np.asarray(y).shape)


def _table_target(filled: Filled, request: Request) -> tuple[Target, list[Note]]:
    plan, total = filled.reader.plan, filled.total
    names = _target_names(filled)
    survey, family, positive = total.target, request.table.family, request.positive
    if isinstance(plan, Plan) and plan.transform:
        return Target(family=family or Linear(), names=names, transform=plan.transform), []
    found, notes = spellings.settle_spellings(names[0], survey.labels)
    order = plan.orders.get(names[0]) if isinstance(plan, Plan) else None
    family = Ordinal() if family is None and order is not None else family
    classes = survey.named_classes(found)
    has_formula = isinstance(plan, Plan) and plan.formula is not None
    is_amount = has_formula and len(survey.values) > 2 and positive is None
    chosen = family or (Linear() if is_amount else None)
    target = coding.decide_target(survey, names, classes, chosen, positive, order)
    target = replace(target, spellings=found)
    is_open = family is None or target.has_positive_class
    if positive is not None and len(target.classes) > 2 and len(names) == 1 and is_open:
        target = coding.against_rest(target, positive, family)
    references: dict[str, Any] = plan.references if isinstance(plan, Plan) else {}
    for name in names:
        if name in references:
            target = coding.with_reference(target, references[name], positive)
    return target, notes + (coding.choice_notes(survey, target) if family is None else [])


def _coded(starts: list[int], target: Target, numbered: tuple[int, Chunk]) -> Chunk:
    number, chunk = numbered
    values, family = coding.code_target(target, chunk.answers), target.family
    if target.classifies and chunk.matrix is not None:
        values = np.maximum(values, 0)  # a label whose rows have no weight is no class
    if family.outputs > 2 and chunk.offset is not None:
        refuse({SOFTMAX: family.has_free_shift, ONE_OFFSET: chunk.offset.shape[1] == 1})
    return replace(
        chunk,
        numbers=chunk.row_numbers + starts[number] if starts[number] else chunk.numbers,
        answers=(),
        target=values,
        offset=fit_offset(chunk.offset, family.outputs, family.has_free_shift),
    )


def _with_levels(dataset: Dataset) -> tuple[Dataset, list[Note]]:
    """Settle which spellings are one level."""
    plan = dataset.plan
    if not isinstance(plan, Plan):
        return dataset, []
    features, notes = [], plan.notes()
    for feature, survey in zip(plan.features, dataset.surveys, strict=True):
        found, said = spellings.settle_spellings(feature.name, survey)
        features.append(replace(feature, spellings=found))
        notes += said
    outputs = dataset.target.family.outputs
    terms = (x.for_outputs(outputs) if isinstance(x, Text) else x for x in plan.terms)
    plan = replace(plan, features=tuple(features), terms=tuple(terms))
    check_references(plan, dataset.surveys)
    return replace(dataset, plan=plan), notes


def _suspicions(dataset: Dataset) -> list[Note]:
    columns, answers = sample_columns(dataset)
    target = dataset.target
    if not columns or not all(
        np.isfinite(c.values[~c.missing]).all() for c in columns.values() if isinstance(c, Numbers)
    ):
        return []  # the fit will name a value that is not finite
    surveys = dict(zip(columns, dataset.surveys, strict=False))
    amounts = (
        {} if target.classifies else dict(zip(target.names, map(Numbers, answers.T), strict=False))
    )
    outcome = (
        answers == np.bincount(answers, minlength=1).argmax()
        if target.classifies
        else answers[:, 0]
    )
    return [
        *missing_code_notes(amounts | columns, surveys),
        *code_notes(columns, {} if dataset.schema.formula else surveys, outcome),
        *leak_notes(columns, answers, target),
    ]
