"""Separability, explanations, kernels and `auto`, through HTTP."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from separatrix.additive.placement import Placement
from separatrix.additive.selection import Selection
from separatrix.learning.run import BudgetExhausted
from separatrix.workflows import separability
from tests.learning.problems import noisy
from tests.service import THREE_POINTS, XOR, npz, ok, plane, refused, running, warned
from tests.tables.samples import as_csv, customers


def test_the_three_points_have_the_textbook_margin_and_bound(api):
    proof = api.read(api.train(), "/separability")
    assert proof["separable"] is True
    assert plane(proof["hyperplane"]) == pytest.approx([0.5, 0.5, -2])
    assert [proof["margin"], proof["radius"], proof["mistake_bound"]] == pytest.approx([2**0.5, 26**0.5, 117])
    svm = api.train(algorithm="svm", c=1000, standardize=False)
    assert plane(svm) == pytest.approx([0.5, 0.5, -2], abs=1e-4)
    assert (svm["hyperplanes"][0]["support"], svm["hyperplanes"][0]["margin"]) == ([0, 2], pytest.approx(2**0.5, 1e-4))


def test_a_run_that_fails_points_to_the_witness_among_the_rows_of_the_file(api):
    model = ok(api.upload("a,b,y\n9,9,\n0,0,n\n0,1,p\n1,0,p\n1,1,n\n", algorithm="perceptron"), 201)
    assert "/separability" in warned(model)["not_converged"]
    proof = api.read(model, "/separability")
    assert (proof["separable"], proof["witness"]["rows"]) == (False, [1, 2, 3, 4])
    assert proof["witness"]["coefficients"] == pytest.approx([0.5] * 4)


def test_the_joint_rule_finds_the_middle_class(api):
    model = api.train({"x": [[x] for x in (0, 1, 2, 4, 5, 7, 8, 9)], "y": list("aaabbccc")}, multiclass="joint")
    assert [model["training"][name] for name in ("accuracy", "stop_reason", "updates")] == [1, "separated", 136]


@pytest.mark.parametrize("algorithm", ["pocket", "averaged_perceptron", "lms"])
def test_running_out_of_epochs_is_normal_for_some(api, algorithm):
    X, y = noisy(0, noise=0.5)
    model = api.train({"x": X, "y": y}, algorithm, max_epochs=5)
    assert (model["training"]["stop_reason"], model["warnings"]) == ("max_epochs", [])


@pytest.mark.parametrize(
    ("kernel", "peer"),
    [
        ({"name": "polynomial"}, lambda A, B: polynomial_kernel(A, B, degree=2, gamma=1, coef0=1)),
        ({"name": "rbf", "gamma": 2}, lambda A, B: rbf_kernel(A, B, gamma=2)),
    ],
)
@pytest.mark.parametrize(
    "data", [(np.array(XOR["x"]), np.array(XOR["y"])), make_circles(80, factor=0.5, random_state=0)]
)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_kernels_learn_what_no_line_can(api, kernel, peer, data, is_sparse):
    X, y = data
    lines = "".join(f"{label} 1:{a!r} 2:{b!r}\n" for (a, b), label in zip(X.tolist(), y, strict=True))
    model = ok(
        api.upload(lines if is_sparse else npz(x=X, y=y), "", "dual_perceptron", options={"kernel": kernel}), 201
    )
    [hyperplane] = model["hyperplanes"]
    assert (model["training"]["stop_reason"], hyperplane["weights"], hyperplane["origin_distance"]) == (
        "separated",
        None,
        None,
    )
    c, new = np.where(y > 0, 1, -1) * hyperplane["alpha"], np.array([[0.2, 0], [1, -2]])
    expected = peer(new, X) @ c + hyperplane["bias"]
    for query in {}, {"step": model["training"]["updates"]}:
        answers = api.predict(model, new.tolist(), **query)
        assert [answer["score"] for answer in answers] == pytest.approx(expected)
        assert [answer["distance"] for answer in answers] == pytest.approx(abs(expected) / (c @ peer(X, X) @ c) ** 0.5)
    assert np.allclose(api.read(model, "/matrices")["gram"], peer(X, X))
    assert api.all(model, "/trace", "steps", metrics=True)[-1]["mistakes"] == 0
    assert api.predict(model, [[0, 0]], explain=True)[0]["contributions"] is None


def test_kernel_rows_are_limited():
    with running(max_kernel_rows=2) as api:
        refused(api.ask(algorithm="dual_perceptron"), "too_large", "MAX_KERNEL_ROWS", status=413)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_and_balanced_weights_are_those_of_scikit_learn(api, classes):
    X, y = noisy(3, classes=classes)
    model = api.train({"x": X, "y": y}, "logistic", standardize=False, class_weight="balanced")
    peer = LogisticRegression(class_weight="balanced", tol=1e-9).fit(X, y).predict_proba(X)
    assert [p["probability"] for p in api.predict(model, X.tolist())] == pytest.approx(peer.max(axis=1), abs=1e-4)
    assert "probability" not in api.predict(api.train(), [[1, 1]])[0]
    refused(api.ask(class_weight={"2": 1}), "invalid_options", "'2'", "'-1', '1'")


@pytest.mark.parametrize("target", ["bought", "city"])
def test_contributions_and_the_bias_sum_to_the_score(api, target):
    model = ok(api.upload(as_csv(customers()), target, "logistic"), 201)
    for row in ok(api.form(f"/models/{model['id']}/predict?explain=true", as_csv(customers())))["predictions"]:
        assert sum(row["contributions"].values()) + row["bias"] == pytest.approx(row["score"])
        assert set(row["contributions"]) <= set(model["features"])
        assert (list(row["scores"]), max(row["scores"], key=row["scores"].get)) == (model["classes"], row["label"])


def test_auto_is_the_default_and_repeats_itself(api):
    X, y = load_wine(return_X_y=True)
    first, second = (ok(api.form("/models", npz(x=X, y=y)), 201) for _ in range(2))
    assert (first["hyperplanes"], first["selection"]) == (second["hyperplanes"], second["selection"])
    [chosen] = [trial for trial in first["selection"] if trial["chosen"]]
    assert first["algorithm"] == chosen["algorithm"] == "logistic"
    assert 0.95 < chosen["accuracy"] == first["cross_validation"]["accuracy"] <= 1
    assert len(first["selection"]) > 1
    again = api.train({"x": X, "y": y}, first["algorithm"], **first["options"])
    assert again["hyperplanes"] == first["hyperplanes"]


def test_auto_on_the_three_points(api):
    model = ok(api.post("/models", json={"dataset": THREE_POINTS}), 201)
    assert (model["training"]["accuracy"], list(warned(model))) == (1, ["too_few_rows"])


def test_auto_does_not_flatter_noise_and_counts_a_lone_row_as_missed(api):
    rng = np.random.default_rng(0)
    model = api.train({"x": rng.normal(size=(60, 100)), "y": rng.integers(2, size=60)}, "auto")
    assert model["cross_validation"]["accuracy"] < 0.7
    model = api.train({"x": [[0], [1], [2], [10], [11], [12], [30], [50]], "y": list("aaabbbcd")}, "auto")
    assert model["cross_validation"]["accuracy"] == 6 / 8


def test_auto_selects_on_a_sample_and_refits_on_everything(api):
    X, y = noisy(0, 30_000, 2)
    y[:3] = 2
    model = ok(api.form("/models", npz(x=X, y=y), options={"folds": 2}), 201)
    assert model["training"]["rows"] == 30_000
    assert 10_000 < model["cross_validation"]["rows"] <= 20_000


def test_each_fold_fits_its_own_terms(api, monkeypatch):
    sizes = []
    design = Placement.design
    monkeypatch.setattr(Placement, "design", lambda own, asked: sizes.append(len(own.weights)) or design(own, asked))
    ok(api.upload(as_csv(customers()), "bought", "auto", options={"terms": "linear"}), 201)
    assert [size for size in sizes if size != 30] == [24] * 5


def test_auto_without_time_to_choose_claims_no_accuracy():
    X, y = noisy(0)
    with running(max_fit_seconds=1e-9) as api:
        model = api.train({"x": X.tolist(), "y": y.tolist()}, algorithm="auto")
    assert (model["algorithm"], model["training"]["stop_reason"]) == ("logistic", "time_limit")
    assert "cross_validation" not in model
    assert any("no time to cross-validate" in warning["message"] for warning in model["warnings"])


def test_auto_reports_only_the_candidates_that_it_finished(api, monkeypatch):
    def run_out(*arguments, **options):
        raise BudgetExhausted("time_limit")

    monkeypatch.setattr(Selection, "pruned", run_out)
    model = api.train({"x": [[x] for x in [*range(25), *range(100, 125)]], "y": [0] * 25 + [1] * 25}, algorithm="auto")
    validation = model["cross_validation"]
    assert (validation["folds"], validation["rows"], validation["accuracy"]) == (5, 50, 1)
    assert [(trial["options"], trial["chosen"]) for trial in model["selection"]] == [({"terms": "linear"}, True)]


def test_a_proof_is_kept_and_an_undecided_search_is_not(api, monkeypatch):
    model = api.train()
    monkeypatch.setattr(separability, "prove", lambda *arguments: None)
    assert api.read(model, "/separability")["separable"] is None
    monkeypatch.undo()
    assert api.read(model, "/separability")["separable"] is True
    monkeypatch.setattr(separability, "prove", lambda *arguments: None)
    assert api.read(model, "/separability")["separable"] is True
