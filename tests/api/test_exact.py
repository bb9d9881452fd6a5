"""Exact runs, held step for step against plain loops over `fractions`."""

from fractions import Fraction

import numpy as np
import pytest

from tests.service import refused, running

AND = {"x": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [-1, -1, -1, 1]}
POINTS = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}
EPOCHS = 12


def fractions(values):
    return np.vectorize(lambda value: Fraction(str(value)), otypes=[object])(values)


def floats(values):
    return [float(value) for value in values]


def exercise(seed, classes=2):
    """Return points on a coarse grid of decimals, where ties are common, and options for them."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (7, 2)) / rng.choice([1, 10])
    y = rng.permutation(np.arange(7) % classes)
    options = {"arithmetic": "exact", "learning_rate": float(rng.choice([0.1, 0.3, 0.7])), "max_epochs": EPOCHS}
    options["class_weight"] = {"1": float(rng.choice([1, 3, 0.7]))}
    start = {"weights": (rng.integers(-1, 2, 2) / 10).tolist(), "bias": float(rng.choice([0, 0.3]))}
    primal = {"initial": start, "margin": float(rng.choice([0, 0, 0.3]))}
    weights = fractions([options["class_weight"].get(str(label), 1) for label in y])
    return X, y, options, primal, fractions(options["learning_rate"]) * weights


def start_of(primal):
    return fractions([*primal["initial"]["weights"], primal["initial"]["bias"]]), Fraction(str(primal["margin"]))


def extended(X):
    return fractions(np.c_[X, np.ones(len(X))])


def steps_of(api, model, **query):
    return api.all(model, "/trace", "steps", handout=True, metrics=True, limit=9, **query)


def assert_ends_alike(model, margins, margin):
    assert (model["training"]["stop_reason"] == "separated") == all(margins > margin)


@pytest.mark.parametrize("seed", range(12))
def test_the_perceptron_equals_fractions(api, seed):
    X, labels, options, primal, eta = exercise(seed)
    model = api.train({"x": X, "y": labels}, "perceptron", **options, **primal)
    (w, margin), Z, y = start_of(primal), extended(X), 2 * labels.astype(object) - 1
    weights = eta / fractions(options["learning_rate"])
    expected = []
    for epoch in range(1, model["training"]["epochs"] + 1):
        for i in range(len(Z)):
            if (before := y[i] * (Z[i] @ w)) <= margin:
                w = w + eta[i] * y[i] * Z[i]
                loss = (np.maximum(margin - y * (Z @ w), 0) * weights).sum()
                expected.append([epoch, i, *floats([before, *w, loss]), sum(y * (Z @ w) <= margin)])
    names = "margin", "weights", "bias", "loss", "mistakes"
    assert [np.hstack([s["epoch"], s["rows"], *map(s.get, names)]).tolist() for s in steps_of(api, model)] == expected
    assert [*model["hyperplanes"][0]["weights"], model["hyperplanes"][0]["bias"]] == floats(w)
    assert model["training"]["accuracy"] == np.mean((Z @ w >= 0) == (y > 0))
    assert_ends_alike(model, y * (Z @ w), margin)


@pytest.mark.parametrize("seed", range(8))
def test_the_batch_form_equals_fractions(api, seed):
    X, labels, options, primal, eta = exercise(seed)
    schedule = "inverse" if seed % 2 else "constant"
    model = api.train({"x": X, "y": labels}, "batch_perceptron", **options, **primal, schedule=schedule)
    (w, margin), Z, y = start_of(primal), extended(X), 2 * labels.astype(object) - 1
    expected = []
    for epoch in range(1, model["training"]["epochs"] + 1):
        if len(wrong := np.flatnonzero(y * (Z @ w) <= margin)):
            w = w + (eta * y)[wrong] @ Z[wrong] / (epoch if schedule == "inverse" else 1)
            expected.append((wrong.tolist(), floats(w)))
    assert [(s["rows"], [*s["weights"], s["bias"]]) for s in steps_of(api, model)] == expected
    assert_ends_alike(model, y * (Z @ w), margin)


@pytest.mark.parametrize("seed", range(8))
def test_the_dual_form_equals_fractions(api, seed):
    X, labels, options, _, eta = exercise(seed)
    kernel = {"name": "polynomial", "degree": 3, "offset": 0.1} if seed % 2 else {"name": "linear"}
    model = api.train({"x": X, "y": labels}, "dual_perceptron", **options, kernel=kernel)
    gram = (fractions(X) @ fractions(X).T + Fraction(str(kernel.get("offset", 0)))) ** kernel.get("degree", 1)
    alpha, b, y = fractions([0] * len(X)), 0, 2 * labels.astype(object) - 1
    expected = []
    for i in list(range(len(X))) * model["training"]["epochs"]:
        if (before := y[i] * (gram[i] @ (alpha * y) + b)) <= 0:
            alpha[i] += eta[i]
            b += eta[i] * y[i]
            expected.append(([i], float(before), floats(alpha), float(b)))
    assert [(s["rows"], s["margin"], s["alpha"], s["bias"]) for s in steps_of(api, model)] == expected
    assert model["hyperplanes"][0]["alpha"] == floats(alpha)
    assert_ends_alike(model, y * (gram @ (alpha * y) + b), 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_joint_rule_equals_fractions(api, seed):
    X, y, options, primal, eta = exercise(seed, classes=3)
    model = api.train({"x": X, "y": y}, "perceptron", **options, **primal, multiclass="joint")
    (w, margin), Z = start_of(primal), extended(X)
    W, expected = np.array([w] * 3), [[], [], []]
    for i in list(range(len(X))) * model["training"]["epochs"]:
        scores = W @ Z[i]
        rival = max((k for k in range(3) if k != y[i]), key=scores.__getitem__)
        if scores[y[i]] - scores[rival] <= margin:
            for k, sign in (y[i], 1), (rival, -1):
                W[k] += sign * eta[i] * Z[i]
                expected[k].append(floats(W[k]))
    assert [[[*s["weights"], s["bias"]] for s in steps_of(api, model, label=k)] for k in range(3)] == expected


@pytest.mark.parametrize(
    ("data", "algorithm", "rate", "updates", "weights", "bias"),
    [(AND, "perceptron", 0.1, 18, [0.3, 0.2], -0.4), (POINTS, "batch_perceptron", 0.7, 12, [2.1, 0.7], -4.9)],
)
def test_the_homework(api, data, algorithm, rate, updates, weights, bias):
    model = api.train(data, algorithm, learning_rate=rate, arithmetic="exact")
    [plane] = model["hyperplanes"]
    assert (model["training"]["updates"], plane["weights"], plane["bias"]) == (updates, weights, bias)
    assert (plane["stop_reason"], model["training"]["accuracy"], model["warnings"]) == ("separated", 1, [])


@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron"])
def test_shuffled_rows_come_in_the_order_of_a_float_run(api, algorithm):
    X, y, *_ = exercise(1, classes=3)
    options = {"order": "shuffled", "seed": 5, "max_epochs": 6}
    models = [
        api.train({"x": np.round(10 * X), "y": y}, algorithm, **options, arithmetic=a) for a in ("exact", "float64")
    ]
    assert steps_of(api, models[0], label=2) == steps_of(api, models[1], label=2)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron", "batch_perceptron"])
def test_a_float_run_warns_when_its_mistakes_are_not_the_exact_ones(api, algorithm, seed):
    X, y, options, *_ = exercise(seed)
    exact = api.train({"x": X, "y": y}, algorithm, **options)
    rounded = api.train({"x": X, "y": y}, algorithm, **options | {"arithmetic": "float64"})
    last = min(model["training"]["epochs"] for model in (exact, rounded))
    ours, theirs = (
        [(step["epoch"], step["rows"]) for step in api.all(model, "/trace", "steps") if step["epoch"] <= last]
        for model in (exact, rounded)
    )
    warned = [each["message"] for each in rounded["warnings"] if each["code"] == "rounding_decided"]
    assert ['arithmetic: "exact"' in message for message in warned] == [True] * (ours != theirs)


def test_a_difference_far_below_float_precision_is_no_tie(api):
    start = {"weights": [1, 1e-30], "bias": -1}
    data = {"x": [[1, 1], [1, -1]], "y": [1, -1]}
    training = api.train(data, initial=start, arithmetic="exact")["training"]
    assert (training["updates"], training["stop_reason"], training["accuracy"]) == (0, "separated", 1)


@pytest.mark.parametrize("algorithm", ["perceptron", "batch_perceptron"])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_float_run_clears_its_margin(api, algorithm, standardize):
    model = api.train(POINTS, algorithm, margin=7.5, standardize=standardize)
    [plane] = model["hyperplanes"]
    assert min(POINTS["y"] * (np.array(POINTS["x"]) @ plane["weights"] + plane["bias"])) > 7.5
    assert (plane["stop_reason"], model["training"]["loss"]) == ("separated", 0)
    short = api.train(POINTS, algorithm, margin=7.5, max_epochs=0, initial={"weights": [1, 1], "bias": -3})
    assert (short["training"]["stop_reason"], short["training"]["loss"]) == ("max_epochs", 4.5 + 3.5 + 6.5)


@pytest.mark.parametrize(
    ("algorithm", "options", "mention"),
    [
        ("perceptron", {"standardize": True}, "standardize"),
        ("perceptron", {"class_weight": "balanced"}, "balanced"),
        ("dual_perceptron", {"kernel": {"name": "rbf"}}, "rbf"),
        ("batch_perceptron", {"schedule": "inverse_sqrt"}, "inverse_sqrt"),
    ],
)
def test_what_cannot_be_exact_is_refused(api, algorithm, options, mention):
    response = api.ask(algorithm=algorithm, arithmetic="exact", **options)
    assert response.status_code == 422
    assert mention in response.json()["detail"]


def test_an_exact_model_takes_no_more_rows(api):
    refused(api.learn(api.train(arithmetic="exact")), "not_online", "exact")


def test_the_limit_refuses_a_long_run_and_shortens_the_default():
    with running(max_exact_work=360) as api:
        refused(api.ask(arithmetic="exact", max_epochs=10), "too_large", "MAX_EXACT_WORK", status=413)
        assert api.train(arithmetic="exact")["options"]["max_epochs"] == 9
