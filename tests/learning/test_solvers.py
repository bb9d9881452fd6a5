"""Logistic regression and the support vector machine, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from separatrix.additive.variances import settled
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.logistic import probabilities
from separatrix.learning.solvers.newton import Iterate
from separatrix.learning.solvers.prior import Prior
from tests.learning.problems import noisy, problem_of, seeds, trained

some = settings(max_examples=25)
penalties = st.sampled_from([0.01, 1.0, 30.0])


def weighted(seed, **shape):
    X, y = noisy(seed, **shape)
    return X, y, np.random.default_rng(seed).uniform(0.2, 3, len(y))


@some
@given(seeds, penalties, st.integers(2, 4), st.sampled_from([np.asarray, sparse.csr_array]))
def test_logistic_finds_the_same_model(seed, c, classes, layout):
    X, y, weights = weighted(seed, n=120, classes=classes, noise=0.3)
    X = X * [1, 10, 0.1, 1, 1] + 2
    result = trained("logistic", layout(X), y, weights, c=c, standardize=False)
    peer = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)
    assert result.stop == "solved"
    assert np.allclose(result.model.W[:, :-1], peer.coef_, atol=2e-3)
    losses = -peer.predict_log_proba(X)[np.arange(len(y)), y]
    assert result.loss == pytest.approx(np.average(losses, weights=weights), rel=1e-4)
    assert result.run.objective == pytest.approx((peer.coef_**2).sum() / 2 + c * losses @ weights, rel=1e-7)


@some
@given(seeds, penalties, st.sampled_from([(5, np.asarray), (5, sparse.csr_array), (250, sparse.csr_array)]))
def test_svm_reaches_the_objective_of_svc(seed, c, shape):
    X, y, weights = weighted(seed, n=80, d=shape[0])
    result = trained("svm", shape[1](X + 0.5), y, weights, c=c, standardize=False)
    peer = SVC(kernel="linear", C=c, tol=1e-6).fit(X + 0.5, y, weights)

    def objective(w, b):
        return w @ w / 2 + c * weights @ np.maximum(0, 1 - (2 * y - 1) * ((X + 0.5) @ w + b))

    ours, theirs = (
        objective(result.model.W[0, :-1], result.model.W[0, -1]),
        objective(peer.coef_[0], peer.intercept_[0]),
    )
    assert result.stop == "solved"
    assert result.run.objective == pytest.approx(ours)
    assert 0.99 * theirs < ours < (1 + 2e-6) * theirs
    assert len(set(result.run.support[0]) ^ set(peer.support_)) <= 2


@pytest.mark.parametrize("algorithm", ["logistic", "svm"])
@pytest.mark.parametrize("c", [1e-12, 1e12])
def test_extreme_penalties_end(algorithm, c):
    X, _ = noisy(0)
    result = trained(algorithm, X, X[:, 0] > 0, c=c)
    assert result.stop == "solved"
    assert c < 1 or result.accuracy == 1


def test_many_blocks_sum_to_the_same():
    X, y = noisy(0, 30_000, 40, classes=3)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert np.allclose(trained("logistic", X, y, standardize=False).model.W[:, :-1], peer.coef_, atol=1e-3)


def test_only_the_textbook_rules_do_not_standardise_by_default():
    as_given = [name for name, algorithm in ALGORITHMS.items() if not algorithm.options().standardize]
    assert as_given == [
        "perceptron",
        "dual_perceptron",
        "batch_perceptron",
        "least_squares",
        "relaxation",
        "ho_kashyap",
        "fisher",
    ]


@some
@given(seeds, penalties, st.integers(2, 4), st.sampled_from([np.asarray, sparse.csr_array]), st.booleans())
def test_a_refit_comes_near_the_minimum(seed, c, classes, layout, is_warm):
    X, y, weights = weighted(seed, n=120, classes=classes, noise=0.3)
    X = X * [1, 10, 0.1, 1, 1] + 2
    fit = Iterate.first(problem_of(layout(X), y, weights), Prior.ridge(5, c / 10 if is_warm else c))
    if is_warm:
        fit = settled(fit).with_variances(np.full(5, c))
    fit = settled(fit)
    peer = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)

    def objective(coefficients, biases):
        chances = probabilities(X @ coefficients.T + biases)
        return log_loss(y, chances, sample_weight=weights) + (coefficients**2).sum() / (2 * c * weights.sum())

    least = objective(peer.coef_, peer.intercept_)
    assert objective(fit.W[:, :-1], fit.W[:, -1]) == pytest.approx(least, rel=0.02)
    W = settled(fit).W
    assert objective(W[:, :-1], W[:, -1]) == pytest.approx(least, abs=2e-3)
