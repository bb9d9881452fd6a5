import io
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from tests.learning.problems import noisy
from tests.service import THREE_POINTS, XOR, refused

KINDS = ["boundary", "learning", "weights"]


def texts(api, model, **query):
    response = api.get(f"/models/{model['id']}/plot", params=query)
    assert response.headers["content-type"] == "image/svg+xml", response.text
    return ["".join(node.itertext()) for node in ElementTree.fromstring(response.content).iterfind(".//{*}text")]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("algorithm", "d", "classes", "options"),
    [
        ("perceptron", 2, 3, {}),
        ("logistic", 5, 3, {}),
        ("lms", 1, 2, {"max_epochs": 2}),
        ("pocket", 3, 2, {"max_epochs": 0}),
    ],
)
def test_every_kind_draws_for_every_shape_of_data(api, kind, algorithm, d, classes, options):
    X, y = noisy(0, d=d, classes=classes)
    model = api.train({"x": X, "y": y}, algorithm, **options)
    expected = {"boundary": "x2" if d == 2 else "Score g(x)", "learning": "Learning curve", "weights": "x1"}[kind]
    assert any(expected in text for text in texts(api, model, kind=kind))


def test_a_step_is_drawn_with_its_own_weights(api):
    model = api.train()
    assert {"Weights for 1 after step 1", "3"} <= set(texts(api, model, kind="weights", step=1))
    first, last = (
        imread(io.BytesIO(api.get(f"/models/{model['id']}/plot?format=png&step={n}").content)) for n in (1, 7)
    )
    assert first.shape == (880, 1280, 4)
    assert (first != last).mean() > 0.05
    for kind in KINDS:
        refused(api.get(f"/models/{model['id']}/plot?kind={kind}&step=8"), "invalid_step")


@pytest.mark.every_database
def test_names_stay_text(api):
    names = {"feature_names": ["$\\frac$", "<script>\x01重量"], "y": ["_a", "_a", "b"]}
    model = api.train(THREE_POINTS | names)
    assert {"$\\frac$", "<script> 重量", "_a"} <= set(texts(api, model))
    assert api.get(f"/models/{model['id']}/plot?format=png").is_success


def test_a_kernel_has_a_boundary_and_no_weights(api):
    model = api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})
    assert "Decision boundary" in texts(api, model)
    refused(api.get(f"/models/{model['id']}/plot?kind=weights"), "no_weights")
