"""Expressions as an ONNX graph of core operators. Each value is float64, rows by one or more."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from slopewise.support.expressions import (
    Across,
    Bin,
    Call,
    Constant,
    Element,
    Expression,
    Input,
    Lookup,
)

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}
_OPERATORS |= {"floor": "Floor", "exp": "Exp", "log": "Log", "sqrt": "Sqrt"}
_COLUMNS = np.array([1])


class Graph:
    def __init__(self, reserved: list[str], input_type: str) -> None:
        self.input_type = np.dtype(input_type)  # of numbers
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self._taken = set(reserved)
        self._columns: dict[str, dict[str, str]] = {}
        self._rendered: dict[Expression, str] = {}

    def reading(self, columns: dict[str, dict[str, str]]) -> None:
        """From here on, each aspect of an ``Input`` is this value."""
        self._columns, self._rendered = columns, {}

    def name(self, wanted: str = "") -> str:
        """A name that no column has."""
        name = wanted or f"step{len(self._taken)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        self.constants.append(
            numpy_helper.from_array(
                array.astype(object) if array.dtype.kind == "U" else array, self.name()
            )
        )
        return str(self.constants[-1].name)

    def apply(self, operator: str, *arguments: Any, result: str = "", **attributes: Any) -> str:
        """An argument that is not the name of a value becomes a constant."""
        names = [one if isinstance(one, str) else self.constant(one) for one in arguments]
        self.nodes.append(helper.make_node(operator, names, [self.name(result)], **attributes))
        return str(self.nodes[-1].output[0])

    def input(self, name: str, kind: int, *shape: int) -> str:
        if all(name != known.name for known in self.inputs):
            self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))
        return name

    def numbers(self, name: str, *shape: int) -> str:
        """An input of numbers, as float64."""
        kind = helper.np_dtype_to_tensor_dtype(self.input_type)
        given = self.input(name, kind, *shape)
        return given if kind == TensorProto.DOUBLE else self.double(given)

    def output(self, name: str, value: str, kind: int = TensorProto.DOUBLE, *shape: int) -> None:
        self.outputs.append(
            helper.make_tensor_value_info(
                self.apply("Identity", value, result=name), kind, ["rows", *shape]
            )
        )

    def column(self, vector: str) -> str:
        return self.apply("Unsqueeze", vector, _COLUMNS)

    def vector(self, column: str) -> str:
        return self.apply("Squeeze", column, _COLUMNS)

    def double(self, value: str) -> str:
        return self.apply("Cast", value, to=TensorProto.DOUBLE)

    def positions(self, column: str) -> str:
        return self.apply("Cast", self.vector(column), to=TensorProto.INT64)

    def stand_in(self, value: str) -> Expression:
        """An expression for a value that the graph already has."""
        self._rendered[node := Expression()] = value
        return node

    def render(self, node: Expression) -> str:
        if node not in self._rendered:
            self._rendered[node] = self._spell(node, *map(self.render, node.operands))
        return self._rendered[node]

    def _spell(self, node: Expression, *values: str) -> str:
        match node:
            case Constant(value):
                return self.constant(np.reshape(value, (1, -1)))
            case Input():
                return self._columns[node.column][node.aspect]
            case Element(column, at):
                return self.apply("Gather", self._columns[column]["number"], np.array([at]), axis=1)
            case Call(">"):
                return self.double(self.apply("Greater", *values))
            case Call("least" | "greatest" as operator):  # a NaN must stay one
                test = self.apply("Greater" if operator == "least" else "Less", *values)
                return self.apply("Where", test, *reversed(values))
            case Call(operator):
                return self.apply(_OPERATORS[operator], *values)
            case Lookup(_, table):
                return self.apply("Gather", np.atleast_2d(table).T * 1.0, self.positions(*values))
            case Bin(_, edges):
                passed = self.double(self.apply("GreaterOrEqual", *values, edges[None]))
                return self.apply("ReduceSum", passed, _COLUMNS)
            case Across(_, "sum"):
                return self.apply("ReduceSum", *values, _COLUMNS)
            case Across(_, "max"):
                return self.apply("ReduceMax", *values, _COLUMNS)
            case Across(_, "argmax"):
                return self.double(self.apply("ArgMax", *values, axis=1))
        raise TypeError(node)
