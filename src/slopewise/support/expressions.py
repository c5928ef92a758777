"""Small expression trees, which terms and links give and the exports render.

An expression has one number for each row, or one for each row and score. A subexpression that is
the same object in several places is computed once.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from slopewise.support.arrays import Array

Operator = Literal["+", "-", "*", "/", ">", "least", "greatest", "floor", "exp", "log", "sqrt"]


class Expression:
    def __add__(self, other: "Operand") -> "Expression":
        return call("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return call("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return call("*", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        return call("/", self, other)

    @property
    def operands(self) -> tuple["Expression", ...]:
        return ()


Operand = Expression | Array | float


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    value: Array  # one number, or one for each score


@dataclass(frozen=True, eq=False)
class Input(Expression):
    """A column's filled ``number``, the ``code`` of its level, or 1 where it is ``missing``."""

    column: str
    aspect: Literal["number", "code", "missing"] = "number"


@dataclass(frozen=True, eq=False)
class Element(Expression):
    """One number of a column of lists, filled."""

    column: str
    at: int


@dataclass(frozen=True, eq=False)
class TokenScores(Expression):
    """``coef`` times the rarities of the tokens in a column's text, scaled to length 1."""

    column: str
    tokens: tuple[str, ...]
    rarity: Array
    coef: Array


@dataclass(frozen=True, eq=False)
class Call(Expression):
    """``>`` gives 1 or 0."""

    operator: Operator
    arguments: tuple[Expression, ...]

    @property
    def operands(self) -> tuple[Expression, ...]:
        return self.arguments


@dataclass(frozen=True, eq=False)
class Unary(Expression):
    operand: Expression

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Lookup(Unary):
    """``table[..., operand]``"""

    table: Array


@dataclass(frozen=True, eq=False)
class Bin(Unary):
    """How many of the rising ``edges`` are at or below the operand."""

    edges: Array


@dataclass(frozen=True, eq=False)
class Across(Unary):
    """One number from all of a row's scores."""

    operator: Literal["max", "sum", "argmax"]


def to_expression(value: Operand) -> Expression:
    return value if isinstance(value, Expression) else Constant(np.asarray(value, np.float64))


def call(operator: Operator, *arguments: Operand) -> Expression:
    return Call(operator, tuple(map(to_expression, arguments)))


def total(parts: list[Expression]) -> Expression:
    """As a balanced tree: engines limit how deep an expression may be."""
    if len(parts) == 1:
        return parts[0]
    return total(parts[: len(parts) // 2]) + total(parts[len(parts) // 2 :])
