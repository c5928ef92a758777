"""Compute an expression with NumPy, and its exact derivative by one column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Bin, Call, Constant, Expression, Input, Lookup

Reader = Callable[[Input], Array]

# Each operator, and its derivative by each argument, from the result and the arguments.
_OPERATORS: dict[str, tuple[Any, ...]] = {
    "+": (np.add, lambda *_: 1.0, lambda *_: 1.0),
    "-": (np.subtract, lambda *_: 1.0, lambda *_: -1.0),
    "*": (np.multiply, lambda _, a, b: b, lambda _, a, b: a),
    "/": (np.divide, lambda _, a, b: 1 / b, lambda result, a, b: -result / b),
    ">": (lambda a, b: np.heaviside(np.where(a == b, 0, a - b), 0),),
    "least": (np.minimum, lambda _, a, b: a <= b, lambda _, a, b: a > b),
    "greatest": (np.maximum, lambda _, a, b: a >= b, lambda _, a, b: a < b),
    "floor": (np.floor,),
    "exp": (np.exp, lambda result, a: result),
    "log": (np.log, lambda _, a: 1 / a),
    "sqrt": (np.sqrt, lambda result, a: 0.5 / result),
}


class DualNumber(NamedTuple):
    value: Array  # scores, or one line for all, by rows
    slope: Array | None = None  # None where the column moves nothing, or only in steps


@np.errstate(all="ignore")
def compute(expression: Expression, read: Reader, by: str | None = None) -> DualNumber:
    known: dict[int, DualNumber] = {}

    def visit(node: Expression) -> DualNumber:
        if id(node) not in known:
            known[id(node)] = _apply(node, list(map(visit, node.operands)), read, by)
        return known[id(node)]

    try:
        return visit(expression)
    finally:
        known.clear()  # the closure is a cycle, which would keep the arrays alive


def _apply(
    node: Expression, operands: list[DualNumber], read: Reader, by: str | None
) -> DualNumber:
    values = [operand.value for operand in operands]
    match node:
        case Constant(value):
            return DualNumber(np.reshape(value, (-1, 1)))
        case Input(column, aspect):
            slope = np.ones((1, 1)) if (column, aspect) == (by, "number") else None
            return DualNumber(np.asarray(read(node), np.float64)[None], slope)
        case Lookup(_, table):
            return DualNumber(np.atleast_2d(table).take(values[0][0].astype(np.intp), axis=1))
        case Bin(_, edges):
            return DualNumber(np.searchsorted(edges, values[0], "right"))
        case Call(operator):
            function, *derivatives = _OPERATORS[operator]
            result = function(*values)
            parts = [
                derivative(result, *values) * operand.slope
                for derivative, operand in zip(derivatives, operands, strict=False)
                if operand.slope is not None
            ]
            return DualNumber(result, sum(parts[1:], parts[0]) if parts else None)
    raise TypeError(node)
