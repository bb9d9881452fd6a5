"""A model is trained from tables, and then used, with no server."""

import numpy as np
import onnxruntime
import pytest

from separatrix.datasets.parts import Parts
from separatrix.export.onnx import to_onnx
from separatrix.features.columns import Selection
from separatrix.limits import Limits
from separatrix.model.evaluation import evaluate
from separatrix.model.model import Model
from separatrix.model.online import batch_of, one_more_pass
from separatrix.model.snapshot import OPTIONS
from separatrix.model.training import prepare, train
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source

LIMITS = Limits()


def tables(text):
    table = read_table(text.encode(), Source())
    return Parts.of(table, len(table))


@pytest.fixture
def textbook():
    return tables("a,b,y\n3,3,1\n4,3,1\n9,9,\n1,1,-1\n")


@pytest.fixture
def model(textbook):
    data = prepare(textbook, Selection(target="y"), LIMITS)
    return Model(train(data, textbook, "perceptron", OPTIONS["perceptron"]()).snapshot)


def test_it_predicts_explains_evaluates_and_exports(model, textbook):
    scored = model.predict_rows([{"b": 3, "a": 4}, [1, 1]], LIMITS)
    assert [(row["label"], row["score"]) for row in scored.predictions()] == [(1, 4), (-1, -1)]
    assert scored.explanations(LIMITS)[0]["contributions"] == {"a": 4, "b": 3}
    assert evaluate(model, textbook, LIMITS).confusion == [[1, 0], [0, 2]]
    session = onnxruntime.InferenceSession(to_onnx(model))
    assert session.run(["score"], {"x": np.array([[4.0, 3.0]])})[0].tolist() == [4]


def test_one_more_pass_corrects_a_mistake(model):
    batch = batch_of(model, tables("a,b,y\n1,1,1\n"), None, LIMITS, lambda progress: None)
    latest = one_more_pass(batch, lambda progress: None).model
    assert (latest.snapshot.version, Model(latest.snapshot).boundary.W.tolist()) == (2, [[2, 2, -2]])


def test_a_warning_about_one_file_names_no_part(model, textbook):
    message = "Rows without a label were left out: 1. The first is at line 4, column 'y'."
    for warnings in model.snapshot.warnings, evaluate(model, textbook, LIMITS).warnings:
        assert [each.message for each in warnings] == [message]
