"""The pocket, the mean, LMS and the joint rule, against plain loops and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import SGDClassifier

from separatrix.learning.epochs import driver
from tests.learning.problems import g, noisy, plain_perceptron, seeds, steps_of, tie_heavy, trained

some = settings(max_examples=40)
AS_GIVEN = {"standardize": False, "order": "cyclic"}


@pytest.fixture(scope="module", autouse=True)
def _short_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "CHUNK_STEPS", 7)
        yield


@some
@given(seeds, st.sampled_from(["update", "epoch"]))
def test_the_pocket_holds_the_first_weights_with_the_fewest_mistakes(seed, check):
    X, y = tie_heavy(seed)
    signs = 2 * y - 1
    result = trained("pocket", X, y, max_epochs=6, check=check, **AS_GIVEN)
    best, fewest, kept = [0.0] * (X.shape[1] + 1), len(y), []
    for visit, (_, row, w) in enumerate(plain_perceptron(X, signs, result.run.epochs[0]), 1):
        if row is not None if check == "update" else visit % len(y) == 0:
            mistakes = sum(sign * g(w, x) <= 0 for x, sign in zip(X.tolist(), signs, strict=True))
            best, fewest = (w, mistakes) if mistakes < fewest else (best, fewest)
        kept += [] if row is None else [best]
    assert result.model.W[0].tolist() == best
    if check == "update":
        assert [step.kept.tolist() for step in steps_of(result, X, y)] == kept


@some
@given(seeds, st.integers(2, 3))
def test_the_mean_is_that_of_scikit_learn(seed, classes):
    X, y = noisy(seed, classes=classes)
    result = trained("averaged_perceptron", X, y, max_epochs=8, learning_rate=0.5, **AS_GIVEN)
    peer = SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=0.5, average=True, shuffle=False, tol=None
    )
    peer.set_params(max_iter=max(result.run.epochs)).fit(X, y)
    assert np.allclose(result.model.W, np.column_stack([peer.coef_, peer.intercept_]))


def test_each_step_shows_the_mean_so_far_and_a_clean_pass_does_not_end_the_run():
    X, y = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
    result = trained("averaged_perceptron", X, y, **AS_GIVEN)
    _, rows, weights = zip(*plain_perceptron(X, y, result.run.epochs[0]), strict=True)
    means = np.cumsum(weights, axis=0) / np.arange(1, len(rows) + 1)[:, None]
    assert np.allclose([step.kept for step in steps_of(result, X, y)], means[[row is not None for row in rows]])
    separating = [(y * (X @ w[:-1] + w[-1]) > 1e-12).all() for w in means[2::3]]
    assert (result.stop, separating.index(True) + 1) == ("separated", result.run.epochs[0])
    assert result.run.epochs[0] > 6


@some
@given(seeds, st.sampled_from([("constant", 0), ("inverse", 1), ("inverse_sqrt", 0.5)]))
def test_lms_is_the_plain_rule(seed, schedule):
    X, y = noisy(seed, 20)
    result = trained("lms", X, y, learning_rate=0.05, schedule=schedule[0], max_epochs=4, **AS_GIVEN)
    w, expected = np.zeros(6), []
    for t in range(4):
        for x, sign in zip(X, 2 * y - 1, strict=True):
            expected.append(w := w + 0.05 / (t + 1) ** schedule[1] * (sign - g(w, x)) * np.append(x, 1))
    assert np.allclose([step.w for step in steps_of(result, X, y)], expected, rtol=1e-12)


def test_lms_approaches_least_squares_and_its_default_rate_never_diverges(monkeypatch):
    monkeypatch.setattr(driver, "CHUNK_STEPS", 32_768)
    X, y = noisy(0, 200)
    assert np.allclose(trained("lms", X, y).model.W, trained("least_squares", X, y).model.W, atol=0.01)
    assert trained("lms", X * [1, 1e6, 1, 1e-3, 50], y, standardize=False).loss < 1.5
    assert trained("lms", X, y, tolerance=0.01).stop == "solved"


@some
@given(seeds, st.integers(3, 5))
def test_the_joint_rule_is_the_plain_one(seed, classes):
    X, y = tie_heavy(seed, classes)
    result = trained("perceptron", X, y, multiclass="joint", max_epochs=10)
    W, traces, total = np.zeros_like(result.model.W), [[] for _ in range(classes)], 0
    for _ in range(result.run.epochs[0]):
        for x, own in zip(X, y, strict=True):
            scores = [g(w, x) for w in W]
            other = max((k for k in range(classes) if k != own), key=scores.__getitem__)
            for k, sign in [(own, 1), (other, -1)] if scores[other] >= scores[own] else []:
                W[k] += sign * np.append(x, 1)
                traces[k].append(W[k].tolist())
            total = total + W
    assert [[step.w.tolist() for step in steps_of(result, X, y, k)] for k in range(classes)] == traces
    averaged = trained("averaged_perceptron", X, y, multiclass="joint", max_epochs=result.run.epochs[0], **AS_GIVEN)
    if averaged.run.epochs == result.run.epochs:
        assert np.allclose(averaged.model.W, total / (len(y) * result.run.epochs[0]))
