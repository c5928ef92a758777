"""Expressions as a chain of SELECTs: what is used twice becomes a column of an earlier one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopewise.model.export import sql_text as sql
from slopewise.model.export.sql_tables import MOST_ARMS, Constants
from slopewise.support.arrays import Array
from slopewise.support.expressions import (
    Across,
    Bin,
    Call,
    Constant,
    Element,
    Expression,
    Input,
    Lookup,
    TokenScores,
)

_ZERO, _ONE = sql.number(0), sql.number(1)
_MOST_JOINS = 32  # in one SELECT; SQLite takes 64 tables
_TEMPLATES = {
    "+": "({0}\n    + {1})",
    "-": "({0} - {1})",
    "*": "({0} * {1})",
    "/": "({0} / {1})",
    ">": "CASE WHEN {0} > {1} THEN 1 WHEN {0} <= {1} THEN 0 END",
    # LEAST and GREATEST would pass over a NULL.
    "least": "CASE WHEN {0} > {1} THEN {1} ELSE {0} END",
    "greatest": "CASE WHEN {0} < {1} THEN {1} ELSE {0} END",
    "floor": "FLOOR({0})",
    "exp": "CASE WHEN {0} < -700 THEN 0e0 ELSE EXP({0}) END",  # PostgreSQL refuses to underflow
    "log": "LN({0})",
    "sqrt": "SQRT({0})",
}


@dataclass(frozen=True)
class Code:
    """SQL for one number."""

    text: str
    uses: frozenset[str] = frozenset()  # columns of earlier SELECTs
    join: str = ""  # that a column's own SELECT needs


Reader = Callable[["Query", Input | Element | TokenScores], list[Code]]


@dataclass
class Query:
    dialect: str
    read: Reader
    _columns: dict[str, tuple[int, Code]] = field(default_factory=dict)  # each with its depth
    _joins: Counter[int] = field(default_factory=Counter)  # by depth
    _rendered: dict[int, list[Code]] = field(default_factory=dict)
    _uses: Counter[int] = field(default_factory=Counter)

    def reading(self, read: Reader) -> "Query":
        """For another model's expressions in the same SELECTs."""
        return Query(self.dialect, read, self._columns, self._joins)

    def column(self, code: Code) -> Code:
        """Compute it once, under a name."""
        if code.text in self._columns:
            return code
        name, depth = f"v{len(self._columns)}", self._depth(code)
        if code.join:
            while self._joins[depth] == _MOST_JOINS:
                depth += 1
            self._joins[depth] += 1
        self._columns[name] = depth, code
        return Code(name, frozenset([name]))

    def look_up(self, key: Code, entries: Mapping[Any, Any]) -> Code:
        """NULL for a key that has no entry."""
        key, alias = self.column(key), f"known{len(self._columns)}"
        entry, join = Constants(entries, self.dialect).entry(key.text, alias)
        return self.column(Code(entry, key.uses, join))

    def _depth(self, code: Code) -> int:
        return max((self._columns[name][0] + 1 for name in code.uses), default=0)

    def render(self, roots: list[Expression]) -> list[list[Code]]:
        """For each root, one code or one for each score."""
        waiting = list(roots)
        while waiting:
            node = waiting.pop()
            self._uses[id(node)] += 1
            if self._uses[id(node)] == 1:
                waiting += node.operands
        return [self._render(root) for root in roots]

    def _render(self, node: Expression, named: bool = False) -> list[Code]:
        if id(node) not in self._rendered:
            codes = self._spell(node)
            is_shared = (named or self._uses[id(node)] > 1) and not isinstance(node, Constant)
            self._rendered[id(node)] = list(map(self.column, codes)) if is_shared else codes
        return self._rendered[id(node)]

    def _spell(self, node: Expression) -> list[Code]:
        match node:
            case Constant(value):
                return [Code(sql.number(one)) for one in np.atleast_1d(value)]
            case Input() | Element() | TokenScores():
                return self.read(self, node)
            case Call(operator, arguments):
                repeats = _TEMPLATES[operator].count("{0}") > 1
                lines = [self._render(one, named=repeats) for one in arguments]
                width = max(map(len, lines))
                return [
                    _call(operator, [line[k % len(line)] for line in lines]) for k in range(width)
                ]
            case Lookup(operand, table):
                (index,) = self._render(operand, named=True)
                return self._by_index(index, np.atleast_2d(table))
            case Bin(operand, edges):
                (number,) = self._render(operand, named=True)
                return [Code(_search(number.text, edges, 0), number.uses)]
            case Across(operand, operator):
                return [
                    self._across(
                        operator, list(map(self.column, self._render(operand, named=True)))
                    )
                ]
        raise TypeError(node)

    def _by_index(self, index: Code, lines: Array) -> list[Code]:
        filled = np.flatnonzero(lines.any(axis=0))
        if len(filled) <= MOST_ARMS:
            return [_by_case(index, line) for line in lines]
        values = lines[0, filled] if len(lines) == 1 else lines[:, filled].T
        entries = dict(zip(filled.tolist(), values.astype(float).tolist(), strict=True))
        found, element = self.look_up(index, entries), Constants(entries, self.dialect).element
        each = (
            [element(found.text, at) for at in range(len(lines))]
            if lines[1:].size
            else [found.text]
        )
        return [Code(f"COALESCE({text}, {_ZERO})", found.uses) for text in each]

    def _across(self, operator: str, codes: list[Code]) -> Code:
        texts, uses = [code.text for code in codes], _uses(codes)
        if operator == "sum":
            return self.column(Code(sql.fold("({} + {})", texts), uses))
        greatest = "MAX({}, {})" if self.dialect == "sqlite" else "GREATEST({}, {})"
        top = self.column(Code(sql.fold(greatest, texts), uses))
        if operator == "max":
            return top
        first = sql.case(top.text, [(text, k) for k, text in enumerate(texts)])
        return self.column(Code(first, uses | top.uses))  # so that the scores need go no further

    def selects(self, results: Iterable[Code]) -> list[dict[str, Code]]:
        """The SELECT lists before the last, in order."""
        needed, selects = _uses(results), []
        for depth in reversed(range(self._depth(Code("", needed)))):
            own = {name: self._columns[name] for name in sorted(needed, key=lambda x: int(x[1:]))}
            codes = {
                n: code if at == depth else Code(n, frozenset([n])) for n, (at, code) in own.items()
            }
            selects.append(codes)
            needed = _uses(codes.values())
        return selects[::-1]


def _uses(codes: Iterable[Code]) -> frozenset[str]:
    return frozenset().union(*(code.uses for code in codes))


def _call(operator: str, codes: list[Code]) -> Code:
    """Zeros drop out, which keeps a lasso's query short."""
    first, last = codes[0], codes[-1]
    if (operator == "+" and last.text == _ZERO) or (operator == "*" and last.text == _ONE):
        return first
    if (operator == "+" and first.text == _ZERO) or (operator == "*" and last.text == _ZERO):
        return last
    return Code(_TEMPLATES[operator].format(*(code.text for code in codes)), _uses(codes))


def _by_case(index: Code, values: Array) -> Code:
    branches = [(at, sql.number(value)) for at, value in enumerate(values.tolist()) if value]
    return (
        Code(sql.double(sql.case(index.text, branches, _ZERO)), index.uses)
        if branches
        else Code(_ZERO)
    )


def _search(value: str, edges: Array, below: int) -> str:
    if not len(edges):
        return str(below)
    half = len(edges) // 2
    lower, upper = (
        _search(value, edges[:half], below),
        _search(value, edges[half + 1 :], below + half + 1),
    )
    return sql.case("", [(f"{value} < {sql.number(edges[half])}", lower)], upper)
