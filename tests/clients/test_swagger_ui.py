"""The file forms of /docs, filled in by a real browser."""

import io

import numpy as np
import pytest

from tests.browsers import chromium
from tests.service import ok

FORM = "multipart/form-data"
# Every choice of how to read this that Swagger UI could make by itself, such as the decimal point, is a wrong one.
TABLE = b'size;"a, b";code;note;y\n1,5;3;1;p;no\n2,5;1;2;q;no\n7,5;2;1;p;yes\n8,5;5;2;q;yes\n'


@pytest.fixture(scope="module")
def page(server):
    """The page takes seconds to draw, so it is loaded once, and each test leaves it as it was."""
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        # Making up an example of each answer takes Swagger UI far longer than the forms do.
        document = ok(server.http.get("/openapi.json"))
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"] = {}
        page.route("**/openapi.json", lambda route: route.fulfill(json=document))
        page.goto(f"{server.url}/docs")
        yield page


@pytest.fixture(scope="module")
def model(server):
    fields = {"target": "y", "algorithm": "perceptron"}
    return ok(server.http.post("/models", files={"file": TABLE}, data=fields), 201)


def submit(page, path, file, id=None, media_type=FORM, **fields):
    """Try the route out, with only these fields touched. Returns the status and the answer."""
    route = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
    route.locator(".opblock-summary-control").click()
    route.get_by_text("Try it out").click()
    route.get_by_label("Request content type").select_option(media_type)
    if id:
        route.locator('[data-param-name="id"] input').fill(id)
    for name, value in fields.items():
        row = route.locator(f'[data-property-name="{name}"]')
        if isinstance(value, list):
            for item in value:
                row.get_by_role("button", name="Add string item").click()
                row.locator("input[type=text]").last.fill(item)
                page.wait_for_timeout(500)  # Swagger UI takes in what was typed only after a pause.
        elif row.locator("select").count():
            row.locator("select").select_option(value)
        else:
            row.locator("input[type=text], textarea").fill(value)
    route.locator("input[type=file]").set_input_files({"name": "file", "mimeType": "text/csv", "buffer": file})
    with page.expect_response(lambda response: response.request.method == "POST") as answer:
        route.get_by_role("button", name="Execute").click()
    route.get_by_text("Reset", exact=True).click()
    route.get_by_text("Cancel", exact=True).click()
    route.locator(".opblock-summary-control").click()
    assert answer.value.ok, answer.value.text()
    return answer.value.json()


def test_training_with_only_a_target(page, server):
    trained = submit(page, "/models", TABLE, target="y")
    expected = ok(server.http.post("/models", files={"file": TABLE}, data={"target": "y"}), 201)
    for field in "name", "algorithm", "options", "columns", "classes", "hyperplanes":
        assert trained[field] == expected[field]


def test_training_with_every_kind_of_field(page):
    fields = {"algorithm": "perceptron", "header": "true", "skip_rows": "0", "positive_label": "no"}
    fields |= {"options": '{"learning_rate": 0.5}', "types": '{"code": "category"}', "ignore": ["a, b", "note"]}
    trained = submit(page, "/models", TABLE, target="y", **fields)
    assert trained["features"] == ["size", "code=1", "code=2"]
    assert trained["options"]["learning_rate"] == 0.5
    assert trained["hyperplanes"][0]["label"] == "no"


def test_every_other_form(page, server, model):
    def send(path, file=TABLE, **fields):
        tried.add(path)
        return submit(page, path, file, **fields)

    tried = {"/models"}
    assert send("/previews")["rows"] == 4
    dataset = send("/datasets")
    assert dataset["rows"] == 4
    assert send("/datasets/{id}/parts", id=dataset["id"])["rows"] == 8
    predictions = send("/models/{id}/predict", id=model["id"])["predictions"]
    assert [row["label"] for row in predictions] == ["no", "no", "yes", "yes"]
    assert send("/models/{id}/evaluate", id=model["id"])["accuracy"] == 1
    assert send("/models/{id}/drift", id=model["id"])["rows"] == 4
    snapshot = server.http.get(f"/models/{model['id']}/snapshot").content
    assert send("/models/import", snapshot)["hyperplanes"] == model["hyperplanes"]
    assert send("/models/{id}/learn", id=model["id"])["version"] == 2
    paths = ok(server.http.get("/openapi.json"))["paths"]
    assert tried == {p for p in paths if FORM in paths[p].get("post", {}).get("requestBody", {}).get("content", {})}


def test_an_array_as_the_whole_body(page, server):
    request = {"algorithm": "perceptron", "dataset": {"x": [[0], [2]], "y": [0, 1]}}
    model = ok(server.http.post("/models", json=request), 201)
    np.save(array := io.BytesIO(), np.array([[2.0], [0.0]]))
    answer = submit(page, "/models/{id}/predict", array.getvalue(), model["id"], "application/x-npy")
    assert [row["label"] for row in answer["predictions"]] == [1, 0]
