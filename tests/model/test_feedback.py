"""Teaching a model, as a spam filter's backend does, on generated messages."""

import numpy as np
import pandas as pd
import pytest
from river import linear_model

from tests.learning.problems import noisy
from tests.service import ok, plane, refused

CLASSES = ["ham", "spam"]
UNKNOWN_WORDS = "Claim your crypto airdrop wallet bonus tonight"


def messages(n, seed):
    """A message has eight words that any may have, and four of its own class. One in seven is spam."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 201)
    rows = []
    for label in rng.choice(CLASSES, n, p=[6 / 7, 1 / 7]):
        ranks = rng.choice(200, 12, p=shares / shares.sum())
        rows.append((" ".join(f"{label if at < 4 else 'word'}{rank}" for at, rank in enumerate(ranks)), label))
    return rows


TRAINING = messages(800, seed=0)
HELD_OUT = messages(600, seed=1)


def csv(rows):
    return pd.DataFrame(rows, columns=["message", "label"]).to_csv(index=False)


def train(api, rows, algorithm, **fields):
    return ok(api.upload(csv(rows), "label", algorithm, classes=CLASSES, **fields), 201)


def teach(api, model, rows):
    return ok(api.form(f"/models/{model['id']}/learn", csv(rows)))


def accuracy(api, model):
    return ok(api.form(f"/models/{model['id']}/evaluate", csv(HELD_OUT)))["accuracy"]


def is_taught_in_five_calls(api, model, text):
    assert api.predict(model, [[text]])[0]["label"] == "ham"
    for _ in range(5):
        teach(api, model, [(text, "spam")])
        if api.predict(model, [[text]])[0]["label"] == "spam":
            return True
    return False


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
@pytest.mark.parametrize("has_state", [True, False])
def test_a_correction_takes_within_five_calls_and_spoils_nothing(api, algorithm, has_state):
    snapshot = api.read(train(api, TRAINING, algorithm), "/snapshot")
    if not has_state:
        del snapshot["state"]
    model = ok(api.post("/models/import", json=snapshot), 201)
    before = accuracy(api, model)
    assert is_taught_in_five_calls(api, model, "word0 word1 word40 word41 word42 word43 word44 ham30 ham31")
    assert accuracy(api, model) > before - 0.005


def test_a_strong_penalty_does_not_freeze_the_words(api):
    model = train(api, TRAINING, "logistic", options={"c": 0.001})
    assert is_taught_in_five_calls(api, model, "word40 word41 word42 word43 word44")


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
def test_a_stream_of_numbers_starts_from_one_row(api, algorithm):
    X = np.random.default_rng(0).normal([40, 3000], [10, 800], size=(1500, 2))
    y = np.where((X[:, 0] - 40) / 10 > (X[:, 1] - 3000) / 800, "spam", "ham")
    model = api.train({"x": X[:1], "y": y[:1]}, algorithm, {"classes": CLASSES})
    ok(api.learn(model, {"x": X[1:1000], "y": y[1:1000]}))
    assert np.mean([row["label"] for row in api.predict(model, X[1000:].tolist())] == y[1000:]) > 0.9


@pytest.mark.parametrize("terms", ["linear", "curves", "pairs"])
@pytest.mark.parametrize("classes", [2, 3])
def test_each_row_is_a_step_of_the_trace_and_an_import_goes_on_alike(api, terms, classes):
    X, y = noisy(0, 120, 3, classes=classes, noise=0.5)
    model = api.train({"x": X[:100], "y": y[:100]}, "logistic", terms=terms)
    imported = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    for rows in slice(100, 105), slice(105, 120):
        latest = ok(api.learn(model, {"x": X[rows], "y": y[rows]}))
        copy = ok(api.learn(imported, {"x": X[rows], "y": y[rows]}))
    assert list(map(plane, copy["hyperplanes"])) == list(map(plane, latest["hyperplanes"]))
    for first, last in zip(model["hyperplanes"], latest["hyperplanes"], strict=True):
        steps = api.all(model, "/trace", "steps", label=first["label"], metrics=True)
        expected = [(2, [row]) for row in range(5)] + [(3, [row]) for row in range(15)]
        assert sorted((step["version"], step["rows"]) for step in steps[-20:]) == expected
        assert (plane(steps[-21]), plane(steps[-1])) == (plane(first), plane(last))
        epochs = api.all(model, "/trace/epochs", "epochs", label=first["label"])
        assert [epoch["updates"] for epoch in epochs[-3:]] == [1, 5, 15]


def test_the_threshold_is_kept(api):
    model = train(api, TRAINING, "logistic", threshold=0.2)
    assert teach(api, model, HELD_OUT[:3])["threshold"] == 0.2


@pytest.mark.parametrize("precision", [None, [[1, 1]], [[1, 0, 1]]])
def test_a_snapshot_with_unusable_precisions_is_refused(api, precision):
    snapshot = api.read(api.train(algorithm="logistic"), "/snapshot")
    snapshot["state"]["precision"] = precision
    refused(api.post("/models/import", json=snapshot), "invalid_request", "state")


@pytest.mark.parametrize("algorithm", ["auto", "logistic", "perceptron"])
def test_unknown_words_are_learned_and_raise_no_false_alarms(api, algorithm):
    model = train(api, TRAINING, algorithm)
    before = accuracy(api, model)
    assert is_taught_in_five_calls(api, model, UNKNOWN_WORDS)
    for _ in range(15):
        latest = teach(api, model, [(UNKNOWN_WORDS, "spam")])
    assert plane(latest)[latest["features"].index("message:airdrop")] > 0
    assert accuracy(api, model) > before - (0.02 if algorithm == "perceptron" else 0.005)


@pytest.mark.parametrize("algorithm", ["auto", "logistic", "perceptron"])
def test_a_stream_of_text_starts_from_one_row(api, algorithm):
    model = train(api, TRAINING[:1], algorithm)
    for start in range(1, len(TRAINING), 100):
        teach(api, model, TRAINING[start : start + 100])
    assert accuracy(api, model) > 0.97


def test_curves_follow_a_changing_rule_as_well_as_river(api):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 8))
    y = np.append(X[:900, :4].sum(axis=1), X[900:, 4:].sum(axis=1)) + 0.5 * rng.normal(size=1500) > 0
    model = api.train({"x": X[:500], "y": y[:500]}, "logistic", terms="curves")
    peer = linear_model.LogisticRegression()
    lead = 0
    for start in range(0, len(X), 50):
        x, labels = X[start : start + 50], y[start : start + 50]
        if start >= 500:
            lead += sum([each["label"] for each in api.predict(model, x.tolist())] == labels)
            lead -= sum([peer.predict_one(dict(enumerate(row))) for row in x] == labels)
            ok(api.learn(model, {"x": x, "y": labels}))
        for row, label in zip(x, labels, strict=True):
            peer.learn_one(dict(enumerate(row)), label)
    assert lead > 0
