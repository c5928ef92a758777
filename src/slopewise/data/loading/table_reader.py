"""Parts that are tables.

Columns are planned on the first parts, and every part is read to that plan. If a later part, or
the sum of all, shows the plan wrong, the reading starts again with what was learned.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slopewise.data.account import Account, ReadingRemarks
from slopewise.data.formulas.domains import check_domains, check_target
from slopewise.data.formulas.formula import find_formula
from slopewise.data.formulas.row_values import RowValue
from slopewise.data.loading.matrix_reader import per_row
from slopewise.data.loading.summaries import Given, PartSummary
from slopewise.data.loading.totals import column_sums
from slopewise.data.loading.unused_columns import cell_hashes, telling_columns
from slopewise.data.options import Request, TableOptions
from slopewise.data.orders import Order
from slopewise.data.plan import Plan, Roles
from slopewise.data.planning.from_formula import plan_formula, with_target
from slopewise.data.planning.from_options import EMPTY, Planner
from slopewise.data.planning.identifiers import Profile
from slopewise.data.planning.roles import find_roles, resolve_all
from slopewise.data.reading.layout.joining import aligned, join
from slopewise.data.reading.values.column_types import Typist, Unusable
from slopewise.data.reading.values.labelling import codes_among
from slopewise.data.reading.values.tallies import Tally, stand_in
from slopewise.data.rows.chunks import Chunk
from slopewise.data.schema import Schema
from slopewise.data.targets.coding import first_invalid
from slopewise.data.typed import TypedTable
from slopewise.errors import InputError, SlopewiseError
from slopewise.support.notes import Note, quote
from slopewise.terms.columns import Column
from slopewise.terms.designs.matrix_design import MatrixDesign, far_columns
from slopewise.terms.text.column import TEXT_KINDS


class Misfit(SlopewiseError):
    """The part with this number does not fit the plan. The names of doubtful columns follow."""


@dataclass(frozen=True)
class Verdicts:
    """What all rows together showed."""

    profiles: dict[str, Profile] = field(default_factory=dict)
    codes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tallies: dict[str, Tally | None] = field(default_factory=dict)  # None with too many cells


@dataclass(frozen=True, eq=False, kw_only=True)
class TableReader:
    columns: Plan
    sparse: MatrixDesign | None  # for a wide LIBSVM file, whose entries are one matrix
    schema: Schema
    request: Request
    kinds: dict[str, str]  # of the features and the targets
    codes: dict[str, tuple[str, ...]]  # the words for missing that are labels in each
    watched: dict[str, str]
    unsure: dict[str, str]  # the kinds of the columns of text that later parts may overturn
    unused: tuple[str, ...]  # columns that show which rows are the same
    first_file: str | None
    planned_on: tuple[int, ...]
    choices: tuple[Note, ...]  # made in planning, which no part makes again

    @property
    def plan(self) -> Plan | MatrixDesign:
        return self.sparse or self.columns

    def decisions(self) -> tuple[Any, ...]:
        return self.kinds, self.codes

    def verdicts(self, total: PartSummary) -> Verdicts:
        surveys = dict(zip((one.name for one in self.columns.features), total.surveys, strict=True))
        surveys |= dict.fromkeys(self.columns.roles.targets, total.target.labels)
        codes = {name: codes_among(one.labels) for name, one in surveys.items() if not one.declared}
        return Verdicts(total.profiles, codes)

    def read(self, number: int, given: Given) -> tuple[Chunk, PartSummary]:
        typed, schema = given.typed, self.schema
        if typed is None:
            table = aligned(given.X, schema.columns, self.first_file)
            typed = TypedTable(
                Typist(table, self.request.reading, schema.decimal, schema.notations)
            )
        try:
            typed.add(schema.computed)
            typed.prepare(self.kinds)
            unsure = {} if number in self.planned_on else self.unsure
            if doubts := [name for name, kind in unsure.items() if typed.typist.doubts(name, kind)]:
                raise Misfit(number, *doubts)
            columns = {
                name: typed.column(name, kind, self.codes[name])
                for name, kind in self.kinds.items()
            }
            profiles = {} if given.typed else self._profiles(typed)
        except InputError:
            if number in self.planned_on:
                raise
            raise Misfit(number) from None
        if number not in self.planned_on and self._is_contradicted(typed):
            raise Misfit(number)
        chunk, account = self._chunk(typed, given, dict(columns))
        searched = {} if given.arguments else dict(reversed(columns.items()))  # targets first
        sums = column_sums(typed.table, searched, list(typed.typist.damaged), chunk.numbers)
        seen = frozenset[tuple[str, str]]().union(
            *(x.seen(typed) for x in schema.computed.values())
        )
        if choice := given.choice:
            chunk = replace(chunk, numbers=choice.rows[chunk.row_numbers])
            account, seen = account + choice.account, seen | choice.seen
        return chunk, PartSummary.of(
            chunk,
            self.request.table.family,
            account=account,
            remarks=typed.remarks() + ReadingRemarks(notes=self.choices),
            notations=typed.typist.notations,
            profiles=profiles,
            sums=sums,
            seen=seen,
        )

    def _profiles(self, typed: TypedTable) -> dict[str, Profile]:
        return {
            name: Profile.of_numbers(typed.numbers(name), typed.table.columns[name])
            if kind == "number"
            else Profile.of_text(typed.table.columns[name])
            for name, kind in self.watched.items()
        }

    def _is_contradicted(self, typed: TypedTable) -> bool:
        """Whether a column that was empty has values, or numbers have another decimal mark."""
        for name, reason in self.columns.left_out.items():
            column = typed.infer(name) if reason == EMPTY else None
            if isinstance(column, Unusable) or (column and not column.missing.all()):
                return True
        return typed.typist.mark not in (None, self.schema.decimal)

    def _chunk(
        self, typed: TypedTable, given: Given, columns: dict[str, Column]
    ) -> tuple[Chunk, Account]:
        roles, rows, family = self.columns.roles, typed.table.rows, self.request.table.family
        answers = tuple(columns.pop(name) for name in roles.targets)
        fields, absent = typed.per_row(roles)
        if roles.targets:
            names = roles.targets[0], roles.trials
            answers, fields["weights"] = typed.with_trials(
                family, answers, fields["weights"], names
            )
        if family is not None and (invalid := first_invalid(family, answers)):
            rule = f"is not {family.valid_targets}, as the target of a {family.name} model must be"
            raise typed.fault(roles.targets[invalid[0]], invalid[1], rule)
        fields |= (
            per_row(given.arguments, rows, family) if given.arguments else {"answers": answers}
        )
        if self.unused:
            fields["unused"] = cell_hashes(typed.table, self.unused, given.typed is not None)
        if self.schema.missing in ("drop", "error"):
            absent |= {name: column.missing for name, column in columns.items()}
        unwanted = [("for having no target", column.missing) for column in answers]
        if self.schema.missing != "drop":
            sound = Account.of(rows, typed.typist.damaged, unwanted)[1]
            for name, missing in absent.items():
                if (missing & sound).any():
                    cure = ". Fill it in, or pass --missing drop."
                    raise typed.gap(name, int(np.argmax(missing & sound)), cure)
        unwanted += [("for missing values", missing) for missing in absent.values()]
        unwanted.append(("for having a weight of zero", fields["weights"] == 0))
        account, keep = Account.of(rows, typed.typist.damaged, unwanted)
        if (plan := self.columns).formula:
            check_target(typed, roles.targets[0], plan.transform, answers[0], keep)
            check_domains(typed, plan.terms, plan.offsets, columns, plan.features, keep)
        matrix = typed.table.sparse[:, self.sparse.first_number :] if self.sparse else None
        chunk = Chunk(columns=columns, matrix=matrix, numbers=range(rows), **fields)
        return chunk if keep.all() else chunk.take(np.flatnonzero(keep)), account


def plan_reader(
    request: Request, numbers: tuple[int, ...], verdicts: Verdicts, *parts: Callable[[], Given]
) -> TableReader:
    """Plan on the ``parts`` that have these numbers."""
    given, options = [part() for part in parts], request.table
    table = given[0].X if len(given) == 1 else join([one.X for one in given])
    if not table.rows:
        raise Account().nothing_left()
    typed = given[0].typed or TypedTable(Typist(table, request.reading))
    has_arguments = given[0].arguments is not None
    computed = {}
    if formula := find_formula(table, options):
        computed = {name: RowValue.of(node, typed) for name, node in formula.computed.items()}
        typed.add(computed)
        options = with_target(formula, table, options)
    roles = Roles() if has_arguments else find_roles(table, options)
    typed.typist.wholes = {name: stand_in(one) for name, one in verdicts.tallies.items() if one}
    typed.typist.plain_numbers = table.columns if has_arguments else roles.parts()
    planner = Planner(
        typed=typed,
        roles=roles,
        options=options,
        keep_numbers=has_arguments,
        profiles=verdicts.profiles,
        reads_prose=not request.wants_statistics,
    )
    sparse = _sparse_design(table, options)
    if sparse:
        plan = Plan(roles=roles)
    else:
        plan = plan_formula(planner, formula) if formula else planner.plan()
    if options.family is not None and options.family.response.is_ordered:
        plan = replace(plan, orders=_declared_orders(typed, roles.targets) | plan.orders)
    kinds = {feature.name: feature.kind for feature in plan.features}
    kinds |= {name: _target_kind(typed, name, roles, options) for name in roles.targets}
    codes = {
        name: () if kind in TEXT_KINDS else typed.codes_in(typed.column(name, kind))
        for name, kind in kinds.items()
    }
    codes |= {n: typed.not_ruled_out(words) for n, words in verdicts.codes.items() if n in kinds}
    typed.per_row(roles)  # for the notation of those columns
    read_as = {name: kind for one in computed.values() for name, kind in one.kinds.items()}
    read_as |= dict.fromkeys(roles.parts(), "number") | kinds
    schema = Schema(
        columns=tuple(name for name in table.columns if name not in computed),
        source_names=table.source_names,
        labels=table.labels,
        had_header=table.has_header,
        decimal=typed.typist.mark,
        notations={
            name: notation
            for name, notation in typed.typist.notations.items()
            if read_as.get(name, "category") != "category"
        },
        missing=options.missing,
        missing_values=request.reading.missing_values,
        weights=roles.weights,
        offsets=roles.offsets,
        formula=formula.text if formula else None,
        exposure=roles.exposure,
        trials=roles.trials,
        where=given[0].choice.condition if given[0].choice else None,
        computed=computed,
        has_offset=bool(roles.offsets or roles.exposure)
        or getattr(given[0].arguments, "offset", None) is not None,
    )
    return TableReader(
        columns=plan,
        sparse=sparse,
        schema=schema,
        request=request,
        kinds=kinds,
        codes=codes,
        watched=planner.watched,
        unsure={
            name: kind
            for name, kind in typed.typist.inferred.items()
            if kinds.get(name) == kind and name not in verdicts.tallies
        },
        unused=telling_columns(
            table,
            plan.left_out,
            (typed.column(name, kind) for name, kind in kinds.items() if kind not in TEXT_KINDS),
            is_weighted=roles.weights is not None,
        ),
        first_file=table.file,
        planned_on=numbers,
        choices=tuple(typed.typist.notes),
    )


def _declared_orders(typed: TypedTable, names: tuple[str, ...]) -> dict[str, Order]:
    ordered = (x for x in names if getattr(typed.table.columns[x].type, "ordered", False))
    return {name: tuple(typed.typist.labels(name).labels) for name in ordered}


def _sparse_design(table: Any, options: TableOptions) -> MatrixDesign | None:
    if table.sparse is None or len(table.columns) > 1:
        return None
    if replace(options, target=None, model=None, power=None) != TableOptions():
        raise InputError(
            "A wide LIBSVM file is fitted as one sparse matrix: options about columns do not apply."
        )
    first = min((table.index_range or (1,))[0], 1)
    matrix = table.sparse[:, first:]
    design = MatrixDesign(matrix.shape[1], first_number=first)
    return design.for_input(matrix, far_columns(matrix))


def _target_kind(typed: TypedTable, name: str, roles: Roles, options: TableOptions) -> str:
    family, is_categorical = options.family, name in resolve_all(typed.table, options.categorical)
    if len(roles.targets) > 1 or (family is not None and not family.classifies):
        if is_categorical:
            raise InputError(f"This model needs numbers in {quote(name)}, not levels.", column=name)
        return "number"
    column = None if is_categorical else typed.infer(name)
    if column is None or (isinstance(column, Unusable) and family is not None):
        return "category"
    if isinstance(column, Unusable) or column.kind in ("date", "time", "vector"):
        what = column.reason if isinstance(column, Unusable) else f"a {column.kind}"
        raise InputError(
            f"The target, column {quote(name)}, is {what}. Name another with --target.", column=name
        )
    return column.kind
