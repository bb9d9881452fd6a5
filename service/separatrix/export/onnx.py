"""Exports a model as an ONNX graph in float64, including its filling of empty cells, its terms and its tie rules."""

import unicodedata
from collections.abc import Callable
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from separatrix.additive import positions
from separatrix.common.errors import Invalid
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.export.exportable import (
    Placement,
    cases_of,
    exportable_weights,
    placements_of,
    position_of,
    tables_and_intercepts,
)
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Category, Date
from separatrix.model.model import Model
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


def to_onnx(model: Model, probabilities: bool = False) -> bytes:
    if probabilities and not model.algorithm.probabilities:
        raise Invalid(
            "invalid_request",
            f"A model of {model.snapshot.algorithm} has no probabilities. Leave them out, or train with logistic.",
        )
    preprocessor = model.preprocessor
    W = exportable_weights(model, "ONNX")
    graph = _Graph(preprocessor.feature_map.columns, ["label", "score", *["probabilities"] * probabilities])
    scores = _scores(graph, model, W)
    score = graph.apply("ReduceMax", scores, axes=[1], keepdims=0, output="score")
    labels = np.array(preprocessor.classes, object if isinstance(preprocessor.classes[0], str) else None)
    if len(labels) == 2:
        is_positive = graph.apply("GreaterOrEqual", score, np.array([model.cutoff]))
        winner = graph.apply("Cast", is_positive, to=TensorProto.INT64)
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
        model_version=model.snapshot.version,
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
        return self.graph.apply("Where", self._gaps(self._matrix), np.array(self.feature_map.fills), self._matrix)

    def number(self, column: str) -> str:
        fill = self.feature_map.fills[self._positions[column]]
        return self.graph.apply("Where", self._gaps_in(column), np.array([fill]), self.cells(column))

    def is_empty(self, column: str) -> str:
        return self.graph.apply("Cast", self._gaps_in(column), to=TensorProto.DOUBLE)

    def look_up(self, column: str, found: dict[int, Any], otherwise: Any) -> str:
        """Return what `found` holds for each cell's category, of shape (rows,)."""
        count = len(self.feature_map.reader_of[column].levels)
        table = np.array([found.get(at, otherwise) for at in range(count + 1)])
        return self.graph.apply("Gather", table, self.cells(column))

    def cells(self, column: str) -> str:
        """Return numbers, of shape (rows, 1), or the positions of categories, of shape (rows,)."""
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
        reserve("Listing the spellings", 4_000 * len(term.levels))
        texts = self.graph.input(term.column, TensorProto.STRING, 1)
        positions = {text: position_of(self.feature_map, term, text) for text in _spellings(term)}
        return self.graph.apply(
            "LabelEncoder",
            self.graph.apply("Squeeze", texts, np.array([1])),
            domain="ai.onnx.ml",
            keys_strings=list(positions),
            values_int64s=[len(term.levels) if at is None else at for at in positions.values()],
            default_int64=len(term.levels),
        )

    def _gaps(self, x: str) -> str:
        is_empty = self.graph.apply("IsNaN", x)
        for sentinel in self.feature_map.sentinels:
            is_empty = self.graph.apply("Or", is_empty, self.graph.apply("Equal", x, np.array([sentinel])))
        return is_empty

    def _gaps_in(self, column: str) -> str:
        """A number such as -999 may stand for an empty cell, but a date that many days before 1970 does not."""
        x = self.cells(column)
        return self.graph.apply("IsNaN", x) if isinstance(self.feature_map.reader_of[column], Date) else self._gaps(x)


def _spellings(term: Category) -> list[str]:
    """Return the likely spellings of the values. They are listed, since this opset cannot edit text."""
    texts = {form for text in [*term.values, *term.positions] for form in cases_of(text)}
    texts |= {unicodedata.normalize("NFD", text) for text in texts}
    wholes = {
        form for text in term.positions if WHOLE.fullmatch(text) for form in (f"+{text}", f"{text}.0", f"{text}.00")
    }
    return sorted({"", *wholes, *(form for text in texts for form in (text, f"{text}.", f"{text} ", f" {text}"))})


def _scores(graph: _Graph, model: Model, W: Floats) -> str:
    """Add the nodes for the scores, of shape (rows, K)."""
    feature_map = model.preprocessor.feature_map
    columns = _Columns(graph, feature_map)
    if feature_map.is_identity:  # There may be millions of columns, so no table is made for each.
        return graph.apply("Add", graph.apply("MatMul", columns.matrix(), W[:, :-1].T), W[:, -1])
    inputs = [columns.cells(name) for name in feature_map.columns]  # A column without an effect is an input too.
    place = cache(lambda axis: _RULES[axis.rule](graph, columns, axis))
    tables, intercepts = tables_and_intercepts(model, W)
    parts = []
    for table in tables:
        axes = placements_of(feature_map, table)
        features = place(axes[0])
        for axis in axes[1:]:
            features = _crossed(graph, features, place(axis), axis.size)
        values = graph.apply("Constant", value=numpy_helper.from_array(table.values.T))
        parts += [graph.apply("Mul", graph.apply("Gather", values, index), value) for index, value in features]
        if table.if_empty is not None:
            parts.append(graph.apply("Mul", columns.is_empty(axes[0].column), table.if_empty))
    shape = graph.apply("Shape", graph.apply("Flatten", inputs[0], axis=1))
    parts.append(graph.apply("Expand", intercepts, shape))
    return reduce(lambda total, part: graph.apply("Add", total, part), parts)


# A cell sets a few features of an axis. Each has an index, of shape (rows,), and a value, of shape (rows, 1).
_Features = list[tuple[Any, Any]]
_FIRST = np.zeros(1, np.int64)


def _crossed(graph: _Graph, first: _Features, second: _Features, size: int) -> _Features:
    """Return the products of two axes' features. `size` is that of the second axis."""
    return [
        (graph.apply("Add", graph.apply("Mul", i, np.array([size])), j), graph.apply("Mul", a, b))
        for i, a in first
        for j, b in second
    ]


def _clipped(graph: _Graph, columns: _Columns, axis: Placement) -> str:
    raised = graph.apply("Max", columns.number(axis.column), np.array(axis.knots[:1], float))
    return graph.apply("Min", raised, np.array(axis.knots[-1:], float))


def _value(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    return [(_FIRST, _clipped(graph, columns, axis))]


def _is_empty(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    return [(_FIRST, columns.is_empty(axis.column))]


def _one_hot(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    return _listed(graph, columns, axis._replace(knots=tuple(range(axis.size))))


def _listed(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    indices = {int(knot): j for j, knot in enumerate(axis.knots)}
    value = columns.look_up(axis.column, dict.fromkeys(indices, 1.0), float(axis.size > len(axis.knots)))
    return [(columns.look_up(axis.column, indices, axis.size - 1), graph.apply("Flatten", value, axis=1))]


def _hats(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    if axis.size == 1:
        return [(_FIRST, np.ones((1, 1)))]
    knots = np.array(axis.knots, float)
    x = _clipped(graph, columns, axis)
    is_past = graph.apply("GreaterOrEqual", x, np.append(knots[1:-1], np.inf))
    index = graph.apply("ArgMin", graph.apply("Cast", is_past, to=TensorProto.INT32), axis=1, keepdims=0)
    offset = graph.apply("Sub", x, graph.apply("Gather", knots[:, None], index))
    share = graph.apply("Div", offset, graph.apply("Gather", np.diff(knots)[:, None], index))
    return [(index, graph.apply("Sub", np.ones(1), share)), (graph.apply("Add", index, np.array([1])), share)]


def _on_cycle(graph: _Graph, columns: _Columns, axis: Placement) -> _Features:
    start, period, steps = (np.array([knot], float) for knot in axis.knots)
    days = graph.apply("Sub", columns.number(axis.column), start)
    whole = graph.apply("Mul", period, graph.apply("Floor", graph.apply("Div", days, period)))
    passed = graph.apply("Mul", graph.apply("Sub", days, whole), steps / period)
    step = graph.apply("Min", graph.apply("Max", graph.apply("Floor", passed), np.zeros(1)), steps - 1)
    index = graph.apply("Cast", graph.apply("Squeeze", step, np.array([1])), to=TensorProto.INT64)
    is_empty = columns.is_empty(axis.column)
    is_filled = graph.apply("Sub", np.ones(1), is_empty)
    features: _Features = [(index, is_filled)]
    if axis.rule == positions.CYCLE_HATS:
        share = graph.apply("Mul", graph.apply("Sub", passed, step), is_filled)
        features = [(index, graph.apply("Sub", is_filled, share)), (graph.apply("Add", index, np.array([1])), share)]
    has_others = axis.size == steps + len(features)
    return [*features, (np.array([axis.size - 1]), is_empty)] if has_others else features


_RULES: dict[positions.Rule, Callable[[_Graph, _Columns, Placement], _Features]] = {
    positions.VALUE: _value,
    positions.IS_EMPTY: _is_empty,
    positions.ONE_HOT: _one_hot,
    positions.LISTED: _listed,
    positions.HATS: _hats,
    positions.CYCLE_STEPS: _on_cycle,
    positions.CYCLE_HATS: _on_cycle,
}
