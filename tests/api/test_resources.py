import re

import numpy as np
import pytest

from tests.service import THREE_POINTS, npz, ok, plane, refused

CSV = "a,b,kind\n3,3,1\n4,3,+1\n1,1,-1.0\n"


@pytest.mark.parametrize(
    ("file", "target", "features"),
    [
        (CSV, "kind", ["a", "b"]),
        ("3,3,1\n4,3,1\n1,1,-1\n\n", "last", ["x1", "x2"]),
        ("1,3,3\n1,4,3\n-1,1,1", "first", ["x2", "x3"]),
        (npz(**THREE_POINTS), "", ["x1", "x2"]),
    ],
    ids=["header", "headerless", "target first", "npz"],
)
def test_the_three_points_as_a_file(api, file, target, features):
    model = ok(api.upload(file, target, "perceptron", options={"max_epochs": 50}), 201)
    assert (plane(model), model["classes"], model["features"]) == ([1, 1, -3], [-1, 1], features)


def test_the_target_is_never_guessed(api):
    refused(api.upload(CSV, target=""), "missing_target", "'a', 'b', 'kind'")
    refused(api.upload(CSV, target="knid"), "unknown_column", "'a', 'b', 'kind'")


def test_pickles_are_never_loaded(api):
    refused(api.upload(npz(x=np.array([[{}]]), y=[1])), "unreadable_file", "Pickles")


@pytest.mark.every_database
def test_a_stored_dataset_outlives_its_models(api):
    dataset = ok(api.form("/datasets", CSV), 201)
    assert (dataset["rows"], dataset["columns"][0]) == (3, {"name": "a", "type": "number", "missing": 0})
    assert ok(api.get(f"/datasets/{dataset['id']}"))["preview"][2] == [1, 1, -1]
    request = {"algorithm": "perceptron", "dataset_id": dataset["id"], "target": "kind"}
    model = ok(api.post("/models", json=request), 201)
    refused(api.delete(f"/datasets/{dataset['id']}"), "dataset_in_use", model["id"], status=409)
    assert api.delete(f"/models/{model['id']}").status_code == 204
    assert api.delete(f"/datasets/{dataset['id']}").status_code == 204
    refused(api.post("/models", json=request), "dataset_not_found", status=404)
    assert api.is_empty()


@pytest.mark.every_database
def test_data_sent_with_a_model_goes_with_the_last_model_that_uses_it(api):
    first = api.train()
    second = ok(
        api.post("/models", json={"algorithm": "perceptron", "dataset_id": first["dataset_id"], "target": "y"}), 201
    )
    api.delete(f"/models/{first['id']}")
    assert api.read(second, "/trace")["total"] == 7
    api.predict(second, [[1, 1]])
    api.delete(f"/models/{second['id']}")
    refused(api.post(f"/models/{second['id']}/predict", json={"x": [[1, 1]]}), "model_not_found", status=404)
    assert api.is_empty()


def test_a_feature_may_be_named_y(api):
    dataset = ok(api.post("/datasets", json=THREE_POINTS | {"feature_names": ["x", "y"]}), 201)
    model = ok(api.post("/models", json={"algorithm": "perceptron", "dataset_id": dataset["id"], "target": "y"}), 201)
    assert (model["features"], plane(api.read(model, "/trace")["steps"][-1])) == (["x", "y"], [1, 1, -3])


@pytest.mark.every_database
def test_models_are_listed_newest_first_in_pages(api):
    ids = [api.train()["id"] for _ in range(3)]
    first = ok(api.get("/models?limit=2"))
    second = ok(api.get(first["next"]))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


@pytest.mark.every_database
def test_a_name_in_use_stores_nothing(api):
    api.train(fields={"name": "spam"})
    refused(api.ask(fields={"name": "spam"}), "name_in_use", status=409)
    assert len(ok(api.get("/datasets"))["items"]) == 1


@pytest.mark.parametrize(
    ("body", "code", "mention"),
    [
        (rb'{"algorithm": "perceptron", "dataset": {"x": [[1], [2]], "y": ["a", "\ud800"]}}', "invalid_json", "y[1]"),
        (
            b'{"algorithm": "perceptron", "dataset": {"x": [[1], [NaN]], "y": [1, 2]}}',
            "invalid_json",
            "dataset.x[1][0]",
        ),
        (b'{"algorithm": "perceptron", "dataset": {"x": [[1], [2, 3]], "y": [1, 2]}}', "shape_mismatch", "x[1]"),
        (b'{"algorithm": "perceptron", "dataset": {"x": [], "y": []}}', "no_rows", "0 rows"),
        (b'{"algorithm": "perceptron", "epochs": 3}', "invalid_request", "epochs"),
        (b'{"algorithm": "perceptron"}', "invalid_request", "exactly one way"),
        (b'{"algorithm": "forest"}', "invalid_request", "least_squares"),
        (b"[]", "invalid_request", "The body"),
    ],
)
def test_bad_requests_store_nothing(api, body, code, mention):
    refused(api.post("/models", content=body, headers={"content-type": "application/json"}), code, mention)
    assert api.is_empty()


def test_curl_without_a_content_type_is_told_the_header(api):
    response = api.post("/models", content=b"{}", headers={"content-type": "application/x-www-form-urlencoded"})
    refused(response, "unsupported_media_type", "Content-Type: application/json", status=415)


def test_unknown_routes_are_problems_too(api):
    refused(api.get("/nowhere"), "not_found", status=404)


def test_docs_load_nothing_from_another_host(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) == 3
    assert all("//" not in link and api.get(f"/{link}").is_success for link in links)


def test_every_reference_in_openapi_resolves(api):
    response = api.get("/openapi.json")
    assert (
        set(re.findall(r'"\$ref":"#/components/schemas/([^"]+)"', response.text))
        <= ok(response)["components"]["schemas"].keys()
    )
    assert "$defs" not in response.text
