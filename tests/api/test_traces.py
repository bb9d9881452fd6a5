import csv

import numpy as np
import pytest

from tests.learning.problems import noisy, plain_perceptron
from tests.service import THREE_POINTS, npz, ok, plane, refused

# Li Hang's table: epoch, row, (w; b) and α.
TABLE = [
    (1, 0, [3, 3, 1], [1, 0, 0]),
    (1, 2, [2, 2, 0], [1, 0, 1]),
    (2, 2, [1, 1, -1], [1, 0, 2]),
    (3, 2, [0, 0, -2], [1, 0, 3]),
    (4, 0, [3, 3, -1], [2, 0, 3]),
    (4, 2, [2, 2, -2], [2, 0, 4]),
    (5, 2, [1, 1, -3], [2, 0, 5]),
]


def test_the_primal_trace_is_the_textbooks(api):
    page = api.read(api.train(), "/trace")
    assert [(step["epoch"], *step["rows"], plane(step)) for step in page["steps"]] == [row[:3] for row in TABLE]
    assert page["steps"][0] == {
        **{"step": 1, "version": 1, "epoch": 1, "rows": [0], "x": [3, 3], "y": 1, "learning_rate": 1},
        **{"weights": [3, 3], "bias": 1},
    }
    assert (page["label"], page["total"], plane(page["initial"]), page["next"]) == (1, 7, [0, 0, 0], None)


@pytest.mark.every_database
def test_the_dual_trace_is_the_textbooks(api):
    model = api.train(algorithm="dual_perceptron")
    assert [(s["epoch"], *s["rows"], plane(s), s["alpha"]) for s in api.all(model, "/trace", "steps", limit=2)] == TABLE
    assert model["hyperplanes"][0]["alpha"] == [2, 0, 5]
    assert api.read(model, "/matrices") == {"gram": [[18, 21, 6], [21, 25, 7], [6, 7, 2]]}


def test_a_batch_step_names_all_of_its_mistakes(api):
    steps = api.read(api.train(algorithm="batch_perceptron"), "/trace", limit=2)["steps"]
    assert [(step["rows"], plane(step)) for step in steps] == [([0, 1, 2], [6, 5, 1]), ([2], [5, 4, 0])]


@pytest.mark.every_database
def test_any_page_of_a_long_trace_matches_a_plain_loop(api):
    X, y = noisy(0, 200, 2, noise=0.8)
    model = api.train({"x": X, "y": y}, max_epochs=1_000)
    expected = [visit for visit in plain_perceptron(X, 2 * y - 1, 1_000) if visit[1] is not None]
    assert model["training"]["updates"] == len(expected) > 70_000
    for offset in 0, 32_700, 65_500, len(expected) - 3, len(expected) + 5:
        steps = api.read(model, "/trace", offset=offset, limit=500)["steps"]
        assert [(s["epoch"], *s["rows"], plane(s)) for s in steps] == expected[offset : offset + 500]
    counts = [epoch["updates"] for epoch in api.all(model, "/trace/epochs", "epochs", limit=170)]
    assert counts == np.bincount([epoch for epoch, _, _ in expected])[1:].tolist()


def test_the_learning_curve_ends_with_the_clean_pass(api):
    assert [epoch["updates"] for epoch in api.read(api.train(), "/trace/epochs")["epochs"]] == [2, 1, 1, 2, 1, 0]


def test_metrics_after_each_step(api):
    steps = api.read(api.train(), "/trace", metrics=True)["steps"]
    assert [(s["loss"], s["mistakes"]) for s in steps] == [(7, 1), (4, 1), (1, 1), (4, 2), (5, 1), (2, 1), (0, 0)]


def test_the_rule_holds_in_training_units(api):
    model = api.train(standardize=True)
    page = api.read(model, "/trace", space="training")
    w = np.zeros(3)
    for step in page["steps"]:
        w = w + step["y"] * np.append(step["x"], 1)
        assert plane(step) == w.tolist()
    assert plane(page["final"]) == w.tolist() != plane(model)


def test_wide_pages_are_shorter_and_lose_nothing(api):
    X, y = noisy(0, 30, 20_000)
    model = ok(api.upload(npz(x=X, y=y), algorithm="perceptron"), 201)
    assert len(api.read(model, "/trace")["steps"]) < len(api.all(model, "/trace", "steps"))


@pytest.mark.parametrize(
    ("format", "header", "last"),
    [
        (
            "markdown",
            r"| step | epoch | rows | w(a\|\<b\>) | w(\\input{x}\_50%) | bias |",
            "| 7 | 5 | 2 | 1 | 1 | -3 |",
        ),
        ("latex", r"w(a\textbar{}\textless{}b\textgreater{}) & w(\textbackslash{}input\{x\}\_50\%)", r"1 & 1 & -3 \\"),
    ],
)
def test_tables_keep_names_as_text(api, format, header, last):
    model = api.train(THREE_POINTS | {"feature_names": ["a|<b>", r"\input{x}_50%"]})
    text = api.get(f"/models/{model['id']}/trace", params={"format": format}).text
    assert header in text
    assert last in text


def test_a_csv_page_links_to_the_next(api):
    first = api.get(f"/models/{api.train()['id']}/trace?format=csv&limit=4")
    rows = list(csv.DictReader(api.get(first.links["next"]["url"]).text.splitlines()))
    assert [(row["step"], float(row["bias"])) for row in rows] == [("5", -1), ("6", -2), ("7", -3)]


def test_rows(api):
    model = api.train()
    assert [(row["x"], row["label"]) for row in api.all(model, "/rows", "rows", limit=2)] == list(
        zip(*THREE_POINTS.values(), strict=True)
    )
    assert [row["index"] for row in api.read(model, "/rows", indices="2,0")["rows"]] == [2, 0]
    refused(api.get(f"/models/{model['id']}/rows?indices=3"), "unknown_row", "Row 3")


def test_what_a_model_does_not_have(api):
    path = f"/models/{api.train()['id']}"
    refused(api.get(f"{path}/trace?label=7"), "unknown_label", "-1, 1")
    refused(api.get(f"{path}/trace?offset=-1"), "invalid_request", "offset")
    refused(api.get(f"{path}/matrices"), "no_matrices", "dual_perceptron")
