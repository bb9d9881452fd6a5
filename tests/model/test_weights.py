"""A row of weight 3 is three equal rows, in the fit and in every figure."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics

from tests.service import ok, warned


def counts():
    """A table of counts over three categories, in which each row has the opposite label beside it."""
    rows = []
    for (at, deck), sex, age in product(enumerate("ABCD"), ["f", "m"], ["adult", "child"]):
        chance = expit(1.8 - 0.6 * at - 2.4 * (sex == "m") + (age == "child"))
        size = (60 + 70 * at) // (1 if age == "adult" else 8) * (1 if sex == "f" else 2)
        rows += [(deck, sex, age, "yes", round(size * chance)), (deck, sex, age, "no", round(size * (1 - chance)))]
    return pl.DataFrame(rows, ["deck", "sex", "age", "y", "w"], orient="row")


def mixed(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n)).round(3)
    kind = rng.choice(list("pqr"), n)
    y = np.where(1.5 * a + np.abs(b) + (kind == "p") - 2.5 + rng.logistic(size=n) > 0, "yes", "no")
    note = [" ".join(f"word{at}" for at in words) for words in rng.integers(30, size=(n, 6))]
    b[::9] = np.nan
    return pl.DataFrame({"a": a, "b": b, "kind": kind, "note": note, "y": y}, nan_to_null=True)


def written_out(frame):
    return frame[np.repeat(np.arange(len(frame)), frame["w"])].drop("w")


def both(api, frame, algorithm, **fields):
    weighted = ok(api.upload(frame.write_csv(), "y", algorithm, weight_column="w", **fields), 201)
    return weighted, ok(api.upload(written_out(frame).write_csv(), "y", algorithm, **fields), 201)


def numbers(document):
    if isinstance(document, dict | list):
        return [x for each in (document.values() if isinstance(document, dict) else document) for x in numbers(each)]
    return [document] if isinstance(document, float | int) else []


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("logistic", {"tolerance": 1e-11}),
        ("logistic", {"tolerance": 1e-11, "terms": "pairs", "pairs": [["a", "kind"]], "class_weight": "balanced"}),
        ("least_squares", {"ridge": 1, "standardize": True}),
        ("batch_perceptron", {"max_epochs": 3, "standardize": True}),
    ],
)
def test_weights_give_the_fit_and_the_effects_of_the_rows_written_out(api, algorithm, options):
    frame = mixed(300).with_columns(w=1 + 6 * (pl.col("a") > 0.5) + np.arange(300) % 3)
    weighted, plain = both(api, frame, algorithm, options=options, types={"note": "text"})
    assert weighted["features"] == plain["features"]
    assert weighted["training"]["accuracy"] == pytest.approx(plain["training"]["accuracy"])
    effects = [api.read(model, "/effects") for model in (weighted, plain)]
    points = [[point for term in each["terms"] for point in term["points"]] for each in effects]
    widths = [[point.pop("upper", 0) - point.pop("lower", 0) for point in own] for own in points]
    assert widths[0] == pytest.approx(widths[1], rel=0.02)  # The curvature is measured on a sample of the rows.
    assert numbers(effects[0]) == pytest.approx(numbers(effects[1]), abs=1e-4)
    rows = mixed(20, seed=1).drop("y").to_dicts()
    answers = [numbers(api.predict(model, rows, explain=True)) for model in (weighted, plain)]
    assert answers[0] == pytest.approx(answers[1], abs=1e-4)


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
def test_a_table_of_counts_is_validated_as_its_rows_are(api, algorithm):
    frame = counts()
    weighted, plain = both(api, frame, algorithm, threshold={"recall": 0.7})
    ours, theirs = weighted["cross_validation"], plain["cross_validation"]
    assert ours["rows"] == theirs["rows"] == frame["w"].sum()
    assert ours["baseline"] == theirs["baseline"]
    for name, noise in ("accuracy", 0.03), ("log_loss", 0.01), ("roc_auc", 0.02), ("standard_error", 0.001):
        assert ours[name] == pytest.approx(theirs[name], abs=noise)
    assert weighted["threshold"] == pytest.approx(plain["threshold"], abs=0.08)
    assert not {"grouped_folds", "no_better_than_baseline"} & warned(weighted).keys()


@pytest.mark.parametrize("unit", [1, 0.013, 40_000])
def test_a_weighted_sample_gets_the_precision_that_it_was_promised(api, unit):
    frame = mixed(12_000).drop("note").filter((pl.col("y") == "yes") | (np.arange(12_000) % 5 == 0))
    frame = frame.with_columns(w=np.where(frame["y"] == "no", 5, 1) * unit)
    model = ok(api.upload(frame.write_csv(), "y", "auto", weight_column="w", threshold={"precision": 0.8}), 201)
    fresh = ok(api.form(f"/models/{model['id']}/evaluate", mixed(20_000, seed=1).write_csv()))
    assert fresh["per_class"][1]["precision"] == pytest.approx(0.8, abs=0.05)
    assert fresh["accuracy"] == pytest.approx(model["cross_validation"]["accuracy"], abs=0.02)
    assert 0.003 < model["cross_validation"]["standard_error"] < 0.02


def test_heavy_rows_of_noise_earn_nothing(api):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(200, 30))).with_columns(w=100, y=np.arange(200) % 2)
    for model in both(api, frame, "auto"):
        assert model["cross_validation"]["accuracy"] < 0.6
        assert model["cross_validation"]["log_loss"] < 0.72
        assert model["cross_validation"]["standard_error"] > 0.03


def test_evaluate_weighs_rows_as_scikit_learn_does(api):
    frame = mixed(500).drop("note").with_columns(w=np.random.default_rng(0).exponential(size=500))
    model = ok(api.upload(frame.write_csv(), "y", "logistic", weight_column="w"), 201)
    chances = np.array([row["probabilities"]["yes"] for row in api.predict(model, frame.to_dicts())])
    y = frame["y"] == "yes"
    for data, w in (frame, frame["w"]), (frame.drop("w"), None):
        report = ok(api.form(f"/models/{model['id']}/evaluate", data.write_csv()))
        assert report["accuracy"] == pytest.approx(metrics.accuracy_score(y, chances >= 0.5, sample_weight=w))
        assert report["confusion"] == pytest.approx(metrics.confusion_matrix(y, chances >= 0.5, sample_weight=w))
        assert report["log_loss"] == pytest.approx(metrics.log_loss(y, chances, sample_weight=w))
        assert report["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, chances, sample_weight=w))
        assert report["average_precision"] == pytest.approx(
            metrics.average_precision_score(y, chances, sample_weight=w)
        )
        row = report["thresholds"][30]
        assert row["precision"] == pytest.approx(metrics.precision_score(y, chances >= 0.3, sample_weight=w))
        assert row["recall"] == pytest.approx(metrics.recall_score(y, chances >= 0.3, sample_weight=w))
    assert type(report["rows"]) is int
