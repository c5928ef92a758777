"""Arithmetic on a row's numbers, as a formula writes it. Only the functions listed here exist."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.computing import compute
from slopewise.support.expressions import Constant, Expression, Input, call, to_expression
from slopewise.support.notes import quote, unknown
from slopewise.support.syntax import Node, parse
from slopewise.terms.values import Values

_MOST_STEPS = 100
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
}


@dataclass(frozen=True)
class Arithmetic:
    text: str
    names: tuple[str, ...]  # the column that each name in the text stands for, in order

    def __post_init__(self) -> None:
        self.expression  # noqa: B018  (faults in the text show now)

    @classmethod
    def of(cls, node: Node, resolve: Callable[[str], str]) -> "Arithmetic":
        found = cls(node.text, tuple(resolve(one.value) for one in walk(node) if one.is_name))
        if not found.names:
            raise InputError(f"{quote(node.text)} uses no column, so it is constant.")
        return found

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names))

    @cached_property
    def expression(self) -> Expression:
        (root,) = parse(self.text)
        nodes = list(walk(root))
        limits.check(f"steps in {quote(self.text)}", len(nodes), _MOST_STEPS, "Simplify it.")
        spellings = [node.value for node in nodes if node.is_name]
        inputs = dict(zip(spellings, map(Input, self.names), strict=True))
        return _built(root, inputs)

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
    return float(compute(_built(node, {}), np.asarray).value[0, 0])


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands:
        yield from walk(operand)


def _built(node: Node, inputs: Mapping[str, Expression]) -> Expression:
    if node.is_name:
        return inputs[node.value]
    if node.kind == "number":
        return to_expression(float(node.value))
    if node.kind == "text" or (node.kind, node.value) == ("sign", "!"):
        raise InputError(f"{quote(node.text)} is no number.")
    if node.kind == "call" and node.value not in FUNCTIONS:
        raise unknown("function of numbers called", node.value, FUNCTIONS)
    if node.kind == "call" and len(node.operands) > 1:
        raise InputError(f"In {quote(node.text)}, {node.value} takes one argument.")
    if strange := [sign for sign in node.operators if sign not in _OPERATORS]:
        raise InputError(f"{quote(node.text)} is arithmetic, where {strange[0]} means nothing.")
    result, *rest = operands = [_built(operand, inputs) for operand in node.operands]
    if node.kind == "call":
        result = FUNCTIONS[node.value](result)
    elif node.kind == "sign" and node.value == "-":
        result = result * -1.0
    elif node.joins("^"):
        result = reduce(lambda exponent, base: _power(base, exponent), reversed(operands))
    else:
        for sign, operand in zip(node.operators, rest, strict=True):
            result = _OPERATORS[sign](result, operand)
    if all(isinstance(operand, Constant) for operand in operands):
        return to_expression(compute(result, np.asarray).value[0, 0])
    return result
