"""The service in this process, with short ways to say what most tests say."""

import io
import json

import numpy as np
from fastapi.testclient import TestClient

from separatrix.app import create_app
from separatrix.settings import Settings
from tests.learning.problems import noisy

THREE_POINTS = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}
XOR = {"x": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [-1, 1, 1, -1]}
QUICK = {"algorithm": "perceptron", "dataset": THREE_POINTS}
ASYNC = {"Prefer": "respond-async"}
_X, _y = noisy(0, 300, 40, noise=0.9)
ENDLESS = {
    "algorithm": "batch_perceptron",
    "options": {"max_epochs": 10**9, "schedule": "inverse_sqrt"},
    "dataset": {"x": _X.tolist(), "y": _y.tolist()},
}


def listed(dataset):
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in dataset.items()}


class Api(TestClient):
    def __init__(self, app, base_url="http://localhost", **options):
        super().__init__(app, base_url, **options)

    def ask(self, dataset=THREE_POINTS, algorithm="perceptron", fields=None, **options):
        return self.post(
            "/models", json={"algorithm": algorithm, "dataset": listed(dataset), "options": options, **(fields or {})}
        )

    def train(self, *arguments, **options):
        return ok(self.ask(*arguments, **options), 201)

    def form(self, path, file, headers=None, **fields):
        fields = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}
        content = file.encode() if isinstance(file, str) else file
        return self.post(path, files={"file": ("table", content)}, data=fields, headers=headers)

    def upload(self, file, target="last", algorithm="least_squares", **fields):
        return self.form("/models", file, target=target, algorithm=algorithm, **fields)

    def read(self, model, path="", **query):
        return ok(self.get(f"/models/{model['id']}{path}", params=query))

    def predict(self, model, x, **query):
        return ok(self.post(f"/models/{model['id']}/predict", json={"x": x}, params=query))["predictions"]

    def learn(self, model, dataset=THREE_POINTS, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        return self.post(f"/models/{model['id']}/learn", json={"dataset": listed(dataset)}, headers=headers)

    def all(self, model, path, field, **query):
        """Every item of a paged answer."""
        page = self.read(model, path, **query)
        items = page[field]
        while page["next"]:
            page = ok(self.get(page["next"]))
            items += page[field]
        assert len(items) == page["total"]
        return items

    def is_empty(self):
        return not ok(self.get("/models"))["items"] and not ok(self.get("/datasets"))["items"]


def app_with(database=":memory:", **settings):
    return create_app(Settings(database=database, **{"access_log": False} | settings))


def running(database=":memory:", **settings):
    """Return a client of a new app. The service runs inside the client's `with` block."""
    return Api(app_with(database, **settings))


def in_parts(http, files):
    """The datasets of the first file, of the first two, and so on."""
    datasets = []
    for file in files:
        path = f"/datasets/{datasets[-1]['id']}/parts" if datasets else "/datasets"
        datasets.append(ok(http.post(path, files={"file": file.encode() if isinstance(file, str) else file}), 201))
    return datasets


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, code, *mentions, status=422):
    problem = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert problem["code"] == code, problem
    for mention in mentions:
        assert mention in problem["detail"], problem


def plane(document):
    """(w; b) of a step, or of a model's first hyperplane, as one list."""
    holder = document["hyperplanes"][0] if "hyperplanes" in document else document
    return [*holder["weights"], holder["bias"]]


def warned(document):
    return {warning["code"]: warning["message"] for warning in document["warnings"]}


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()
