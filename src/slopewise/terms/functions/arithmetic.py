"""Arithmetic and logic on a row's values. Only the functions listed here exist."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.computing import compute
from slopewise.support.expressions import (
    Bin,
    Constant,
    Expression,
    Input,
    Lookup,
    call,
    to_expression,
)
from slopewise.support.notes import UNSAVED, listing, quote
from slopewise.support.syntax import AND, COMPARISONS, OR, Node, parse
from slopewise.terms.features import Feature
from slopewise.terms.values import Values

_MOST_STEPS, _MOST_IN_RANGE = 100, 10_000
FUNCTIONS: dict[str, Callable[[Expression], Expression]] = {
    "I": lambda x: x,
    "log": lambda x: call("log", x),
    "log1p": lambda x: call("log", x + 1.0),
    "log2": lambda x: call("log", x) / math.log(2),
    "log10": lambda x: call("log", x) / math.log(10),
    "sqrt": lambda x: call("sqrt", x),
    "exp": lambda x: call("exp", x),
    "abs": lambda x: call("greatest", x, x * -1.0),
}


def _power(base: Expression, exponent: Expression) -> Expression:
    power = float(exponent.value) if isinstance(exponent, Constant) else math.nan
    if power.is_integer() and 0 < abs(power) <= limits.POWER:
        product: Expression = reduce(operator.mul, [base] * int(abs(power)))
        return product if power > 0 else call("/", 1.0, product)
    if not power > 0:
        return call("exp", call("log", base) * exponent)
    is_zero = _equal(base, to_expression(0.0))
    return call("exp", call("log", base + is_zero) * exponent) - is_zero


def _equal(first: Expression, second: Expression) -> Expression:
    return call("-", 1.0, call(">", first, second) + call(">", second, first))


_OPERATORS: dict[str, Callable[[Expression, Expression], Expression]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": _power,
    ">": lambda a, b: call(">", a, b),
    "<": lambda a, b: call(">", b, a),
    ">=": lambda a, b: call("-", 1.0, call(">", b, a)),
    "<=": lambda a, b: call("-", 1.0, call(">", a, b)),
    "==": _equal,
    "!=": lambda a, b: call("-", 1.0, _equal(a, b)),
    **dict.fromkeys(AND, operator.mul),
    **dict.fromkeys(OR, lambda a, b: a + b - a * b),
}


@dataclass(frozen=True)
class Arithmetic:
    """Text stands for a level, a date or a number, as the column that it is compared with does.

    So arithmetic with text has no value until it is given the features of those columns.
    """

    text: str
    names: tuple[str, ...]  # the column that each name in the text stands for, in order
    compared: tuple[Feature, ...] = field(default=(), metadata=UNSAVED)

    def __post_init__(self) -> None:
        self.expression  # noqa: B018  (faults in the text show now)

    @classmethod
    def of(cls, node: Node, resolve: Callable[[str], str]) -> "Arithmetic":
        for one in walk(node):
            if one.joins(*COMPARISONS) and one.operators[1:]:
                raise InputError(f"{quote(one.text)} is two comparisons. Join them with &.")
        found = cls(node.text, tuple(resolve(one.value) for one in walk(node) if one.is_name))
        if not found.names:
            raise InputError(f"{quote(node.text)} uses no column, so it is constant.")
        return found

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names))

    @cached_property
    def root(self) -> Node:
        (root,) = parse(self.text)
        return root

    @cached_property
    def _named(self) -> dict[str, str]:
        spellings = [node.value for node in walk(self.root) if node.is_name]
        return dict(zip(spellings, self.names, strict=True))

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        """Each column that is compared with text, with that text."""
        tests = filter(None, map(_text_test, walk(self.root)))
        return [(self._named[name], text) for name, texts in tests for text in texts]

    @cached_property
    def numbers(self) -> set[str]:
        """The columns that are used otherwise."""
        nodes = walk(self.root, lambda node: () if _text_test(node) else node.operands)
        return {self._named[node.value] for node in nodes if node.is_name}

    @cached_property
    def expression(self) -> Expression:
        steps = walk(self.root, lambda x: x.operands[:1] if x.joins("%in%") else x.operands)
        limits.check(f"steps in {quote(self.text)}", len(list(steps)), _MOST_STEPS, "Simplify it.")
        known = {feature.name: feature for feature in self.compared}
        return _Builder(self._named, known).built(self.root)

    @cached_property
    def guarded(self) -> Expression:
        """For export: an infinity becomes NaN, which no later step can turn into a number."""
        value = self.expression
        return value if isinstance(value, Input) else value + (value - value)

    def values(self, values: Values) -> Array:
        return compute(self.expression, values.read).value[0]


def constant(node: Node) -> float:
    """The value of arithmetic without columns."""
    if node.text.strip("+- ") == "Inf":
        return -math.inf if node.text.count("-") % 2 else math.inf
    if any(one.is_name for one in walk(node)):
        raise InputError(f"{quote(node.text)} must be a number.")
    return float(compute(_Builder({}, {}).built(node), np.asarray).value[0, 0])


def walk(
    node: Node, into: Callable[[Node], tuple[Node, ...]] = operator.attrgetter("operands")
) -> Iterator[Node]:
    yield node
    for operand in into(node):
        yield from walk(operand, into)


def _text_test(node: Node) -> tuple[str, list[str]] | None:
    """The name and the texts, if it compares a column with text."""
    if node.operators == ("%in%",):
        subject, others = node.operands[0].bare, node.operands[1].items
    elif node.joins(*COMPARISONS) and len(node.operands) == 2:
        subject, other = sorted((x.bare for x in node.operands), key=lambda x: x.kind == "text")
        others = (other,)
    else:
        return None
    is_test = subject.is_name and all(one.kind == "text" for one in others)
    return (subject.value, [one.value for one in others]) if is_test else None


def _listed(node: Node) -> list[float]:
    """The numbers of ``c(1, 4:6)``."""
    numbers: list[float] = []
    for item in node.items:
        if item.operators != (":",):
            numbers.append(constant(item))
            continue
        first, last = map(constant, item.operands)
        if not abs(last - first) < _MOST_IN_RANGE:
            raise InputError(f"{quote(item.text)} is too long a list. Compare with its ends.")
        numbers += (first + np.sign(last - first) * np.arange(abs(last - first) // 1 + 1)).tolist()
    return numbers


def _is_among(value: Expression, numbers: list[float]) -> Expression:
    rising = np.unique(numbers)
    return _equal(value, Lookup(Bin(value, rising), np.r_[rising[0], rising]))


@dataclass(frozen=True)
class _Builder:
    columns: Mapping[str, str]  # by the name as it is written
    compared: Mapping[str, Feature]

    def built(self, node: Node) -> Expression:
        if node.is_name:
            return Input(self.columns[node.value])
        if node.kind in ("number", "truth"):
            return to_expression(float(node.value))
        if test := _text_test(node):
            return self._with_text(node, *test)
        if node.operators == ("%in%",):
            return _is_among(self.built(node.operands[0]), _listed(node.operands[1]))
        _check_step(node)
        build = self._truth if node.is_not or node.joins(*AND, *OR) else self.built
        result = _step(node, operands := list(map(build, node.operands)))
        if all(isinstance(operand, Constant) for operand in operands):
            return to_expression(compute(result, np.asarray).value[0, 0])
        return result

    def _truth(self, node: Node) -> Expression:
        """As in R, any number but zero is true."""
        value = self.built(node)
        return value if node.is_logical else _OPERATORS["!="](value, to_expression(0.0))

    def _with_text(self, node: Node, name: str, texts: list[str]) -> Expression:
        column, (sign,) = self.columns[name], node.operators
        if (feature := self.compared.get(column)) is None:
            return Input(column) * math.nan
        if feature.is_category:
            if sign not in ("==", "!=", "%in%"):
                raise InputError(
                    f"In {quote(node.text)}, {column} is not read as dates or times, and labels "
                    "have no order. List those that you mean, with %in% c(...).",
                    column=column,
                )
            holds = np.zeros(len(feature.levels) + 1)
            holds[[feature.code_of(text) for text in texts]] = 1
            holds[-1] = 0  # any other label
            return Lookup(Input(column, "code"), 1 - holds if sign == "!=" else holds)
        numbers = [feature.number_of(text, quote(node.text)) for text in texts]
        if sign == "%in%":
            return _is_among(Input(column), numbers)
        sides = [Input(column), to_expression(numbers[0])]
        return _OPERATORS[sign](*(sides if node.operands[0].bare.is_name else sides[::-1]))


def _check_step(node: Node) -> None:
    if node.kind == "text":
        raise InputError(f"{node.text} is text, which can only be compared with a column.")
    if node.kind == "call" and node.value not in FUNCTIONS:
        raise InputError(
            f"There is no function {quote(node.value)} for a target, a condition or other "
            f"arithmetic, which has {listing(FUNCTIONS, len(FUNCTIONS))}. Those that learn from "
            "all rows, such as scale, can only be terms. Elsewhere write their figures out, as in "
            "I((y - 9) / 5)."
        )
    if node.kind == "call" and len(node.operands) > 1:
        raise InputError(f"In {quote(node.text)}, {node.value} takes one argument.")
    if strange := [sign for sign in node.operators if sign not in _OPERATORS]:
        cure = " To compare, write ==." if strange[0] == "=" else ""
        raise InputError(
            f"{quote(node.text)} is arithmetic, where {strange[0]} means nothing.{cure}"
        )


def _step(node: Node, operands: list[Expression]) -> Expression:
    result, *rest = operands
    if node.kind == "call":
        return FUNCTIONS[node.value](result)
    if node.kind == "sign":
        return {"+": result, "-": result * -1.0, "!": call("-", 1.0, result)}[node.value]
    if node.joins("^"):
        return reduce(lambda exponent, base: _power(base, exponent), reversed(operands))
    for sign, operand in zip(node.operators, rest, strict=True):
        result = _OPERATORS[sign](result, operand)
    return result
