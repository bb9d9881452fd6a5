"""Exports a model as an ONNX graph in float64, including its filling of empty cells, its terms and its tie rules."""

import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import cases_of, exportable_weights, position_of
from separatrix.features.design_matrix import CLIPPED, HATS, IS_EMPTY, PRODUCT, VALUE, Axis
from separatrix.features.feature_map import Block, FeatureMap
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.readers import Category
from separatrix.learning.expansion import Boundary
from separatrix.tables.parsing.cells import WHOLE


class _Graph:
    def __init__(self, taken: list[str], outputs: list[str]) -> None:
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs = outputs
        self.taken = {*taken, *outputs}

    def fresh(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def input(self, name: str, kind: int, width: int) -> str:
        name = self.fresh(name) if name in ("", *self.outputs) else name
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width]))
        return name

    def apply(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        """Add a node and return its output's name. Each argument is an earlier output's name or a constant array."""
        names = [
            a if isinstance(a, str) else self.apply("Constant", value=numpy_helper.from_array(a)) for a in arguments
        ]
        output = output or self.fresh(f"{operator}{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output


def to_onnx(preprocessor: Preprocessor, boundary: Boundary, cutoff: float, version: int, probabilities: bool) -> bytes:
    W = exportable_weights(preprocessor.feature_map, boundary, "ONNX")
    graph = _Graph(preprocessor.feature_map.columns, ["label", "score", *["probabilities"] * probabilities])
    scores = graph.apply("Add", _weighted_sum(graph, preprocessor.feature_map, W[:, :-1].T), W[:, -1])
    score = graph.apply("ReduceMax", scores, axes=[1], keepdims=0, output="score")
    labels = np.array(preprocessor.classes, object if isinstance(preprocessor.classes[0], str) else None)
    if len(labels) == 2:
        winner = graph.apply("Cast", graph.apply("GreaterOrEqual", score, np.array([cutoff])), to=TensorProto.INT64)
        labels = labels[[1 - preprocessor.positive, preprocessor.positive]]
    else:
        winner = graph.apply("ArgMax", scores, axis=1, keepdims=0)  # The first of equal scores wins.
    graph.apply("Gather", labels, winner, output="label")
    outputs = [
        helper.make_tensor_value_info("label", helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"]),
        helper.make_tensor_value_info("score", TensorProto.DOUBLE, ["rows"]),
    ]
    if probabilities:
        if len(labels) == 2:  # The negative class has the score 0.
            scores = graph.apply("Mul", scores, np.eye(2)[preprocessor.positive])
        graph.apply("Softmax", scores, axis=1, output="probabilities")
        outputs.append(helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(labels)]))
    document = helper.make_model(
        helper.make_graph(graph.nodes, "separatrix", graph.inputs, outputs),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)],
        ir_version=8,
        producer_name="separatrix",
        model_version=version,
    )
    return bytes(document.SerializeToString())


class _Columns:
    """The model's columns as results in the graph. An input is added on its first use."""

    def __init__(self, graph: _Graph, feature_map: FeatureMap) -> None:
        self.graph = graph
        self.feature_map = feature_map
        self._read: dict[str, str] = {}
        self._matrix = self._numbers("x", len(feature_map.columns)) if feature_map.is_numeric else ""

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.feature_map.columns)}

    def matrix(self) -> str:
        """Return all the columns of a purely numeric model, with empty cells filled."""
        return self._filled(self._matrix, self.feature_map.fills)

    def number(self, column: str) -> str:
        return self._filled(self._cells(column), [self.feature_map.fills[self._positions[column]]])

    def is_empty(self, column: str) -> str:
        return self._gaps(self._cells(column))

    def look_up(self, term: Category, table: Floats) -> str:
        """Look up each cell in `table`, which has a row per value of the category. Any other value gets zeros."""
        return self.graph.apply("Gather", np.vstack([table, np.zeros(table.shape[1])]), self._cells(term.column))

    def _cells(self, column: str) -> str:
        if column not in self._read:
            if self._matrix:
                cells = self.graph.apply("Gather", self._matrix, np.array([self._positions[column]]), axis=1)
            elif isinstance(term := self.feature_map.reader_of[column], Category):
                cells = self._category(term)
            else:
                cells = self._numbers(column, 1)
            self._read[column] = cells
        return self._read[column]

    def _numbers(self, name: str, width: int) -> str:
        """Add an input that refuses infinity, as the service does. A graph can fail only by an invalid index."""
        x = self.graph.input(name, TensorProto.DOUBLE, width)
        index = self.graph.apply("Cast", self.graph.apply("IsInf", x), to=TensorProto.INT64)
        zeros = self.graph.apply(
            "Gather", np.zeros(1), index, name=f"Refuse infinity in input {len(self.graph.inputs)}"
        )
        return self.graph.apply("Add", x, zeros)

    def _category(self, term: Category) -> str:
        """Add an input of text, and return each cell's position. An unknown value comes after the last."""
        reserve("Listing the spellings", 4_000 * term.width)
        texts = self.graph.input(term.column, TensorProto.STRING, 1)
        positions = {text: position_of(self.feature_map, term, text) for text in _spellings(term)}
        return self.graph.apply(
            "LabelEncoder",
            self.graph.apply("Squeeze", texts, np.array([1])),
            domain="ai.onnx.ml",
            keys_strings=list(positions),
            values_int64s=[term.width if at is None else at for at in positions.values()],
            default_int64=term.width,
        )

    def _gaps(self, x: str) -> str:
        is_empty = self.graph.apply("IsNaN", x)
        for sentinel in self.feature_map.sentinels:
            is_empty = self.graph.apply("Or", is_empty, self.graph.apply("Equal", x, np.array([sentinel])))
        return is_empty

    def _filled(self, x: str, fills: list[float]) -> str:
        return self.graph.apply("Where", self._gaps(x), np.array(fills), x)


def _spellings(term: Category) -> list[str]:
    """Return the likely spellings of the values. They are listed, since this opset cannot edit text."""
    texts = {form for text in [*term.values, *term.positions] for form in cases_of(text)}
    texts |= {unicodedata.normalize("NFD", text) for text in texts}
    wholes = {
        form for text in term.positions if WHOLE.fullmatch(text) for form in (f"+{text}", f"{text}.0", f"{text}.00")
    }
    return sorted({"", *wholes, *(form for text in texts for form in (text, f"{text}.", f"{text} ", f" {text}"))})


def _weighted_sum(graph: _Graph, feature_map: FeatureMap, weights: Floats) -> str:
    """Add the nodes for w·x, of shape (rows, K). `weights` has a row for each feature."""
    columns = _Columns(graph, feature_map)
    if feature_map.is_identity:
        return graph.apply("MatMul", columns.matrix(), weights)
    total = ""
    for block in feature_map.blocks:
        if not block.features:
            continue
        own = weights[block.features.start : block.features.stop]
        if isinstance(block.term, Category):
            part = columns.look_up(block.term, own)
        else:
            part = graph.apply("MatMul", _features(graph, columns, block), own)
        total = graph.apply("Add", total, part) if total else part
    return total


def _features(graph: _Graph, columns: _Columns, block: Block) -> str:
    """Add the nodes for a block's features, of shape (rows, features)."""
    basis = block.term.basis
    axis = block.axes[0]
    if basis == VALUE:
        return columns.number(axis.column)
    if basis == CLIPPED:
        return _clipped(graph, columns, axis)
    if basis == IS_EMPTY:
        return graph.apply("Cast", columns.is_empty(axis.column), to=TensorProto.DOUBLE)
    if basis == HATS:
        return _hats(graph, columns, axis)
    assert basis == PRODUCT
    first = graph.apply("Unsqueeze", _hats(graph, columns, axis), np.array([2]))
    second = graph.apply("Unsqueeze", _hats(graph, columns, block.axes[1]), np.array([1]))
    return graph.apply("Flatten", graph.apply("Mul", first, second), axis=1)


def _clipped(graph: _Graph, columns: _Columns, axis: Axis) -> str:
    raised = graph.apply("Max", columns.number(axis.column), np.array([axis.knots[0]]))
    return graph.apply("Min", raised, np.array([axis.knots[-1]]))


def _hats(graph: _Graph, columns: _Columns, axis: Axis) -> str:
    """Add the nodes for the hat functions, each of which is 1 at its knot and falls to 0 at the adjacent knots."""
    term = columns.feature_map.reader_of[axis.column]
    knots = np.array(axis.knots, float)
    if isinstance(term, Category):
        return columns.look_up(term, np.equal.outer(np.arange(len(term.values)), knots).astype(float))
    offsets = graph.apply("Sub", _clipped(graph, columns, axis), knots)
    towards_next = graph.apply("Div", offsets, np.diff(knots, append=np.inf))
    towards_previous = graph.apply("Div", offsets, -np.diff(knots, prepend=-np.inf))
    heights = graph.apply("Sub", np.ones(1), graph.apply("Max", towards_next, towards_previous))
    return graph.apply("Max", heights, np.zeros(1))
