"""Compute expressions for one row. On Python's floats a step takes a tenth of a NumPy call."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import (
    Bin,
    Call,
    Constant,
    Expression,
    Input,
    Lookup,
    TokenScores,
)

Step = Callable[[Any, Any], Any]  # one with a single operand is given it twice

_OPERATORS: dict[str, Step] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    ">": lambda a, b: _finite(a - b) > 0,
    "least": lambda a, b: min(_finite(a), _finite(b)),
    "greatest": lambda a, b: max(_finite(a), _finite(b)),
    "floor": lambda a, _: math.floor(a),
    "exp": lambda a, _: math.exp(a),
    "log": lambda a, _: math.log(a),
    "sqrt": lambda a, _: math.sqrt(a),
}


class RowProgram:
    """The expressions as one list of steps, over cells: the inputs, the results, the constants.

    Where NumPy would go on with NaN or infinity, a step may raise ArithmeticError or ValueError.
    """

    def __init__(self, roots: Sequence[Expression], inputs: Mapping[tuple[str, str], int]) -> None:
        """``inputs`` places each column's number, code, tokens and gap among the first cells."""
        self._inputs = inputs
        self._steps: list[tuple[Step, int, int]] = []
        self._constants: list[Any] = []
        self._first_step = 1 + max(inputs.values(), default=-1)
        known: dict[int, int] = {}
        self._results = [self._place(root, known) for root in roots]

    def run(self, cells: list[Any]) -> list[Any]:
        """From the inputs to the value of each expression: a float, or one for each score."""
        cells += [None] * len(self._steps)
        cells += reversed(self._constants)
        for at, (step, first, second) in enumerate(self._steps, self._first_step):
            cells[at] = step(cells[first], cells[second])
        return [cells[at] for at in self._results]

    def _place(self, node: Expression, known: dict[int, int]) -> int:
        if id(node) not in known:
            known[id(node)] = self._add(node, [self._place(x, known) for x in node.operands])
        return known[id(node)]

    def _add(self, node: Expression, operands: list[int]) -> int:
        match node:
            case Input(column, aspect):
                return self._inputs[column, aspect]
            case Constant(value):
                return self._constant(value.item() if value.size == 1 else value)
            case Lookup(_, table):
                return self._step(_look_up, self._constant(_by_entry(table)), operands[0])
            case Bin(_, edges):
                return self._step(_bin, self._constant(_by_entry(edges)), operands[0])
            case TokenScores(column, tokens, rarity, coef):
                slots = dict(zip(tokens, range(len(tokens)), strict=True))
                known = self._constant((slots, rarity, coef[0] if len(coef) == 1 else coef))
                return self._step(_token_scores, known, self._inputs[column, "tokens"])
            case Call(name):
                return self._step(_OPERATORS[name], operands[0], operands[-1])
        raise TypeError(node)

    def _constant(self, value: Any) -> int:
        self._constants.append(value)
        return -len(self._constants)

    def _step(self, step: Step, first: int, second: int) -> int:
        self._steps.append((step, first, second))
        return self._first_step + len(self._steps) - 1


def _finite(value: float) -> float:
    """Python's comparisons would lose a NaN."""
    if not math.isfinite(value):
        raise ValueError(value)
    return value


def _by_entry(table: Array) -> Any:
    """Indexed by the last axis. A memoryview gives Python's floats, and copies nothing."""
    lines = np.atleast_2d(table)
    return np.ascontiguousarray(lines[0], np.float64).data if len(lines) == 1 else lines.T


def _look_up(table: Any, entry: float) -> Any:
    return table[int(entry)]


def _token_scores(known: tuple[dict[str, int], Array, Array], tokens: list[str]) -> Any:
    slot_of, rarity, coef = known
    found = set(map(slot_of.get, tokens))
    found.discard(None)
    slots = np.fromiter(found, np.intp, len(found))
    slots.sort()  # so that the sum has one order
    values = rarity[slots]
    return coef[..., slots] @ values / (math.sqrt(values @ values) or 1)


def _bin(edges: Any, value: float) -> int:
    return bisect_right(edges, _finite(value))
