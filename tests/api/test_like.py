"""`like` must give the model that the same fields give when they are sent in full."""

import io
import json
from pathlib import Path

import polars as pl
import pytest

from tests.servers import until
from tests.service import ASYNC, THREE_POINTS, ok, refused

CHURN = pl.read_csv(Path(__file__).parents[2] / "examples" / "churn.csv")
TARGET = CHURN.columns[-1]
OLD = CHURN[:400].write_csv()
NEW = CHURN[400:900].write_csv()
ROWS = [(f"{n % 7},5", "é" if n % 2 else "b", "yes" if n % 7 > 3 else "no") for n in range(40)]
GERMAN = "size;kind;label\n" + "".join(";".join(row) + "\n" for row in ROWS)
READING = {"delimiter": ";", "decimal": ",", "skip_rows": 2, "encoding": "cp1252"}
RECORDS = [{"size": float(size.replace(",", ".")), "kind": kind, "label": label} for size, kind, label in ROWS]


def train(api, file, status=201, headers=None, **fields):
    return ok(api.form("/models", file, headers, **fields), status)


def essence(model):
    return [model.get(name) for name in ("request", "options", "features", "hyperplanes", "threshold")]


def parquet():
    pl.DataFrame(RECORDS).write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_like_equals_the_request_in_full(api):
    fields = {"target": TARGET, "ignore": CHURN.columns[1], "threshold": {"recall": 0.8}}
    old = train(api, OLD, name="old", options={"terms": "curves", "seed": 1}, **fields)
    new = train(api, NEW, like="old", options={"seed": 2})
    assert essence(new) == essence(train(api, NEW, options={"terms": "curves", "seed": 2}, **fields))
    assert new["threshold"] != old["threshold"]
    assert new["name"] is None
    preview = ok(api.form("/previews", NEW, like="old"))
    assert preview["columns"][1]["role"] == "left_out"


def test_null_resets_a_field_or_an_option(api):
    options = {"c": 0.1, "standardize": False}
    old = train(api, OLD, target=TARGET, algorithm="logistic", options=options, threshold=0.2, ignore=CHURN.columns[1])
    wanted = {"target": TARGET, "algorithm": "logistic", "options": {"c": 0.1}}
    by_form = train(api, NEW, like=old["id"], threshold="null", ignore="null", options={"standardize": None})
    body = {"like": old["id"], "threshold": None, "ignore": None, "options": {"standardize": None}}
    by_json = ok(api.post("/models", json=body | {"dataset_id": by_form["dataset_id"]}), 201)
    assert by_form["request"] == by_json["request"] == wanted
    assert "options" not in train(api, NEW, like=old["id"], options="null")["request"]


def test_another_algorithm_keeps_the_options_that_it_has(api):
    old = train(api, OLD, target=TARGET, algorithm="logistic", options={"c": 0.1, "terms": "curves"})
    assert train(api, NEW, like=old["id"], algorithm="svm")["request"]["options"] == {"c": 0.1}
    inline = ok(api.post("/models", json={"like": old["id"], "algorithm": "perceptron", "dataset": THREE_POINTS}), 201)
    assert inline["request"] == {"algorithm": "perceptron", "options": {}}


@pytest.mark.parametrize(
    ("file", "kept"),
    [
        (("A;B;C\nx;y;z\n" + GERMAN).encode("cp1252"), READING),
        (("A;B;C\nx;y;z\n" + GERMAN).encode(), READING | {"encoding": "utf-8"}),
        (GERMAN.encode("cp1252"), {"decimal": ",", "encoding": "cp1252"}),
        (pl.DataFrame(RECORDS).write_csv(), {}),
        (json.dumps(RECORDS), {}),
        (parquet(), {}),
    ],
    ids=["alike", "unicode", "no title", "commas", "json", "parquet"],
)
def test_options_for_reading_apply_where_they_suit_the_file(api, file, kept):
    fields = {"target": "label", "algorithm": "logistic"}
    old = train(api, ("A;B;C\nx;y;z\n" + GERMAN).encode("cp1252"), **fields, **READING)
    new = train(api, file, like=old["id"])
    assert new["request"] == fields | kept
    assert (new["features"], new["hyperplanes"]) == (old["features"], old["hyperplanes"])
    stored = ok(api.form("/datasets", parquet()), 201)
    assert ok(api.post("/models", json={"like": old["id"], "dataset_id": stored["id"]}), 201)["request"] == fields


@pytest.mark.parametrize("headers", [{}, ASYNC], ids=["at once", "in the background"])
def test_a_retry_finds_its_model_after_the_earlier_one_is_gone(api, headers):
    train(api, OLD, name="old", target=TARGET, algorithm="logistic", threshold=0.3)
    headers = headers | {"Idempotency-Key": "k"}
    status = 202 if "Prefer" in headers else 201
    new = train(api, NEW, status, headers, like="old")
    api.delete("/models/old")
    assert train(api, NEW, status, headers, like="old")["id"] == new["id"]
    refused(api.form("/models", OLD, headers, like="old"), "idempotency_key_reused")
    until(lambda: api.read(new)["status"] == "ready")
    assert api.read(new)["request"] == {"target": TARGET, "algorithm": "logistic", "threshold": 0.3}


def test_a_refused_field_is_traced_to_the_earlier_model(api):
    train(api, OLD, name="old", target=TARGET, ignore="region", options={"monotone": {"tenure": "decreasing"}})
    refused(api.form("/models", CHURN.drop("region").write_csv(), like="old"), "unknown_column", "'old'", "null")
    refused(api.form("/models", NEW, like="old", algorithm="svm"), "invalid_options", "monotone", "'old'")


def test_like_is_refused_without_a_request_to_follow(api):
    snapshot = api.read(api.train(), "/snapshot")
    ok(api.post("/models/import?name=bare", json=snapshot | {"request": None}), 201)
    ok(api.post("/models/import?name=odd", json=snapshot | {"request": {"skip_rows": "many", "name": "x"}}), 201)
    refused(api.form("/models", OLD, like="bare"), "no_request", "in full")
    refused(api.form("/models", OLD, like="odd"), "invalid_request", "skip_rows")
    refused(api.form("/models", OLD, like="absent"), "model_not_found", status=404)
    refused(api.post("/models", json={"like": 3, "dataset": THREE_POINTS}), "invalid_request", "like")
