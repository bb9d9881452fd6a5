from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import event

from tests.learning.problems import noisy
from tests.service import THREE_POINTS, ok, plane, refused, warned

ONLINE = ["perceptron", "averaged_perceptron", "lms"]


@pytest.mark.every_database
def test_one_epoch_and_five_calls_are_the_textbook_run(api):
    model = api.train(max_epochs=1)
    for version in range(2, 7):
        latest = ok(api.learn(model))
        assert (latest["version"], latest["warnings"]) == (version, [])
    assert (plane(latest), latest["training"]["updates"], latest["training"]["epochs"]) == ([1, 1, -3], 7, 6)
    steps = api.all(model, "/trace", "steps")
    assert [(step["version"], step["epoch"]) for step in steps] == [(n, n) for n in (1, 1, 2, 3, 4, 4, 5)]
    assert [epoch["updates"] for epoch in api.all(model, "/trace/epochs", "epochs")] == [2, 1, 1, 2, 1, 0]
    assert api.predict(model, [[4, 3]])[0]["score"] == 4


@pytest.mark.parametrize("algorithm", ONLINE)
@pytest.mark.parametrize("standardize", [False, True])
def test_going_on_has_the_bits_of_one_run_also_after_an_import(api, algorithm, standardize):
    X, y = noisy(0, classes=3, noise=0.5)
    data, options = {"x": X + 2, "y": y}, {"order": "cyclic", "standardize": standardize, "class_weight": "balanced"}
    whole, model = (api.train(data, algorithm, max_epochs=epochs, **options) for epochs in (4, 2))
    ok(api.learn(model, data))
    imported = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    for each in model, imported:
        assert list(map(plane, ok(api.learn(each, data))["hyperplanes"])) == list(map(plane, whole["hyperplanes"]))
    expected = [step | {"version": 0} for step in api.all(whole, "/trace", "steps")]
    assert [step | {"version": 0} for step in api.all(model, "/trace", "steps")] == expected
    assert plane(api.all(imported, "/trace", "steps")[-1]) == plane(expected[-1])


@pytest.mark.parametrize("algorithm", ONLINE)
def test_a_stream_starts_from_one_row(api, algorithm):
    model = api.train({"x": [[0.1]], "y": ["a"]}, algorithm, {"classes": ["a", "b"]}, max_epochs=0)
    assert (plane(model), list(warned(model))) == ([0, 0], ["untrained"])
    for _ in range(8):
        for x, y in (-50, "a"), (50, "b"):
            ok(api.learn(model, {"x": [[x]], "y": [y]}))
    assert [row["label"] for row in api.predict(model, [[-50], [50]])] == ["a", "b"]
    assert api.read(model, "/rows", version=3)["rows"] == [{"index": 0, "x": [50], "label": "b"}]


@pytest.mark.every_database
def test_twenty_calls_at_once_are_each_applied_once(api):
    model = api.train(max_epochs=1)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda call: ok(api.learn(model, key=f"call {call // 2}")), range(40)))
    assert {answer["version"] for answer in answers} == set(range(2, 22))
    assert (api.read(model)["version"], plane(api.read(model))) == (21, [1, 1, -3])


@pytest.mark.every_database
def test_refusals_leave_the_model_as_it_was(api):
    model = ok(api.learn(api.train(), key="first"))
    refused(api.learn(model, {"x": [[1, 2]], "y": [7]}), "unknown_label", "7")
    refused(api.learn(model, {"x": [[1]], "y": [1]}), "shape_mismatch", "1 columns")
    refused(api.learn(model, {"x": [[1e308, 1e308]], "y": [-1]}), "numeric_overflow")
    refused(api.learn(model, {"x": [[1, 2]], "y": [1]}, key="first"), "idempotency_key_reused")
    refused(api.learn(api.train(algorithm="svm")), "not_online", *ONLINE)
    assert api.read(model) == model


def test_a_bad_key_or_query_is_refused_and_nothing_is_learned(api):
    model = api.train()
    refused(api.learn(model, key="k" * 256), "invalid_request", "idempotency-key")
    with_query = api.post(f"/models/{model['id']}/learn", params={"epochs": 2}, json={"dataset": THREE_POINTS})
    refused(with_query, "invalid_request", "epochs")
    refused(api.learn({"id": "absent"}), "model_not_found", status=404)
    refused(api.post("/models/absent/learn", content=bytes(500_000)), "model_not_found", status=404)
    assert api.read(model)["version"] == 1


@pytest.mark.parametrize(("algorithm", "name"), [("logistic", "u"), ("perceptron", "centre")])
def test_a_snapshot_with_the_state_of_another_algorithm_is_refused(api, algorithm, name):
    snapshot = api.read(api.train(algorithm=algorithm), "/snapshot")
    snapshot["state"][name] = [[0, 0, 0]]
    assert f"has no {name}" in ok(api.post("/models/import", json=snapshot), 422)["detail"]


@pytest.mark.every_database
def test_a_file_keeps_the_first_scaling_and_goes_with_the_model(api):
    model = ok(api.upload("size,kind,y\n1,a,no\n3,b,yes\n", "y", "averaged_perceptron"), 201)
    latest = ok(api.form(f"/models/{model['id']}/learn", "y;kind;size\nno;c;100\n"))
    assert (latest["features"], latest["warnings"]) == ([*model["features"], "kind=c"], [])
    assert latest["scaling"] == {"mean": [*model["scaling"]["mean"], 0], "scale": [*model["scaling"]["scale"], 1]}
    assert api.all(model, "/trace", "steps")[-1]["x"] == [100, 0, 0, 1]
    api.delete(f"/models/{model['id']}")
    assert api.is_empty()


@pytest.mark.every_database
def test_a_call_runs_the_same_statements_however_long_the_history(api):
    model, statements = api.train(THREE_POINTS | {"x": np.zeros((3, 1))}, "lms", max_epochs=1), []
    event.listen(
        api.app.state.service.database.engine, "before_execute", lambda _, query, *__: statements.append(query)
    )

    def cost():
        statements.clear()
        ok(api.learn(model, {"x": [[1]], "y": [1]}))
        return sum("jobs" not in str(statement) for statement in statements)

    costs = [cost() for _ in range(30)]
    assert costs[1] == costs[-1]
