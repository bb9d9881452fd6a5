"""A class of a few rows among very many gets true probabilities, effects and thresholds."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from separatrix import Classifier
from tests.service import ok, refused, warned


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
@pytest.mark.parametrize(("rows", "positives"), [(200_000, 5), (50_000, 1)])
def test_noise_gets_the_base_rate(algorithm, rows, positives):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    model = Classifier(algorithm).fit(X, np.arange(rows) < positives)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(positives / rows, rel=0.02)


def test_the_validation_sample_keeps_the_rare_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 4))
    y = rng.random(len(X)) < expit(2 * X[:, 0] - 10.5)
    model = Classifier().fit(X, y)
    low, high = model.decision_function([[1.5, 0, 0, 0], [3, 0, 0, 0]])
    assert (high - low) / 1.5 == pytest.approx(2, abs=0.4)
    validation = model.model_.snapshot.cross_validation
    assert validation.rare_class.rows == y.sum()
    assert validation.baseline == pytest.approx(1 - y.mean(), abs=1e-6)
    noise = Classifier().fit(X[:, 1:], y).model_.snapshot.cross_validation
    assert noise.roc_auc == pytest.approx(0.5, abs=0.15)


def loans(rare, common):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500).round(3)
    return pl.DataFrame({"x": x, "y": np.where(2 * x + rng.logistic(size=len(x)) > 3, rare, common)})


@pytest.mark.parametrize("goal", [{"recall": 0.8}, {"costs": {"false_positive": 1, "false_negative": 10}}])
def test_a_goal_is_never_met_for_the_common_class_by_accident(api, goal):
    frame = loans("bad", "good")
    bad = (frame["y"] == "bad").sum()
    answer = api.upload(frame.write_csv(), "y", "auto", threshold=goal)
    refused(answer, "positive_label_needed", f"'bad', with {bad} rows", f"'good', with {1500 - bad:,}")
    model = ok(api.upload(frame.write_csv(), "y", "auto", threshold=goal, positive_label="bad"), 201)
    assert model["cross_validation"]["rare_class"]["recall"] >= 0.8


@pytest.mark.parametrize(
    ("rare", "common"), [("No", "Yes"), (0, 1), (-1, 1), ("negative", "positive"), ("spam", "ham")]
)
def test_an_evident_positive_class_need_not_be_named(api, rare, common):
    ok(api.upload(loans(rare, common).write_csv(), "y", "logistic", threshold={"recall": 0.8}), 201)


def test_much_repeated_texts_make_the_figures_a_floor(api):
    rng = np.random.default_rng(0)
    jobs = ["nurse", "driver", "cook", "clerk"]
    rows = [(f"{job} for the {rng.integers(500)} team in town{at}", job) for job in jobs for at in range(30)]
    rows += [(f"the usual {job[::-1]} title", job) for job in jobs] * 40
    frame = pl.DataFrame(rows, ["title", "y"], orient="row")
    model = ok(api.upload(frame.write_csv(), "y", "auto", types={"title": "text"}), 201)
    assert "are a floor" in warned(model)["grouped_folds"]


def test_class_weights_do_not_move_the_decisions_that_costs_ask_for(api):
    file = loans("yes", "no").write_csv()
    flagged = []
    for options in {}, {"class_weight": "balanced"}:
        costs = {"costs": {"false_positive": 1, "false_negative": 3}}
        model = ok(api.upload(file, "y", "logistic", options=options, threshold=costs), 201)
        flagged.append(sum(row[1] for row in model["cross_validation"]["confusion"]))
    assert flagged[1] == pytest.approx(flagged[0], rel=0.05)
