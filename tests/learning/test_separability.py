"""Every proof is checked again here, in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.svm import SVC

from separatrix.learning.separability.proofs import Separator
from separatrix.learning.separability.search import prove
from tests.learning.problems import noisy, seeds, tie_heavy, trained

exact = np.vectorize(Fraction)


def is_separable(X, y, layout=np.asarray):
    signs = np.where(y > 0, 1, -1)
    proof = prove(layout(X), signs.astype(float), 30)
    if isinstance(proof, Separator):
        assert (signs * (exact(X) @ exact(proof.w[:-1]) + Fraction(proof.w[-1])) > 0).all()
        return True
    mix, sides = proof.coefficients, signs[proof.rows]
    assert len(mix) <= X.shape[1] + 2
    assert (mix > 0).all()
    assert [mix[sides > 0].sum(), mix[sides < 0].sum()] == pytest.approx([1, 1], abs=1e-14)
    gap = (exact(mix * sides) @ exact(X[proof.rows])).astype(float)
    assert (np.abs(gap) <= 1e-13 * np.abs(X[proof.rows]).max(axis=0)).all()
    assert proof.residual == pytest.approx(np.linalg.norm(gap), abs=1e-14 * np.abs(X).max())
    return False


@settings(max_examples=80)
@given(seeds, st.booleans(), st.sampled_from([np.asarray, sparse.csr_array]))
def test_the_verdict_has_a_proof_and_does_not_depend_on_units(seed, ties, layout):
    X, y = tie_heavy(seed) if ties else noisy(seed, 200, 4, noise=0.005)
    units = 2.0 ** np.random.default_rng(seed).integers(-20, 20, X.shape[1])
    assert is_separable(X, y, layout) == is_separable(X * units, y, layout)


@settings(max_examples=40)
@given(seeds)
def test_the_margin_is_the_widest_and_a_perceptron_keeps_within_the_bound(seed):
    X, y = noisy(seed, 30, 3, noise=0)
    proof = prove(X, 2.0 * y - 1, 30)
    if isinstance(proof, Separator):
        bound = ((X**2).sum(axis=1).max() + 1) / proof.augmented_margin**2
        result = trained("perceptron", X, y, max_epochs=10**7)
        assert (result.stop, result.run.updates <= bound) == ("separated", True)
        peer = SVC(kernel="linear", C=1e6, max_iter=10**7).fit(X, y)
        assert proof.margin >= (1 - 1e-9) * ((2 * y - 1) * peer.decision_function(X)).min() / np.linalg.norm(peer.coef_)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([0, 1, 1 + 1e-9, 2], True),
        ([0, 1, 1 + 1e-12, 2], True),
        ([0, 1 + 1e-9, 1, 2], False),
        ([0, 1, 1, 2], False),
        ([5, 5, 5, 5], False),
        ([1, 2, 3, 1e12], True),
        ([1.7e12, 1.7e12 + 1, 1.7e12 + 2, 1.7e12 + 3], True),
    ],
)
def test_hair_thin_gaps(x, expected):
    assert is_separable(np.array(x, float)[:, None], np.array([0, 0, 1, 1])) == expected


@settings(max_examples=15)
@given(seeds, st.sampled_from([1e-7, 1e-10]))
def test_a_thin_gap_at_a_slant(seed, gap):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(300, 5)), np.arange(300) % 2
    X[:, 0] = (2 * y - 1) * np.where(np.arange(300) < 100, gap, np.abs(X[:, 0]) + gap)
    assert is_separable(X @ np.linalg.qr(rng.normal(size=(5, 5)))[0], y)


def test_real_data():
    X, y = load_iris(return_X_y=True)
    assert [is_separable(X, y == label) for label in range(3)] == [True, False, False]
    assert is_separable(*load_breast_cancer(return_X_y=True))


def test_wide_sparse_rows():
    X = sparse.random_array((60, 1500), density=0.01, rng=0).toarray()
    y = np.arange(60) % 2
    assert is_separable(X, y, sparse.csr_array)
    X[7] = (X[2] + X[4]) / 2
    assert not is_separable(X, y, sparse.csr_array)


def test_without_time_there_is_no_guess():
    X, y = noisy(0)
    assert prove(X, 2.0 * y - 1, 0) is None
