"""A model with curves and pairs is exported, served, traced and drawn from its columns alone."""

import numpy as np
import polars as pl
import pytest

from separatrix.workflows.plots import boundary
from tests.api.test_export import run
from tests.api.test_plots import KINDS, texts
from tests.model.test_terms import bent, features_of, trained
from tests.service import ok, plane

NUMBERS = ["a", "b", "gappy"]
PAIRS = {"terms": "pairs", "pairs": [["a", "b"]]}


def infer(api, model, rows, datatype="FP64"):
    tensor = {"name": "x", "shape": [len(rows), len(rows[0])], "datatype": datatype, "data": rows}
    return api.post(f"/v2/models/{model['id']}/infer", json={"inputs": [tensor]})


def scores(api, model, rows):
    return [each["score"] for each in api.predict(model, rows)]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (NUMBERS, {"clip": True}),
        ([*NUMBERS, "same"], {"terms": "pairs", "pairs": [["b", "a"], ["gappy", "same"]]}),
        ([*NUMBERS, "kind"], {"clip": True}),
        ([*NUMBERS, "kind", "shop"], {"terms": "pairs", "pairs": [["kind", "a"], ["gappy", "shop"], ["shop", "kind"]]}),
    ],
)
def test_onnx_scores_as_the_service_does(api, columns, options, classes):
    rng = np.random.default_rng(0)
    frame = bent(200, classes=classes).with_columns(same=1.5, shop=rng.choice(list("ABCDEFGHIJKL"), 200))
    file = frame.select(*columns, "y").write_csv()
    model = ok(api.upload(file, "y", "logistic", options=options, missing_values=["-999"]), 201)
    cells = {name: rng.choice([*rng.uniform(-3, 3, 20), *frame["a"][:9], np.nan, -999, 1e300], 300) for name in columns}
    cells |= {"kind": rng.choice(["p", "q", "r", "new", ""], 300), "shop": rng.choice(list("ABCDEFGHIJKLZ"), 300)}
    new = pl.DataFrame(cells, nan_to_null=True).select(columns)
    expected = api.predict(model, new.rows())
    inputs = {name: new.select(name).to_numpy() for name in columns} if "kind" in columns else {"x": new.to_numpy()}
    labels, found = run(api, model, inputs)
    assert labels == [each["label"] for each in expected]
    assert found == pytest.approx([each["score"] for each in expected], abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("columns", "datatype", "rows"),
    [(NUMBERS, "FP64", [[0.5, 9, None], [-1, 1, 1]]), (["a", "b", "kind"], "BYTES", [[0.5, 9, "q"], [None, 1, "z"]])],
)
def test_a_tensor_holds_the_columns(api, columns, datatype, rows):
    model = trained(api, bent(200).select(*columns, "y"), "logistic", **PAIRS)
    assert ok(api.get(f"/v2/models/{model['id']}"))["inputs"] == [{"name": "x", "datatype": datatype, "shape": [-1, 3]}]
    assert ok(infer(api, model, rows, datatype))["outputs"][1]["data"] == scores(api, model, rows)
    assert "[rows, 3]" in ok(infer(api, model, [[0] * len(model["features"])]), 400)["error"]


def test_a_model_without_derived_terms_still_takes_its_features(api):
    model = trained(api, bent(200).select("a", "kind", "y"), "logistic")
    assert ok(infer(api, model, [[0.5, 0, 1, 0]]))["outputs"][1]["data"] == scores(api, model, [[0.5, "q"]])


@pytest.mark.parametrize("options", [PAIRS, {"clip": True}])
def test_the_boundary_is_drawn_over_the_two_columns(api, monkeypatch, options):
    frame = bent(200).select("a", "b", "y")
    model = trained(api, frame, "logistic", **options)
    drawn = []
    regions = boundary._regions
    monkeypatch.setattr(boundary, "_regions", lambda *arguments: drawn.append(arguments) or regions(*arguments))
    assert {"a", "b", "Decision boundary"} <= set(texts(api, model, kind="boundary"))
    axes, _, points, *_ = drawn[0]
    assert points == pytest.approx(frame.drop("y").to_numpy())
    on_the_line = axes.collections[1].get_paths()[0].vertices
    assert np.abs(scores(api, model, on_the_line.tolist())).max() < 0.2


@pytest.mark.parametrize("columns", [["a"], ["a", "gappy"], [*NUMBERS, "kind"]])
def test_the_default_model_can_be_inspected(api, columns):
    frame = bent(300).select(*columns, "y")
    model = trained(api, frame)
    assert model["options"]["terms"] != "linear"
    rows = frame.drop("y").rows()
    X = features_of(api, model)
    steps = api.all(model, "/trace", "steps", metrics=True)
    assert plane(steps[-1]) == pytest.approx(plane(model))
    assert steps[-1]["mistakes"] == round(300 * (1 - model["training"]["accuracy"]))
    first = [each["score"] for each in api.predict(model, rows, step=1)]
    assert first == pytest.approx(X @ steps[0]["weights"] + steps[0]["bias"])
    for each in api.predict(model, rows[:20], explain=True):
        assert sum(each["contributions"].values()) + each["bias"] == pytest.approx(each["score"])
    for format in "csv", "markdown", "latex":
        assert api.get(f"/models/{model['id']}/trace", params={"format": format, "metrics": True}).status_code == 200
    assert api.read(model, "/separability")["separable"] is not None
    for kind in KINDS:
        assert texts(api, model, kind=kind, step=1)
