"""A model as an ONNX graph in float64, with its filling of gaps, its categories and its tie rules."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from separatrix.errors import Invalid, listed
from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.terms import Category, Date, Text
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.schema import Floats

_OUTPUTS = ("label", "score")


class _Graph:
    def __init__(self, taken: list[str]) -> None:
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.taken = {*taken, *_OUTPUTS}

    def fresh(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def input(self, name: str, kind: int, width: int) -> str:
        name = self.fresh(name) if name in ("", *_OUTPUTS) else name
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width]))
        return name

    def apply(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        """Arguments are names of earlier results, or constant arrays."""
        names = [
            a if isinstance(a, str) else self.apply("Constant", value=numpy_helper.from_array(a)) for a in arguments
        ]
        output = output or self.fresh(f"{operator}{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output


def to_onnx(preprocessor: Preprocessor, boundary: Boundary, version: int) -> bytes:
    if not isinstance(boundary, Hyperplanes):
        raise Invalid("not_exportable", "A model with a nonlinear kernel has no ONNX form here. Use /snapshot.")
    if others := [term.column for term in preprocessor.feature_map.terms if isinstance(term, Text | Date)]:
        raise Invalid(
            "not_exportable",
            f"ONNX cannot read text and dates as the service does, and {listed(others)} hold them. "
            "Use /snapshot, or train without those columns.",
        )
    graph = _Graph(preprocessor.feature_map.columns)
    scores = graph.apply("Add", _weighted_sum(graph, preprocessor.feature_map, boundary.W[:, :-1].T), boundary.W[:, -1])
    score = graph.apply("ReduceMax", scores, axes=[1], keepdims=0, output="score")
    labels = np.array(preprocessor.classes, object if isinstance(preprocessor.classes[0], str) else None)
    if len(labels) == 2:
        winner = graph.apply("Cast", graph.apply("GreaterOrEqual", score, np.zeros(1)), to=TensorProto.INT64)
        labels = labels[[1 - preprocessor.positive, preprocessor.positive]]
    else:
        winner = graph.apply("ArgMax", scores, axis=1, keepdims=0)  # The first of equal scores wins.
    graph.apply("Gather", labels, winner, output="label")
    kinds = helper.np_dtype_to_tensor_dtype(labels.dtype), TensorProto.DOUBLE
    outputs = [helper.make_tensor_value_info(name, kind, ["rows"]) for name, kind in zip(_OUTPUTS, kinds, strict=True)]
    document = helper.make_model(
        helper.make_graph(graph.nodes, "separatrix", graph.inputs, outputs),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)],
        ir_version=8,
        producer_name="separatrix",
        model_version=version,
    )
    return bytes(document.SerializeToString())


def _weighted_sum(graph: _Graph, feature_map: FeatureMap, weights: Floats) -> str:
    """Add the nodes for w·x, of shape (rows, K). `weights` has a row for each feature."""

    def numbers(name: str, fills: list[float], rows: Floats) -> str:
        x = graph.input(name, TensorProto.DOUBLE, len(fills))
        is_empty = graph.apply("IsNaN", x)
        for sentinel in feature_map.sentinels:
            is_empty = graph.apply("Or", is_empty, graph.apply("Equal", x, np.array([sentinel])))
        return graph.apply("MatMul", graph.apply("Where", is_empty, np.array(fills), x), rows)

    def category(name: str, values: list[str], rows: Floats) -> str:
        lookup: dict[str, Any] = {
            "keys_strings": values,
            "values_int64s": range(len(values)),
            "default_int64": len(values),
        }
        x = graph.apply("Squeeze", graph.input(name, TensorProto.STRING, 1), np.array([1]))
        position = graph.apply("LabelEncoder", x, domain="ai.onnx.ml", **lookup)
        return graph.apply("Gather", np.vstack([rows, np.zeros(weights.shape[1])]), position)

    if feature_map.is_numeric:
        return numbers("x", feature_map.fills, weights)
    total = ""
    by_term = np.split(weights, feature_map.design.first_features[1:-1])
    for term, fill, rows in zip(feature_map.terms, feature_map.fills, by_term, strict=True):
        if len(rows):
            part = (
                category(term.column, term.values, rows)
                if isinstance(term, Category)
                else numbers(term.column, [fill], rows)
            )
            total = graph.apply("Add", total, part) if total else part
    return total
