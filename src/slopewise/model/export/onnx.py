"""ONNX, from core operators in float64: its own linear operators are float32, and flip labels."""

import json
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from slopewise import __version__
from slopewise.model import Model
from slopewise.model.export.recipe import Part, Recipe, recipe_of
from slopewise.terms.features import Feature
from slopewise.terms.matrix import MatrixEncoder

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_IR_VERSION = 9


class _Graph:
    def __init__(self, reserved: list[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self._taken = set(reserved)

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

    def input(self, name: str, kind: int = TensorProto.DOUBLE, *shape: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))
        return name

    def output(self, name: str, value: str, kind: int = TensorProto.DOUBLE, *shape: int) -> None:
        self.outputs.append(
            helper.make_tensor_value_info(
                self.apply("Identity", value, result=name), kind, ["rows", *shape]
            )
        )

    def column(self, value: str) -> str:
        return self.apply("Unsqueeze", value, np.array([1]))


def to_onnx(model: Model) -> bytes:
    encoder, reading, outputs = model.encoder, model.reading, len(model.coef)
    if isinstance(encoder, MatrixEncoder):
        graph = _Graph(["X"])
        centred = graph.apply(
            "Sub", graph.input("X", TensorProto.DOUBLE, encoder.width), model.centre
        )
        scores = graph.apply("Add", graph.apply("MatMul", centred, model.coef.T), model.level)
    else:
        graph, recipe = _Graph([*encoder.inputs, *reading.offsets]), recipe_of(model)
        features = {f.name: f for f in encoder.features} | {f.name: f for f in recipe.features}
        values = {name: _read(graph, feature, recipe) for name, feature in features.items()}
        rows = graph.apply("Shape", graph.column(graph.inputs[0].name))
        start = graph.apply("Expand", recipe.level[None], rows)
        scores = reduce(
            lambda a, b: graph.apply("Add", a, b),
            (_term(graph, part, values) for part in recipe.parts),
            start,
        )
    if reading.offsets:
        given = [
            graph.column(name if name in encoder.inputs else graph.input(name))
            for name in reading.offsets
        ]
        spread = (
            np.eye(outputs)[-len(given) :]
            if len(given) > 1 or model.target.classifies
            else np.ones((1, outputs))
        )
        scores = graph.apply(
            "Add", scores, graph.apply("MatMul", graph.apply("Concat", *given, axis=1), spread)
        )
    elif reading.has_offset:
        scores = graph.apply(
            "Add", scores, graph.input(graph.name("offset"), TensorProto.DOUBLE, outputs)
        )
    _finish(graph, model, scores)
    built = helper.make_model(
        helper.make_graph(graph.nodes, "slopewise", graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="slopewise",
        producer_version=__version__,
    )
    helper.set_model_props(built, {"classes": json.dumps(model.target.classes)})
    return bytes(built.SerializeToString())


def _read(graph: _Graph, feature: Feature, recipe: Recipe) -> tuple[str, str]:
    """A level's number; or a filled value, and whether it was missing."""
    if feature.kind == "category":
        spellings = recipe.spellings(feature)
        padded = {
            f"{a}{text}{b}": level
            for text, level in spellings.items()
            for a in ("", " ")
            for b in ("", " ")
        }
        codes = graph.apply(
            "LabelEncoder",
            graph.input(feature.name, TensorProto.STRING),
            domain="ai.onnx.ml",
            keys_strings=sorted(padded),
            values_int64s=[padded[text] for text in sorted(padded)],
            default_int64=len(feature.levels),
        )
        return codes, ""
    value = graph.input(feature.name)
    missing = graph.apply("Not", graph.apply("Equal", value, value))
    for number in recipe.missing_numbers if feature.kind == "number" else []:
        missing = graph.apply("Or", missing, graph.apply("Equal", value, number))
    return graph.apply(
        "Where", missing, np.nan if feature.fill is None else float(feature.fill), value
    ), missing


def _term(graph: _Graph, part: Part, values: dict[str, tuple[str, str]]) -> str:
    piece, effect = part.piece, graph.constant(part.table.T)
    if piece.is_flag:
        return graph.apply(
            "Gather", effect, graph.apply("Cast", values[piece.name][1], to=TensorProto.INT64)
        )
    if piece.categories:
        cell = values[piece.categories[0].name][0]
        for category, size in zip(piece.categories[1:], piece.shape[1:], strict=True):
            cell = graph.apply(
                "Add", graph.apply("Mul", cell, np.int64(size)), values[category.name][0]
            )
        effect = graph.apply("Gather", effect, cell)
    factors = [values[feature.name][0] for feature, power in piece.numbers for _ in range(power)]
    if not factors:
        return effect
    product = reduce(lambda a, b: graph.apply("Mul", a, b), factors)
    return graph.apply("Mul", graph.column(graph.apply("Sub", product, part.centre)), effect)


def _finish(graph: _Graph, model: Model, scores: str) -> None:
    target = model.target
    if not target.classifies:
        several = len(target.names) > 1
        value = scores if several else graph.apply("Squeeze", scores, np.array([1]))
        graph.output("prediction", value, TensorProto.DOUBLE, *[len(target.names)] * several)
        return
    if target.has_positive_class:
        above = graph.apply(
            "Greater", graph.apply("Squeeze", scores, np.array([1])), model.bind().cut
        )
        chosen = graph.apply("Cast", above, to=TensorProto.INT64)
        scores = graph.apply("Mul", scores, np.array([0.0, 1.0])[target.order])
    else:
        chosen = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    labels = graph.constant(target.coded)
    graph.output("prediction", graph.apply("Gather", labels, chosen), graph.constants[-1].data_type)
    graph.output(
        "probabilities",
        graph.apply("Softmax", scores, axis=1),
        TensorProto.DOUBLE,
        len(target.classes),
    )
