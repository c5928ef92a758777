"""An expression's value for each row of a table as it was read: a ``where``, or a target.

Unlike a term, it has no missing value filled in. It is unknown, NaN, where R would give NA.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.labels import tidy
from slopewise.support.notes import quote, unknown
from slopewise.support.syntax import AND, COMPARISONS, OR, Node, parse
from slopewise.terms.columns import Column, Labels
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import Arithmetic, constant, walk
from slopewise.terms.values import Coded, Values

if TYPE_CHECKING:
    from slopewise.data.reading.tables.table import Table
    from slopewise.data.typed import TypedTable

Seen = frozenset[tuple[str, str]]  # columns with some of their labels
_MOST_SUGGESTED = 100


@dataclass(frozen=True, kw_only=True)
class RowValue:
    text: str
    columns: dict[str, str]  # by the name as it is written
    kinds: dict[str, str]  # of each column, as far as its cells show
    codes: dict[str, tuple[str, ...]]  # the words for missing that are labels in each

    def __post_init__(self) -> None:
        self._texts  # noqa: B018  (faults in the text show now)

    @classmethod
    def of(cls, node: Node, typed: "TypedTable") -> "RowValue":
        """The table settles how the columns of all later ones are read."""
        columns = {one.value: typed.table.resolve(one.value) for one in walk(node) if one.is_name}
        kinds = {name: typed.apparent_kind(name) for name in columns.values()}
        labelled = (name for name, kind in kinds.items() if kind == "category")
        codes = {name: typed.codes_in(typed.labels(name)) for name in labelled}
        return cls(text=node.text, columns=columns, kinds=kinds, codes=codes)

    @cached_property
    def root(self) -> Node:
        (root,) = parse(self.text)
        return root

    def is_in(self, table: "Table") -> bool:
        return all(table.find(name) for name in self.kinds)

    def _arithmetic(self, node: Node) -> Arithmetic:
        for one in walk(node):
            if one.joins(*COMPARISONS):
                self._check_dates(one)
        return Arithmetic.of(node, self.columns.__getitem__)

    def _check_dates(self, comparison: Node) -> None:
        """Without quotes, 2024-01-31 is 1992."""
        sides = [side.bare for side in comparison.operands]
        has_date = any(x.is_name and self.kinds[self.columns[x.value]] == "date" for x in sides)
        if has_date and any(map(_is_constant, sides)):
            raise InputError(
                f"{quote(comparison.text)} compares a date with a number. A date goes in quotes, "
                "as in '2024-01-31'."
            )

    def _is_moment(self, name: str) -> bool:
        return self.kinds[name] in ("date", "time")

    @cached_property
    def _texts(self) -> dict[str, tuple[str, ...]]:
        """The labels that each column is compared with."""
        found: dict[str, dict[str, None]] = {}
        for one in map(self._arithmetic, _comparisons(self.root)):
            for name, text in one.texts:
                if not (self._is_moment(name) or name in one.numbers):
                    found.setdefault(name, {})[tidy(text)] = None
        return {name: tuple(texts) for name, texts in found.items()}

    def _labels(self, typed: "TypedTable", name: str) -> Labels:
        return typed.labels(name, (*self.codes.get(name, ()), *self._texts.get(name, ())))

    def _missing(self, typed: "TypedTable", name: str) -> Array:
        if self.kinds[name] == "category" or name in self._texts:
            return self._labels(typed, name).missing
        return typed.column(name, self.kinds[name]).missing

    def values(self, typed: "TypedTable") -> Array:
        return self._value(self.root, typed)

    def finite_values(self, typed: "TypedTable") -> Array:
        """Only a missing value excuses a row from having one."""
        wrong = ~np.isfinite(values := self.values(typed))
        for name in self.kinds if wrong.any() else ():
            wrong &= ~self._missing(typed, name)
        wrong[list(typed.typist.damaged)] = False
        if wrong.any():
            row = int(np.argmax(wrong))
            message = f"{typed.table.where(row)}: {self.text} has no finite value."
            raise InputError(message, place=typed.table.place(row))
        return values

    def _value(self, node: Node, typed: "TypedTable") -> Array:
        node = node.bare
        if _is_logic(node):
            truths = np.abs(np.sign([self._value(one, typed) for one in node.operands]))
            if node.is_not:
                return 1 - truths[0]
            # One true operand settles an or, and one false one an and, whatever is unknown.
            settling = float(node.joins(*OR))
            return np.where((truths == settling).any(axis=0), settling, truths.mean(axis=0))
        if name := _missing_test(node):
            return self._missing(typed, self.columns[name]) * 1.0
        if _is_constant(node):
            return np.full(typed.table.rows, constant(node))
        found = self._computed(self._arithmetic(node), typed)
        return np.nan_to_num(found) if node.joins("%in%") else found

    def _computed(self, arithmetic: Arithmetic, typed: "TypedTable") -> Array:
        features: dict[str, Feature] = {}
        columns: dict[str, Column] = {}
        for name in arithmetic.columns:
            if self._is_moment(name) or name in arithmetic.numbers:
                kind = self.kinds[name] if self._is_moment(name) else "number"
                features[name] = Feature(name=name, kind=kind)
                columns[name] = typed.column(name, kind)
            else:
                features[name] = Feature(name=name, kind="category", levels=self._texts[name])
                columns[name] = _coded(self._labels(typed, name), self._texts[name])
        bound = replace(arithmetic, compared=tuple(features.values()))
        is_missing = np.any([column.missing for column in columns.values()], axis=0)
        return np.where(is_missing, np.nan, bound.values(Values(columns, features)))

    def seen(self, typed: "TypedTable") -> Seen:
        """Those of its labels that these rows have, and a few others to suggest."""
        found: set[tuple[str, str]] = set()
        for name, texts in self._texts.items():
            column = self._labels(typed, name)
            labels = list(map(tidy, compress(column.labels, column.counts().tolist())))
            found |= {(name, x) for x in [*labels[:_MOST_SUGGESTED], *set(texts) & set(labels)]}
        return frozenset(found)

    def check_labels(self, seen: Iterable[tuple[str, str]]) -> None:
        """A label that no row has is a slip, which would otherwise choose the wrong rows."""
        for name, texts in self._texts.items():
            labels = sorted(label for column, label in seen if column == name)
            if "" in texts:
                raise InputError(f"An empty cell is a missing value. Test it with is.na({name}).")
            if not labels:
                raise InputError(f"Column {quote(name)} has no values.", column=name)
            if absent := [text for text in texts if text not in labels]:
                raise unknown(f"level of {quote(name)} called", absent[0], labels)


def _is_logic(node: Node) -> bool:
    return node.is_not or node.joins(*AND, *OR)


def _is_constant(node: Node) -> bool:
    return not any(one.is_name or one.kind == "text" for one in walk(node))


def _missing_test(node: Node) -> str | None:
    """The name in ``is.na(name)``."""
    if (node.kind, node.value) != ("call", "is.na"):
        return None
    if node.operands[1:] or not node.operands[0].is_name:
        raise InputError(f"In {quote(node.text)}, is.na takes one column.")
    return node.operands[0].value


def _comparisons(node: Node) -> Iterator[Node]:
    """The arithmetic that its logic joins."""
    if _is_logic(node := node.bare):
        for operand in node.operands:
            yield from _comparisons(operand)
    elif not (_missing_test(node) or _is_constant(node)):
        yield node


def _coded(column: Labels, texts: tuple[str, ...]) -> Coded:
    """Only padding is forgiven, so that a row's fate does not depend on the other rows."""
    places = {text: at for at, text in enumerate(texts)}
    codes = [places.get(tidy(label), len(texts)) for label in column.labels]
    return Coded(column.looked_up(codes, -1), [])
