"""A model keeps the fields that it was trained with."""

import pytest

from tests.servers import until
from tests.service import ASYNC, THREE_POINTS, ok, refused, warned

LINES = [f"p{i // 3};{i % 7},5;{i % 4};{i % 5};{1 + i % 2};{int(i % 7 + i % 4 > 4)}" for i in range(60)]
FILE = "\n".join(["Exported on Monday", "patient;dose;ward;spare;count;sick", *LINES])
FIELDS = {
    "target": "last",
    "algorithm": "logistic",
    "options": {"c": 0.5, "standardize": True},
    "threshold": {"recall": 0.8},
    "cross_validate": True,
    "group_column": "patient",
    "weight_column": "count",
    "ignore": ["spare"],
    "types": {"ward": "category"},
    "missing_values": ["-999"],
    "classes": [0, 1],
    "positive_label": 0,
    "skip_rows": 1,
    "decimal": ",",
}


def result(model):
    return [model[name] for name in ("request", "hyperplanes", "threshold", "cross_validation")]


@pytest.mark.every_database
def test_a_form_json_and_a_job_keep_one_request_and_give_one_model(api):
    model = ok(api.form("/models", FILE, name="first", **FIELDS), 201)
    assert model["request"] == FIELDS
    again = model["request"] | {"dataset_id": model["dataset_id"]}
    assert result(ok(api.post("/models", json=again), 201)) == result(model)
    for queued in api.form("/models", FILE, ASYNC, **FIELDS), api.post("/models", json=again, headers=ASYNC):
        job = ok(queued, 202)
        until(lambda job=job: api.read(job)["status"] == "ready")
        assert result(api.read(job)) == result(model)
    refused(api.post("/models", json=again | {"decimal": "."}), "invalid_request", "not read with decimal")


def test_it_outlasts_learning_and_an_export(api):
    model = ok(api.form("/models", FILE, **FIELDS), 201)
    assert ok(api.form(f"/models/{model['id']}/learn", FILE))["request"] == FIELDS
    ok(api.form(f"/models/{model['id']}/learn", FILE))
    snapshot = api.read(model, "/snapshot", version=2)
    assert ok(api.post("/models/import", json=snapshot), 201)["request"] == FIELDS
    del snapshot["request"]
    assert ok(api.post("/models/import", json=snapshot), 201)["request"] is None


@pytest.mark.parametrize("x", [THREE_POINTS["x"], [{"y": "a"}, {"y": "a"}, {"y": "b"}]])
@pytest.mark.parametrize("fields", [{}, {"algorithm": "dual_perceptron", "options": {"kernel": {"name": "rbf"}}}])
def test_nothing_that_was_chosen_automatically_is_in_it(api, x, fields):
    body = {"dataset": THREE_POINTS | {"x": x}, "threshold": None, **fields}
    assert ok(api.post("/models", json=body), 201)["request"] == fields


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (0.2, None, "has no threshold. The one that it replaced had the threshold 0.2."),
        (None, 0, "has the threshold 0. The one that it replaced had no threshold."),
        (0.2, 0.3, "has the threshold 0.3. The one that it replaced had the threshold 0.2."),
        (0.2, 0.2, None),
        (0.5, None, None),
    ],
)
def test_a_name_that_moves_to_another_threshold_is_announced(api, old, new, words):
    api.train(algorithm="logistic", fields={"name": "live", "threshold": old})
    model = api.train(algorithm="logistic", fields={"threshold": new})
    found = warned(ok(api.patch(f"/models/{model['id']}", json={"name": "live", "replace": True})))
    assert words in found["threshold_changed"] if words else "threshold_changed" not in found
