"""Snapshots, and ONNX in onnxruntime."""

import copy
import json

import numpy as np
import onnx
import onnxruntime
import pytest

from separatrix.learning.algorithms import ALGORITHMS
from tests.learning.problems import noisy
from tests.service import THREE_POINTS, XOR, ok, refused, warned
from tests.tables.samples import as_csv, as_records, customers

CASES = [*((name, {}) for name in [*ALGORITHMS, "auto"]), ("dual_perceptron", {"kernel": {"name": "rbf"}})]


@pytest.mark.parametrize(("algorithm", "options"), CASES)
@pytest.mark.parametrize("ignore", [[], ["note"]])
def test_an_imported_snapshot_scores_bit_for_bit(api, algorithm, options, ignore):
    table = as_csv(customers())
    model = ok(api.upload(table, "city", algorithm, options=options | {"standardize": True}, ignore=ignore), 201)
    snapshot = api.read(model, "/snapshot")
    imported = ok(api.post("/models/import?name=copy", json=snapshot), 201)
    first, second = (ok(api.form(f"/models/{name}/predict", table))["predictions"] for name in (model["id"], "copy"))
    assert (first, api.read(imported, "/snapshot")) == (second, snapshot)
    assert "imported" in warned(imported)
    for path in "trace", "trace/epochs", "rows", "separability":
        refused(api.get(f"/models/copy/{path}"), "no_trace", status=409)


@pytest.mark.every_database
def test_a_snapshot_may_come_as_a_file(api):
    assert ok(api.form("/models/import", json.dumps(api.read(api.train(), "/snapshot"))), 201)["classes"] == [-1, 1]


def damaged(document):
    """Every copy with one list cut short, or one field nulled or missing."""
    for key in range(len(document)) if isinstance(document, list) else document:
        shorter = copy.deepcopy(document)
        del shorter[key]
        yield shorter
        for value in [None, *(damaged(document[key]) if isinstance(document[key], list | dict) else [-1, 10**9])]:
            changed = copy.deepcopy(document)
            changed[key] = value
            yield changed


@pytest.mark.parametrize("algorithm", ["averaged_perceptron", "dual_perceptron"])
def test_a_damaged_snapshot_is_refused_or_works(api, algorithm):
    options = {"kernel": {"name": "rbf"}} if algorithm == "dual_perceptron" else {}
    model = ok(api.upload("1 1:1\n-1 2:1\n", "", algorithm, options=options), 201)
    snapshot, statuses = api.read(model, "/snapshot"), set()
    refused(api.post("/models/import", json=snapshot | {"format_version": 2}), "invalid_request", "format_version")
    for document in damaged(snapshot):
        response = api.post("/models/import", json=document)
        statuses.add(response.status_code)
        if response.is_success:
            assert len(api.predict(response.json(), [[1, 2]])) == 1
            assert api.learn(response.json()).status_code in (200, 422)
    assert statuses == {201, 422}


def run(api, model, inputs):
    content = api.get(f"/models/{model['id']}/onnx").content
    onnx.checker.check_model(content, full_check=True)
    labels, scores = onnxruntime.InferenceSession(content).run(["label", "score"], inputs)
    return labels.tolist(), scores.tolist()


@pytest.mark.parametrize("y", [[1, 1, -1], [True, True, False], ["ham", "ham", "spam"]])
def test_onnx_settles_the_tie_as_the_service_does(api, y):
    model = api.train(THREE_POINTS | {"y": y}, fields={"positive_label": y[0]})
    assert run(api, model, {"x": np.array([[1.0, 2], [1, 1]])}) == ([y[0], y[2]], [0, -1])


def test_onnx_fills_gaps_and_gives_a_tie_to_the_first_class(api):
    X, y = noisy(0, classes=4)
    model = api.train({"x": X, "y": y}, "logistic")
    X[3, 1] = np.nan
    expected = api.predict(model, np.where(np.isnan(X), None, X).tolist())
    assert run(api, model, {"x": X}) == ([p["label"] for p in expected], pytest.approx([p["score"] for p in expected]))
    assert run(api, api.train({"x": X[4:], "y": y[4:]}, max_epochs=0), {"x": X[:1]})[0] == [0]


def test_onnx_encodes_categories(api):
    rows = customers()
    model = ok(api.upload(as_csv(rows), "bought", "logistic", ignore=["note", "joined"]), 201)
    rows[1][3] = "Atlantis"
    records = as_records(rows)
    inputs = {
        name + "_" * (name == "score"): np.array(
            [[record[name]] for record in records], object if name == "city" else float
        )
        for name in ("age", "income", "score", "city")
    }
    expected = api.predict(model, records)
    assert run(api, model, inputs) == ([p["label"] for p in expected], pytest.approx([p["score"] for p in expected]))


def test_what_onnx_cannot_hold_is_refused_with_the_reason(api):
    model = ok(api.upload(as_csv(customers()), "bought"), 201)
    refused(api.get(f"/models/{model['id']}/onnx"), "not_exportable", "'note'")
    model = api.train(XOR, "dual_perceptron", kernel={"name": "polynomial"})
    refused(api.get(f"/models/{model['id']}/onnx"), "not_exportable", "kernel")
