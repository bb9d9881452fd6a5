"""Inline records and mixed rows are read as the same rows in a JSON file are."""

import json

import pytest

from tests.servers import until
from tests.service import ASYNC, THREE_POINTS, ok, plane, refused

RECORDS = [
    {"size": 1.5, "colour": "red", "day": "2024-01-05", "paid": True, "note": "win a free prize now"},
    {"size": None, "colour": "blue", "day": "2024-02-01", "paid": False, "note": "see you at lunch today"},
    {"size": 4, "colour": " Red", "day": None, "paid": True, "note": "a free prize is waiting"},
    {"size": 2.5, "colour": None, "day": "2024-03-09", "paid": False, "note": "lunch is at noon today"},
]
ROWS = [list(record.values()) for record in RECORDS]
LABELS = ["spam", "ham", "spam", "ham"]
FILE = json.dumps([{"kind": label, **record} for record, label in zip(RECORDS, LABELS, strict=True)])
DATASETS = [
    {"x": RECORDS, "y": LABELS},
    {"x": [RECORDS[0], *(dict(reversed(record.items())) for record in RECORDS[1:])], "y": LABELS},
    {"x": [*RECORDS[:3], {name.upper(): cell for name, cell in RECORDS[3].items()}], "y": LABELS},
    {"x": [{name: " " if cell is None else cell for name, cell in record.items()} for record in RECORDS], "y": LABELS},
    {"x": ROWS, "y": LABELS, "feature_names": list(RECORDS[0])},
    {"x": [*RECORDS[:2], *ROWS[2:]], "y": LABELS, "feature_names": list(RECORDS[0])},
]


def from_file(api):
    return ok(api.upload(FILE, "kind", "perceptron", options={"max_epochs": 1}), 201)


@pytest.mark.parametrize("dataset", DATASETS)
def test_training_gives_the_model_of_the_file(api, dataset):
    expected = from_file(api)
    model = api.train(dataset, max_epochs=1)
    assert (model["columns"], model["target"], plane(model)) == (expected["columns"], "y", plane(expected))
    assert api.predict(model, ROWS) == api.predict(expected, ROWS)


def test_a_job_and_a_stored_dataset_take_records(api):
    request = {"algorithm": "perceptron", "options": {"max_epochs": 1}}
    job = ok(api.post("/models", json=request | {"dataset": DATASETS[0]}, headers=ASYNC), 202)
    until(lambda: api.read(job)["status"] in ("ready", "failed"))
    stored = ok(api.post("/datasets", json=DATASETS[0]), 201)
    model = ok(api.post("/models", json=request | {"dataset_id": stored["id"], "target": "y"}), 201)
    assert plane(api.read(job)) == plane(model) == plane(from_file(api))


@pytest.mark.parametrize("x", [RECORDS, ROWS, [*RECORDS[:2], *ROWS[2:]]])
def test_learning_and_evaluating_agree_with_the_file(api, x):
    flipped = LABELS[::-1]
    file = json.dumps([{"kind": label, **record} for record, label in zip(RECORDS, flipped, strict=True)])
    inline = from_file(api)
    filed = from_file(api)
    path = f"/models/{inline['id']}/evaluate"
    assert ok(api.post(path, json={"dataset": {"x": x, "y": flipped}})) == ok(api.form(path, file))
    learned = ok(api.learn(inline, {"x": x, "y": flipped}))
    assert plane(learned) == plane(ok(api.form(f"/models/{filed['id']}/learn", file))) != plane(inline)
    assert plane(api.all(inline, "/trace", "steps", metrics=True)[-1]) == plane(learned)


def test_one_row_is_learned_as_it_is_predicted(api):
    model = from_file(api)
    for row in RECORDS[1], ROWS[3]:
        before = api.predict(model, [row], explain=True)[0]
        report = ok(api.post(f"/models/{model['id']}/evaluate", json={"dataset": {"x": [row], "y": [before["label"]]}}))
        assert report["accuracy"] == 1
        ok(api.learn(model, {"x": [row], "y": ["ham" if before["label"] == "spam" else "spam"]}))
        assert api.predict(model, [row])[0]["score"] != before["score"]


@pytest.mark.parametrize("labels", [[" Yes", "?", "NA", "yes", "yes "], ["1", "1.0"], [False, True], [-999, 2**62]])
@pytest.mark.every_database
def test_labels_are_never_altered(api, labels):
    dataset = {"x": [{"colour": f"c{i}"} for i in range(len(labels))], "y": labels}
    model = api.train(dataset, fields={"missing_values": ["gone"]})
    assert json.dumps(model["classes"]) == json.dumps(labels)
    assert ok(api.post(f"/models/{model['id']}/evaluate", json={"dataset": dataset}))["accuracy"] == 1


def test_a_column_named_y_is_not_taken_for_the_labels(api):
    records = [{"y": y, "last": last} for y, last in THREE_POINTS["x"]]
    model = api.train({"x": records, "y": THREE_POINTS["y"]})
    assert (model["features"], model["target"], plane(model)) == (["y", "last"], "label", [1, 1, -3])
    assert plane(ok(api.learn(model, {"x": [[None, 2]], "y": [1]}))) == [1, 1, -3]
    refused(api.learn(model, {"x": [{"last": 1}], "y": [1]}), "missing_column", "y")


def test_an_empty_record_keeps_its_label(api):
    assert api.train({"x": [{"a": 1}, {}, {"a": -1}], "y": [1, 1, 2]})["training"]["rows"] == 3


@pytest.mark.parametrize(
    ("dataset", "code", "mention"),
    [
        ({"x": [{"a": 1}], "y": [1, 2]}, "shape_mismatch", "2 labels"),
        ({"x": [["a", 1], ["b"]], "y": [1, 2]}, "shape_mismatch", "x[1] has 1"),
        ({"x": [{"a": 1}, [2]], "y": [1, 2]}, "shape_mismatch", "mixes"),
        ({"x": [{"a": 1}, 2], "y": [1, 2]}, "shape_mismatch", "x[1]"),
        ({"x": [{"a": 1}], "y": [1], "feature_names": ["b"]}, "shape_mismatch", "feature_names"),
        ({"x": [["a", 1]], "y": [1], "feature_names": ["b", "b"]}, "duplicate_column", "b"),
        ({"x": [[1], [[2]]], "y": [1, 2]}, "odd_cell", "x[1][0]"),
        ({"x": [[1], [2], ["two"]], "y": [1, 2, 2]}, "odd_cell", "Row 2"),
        ({"x": [{}, {}], "y": [1, 2]}, "no_rows", "no values"),
        ({"x": [["a"], ["b"]], "y": [1, "1"]}, "invalid_label", "dataset.y[1]"),
    ],
)
def test_bad_rows_are_refused_with_their_place(api, dataset, code, mention):
    refused(api.ask(dataset), code, mention)
    assert api.is_empty()


def test_target_cannot_name_a_column_of_the_records(api):
    refused(api.ask(DATASETS[0], fields={"target": "colour"}), "unknown_column", "always y")


@pytest.mark.parametrize("sizes", [[2.5, "S"], [2.5, "S", "", " "], [2.5, 2.5, 2.5, "S"]])
def test_a_fraction_among_categories_is_learned_under_its_usual_spelling(api, sizes):
    model = api.train({"x": [{"size": size} for size in "SMSM"], "y": [0, 1, 0, 1]})
    learned = ok(api.learn(model, {"x": [{"Size": size} for size in sizes], "y": [1] * len(sizes)}))
    assert learned["features"] == ["size=M", "size=S", "size=2.5"]


def test_a_fraction_among_categories_keeps_its_spelling_beside_decimal_commas(api):
    x = [{"size": size, "price": f"{at},5"} for at, size in enumerate([1.5, 2.5, "XL", "XS"] * 5)]
    stored = ok(api.post("/datasets", json={"x": x, "y": [0, 1] * 10}), 201)
    request = {"dataset_id": stored["id"], "target": "y", "types": {"size": "category"}, "algorithm": "perceptron"}
    model = ok(api.post("/models", json=request), 201)
    assert model["features"] == ["size=1.5", "size=2.5", "size=XL", "size=XS", "price"]
