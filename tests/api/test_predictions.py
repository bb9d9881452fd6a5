import io

import numpy as np
import pytest

from tests.learning.problems import noisy
from tests.service import THREE_POINTS, ok, refused

NPY = "application/x-npy"


def test_scores_and_distances(api):
    model = api.train(fields={"name": "three"})
    assert ok(api.post("/models/three/predict", json={"x": [[4, 3], [1, 1], [1, 2]]})) == {
        "predictions": [
            {"label": 1, "score": 4, "distance": pytest.approx(8**0.5)},
            {"label": -1, "score": -1, "distance": pytest.approx(0.5**0.5)},
            {"label": 1, "score": 0, "distance": 0},
        ],
        **{"model_id": model["id"], "version": 1, "warnings": []},
    }


def test_the_first_class_wins_a_tie(api):
    model = api.train({"x": [[0], [1], [2]], "y": ["c", "b", "a"]}, max_epochs=0)
    assert api.predict(model, [[5]])[0]["label"] == "a"


def test_named_values_are_matched_by_name(api):
    model = api.train(THREE_POINTS | {"feature_names": ["a", "b"]}, "batch_perceptron")
    assert (
        api.predict(model, [{"b": 0, "note": "x", "a": 5}])
        == api.predict(model, [[5, 0]])
        != api.predict(model, [[0, 5]])
    )
    refused(api.post(f"/models/{model['id']}/predict", json={"x": [{"b": 0, "c": 5}]}), "missing_column", "x[0]", "'a'")


@pytest.mark.every_database
def test_predicting_with_the_weights_of_a_step(api):
    model = api.train()
    assert [api.predict(model, [[1, 1]], step=step)[0]["score"] for step in (0, 1, 4, 7)] == [0, 7, -2, -1]
    refused(api.post(f"/models/{model['id']}/predict?step=8", json={"x": [[1, 1]]}), "invalid_step", "has 7")


def test_a_label_does_not_depend_on_its_batch(api):
    X, y = noisy(0, 3_000, 40, classes=3)
    model = api.train({"x": X, "y": y}, max_epochs=2)
    together = api.predict(model, X.tolist())
    assert together[:9] == [api.predict(model, [x])[0] for x in X[:9].tolist()]
    np.save(body := io.BytesIO(), np.asfortranarray(X))
    answer = api.post(
        f"/models/{model['id']}/predict", content=body.getvalue(), headers={"content-type": NPY, "accept": NPY}
    )
    assert np.load(io.BytesIO(answer.content)).tolist() == [prediction["label"] for prediction in together]


@pytest.mark.parametrize(
    ("body", "code", "place"),
    [
        (b'{"x": [[1, 2], [3, NaN]]}', "invalid_json", "x[1][1]"),
        (b'{"x": [[Infinity, 2]]}', "invalid_json", "x[0][0]"),
        (b'{"x": [[1, 1e999]]}', "invalid_json", "x[0][1]"),
        (b'{"x": [[true, "2"]]}', "not_a_number", "x[0][0]"),
        (b'{"x": [[1, "2"]]}', "not_a_number", "x[0][1]"),
        (b'{"x": [[1, 2], [3]]}', "shape_mismatch", "x[1] has 1"),
        (b'{"x": [[1, 2, 3]]}', "shape_mismatch", "needs 2"),
        (b'{"x": [1, 2]}', "shape_mismatch", "list of rows"),
        (b'{"x": []}', "invalid_request", "x:"),
        (b"\x89PNG\xff\x00", "invalid_json", "line 1"),
        (b'{"x": [[1, 2], [1e308, 1e308]]}', "numeric_overflow", "row 1"),
    ],
)
def test_bad_rows(api, body, code, place):
    path = f"/models/{api.train()['id']}/predict"
    refused(api.post(path, content=body, headers={"content-type": "application/json"}), code, place)
