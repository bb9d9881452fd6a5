"""Both databases name the reasons that a prediction's CSV does."""

import csv
import io

import numpy as np
import polars as pl
import pytest

from tests.export.test_exports import ODD, api, engine, imported, in_sql, train
from tests.service import refused

__all__ = ["api", "engine"]

NAMES = ["reason_1", "reason_2", "reason_3"]
PAIRS = {"terms": "pairs", "pairs": [["age", "shop"], ["age", "spend"], ["when (hour)", "when (weekday)"]]}


def reasons(api, engine, model, frame):
    """Return the query's reasons, once they and its other outputs are found to equal the CSV's."""
    names, rows = engine.run(model, frame, reasons=True)
    assert names[-3:] == NAMES
    response = api.form(f"/models/{model['id']}/predict?explain=true", frame.write_csv(), {"Accept": "text/csv"})
    lines = list(csv.DictReader(io.StringIO(response.text)))
    assert [row[-3:] for row in rows] == [tuple(line[name] or None for name in NAMES) for line in lines]
    assert [row[frame.width] for row in rows] == [line["label"] for line in lines]
    for at in range(frame.width + 1, len(names) - 3):
        assert [row[at] for row in rows] == pytest.approx([float(line[names[at]]) for line in lines])
    return [row[-3:] for row in rows]


def visits(classes):
    rng = np.random.default_rng(0)
    age, spend, other = rng.normal(size=(3, 400))
    shop = rng.choice(["north", "south", "east"], 400)
    hours = rng.integers(0, 20_000, 400)
    score = age * (shop == "north") + age * spend + np.sin(hours * np.pi / 12) + other + rng.normal(size=400)
    frame = {
        "age": age,
        "spend": [None if rng.random() < 0.1 else each for each in spend.tolist()],
        "shop": shop,
        "when": (np.datetime64("2022-01-01T00:00") + 60 * hours).astype(str),
        ODD.replace(";", ""): other,
        "y": [f"c{k}" for k in np.digitize(score, [0] if classes == 2 else [-1, 0, 1])],
    }
    return pl.DataFrame(frame)


@in_sql
@pytest.mark.parametrize(
    ("classes", "algorithm", "fields"),
    [
        (2, "logistic", {"options": PAIRS}),
        (2, "logistic", {"options": PAIRS, "threshold": 0.2, "positive_label": "c0"}),
        (4, "logistic", {"options": PAIRS}),
        (4, "least_squares", {}),
    ],
)
def test_reasons_equal_those_of_the_csv(api, engine, classes, algorithm, fields):
    frame = visits(classes)
    model = train(api, frame, algorithm, **fields)
    frame = frame.drop("y").with_columns(pl.col("shop").replace("east", "unheard"))
    assert {name for row in reasons(api, engine, model, frame) for name in row} == {*frame.columns, None}


@in_sql
def test_ties_go_to_the_earlier_column_and_class(api, engine):
    """Effects of 0.3 that differ only by rounding are a tie, and a cell at its mean is no reason."""
    W = [[0.3, 0.1, 0.3, 3.0, 0], [0.6, 0.0, 0.0, 6.0, -0.3], [-1, -1, -1, -1, 0]]
    model = imported(api, W, ["p", "q", "r"], list("abcd"))
    frame = pl.DataFrame([[1.5, 3.5, 9.5, 0.6], [0.5] * 4, [-1.0] * 4], list("abcd"), orient="row")
    assert reasons(api, engine, model, frame) == [("c", "a", "b"), (None, None, None), ("a", "b", "c")]


@in_sql
def test_of_equal_scores_the_first_class_gives_the_reasons(api, engine):
    model = imported(api, [[0, 0, 0], [0, 1, 0], [1, 0, 0]], ["p", "q", "r"], ["a", "b"])
    assert reasons(api, engine, model, pl.DataFrame({"a": [2.0], "b": [2.0]})) == [("b", None, None)]


@in_sql
@pytest.mark.parametrize("weights", [[1e-15], [0.0], list(np.linspace(-1, 1, 130))], ids=["tiny", "zero", "wide"])
def test_any_width_and_scale_has_reasons(api, engine, weights):
    names = [f"x{j}" for j in range(len(weights))]
    model = imported(api, [[*weights, 0]], ["no", "yes"], names)
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(20, len(names))), names, orient="row")
    assert any(row[0] for row in reasons(api, engine, model, frame)) == any(weights)


def test_a_model_without_means_or_with_too_many_terms_is_refused(api):
    model = imported(api, [[1, 2, 0]], ["no", "yes"], ["a"], {"a": {"type": "category", "values": ["p", "q"]}})
    refused(api.get(f"/models/{model['id']}/sql?reasons=true"), "train_again", status=409)
    model = imported(api, [[1] * 1701], ["no", "yes"], [f"x{j}" for j in range(1700)])
    refused(api.get(f"/models/{model['id']}/sql?reasons=true"), "not_exportable", "Leave out reasons")
