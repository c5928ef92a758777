"""Open a table that comes in parts.

Columns are planned on the first parts, and every part is then read to that plan. If a later part
shows the plan wrong, that part joins the first ones and the reading starts again.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from slopewise.data.chunks import Account, make_chunk
from slopewise.data.dataset import Opened
from slopewise.data.leaks import leak_notes
from slopewise.data.options import TableOptions
from slopewise.data.plan import EMPTY, Plan, find_roles, make_plan
from slopewise.data.reading.joining import aligned, join
from slopewise.data.reading.notation import Notation
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.table import Table
from slopewise.data.reading.typist import Typist, Unusable
from slopewise.data.remarks import column_notes, describe_columns, reading_note
from slopewise.data.schema import Reading
from slopewise.data.stored import fill, summarised
from slopewise.data.table import check_rows, reading_of
from slopewise.data.table_targets import read_targets
from slopewise.engine.sources.stores import Store
from slopewise.errors import AmbiguityError, InputError, SlopewiseError
from slopewise.families.target import Label
from slopewise.support.notes import Note, count

Parts = Callable[
    [], Iterator[Any]
]  # each is, or on a cluster will be, a function that returns a table
_PLANNING_CELLS = 1_000_000


class Replan(SlopewiseError):
    """The part with this number does not fit the plan."""


@dataclass(frozen=True, eq=False)
class Schema:
    """All that a worker needs to read a part."""

    plan: Plan
    target_kinds: tuple[str, ...]
    reading: Reading
    options: ReadOptions
    first_file: str | None
    assumed: Note
    planned_on: tuple[int, ...]

    def read(self, number: int, part: Callable[[], Table]) -> Any:
        table, plan = aligned(part(), self.reading.columns, self.first_file), self.plan
        typist, may_replan = (
            Typist(table, self.options, self.reading.decimal),
            number not in self.planned_on,
        )
        suspects = [name for name, reason in plan.left_out.items() if reason == EMPTY]
        if may_replan and any(
            isinstance(c := typist.infer(n), Unusable) or not c.missing.all() for n in suspects
        ):
            raise Replan(number)
        try:
            columns = {
                f.name: typist.read_as(f.name, f.kind, Notation(f.date_order))
                for f in plan.features
            }
            targets = [
                typist.read_as(*pair)
                for pair in zip(plan.roles.targets, self.target_kinds, strict=True)
            ]
        except InputError:
            if may_replan:
                raise Replan(number) from None
            raise
        return summarised(*make_chunk(typist, plan, columns, targets), number)


def _schema(
    numbers: tuple[int, ...],
    options: TableOptions,
    reading: ReadOptions,
    keep_numbers: bool,
    *parts: Callable[[], Table],
) -> Schema:
    typist = Typist(join([part() for part in parts]), reading)
    check_rows(Account(), typist.table.rows)
    roles = find_roles(typist.table, options)
    plan, _ = make_plan(typist, roles, options, keep_numbers)
    kinds = tuple(column.kind for column in read_targets(typist, roles, options))
    assumed = reading_note(typist, 0)
    return Schema(
        plan,
        kinds,
        reading_of(typist, roles, options.missing),
        reading,
        typist.table.file,
        assumed,
        numbers,
    )


def open_parts(
    parts: Parts,
    store: Store,
    options: TableOptions,
    reading: ReadOptions,
    positive: Label | None,
    keep_numbers: bool = False,
) -> Opened:
    head: dict[int, Any] = {}
    cells = 0
    for number, part in enumerate(parts()):
        head[number] = part
        cells += store.call(_cells, part)
        if cells >= _PLANNING_CELLS:
            break

    def plan_with(extra: dict[int, Any]) -> Schema:
        chosen = head | extra
        planner = partial(_schema, tuple(chosen), options, reading, keep_numbers)
        schema: Schema = store.call(planner, *chosen.values())
        return schema

    extra: dict[int, Any] = {}
    while True:
        schema = _settled(plan_with, extra, islice(enumerate(parts()), len(head), None))
        makers = (
            store.bind(partial(schema.read, number), part) for number, part in enumerate(parts())
        )
        try:
            dataset, account = fill(
                store,
                makers,
                schema.plan,
                schema.reading,
                schema.plan.roles.targets,
                options.model,
                positive,
            )
            break
        except Replan as misfit:
            extra[misfit.args[0]] = next(islice(parts(), misfit.args[0], None))
    assert dataset.surveys is not None
    read = schema.assumed.message.replace("0 rows", count(account.rows, "row"), 1)
    where = "on the cluster" if store.is_remote else "streamed through temporary files"
    notes = [
        Note(
            "reading",
            f"{read} The data is {where}, in {count(len(dataset.store.handles), 'part')}.",
        )
    ]
    notes += [*account.notes(), *schema.plan.notes(), *column_notes(schema.plan, dataset.surveys)]
    notes += dataset.store.first(partial(leak_notes, target=dataset.target))
    return Opened(dataset, notes, describe_columns(schema.plan, dataset.surveys, schema.reading))


def _cells(part: Callable[[], Table]) -> int:
    table = part()
    return table.rows * len(table.columns)


def _settled(
    plan_with: Callable[[dict[int, Any]], Schema],
    extra: dict[int, Any],
    later: Iterator[tuple[int, Any]],
) -> Schema:
    """Dates or decimals that the first parts leave open may be settled by any later one."""
    try:
        return plan_with(extra)
    except AmbiguityError:
        for number, part in later:
            with contextlib.suppress(AmbiguityError):
                schema = plan_with(extra | {number: part})
                extra[number] = part
                return schema
        raise
