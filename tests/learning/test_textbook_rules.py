"""Relaxation, Ho–Kashyap, Fisher's discriminant and the SVM's α, against plain loops and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from separatrix.cli.display import rows as display
from separatrix.learning.algorithms import ho_kashyap
from separatrix.learning.run import Budget
from separatrix.learning.solvers import pseudo_inverse
from tests.learning.problems import g, noisy, steps_of, trained
from tests.service import ok, plane, refused

THREE = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}
XOR = {"x": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [0, 1, 1, 0]}


def labels_of(result, X):
    scores = result.model.scores(X)
    return (scores[:, 0] >= 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


@pytest.mark.parametrize("rate", [0.4, 1, 1.9])
@pytest.mark.parametrize("seed", range(4))
def test_relaxation_makes_the_steps_of_a_plain_loop(seed, rate):
    X, y = noisy(seed, 20, 3)
    weights = np.random.default_rng(seed).integers(1, 2 + 9 * seed, 20).astype(float)
    result = trained("relaxation", X, y, weights, learning_rate=rate, margin=2, max_epochs=6)
    a = np.zeros(4)
    expected = []
    for _ in range(result.run.epochs[0]):
        for i, (x, sign) in enumerate(zip(X, 2 * y - 1, strict=True)):
            if (short := 2 - sign * g(a, x)) > 1e-11:
                a = a + rate * weights[i] / weights.max() * short / (x @ x + 1) * sign * np.append(x, 1)
                expected.append([i, *a])
    assert np.allclose([[*step.rows, *step.w] for step in steps_of(result, X, y, weights=weights)], expected)


@pytest.mark.parametrize("rate", [0.5, 1, 1.5])
def test_relaxation_ends_at_the_first_epoch_that_is_near_enough(rate):
    X, y = np.array(THREE["x"], float), np.array(THREE["y"])
    result = trained("relaxation", X, y, learning_rate=rate)
    earlier = trained("relaxation", X, y, learning_rate=rate, max_epochs=result.run.epochs[0] - 1)
    assert result.stop == "separated"
    assert (y * earlier.model.scores(X)[:, 0]).min() < 0.999 <= (y * result.model.scores(X)[:, 0]).min()


def test_relaxation_does_not_claim_xor(api):
    assert api.train(XOR, "relaxation")["training"]["stop_reason"] == "cycle"


@pytest.mark.parametrize(
    ("algorithm", "option", "value"),
    [("relaxation", "learning_rate", 2), ("relaxation", "margin", 0), ("ho_kashyap", "learning_rate", 1)],
)
def test_options_outside_the_theorems_are_refused(api, algorithm, option, value):
    answer = api.post("/models", json={"dataset": THREE, "algorithm": algorithm, "options": {option: value}})
    refused(answer, "invalid_options", option)


@pytest.mark.parametrize("widest", [0, 100])
@pytest.mark.parametrize("seed", range(4))
def test_ho_kashyap_makes_the_steps_of_the_book(monkeypatch, seed, widest):
    monkeypatch.setattr(pseudo_inverse, "WIDEST", widest)
    monkeypatch.setattr(ho_kashyap, "CHUNK_STEPS", 3)
    X, y = noisy(seed, 30, 3, noise=0.1 if seed else 0.3)
    X = np.column_stack([X + 5, X[:, 0], np.full(30, 0.1)])
    weights = np.random.default_rng(seed).uniform(0.5, 3, 30)
    steps = steps_of(trained("ho_kashyap", X, y, weights, learning_rate=0.8, max_epochs=12), X, y, weights=weights)
    Y = np.column_stack([X, np.ones(30)]) * (2 * y - 1)[:, None]
    inverse = np.linalg.pinv(Y * np.sqrt(weights)[:, None], 1e-10) * np.sqrt(weights)
    b = np.ones(30)
    assert len(steps) > 1
    for step in steps:
        e = Y @ inverse @ b - b
        assert np.allclose([step.margins, step.errors, Y @ step.w], [b, e, e + b], atol=1e-7)
        b = b + 0.8 * (e + abs(e))


def test_ho_kashyap_agrees_with_separability(api):
    verdicts = []
    for seed in range(30):
        X, y = noisy(seed, 8 + seed, 2 + seed % 3, classes=2 + (seed % 5 == 0), noise=0.3 * (seed % 2))
        model = api.train({"x": X.round(1), "y": y}, "ho_kashyap", learning_rate=0.9, max_epochs=20_000)
        for each in model["hyperplanes"]:
            verdicts.append(api.read(model, "/separability", label=each["label"])["separable"])
            assert each["stop_reason"] == ("separated" if verdicts[-1] else "not_separable"), seed
    assert min(verdicts.count(True), verdicts.count(False)) >= 10


def test_ho_kashyap_does_not_take_a_narrow_gap_for_a_proof():
    X = np.array([[-3.0], [-1], [0], [1e-7], [5], [9], [20]])
    assert trained("ho_kashyap", X, [0, 0, 0, 1, 1, 1, 1], max_epochs=3000).stop == "max_epochs"


def test_ho_kashyap_shows_the_errors_that_refute_xor(api):
    model = api.train(XOR, "ho_kashyap")
    [step] = api.read(model, "/trace")["steps"]
    assert (model["training"]["stop_reason"], model["training"]["converged"]) == ("not_separable", False)
    assert (step["margins"], step["errors"]) == ([1] * 4, pytest.approx([-1] * 4))
    assert any("errors prove" in warning["message"] for warning in model["warnings"])
    assert "b(3),e(0)" in api.get(f"/models/{model['id']}/trace?format=csv").text


def test_ho_kashyap_pages_its_trace_from_any_step(api):
    X, y = noisy(1, 30, 2, noise=0)
    model = api.train({"x": X, "y": y}, "ho_kashyap", learning_rate=0.01, max_epochs=200)
    steps = api.all(model, "/trace", "steps")
    assert len(steps) > ho_kashyap.CHUNK_STEPS
    assert api.all(model, "/trace", "steps", limit=37) == steps


def test_ho_kashyap_keeps_a_whole_trace_at_the_trace_limit():
    X, y = noisy(0, classes=3)
    result = trained("ho_kashyap", X, y, budget=Budget(trace_bytes=1))
    assert result.stops[1:] == ["trace_limit"] * 2
    assert steps_of(result, X, y)[-1].w.tolist() == result.model.W[0].tolist()


SHAPES = {
    "plain": lambda X, y: X * [1, 1e4, 1e-3, 1, 1] + 7,
    "dependent": lambda X, y: np.column_stack([X, X[:, 0] - X[:, 1], np.ones(len(X))]),
    "constant in each class": lambda X, y: np.column_stack([X, y]),
    "wider than long": lambda X, y: np.column_stack([X, np.random.default_rng(0).normal(size=(len(X), 80))]),
}


@pytest.mark.parametrize("widest", [0, 100])
@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("shape", SHAPES)
def test_fisher_is_scikit_learns(monkeypatch, shape, classes, widest):
    monkeypatch.setattr(pseudo_inverse, "WIDEST", widest)
    X, y = noisy(classes, classes=classes)
    X = SHAPES[shape](X, y)
    rng = np.random.default_rng(1)
    repeats = rng.integers(1, 4, len(y)) * np.where(y == 0, 3, 1)
    peer = LinearDiscriminantAnalysis().fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    result = trained("fisher", X if widest else sparse.csr_array(X), y, repeats.astype(float))
    fresh = np.vstack([X, rng.normal(X.mean(axis=0), X.std(axis=0), (500, X.shape[1]))])
    assert np.array_equal(labels_of(result, fresh), peer.predict(fresh))
    assert np.allclose(result.model.scores(fresh).squeeze(), peer.decision_function(fresh), atol=1e-4)


def test_fisher_shows_its_means_and_scatter(api):
    X, y = noisy(0, classes=3)
    shown = api.read(api.train({"x": X, "y": y}, "fisher"), "/matrices")
    peer = LinearDiscriminantAnalysis(store_covariance=True).fit(X, y)
    assert np.allclose(shown["means"], peer.means_)
    assert np.allclose(shown["priors"], peer.priors_)
    assert np.allclose(shown["scatter"], len(y) * peer.covariance_)
    assert shown["rank"] == 5


def test_fisher_without_scatter_takes_the_nearest_mean(api):
    assert plane(api.train({"x": [[0], [0], [0], [0.5]], "y": [0, 0, 0, 1]}, "fisher")) == [0.5, -0.125]


@pytest.mark.parametrize("shape", [(5, np.asarray), (250, sparse.csr_array)])
@pytest.mark.parametrize("c", [0.05, 1, 30])
@pytest.mark.parametrize("seed", range(6))
def test_alpha_is_that_of_svc(seed, c, shape):
    X, y = noisy(seed, 80, shape[0])
    weights = np.random.default_rng(seed).uniform(0.5, 2, 80)
    run = trained("svm", shape[1](X), y, weights, c=c, standardize=False).run
    peer = SVC(kernel="linear", C=c, tol=1e-9).fit(X, y, weights)
    ours, theirs = np.zeros((2, 80))
    ours[run.support[0]] = run.alpha[0]
    theirs[peer.support_] = abs(peer.dual_coef_[0])
    assert abs(ours - theirs).max() < 2e-3 * theirs.max()


def test_the_three_points_have_the_books_alpha(api):
    [found] = api.train(THREE, "svm", standardize=False, c=1000)["hyperplanes"]
    assert (found["support"], found["alpha"]) == ([0, 2], pytest.approx([0.25, 0.25], abs=1e-5))


@pytest.mark.parametrize("algorithm", ["relaxation", "ho_kashyap", "fisher"])
@pytest.mark.parametrize(("classes", "y"), [([0, 1], [0] * 4), ([0, 1], [1] * 4), ([0, 1, 2], [1, 1, 2, 2])])
def test_a_class_without_rows_is_not_predicted(api, algorithm, classes, y):
    x = [[0, 0], [1, 2], [5, 1], [7, 0]]
    request = {"dataset": {"x": x, "y": y}, "algorithm": algorithm, "classes": classes}
    model = ok(api.post("/models", json=request), 201)
    assert [each["label"] for each in api.predict(model, x)] == y
    if algorithm == "fisher":
        assert [mean is None for mean in api.read(model, "/matrices")["means"]] == [each not in y for each in classes]


def test_the_new_stop_reason_and_the_errors_reach_openapi_and_the_command_line(api, capsys):
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"]
    assert "not_separable" in schemas["Training"]["properties"]["stop_reason"]["enum"]
    assert {"margins", "errors"} <= schemas["TraceStep"]["properties"].keys()
    display.trace(api.read(api.train(XOR, "ho_kashyap"), "/trace"))
    assert capsys.readouterr().out.splitlines()[2].split()[-2:] == ["Margins", "Errors"]
