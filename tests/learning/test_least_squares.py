import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

from tests.learning.problems import noisy, seeds, trained


@given(seeds, st.integers(2, 4), st.sampled_from([0.01, 5.0]), st.sampled_from([4, 70]))
def test_ridge_agrees_with_scikit_learn(seed, classes, ridge, d):
    X, y = noisy(seed, 50, d, classes)
    peer = RidgeClassifier(alpha=ridge).fit(X + 3, y)
    expected = np.column_stack([np.atleast_2d(peer.coef_), peer.intercept_])
    assert pytest.approx(expected, abs=1e-8) == trained("least_squares", X + 3, y, ridge=ridge).model.W


@pytest.mark.parametrize("gap", [1, 1e-3, 1e-6, 1e-9])
def test_nearly_dependent_columns_are_as_accurate_as_lstsq(gap):
    X, y = noisy(0, 500, 4)
    X[:, 3] = X[:, 0] + gap * X[:, 3]
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(500)]), 2.0 * y - 1)[0]
    result = trained("least_squares", X, y)
    assert result.run.rank == 4
    assert result.model.W[0] == pytest.approx(expected, rel=1e-11 / gap)


def test_a_constant_column_gets_no_weight():
    X, y = noisy(0)
    result = trained("least_squares", np.column_stack([X, np.full(60, 0.1)]), y)
    assert (result.model.W[0, -2], result.run.rank) == (0, 5)


def test_wide_sparse_data_agrees_with_scikit_learn():
    X = sparse.random_array((300, 3_000), density=0.02, rng=0, format="csr")
    y = np.arange(300) % 3
    peer = RidgeClassifier(alpha=1.0, solver="cholesky").fit(X.toarray(), y)
    result = trained("least_squares", X, y, ridge=1.0)
    assert result.stop == "solved"
    assert pytest.approx(np.column_stack([peer.coef_, peer.intercept_]), abs=1e-7) == result.model.W
