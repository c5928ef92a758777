"""Decide what becomes of each column of a table."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from slopewise.data.options import Names, TableOptions, to_names
from slopewise.data.reading.notation import Notation
from slopewise.data.reading.table import Table
from slopewise.data.reading.typist import Typist, Unusable
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing, quote
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Feature
from slopewise.terms.products import Product, distinct_products, parse_product, polynomial

EMPTY = "no values"
_ID_WORDS = {"id", "uid", "uuid", "guid", "번호"}
_SERIAL_WORDS = {
    "no",
    "nr",
    "number",
    "index",
    "idx",
    "row",
    "rownames",
    "obs",
    "unnamed",
    "순번",
    "연번",
}
# A count from 1 under one of these names is a trend, not a row number.
_TREND_WORDS = {
    "t",
    "x",
    "time",
    "day",
    "week",
    "month",
    "quarter",
    "year",
    "period",
    "age",
    "step",
}


@dataclass(frozen=True)
class Roles:
    """The columns that are not features."""

    targets: tuple[str, ...] = ()
    weights: str | None = None
    offsets: tuple[str, ...] = ()
    cluster: str | None = None
    groups: str | None = None

    def parts(self) -> dict[str, str]:
        pairs = [
            (self.groups, "the groups"),
            (self.cluster, "the clusters"),
            (self.weights, "the weights"),
        ]
        pairs += [(name, "an offset") for name in self.offsets]
        pairs += [(name, "the target") for name in self.targets]
        return {name: part for name, part in pairs if name is not None}


@dataclass(frozen=True)
class Plan:
    roles: Roles
    features: tuple[Feature, ...]  # nothing is learned about them yet
    products: tuple[Product, ...]
    references: dict[str, object]
    missing: str
    left_out: dict[str, str]  # with the reason

    def notes(self) -> list[Note]:
        by_reason = defaultdict(list)
        for name, reason in self.left_out.items():
            by_reason[reason].append(name)
        return [
            Note(
                "left_out", f"Left out {listing(names)}: {reason}. --features brings a column back."
            )
            for reason, names in by_reason.items()
            if reason != "not asked for"
        ]


def resolve_all(table: Table, names: Names) -> list[str]:
    """Text that is not itself a column's name is a comma-separated list."""
    given = to_names(names)
    if len(given) == 1 and table.find(given[0]) is None:
        parts, found = [part for part in given[0].split(",") if part.strip()], []
        while parts:
            stop = next(
                (n for n in range(min(len(parts), 8), 1, -1) if table.find(",".join(parts[:n]))), 1
            )
            found.append(",".join(parts[:stop]))
            parts = parts[stop:]
        given = tuple(found)
    return list(dict.fromkeys(map(table.resolve, given)))


def find_roles(table: Table, options: TableOptions) -> Roles:
    weights, cluster, groups = (
        None if name is None else table.resolve(name)
        for name in (options.weights, options.cluster, options.groups)
    )
    offsets = tuple(resolve_all(table, options.offset))
    taken = {weights, cluster, groups, *offsets}
    targets = (
        resolve_all(table, options.target)
        or [name for name in table.columns if name not in taken][-1:]
    )
    if not targets:
        raise InputError("The table has no column that could be the target.")
    if clash := [name for name in targets if name in taken]:
        raise InputError(
            f"Column {quote(clash[0])} cannot be the target and play another part too."
        )
    return Roles(tuple(targets), weights, offsets, cluster, groups)


def make_plan(
    typist: Typist, roles: Roles, options: TableOptions, keep_numbers: bool = False
) -> tuple[Plan, dict[str, Column]]:
    """Also returns the features, read. ``keep_numbers`` keeps every numeric column."""
    table, parts = typist.table, roles.parts()
    ignored, categorical = (
        resolve_all(table, options.ignore),
        resolve_all(table, options.categorical),
    )
    references = {table.resolve(name): level for name, level in options.reference.items()}
    written = [term for text in to_names(options.terms) for term in text.split(",") if term.strip()]
    products = [parse_product(term, table.find, table.resolve) for term in written]
    asked = resolve_all(table, options.features) + [
        name for product in products for name, _ in product
    ]
    for name in asked:
        if name in roles.targets or name in ignored:
            raise InputError(
                f"Column {quote(name)} cannot be a feature and {parts.get(name, 'ignored')} too."
            )
    excluded = {*parts, *ignored} - ({roles.cluster, roles.groups} & set(categorical))
    candidates = (
        [name for name in table.columns if name not in excluded] if options.features is None else []
    )
    candidates = list(dict.fromkeys(candidates + asked))
    typist.prepare(name for name in [*candidates, *roles.targets] if name not in categorical)

    left_out = {name: "not asked for" for name in table.columns if name not in parts}
    columns: dict[str, Column] = {}
    insisted = set(asked)
    for name in candidates:
        column = (
            typist.labels(name) if name in categorical or name in references else typist.infer(name)
        )
        if isinstance(column, Unusable) and name in insisted:
            column = typist.labels(name)
        elif isinstance(column, Numbers) and not (
            name in insisted or keep_numbers or len(candidates) == 1
        ):
            column = _judge_numbers(name, column, name in table.unnamed)
        if not isinstance(column, Unusable) and column.missing.all() and not keep_numbers:
            column = Unusable(EMPTY)
        if isinstance(column, Unusable):
            left_out[name] = column.reason
        else:
            columns[name] = column
            left_out.pop(name, None)
    if not columns:
        reasons = "".join(f" {note}" for note in Plan(roles, (), (), {}, "", left_out).notes())
        raise InputError(f"There is no column to predict from, besides the target.{reasons}")
    products += _polynomial(columns, options.degree)
    for name, power in (factor for product in products for factor in product):
        if name not in columns or (power > 1 and isinstance(columns[name], Labels)):
            raise InputError(f"Column {quote(name)} has no numbers, so it cannot be in that term.")
    features = tuple(
        Feature(name, column.kind, date_order=typist.notations.get(name, Notation()).date_order)
        for name, column in columns.items()
    )
    return Plan(
        roles, features, distinct_products(products), references, options.missing, left_out
    ), columns


def _polynomial(columns: dict[str, Column], degree: int) -> list[Product]:
    if degree == 1:
        return []
    numeric = {name: c.values[~c.missing] for name, c in columns.items() if isinstance(c, Numbers)}
    two_valued = {name for name, x in numeric.items() if ((x == x.min()) | (x == x.max())).all()}
    return polynomial(list(numeric), degree, two_valued)


def _judge_numbers(name: str, column: Numbers, unnamed: bool) -> Numbers | Unusable:
    head = column.values[:100]
    if column.kind != "number" or (head != np.floor(head))[~np.isnan(head)].any():
        return column
    values = column.values[~column.missing]
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or ["no"]
    words = ["unnamed"] if unnamed else words if re.search(r"[^\W\d]|#", name) else ["value"]
    if len(values) < 3 or not _is_whole(values):
        return column
    counts_up = bool((np.diff(values[:100]) == 1).all() and (np.diff(values) == 1).all())
    trend = words[-1] in _TREND_WORDS and not re.fullmatch(r"x\d+", name)
    if counts_up and (
        words[-1] in _SERIAL_WORDS or (values[0] in (0, 1) and len(values) >= 20 and not trend)
    ):
        return Unusable("row numbers")
    if words[-1] in _ID_WORDS | _SERIAL_WORDS or words[0] in _ID_WORDS:
        distinct = len(np.unique(values))
        is_id = words[-1] in _ID_WORDS or words[0] in _ID_WORDS
        serial = len(values) >= 20 and (words[-1] != "index" or len(words) == 1)
        if (distinct == len(values) and (is_id or serial or unnamed)) or (is_id and distinct > 20):
            return Unusable("an identifier")
    return column


def _is_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())
