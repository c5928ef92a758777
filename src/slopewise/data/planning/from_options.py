"""Decide what becomes of each column of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from slopewise.data.formulas.product_syntax import (
    Factors,
    parse_product,
    polynomial,
    with_lower_terms,
)
from slopewise.data.options import TableOptions, to_items
from slopewise.data.orders import to_orders
from slopewise.data.plan import NOT_ASKED, Plan, Roles
from slopewise.data.planning.column_names import names_labels
from slopewise.data.planning.identifiers import Profile
from slopewise.data.planning.prose import is_worth_reading, looks_like_prose, placeholder
from slopewise.data.planning.random_factors import merged, random_effects
from slopewise.data.planning.roles import absorbed_sets, resolve_all
from slopewise.data.reading.values.kinds import FREE_TEXT, Unusable, is_free_text
from slopewise.data.typed import TypedTable
from slopewise.errors import InputError
from slopewise.support.arrays import are_whole
from slopewise.support.notes import Note, listing, quote
from slopewise.terms import Category, CrossedCategory, Gap, Number, Product, Term, Text, Vector
from slopewise.terms.columns import Column, Labels, Numbers, Vectors
from slopewise.terms.features import Feature

EMPTY = "no values"


@dataclass
class Planner:
    """Plans on the rows of one table. Where that is only the data's start, it says which columns
    it is unsure of, and is given their profiles over all rows to plan again.
    """

    typed: TypedTable
    roles: Roles
    options: TableOptions
    keep_numbers: bool = False  # as estimators do: every numeric column is a slope
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    reads_prose: bool = True
    watched: dict[str, str] = field(default_factory=dict)  # the kind of each unsure column
    optional: frozenset[str] = frozenset()  # of the features: those that a formula's dot stands for

    def plan(self) -> Plan:
        table, options, roles = self.typed.table, self.options, self.roles
        references = {
            table.resolve(name): level for name, level in (options.reference or {}).items()
        }
        products, own_terms = self._written_terms()
        in_terms = [name for product in products for name, _ in product]
        in_terms += [table.resolve(name) for term in own_terms for name in term.columns]
        sets = absorbed_sets(table, options.absorb)
        absorbed = list(dict.fromkeys(name for one in sets for name in one))
        crossed = [
            CrossedCategory(parts=tuple(Feature(name=x) for x in one)) for one in sets if one[1:]
        ]
        factors = absorbed_sets(table, options.random)
        grouping = [name for one in factors for name in one]
        named = resolve_all(table, options.features) + absorbed + grouping
        orders = {table.resolve(name): order for name, order in to_orders(options.order).items()}
        categorical = [*resolve_all(table, options.categorical), *references, *orders, *absorbed]
        categorical += grouping
        texts = resolve_all(table, options.text)
        if both := [name for name in texts if name in categorical]:
            raise InputError(f"Column {quote(both[0])} cannot be text and a category too.")
        candidates = self._candidates(named + in_terms + texts, categorical)
        self.typed.prepare(
            {name: "number" for name in [*candidates, *roles.targets] if name not in categorical}
        )

        left_out = {name: NOT_ASKED for name in table.columns if name not in roles.parts()}
        insisted = {*named, *in_terms} - self.optional
        columns: dict[str, Column] = {}
        for name in candidates:
            if name in categorical:
                found: Column | str = self.typed.column(name, "category")
            elif name in texts or (name not in in_terms and self._is_prose(name)):
                found = placeholder(self.typed, name)
            else:
                found = self._read(name, name in insisted)
            if not isinstance(found, str) and found.missing.all() and not self.keep_numbers:
                found = EMPTY
            if isinstance(found, str):
                left_out[name] = found
            else:
                columns[name] = found
                left_out.pop(name, None)
        if not columns and not options.formula:
            reasons = "".join(f" {note}" for note in Plan(roles=roles, left_out=left_out).notes())
            raise InputError(f"There is no column to predict from, besides the target.{reasons}")
        features = {name: Feature(name=name, kind=column.kind) for name, column in columns.items()}
        products = with_lower_terms(products) + _polynomial(columns, options.degree)
        elsewhere = {name for name in absorbed + grouping if (name,) not in sets}
        plain = (x for x in _plain_terms(features, own_terms + crossed) if x.name not in elsewhere)
        random = merged(map(random_effects, factors))
        return Plan(
            roles=roles,
            features=tuple(features.values()),
            terms=(*plain, *crossed, *_products(features, products), *own_terms, *random),
            references=references,
            orders=orders,
            absorbed=tuple(map(":".join, sets)),
            left_out=left_out,
            remarks=self._remarks(columns),
        )

    def _written_terms(self) -> tuple[list[Factors], list[Term]]:
        table, given = self.typed.table, to_items(self.options.terms)
        texts = [part for x in given if not isinstance(x, Term) for part in str(x).split(",")]
        products = [parse_product(x, table.find, table.resolve) for x in texts if x.strip()]
        return products, [term for term in given if isinstance(term, Term)]

    def _candidates(self, asked: list[str], categorical: list[str]) -> list[str]:
        table, roles = self.typed.table, self.roles
        parts, ignored = roles.parts(), resolve_all(table, self.options.ignore)
        for name in asked:
            if name in roles.targets or name in ignored:
                part = parts.get(name, "ignored")
                raise InputError(
                    f"Column {quote(name)} cannot be a feature and {part} too.", column=name
                )
        excluded = {*parts} - ({*roles.clusters, roles.groups} & set(categorical)) | {*ignored}
        rest = [name for name in table.columns if name not in excluded]
        candidates = list(dict.fromkeys((rest if self.options.features is None else []) + asked))
        for name in categorical:
            if name not in candidates and name not in roles.targets:
                raise InputError(
                    f"Column {quote(name)} is not among the features, so it can be given neither "
                    "levels nor a reference. Add it to --features, or drop that option.",
                    column=name,
                )
        return candidates

    def _is_prose(self, name: str) -> bool:
        if not self.reads_prose or not looks_like_prose(self.typed, name):
            return False
        self.watched[name] = "category"
        return is_worth_reading(self.typed, name, self.profiles.get(name))

    def _read(self, name: str, insisted: bool) -> Column | str:
        """The column, or why it is left out."""
        column = self.typed.infer(name)
        if isinstance(column, Unusable):
            if insisted:
                return self.typed.column(name, "category")
            if column.kind != "identifier":
                return column.reason
        elif self._are_numbered_labels(name, column):
            if not insisted and self._hardly_repeat(name, column):
                return FREE_TEXT
            return self.typed.column(name, "category")
        elif insisted or not _is_text(column):
            return column
        self.watched[name] = "category"
        return (
            FREE_TEXT if self._hardly_repeat(name, column) else self.typed.column(name, "category")
        )

    def _are_numbered_labels(self, name: str, column: Column) -> bool:
        """To an estimator, and where a formula writes its name, a number is a number."""
        table = self.typed.table
        is_written = self.options.formula and name not in self.optional
        if self.keep_numbers or is_written or column.kind != "number":
            return False
        assert isinstance(column, Numbers)
        is_index = name in table.unnamed and name == next(iter(table.columns))
        if not ((is_index or names_labels(name)) and are_whole(column.values)):
            return False
        self.watched[name] = "number"
        return name not in self.profiles or self.profiles[name].is_whole

    def _hardly_repeat(self, name: str, column: Column | Unusable) -> bool:
        profile = self.profiles.get(name)
        if profile is None and isinstance(column, Numbers):
            profile = Profile.of_numbers(column.values, self.typed.table.columns[name])
        if profile is not None:
            return is_free_text(profile.distinct, profile.present)
        if isinstance(column, Labels):
            return is_free_text(len(column.labels), int(np.count_nonzero(~column.missing)))
        return True

    def _remarks(self, columns: dict[str, Column]) -> tuple[Note, ...]:
        numbers = [name for name, kind in self.watched.items() if kind == "number"]
        if ids := tuple(name for name in numbers if isinstance(columns.get(name), Labels)):
            message = (
                f"The numbers in {listing(ids)} are taken as labels, for that name: each is a "
                "level. For a slope, use a formula or another name."
            )
            return (Note("reading_choice", message, ids),)
        return ()


def _is_text(column: Column) -> bool:
    return (
        isinstance(column, Labels)
        and not column.declared
        and isinstance(column.labels[:1] and column.labels[0], str)
    )


def _plain_terms(features: dict[str, Feature], own_terms: list[Term]) -> list[Term]:
    terms: list[Term] = []
    for name, feature in features.items():
        terms += [Category(feature)] if feature.is_category else [_main_term(feature), Gap(name)]
    for term in own_terms:
        if absent := [name for name in term.columns if name not in features]:
            raise InputError(f"The term {quote(term.name)} needs a column {quote(absent[0])}.")
    return terms


def _main_term(feature: Feature) -> Term:
    if feature.is_text:
        return Text(feature.name)
    return Vector(feature) if feature.kind == Vectors.kind else Number(feature.name)


def _products(features: dict[str, Feature], products: list[Factors]) -> list[Term]:
    for name, power in (factor for product in products for factor in product):
        if name in features and not features[name].is_plain:
            raise InputError(
                f"Column {quote(name)} holds text or vectors, which cannot be in a product.",
                column=name,
            )
        if name not in features:
            raise InputError(
                f"Column {quote(name)} has no numbers, so it cannot be in that term.", column=name
            )
        if power > 1 and features[name].is_category:
            raise InputError(
                f"Column {quote(name)} is taken as a category, which has no numbers to raise to a "
                "power.",
                column=name,
            )
    distinct = {frozenset(product): product for product in reversed(products)}
    return [
        Product(tuple((features[name], power) for name, power in distinct[key]))
        for key in dict.fromkeys(map(frozenset, products))
    ]


def _polynomial(columns: dict[str, Column], degree: int) -> list[Factors]:
    if degree == 1:
        return []
    numeric = {name: c.values[~c.missing] for name, c in columns.items() if isinstance(c, Numbers)}
    if not numeric:
        raise InputError("--degree multiplies numeric columns, and there are none. Use --terms.")
    two_valued = {name for name, x in numeric.items() if ((x == x.min()) | (x == x.max())).all()}
    return polynomial(list(numeric), degree, two_valued)
