"""ONNX, from core operators in float64: its own linear operators are float32, and flip labels."""

import json
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper

from slopewise import __version__
from slopewise.errors import InputError
from slopewise.families.responses import Predicted
from slopewise.model import Model
from slopewise.model.export.onnx_graph import Graph
from slopewise.model.export.onnx_labels import label_codes
from slopewise.model.export.spellings import Spellings, missing_numbers
from slopewise.model.scoring.expressions import feature_of, predicted
from slopewise.support.notes import quote
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.features import Feature

_IR_VERSION = 9


def to_onnx(models: Sequence[Model], input_type: str) -> bytes:
    model = models[0]
    graph = Graph([*_column_names(model), "X"], input_type)
    offset = graph.name("offset")
    if len(models) == 1:
        _add_outputs(graph, model, _predicted(graph, model, offset))
    else:
        _add_outputs_of_each(graph, models, offset)
    has_patterns = any(node.op_type == "RegexFullMatch" for node in graph.nodes)
    opsets = {"": 20 if has_patterns else 18, "ai.onnx.ml": 3}
    built = helper.make_model(
        helper.make_graph(graph.nodes, "slopewise", graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in opsets.items()],
        ir_version=_IR_VERSION,
        producer_name="slopewise",
        producer_version=__version__,
    )
    helper.set_model_props(built, {"classes": json.dumps(model.target.classes)})
    return bytes(built.SerializeToString())


def _column_names(model: Model) -> list[str]:
    inputs = [] if isinstance(model.design, MatrixDesign) else model.design.inputs
    return list(dict.fromkeys([*inputs, *model.schema.offset_columns]))


def _predicted(graph: Graph, model: Model, offset: str) -> Predicted:
    """It adds the inputs. ``offset`` names that of an offset which is no column."""
    design, schema, names = model.design, model.schema, _column_names(model)
    graph.reading({name: _read(graph, feature_of(model, name), model) for name in names})
    if isinstance(design, MatrixDesign) or not names:  # with no column, X only counts the rows
        centred = graph.apply("Sub", graph.numbers("X", design.size), model.centre)
        parts = [graph.stand_in(graph.apply("MatMul", centred, model.coef.T))]
    else:
        rows = graph.apply("Concat", graph.apply("Shape", graph.inputs[0].name, end=1), [1], axis=0)
        zeros = graph.stand_in(graph.apply("Expand", np.zeros((1, 1)), rows))
        parts = [zeros, *design.expressions(model.coef, model.centre)]
    if schema.has_offset and not schema.offset_columns:
        parts.append(graph.stand_in(graph.numbers(offset, len(model.coef))))
    return predicted(model, parts)


def _read(graph: Graph, feature: Feature, model: Model) -> dict[str, str]:
    """Each aspect of an ``Input``."""
    if feature.is_text:
        raise InputError(
            f"ONNX cannot split column {quote(feature.name)} into words. Export to SQL, for duckdb "
            "or postgresql.",
            column=feature.name,
        )
    if feature.fills:
        return _read_vector(graph, feature)
    if feature.is_category:
        text = graph.input(feature.name, TensorProto.STRING)
        codes = label_codes(graph, text, Spellings(feature, model.schema))
        return {"code": graph.double(graph.column(codes))}
    value = graph.column(graph.numbers(feature.name))
    missing = graph.apply("Not", graph.apply("Equal", value, value))
    for number in missing_numbers(model.schema) if feature.kind == "number" else []:
        as_given = float(graph.input_type.type(number))
        missing = graph.apply("Or", missing, graph.apply("Equal", value, as_given))
    fill = np.nan if feature.fill is None else float(feature.fill)
    return {"number": graph.apply("Where", missing, fill, value), "missing": graph.double(missing)}


def _read_vector(graph: Graph, feature: Feature) -> dict[str, str]:
    """A row of nothing but NaN is missing."""
    values = graph.numbers(feature.name, len(feature.fills))
    known = graph.apply("ReduceMax", graph.double(graph.apply("Equal", values, values)), [1])
    missing = graph.apply("Less", known, 0.5)
    filled = graph.apply("Where", missing, np.array([feature.fills]), values)
    return {"number": filled, "missing": graph.double(missing)}


def _add_outputs(graph: Graph, model: Model, outputs: Predicted) -> None:
    target, prediction = model.target, graph.render(outputs.prediction)
    if len(target.prediction_names) > 1:
        graph.output("prediction", prediction, TensorProto.DOUBLE, len(target.names))
    elif not target.classifies:
        graph.output("prediction", graph.vector(prediction))
    else:
        labels = graph.constant(target.coded)
        kind = graph.constants[-1].data_type
        graph.output("prediction", graph.apply("Gather", labels, graph.positions(prediction)), kind)
        shares = graph.apply(
            "Concat", *map(graph.render, outputs.probabilities[target.order]), axis=1
        )
        graph.output("probabilities", shares, TensorProto.DOUBLE, len(target.classes))


def _add_outputs_of_each(graph: Graph, models: Sequence[Model], offset: str) -> None:
    """Rows by targets: 0 or 1, and the probability of a 1."""
    labels, shares = [], []
    for model in models:
        outputs, coded = _predicted(graph, model, offset), np.array(model.target.coded, np.int64)
        codes = graph.positions(graph.render(outputs.prediction))
        labels.append(graph.column(graph.apply("Gather", coded, codes)))
        shares.append(graph.render(outputs.probabilities[model.target.positive]))
    size = len(models)
    graph.output("prediction", graph.apply("Concat", *labels, axis=1), TensorProto.INT64, size)
    graph.output("probabilities", graph.apply("Concat", *shares, axis=1), TensorProto.DOUBLE, size)
