"""PATCH with a threshold must give what training with that threshold gives."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from tests.service import ok, refused, running, warned

COSTS = {"costs": {"false_positive": 1, "false_negative": 4}}


def table(n=1200, bias=-1.5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2, n))
    label = np.where(rng.random(n) < 1 / (1 + np.exp(-bias - 2 * x[0] - x[1] ** 2 / 4)), "yes", "no")
    more = {"w": rng.integers(1, 4, n) / 2, "shop": rng.integers(0, 40, n), "day": np.arange(n) // 10}
    return pl.DataFrame({"a": x[0], "b": x[1], **more, "label": label}).write_csv()


def train(api, file=None, **fields):
    fields = {"target": "label", "columns": ["a", "b"], "options": {"terms": "curves"}} | fields
    return ok(api.form("/models", file or table(), **fields), 201)


def patch(api, model, threshold, **more):
    return api.patch(f"/models/{model['id']}", json={"threshold": threshold, **more})


def figures(model):
    stated = [model.get(name) for name in ("threshold", "cross_validation", "request", "hyperplanes")]
    return [*stated, model["training"]["accuracy"], warned(model)]


@pytest.mark.parametrize(
    "fields", [{}, {"weight_column": "w", "group_column": "shop"}, {"time_column": "day"}, {"positive_label": "no"}]
)
def test_it_equals_training_with_that_threshold(api, fields):
    model = train(api, threshold=0.9, **fields)
    for wanted in {"recall": 0.8}, {"precision": 0.8}, COSTS, 0.123, 1.0, None:
        trained = train(api, **fields, **({} if wanted is None else {"threshold": wanted}))
        assert figures(ok(patch(api, model, wanted))) == figures(trained)


def test_a_goal_is_settled_below_a_hundredth(api):
    file = table(6000, bias=-7)
    changed = ok(patch(api, train(api, file), {"recall": 0.9}))
    assert changed["threshold"] < 0.01
    assert figures(changed) == figures(train(api, file, threshold={"recall": 0.9}))


@pytest.mark.every_database
def test_versions_traces_and_learning_go_on_in_every_process(shared_database):
    with running(shared_database) as one, running(shared_database) as other:
        model = train(one, name="m")
        twin = train(one, threshold=0.2)
        before = {path: other.read(model, path) for path in ("/effects", "/trace", "/snapshot", "/rows")}
        changed = ok(patch(one, model, 0.2))
        assert (changed["name"], changed["version"]) == ("m", 2)
        assert figures(other.read(model)) == figures(twin)
        assert other.read(model, "/snapshot", version=1) == before.pop("/snapshot")
        assert {path: other.read(model, path) for path in before} == before
        assert (
            ok(other.get("/models"))["items"][1]["cross_validation"]["accuracy"] == twin["cross_validation"]["accuracy"]
        )
        for each in model, twin:
            ok(other.form(f"/models/{each['id']}/learn", table(50, seed=1)))
        assert figures(one.read(model)) == figures(one.read(twin))
        refused(patch(one, model, {"recall": 0.8}), "invalid_threshold", "learned")
        assert ok(patch(other, model, COSTS))["version"] == 4
        for each in model, twin:
            ok(one.form(f"/models/{each['id']}/learn", table(50, seed=2)))
    with running(shared_database) as later:
        assert later.read(model)["hyperplanes"] == later.read(twin)["hyperplanes"]
        steps = [[step["weights"] for step in later.all(each, "/trace", "steps")] for each in (model, twin)]
        assert steps[0] == steps[1]
        thresholds = [later.read(model, "/snapshot", version=n).get("threshold") for n in range(1, 6)]
        assert thresholds == [None, 0.2, 0.2, 0.2, 0.2]
        assert later.read(model)["request"]["threshold"] == COSTS
        assert later.delete("/models/m").status_code == 204


def test_predictions_and_exports_follow_at_once(api):
    model = train(api)
    twin = train(api, threshold=0.1)
    rows = [[a, 0] for a in np.linspace(-2, 2, 20)]
    before = api.predict(model, rows)
    ok(patch(api, model, 0.1))
    assert api.predict(model, rows) == api.predict(twin, rows) != before
    queries = [api.get(f"/models/{each['id']}/sql").text.replace(each["id"], "") for each in (model, twin)]
    assert queries[0] == queries[1]


@pytest.mark.every_database
def test_calls_at_the_same_time_each_make_a_version(api):
    model = train(api)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda threshold: ok(patch(api, model, threshold)), [0.1, 0.2, 0.3, 0.4]))
    assert {api.read(model, "/snapshot", version=n)["threshold"] for n in range(2, 6)} == {0.1, 0.2, 0.3, 0.4}


def test_a_name_and_a_threshold_change_together_or_not_at_all(api):
    train(api, name="live")
    model = train(api)
    refused(patch(api, model, 0.3, name="live"), "name_in_use", status=409)
    assert api.read(model)["version"] == 1
    assert "threshold 0.3" in warned(ok(patch(api, model, 0.3, name="live", replace=True)))["threshold_changed"]


def test_an_imported_model_is_restated_from_its_table(api):
    model = train(api)
    imported = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    assert "cross_validation" not in ok(patch(api, imported, 0.001))
    rough = ok(patch(api, imported, {"recall": 0.8}))
    exact = ok(patch(api, model, rough["threshold"]))["cross_validation"]
    assert rough["threshold"] == max(row["threshold"] for row in exact["thresholds"] if row["recall"] >= 0.8)
    assert rough["cross_validation"] == exact | {"standard_error": pytest.approx(exact["standard_error"])}
    assert {"validation_not_exact", "training_not_restated"} <= warned(rough).keys()
    assert figures(ok(patch(api, imported, None))) == figures(imported)


def test_a_report_does_not_take_a_new_threshold_for_learning(api):
    model = ok(patch(api, train(api, algorithm="logistic"), 0.3))
    assert "further rows" not in api.get(f"/models/{model['id']}/report").text
    ok(api.form(f"/models/{model['id']}/learn", table(50, seed=1)))
    assert "further rows" in api.get(f"/models/{model['id']}/report").text


def test_what_cannot_be_done_is_refused(api):
    refused(patch(api, api.train(), 0.3), "invalid_threshold", "perceptron")
    refused(patch(api, train(api, algorithm="logistic"), {"recall": 0.8}), "invalid_threshold", "like")
    model = train(api, table().replace(",no", ",zero"))
    refused(patch(api, model, {"recall": 0.8}), "positive_label_needed", "zero")
    refused(patch(api, model, 1.5), "invalid_request", "threshold")
    refused(api.patch(f"/models/{model['id']}", json={}), "invalid_request", "name")
    assert api.read(model)["version"] == 1


def test_a_version_says_whether_any_rows_were_learned(api):
    model = train(api)
    assert "learned" not in model
    assert ok(patch(api, model, 0.3))["learned"] is False
    ok(api.form(f"/models/{model['id']}/learn", table(50, seed=1)))
    assert ok(patch(api, model, 0.4))["learned"] is True
    assert ok(api.get("/models"))["items"][0]["learned"] is True
