from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Perceptron

from separatrix.learning import kernels
from separatrix.learning.epochs import one_vs_rest
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.run import Budget
from tests.learning.problems import g, noisy, plain_perceptron, seeds, steps_of, tie_heavy, trained

rates = st.sampled_from([1.0, 0.1, 0.3])


@settings(max_examples=100)
@given(seeds, rates, st.sampled_from([3, 70]), st.sampled_from([np.asarray, sparse.csr_array]))
def test_every_update_has_the_bits_of_a_plain_loop(seed, rate, epochs, layout):
    X, y = tie_heavy(seed)
    result = trained("perceptron", layout(X), y, learning_rate=rate, max_epochs=epochs)
    visits = plain_perceptron(X, 2 * y - 1, result.run.epochs[0], rate)
    expected = [(row, w) for _, row, w in visits if row is not None]
    assert [(step.rows[0], step.w.tolist()) for step in steps_of(result, layout(X), y)] == expected
    assert result.model.W[0].tolist() == expected[-1][1]
    assert result.model.scores(layout(X))[:, 0].tolist() == [g(expected[-1][1], x) for x in X.tolist()]


@settings(max_examples=100)
@given(seeds, rates, st.integers(2, 4), st.booleans(), st.sampled_from([5, 100]))
def test_weights_have_the_bits_of_scikit_learn(seed, rate, classes, ties, epochs):
    X, y = tie_heavy(seed, classes) if ties else noisy(seed, 80, 20, classes)
    result = trained("perceptron", X, y, learning_rate=rate, max_epochs=epochs)
    peer = Perceptron(shuffle=False, tol=None, eta0=rate, max_iter=max(result.run.epochs)).fit(X, y)
    assert np.array_equal(result.model.W, np.column_stack([peer.coef_, peer.intercept_]))


@pytest.mark.parametrize(("n", "d", "epochs"), [(40_000, 3, 6), (100, 30, 5_000)])
def test_long_runs_cross_chunks_and_compiled_calls(n, d, epochs):
    X, y = noisy(1, n, d, classes=3, noise=0.9)
    result = trained("perceptron", X.round(1), y, max_epochs=epochs)
    peer = Perceptron(shuffle=False, tol=None, max_iter=epochs).fit(X.round(1), y)
    assert np.array_equal(result.model.W[:, :-1], peer.coef_)
    assert len(result.run.traces[2]) > 1
    assert np.array_equal(steps_of(result, X.round(1), y, k=2)[-1].w, result.model.W[2])


@given(seeds, st.sampled_from([1.0, 0.25]), st.sampled_from([0, 1_000, 1 << 20]))
def test_the_dual_form_makes_the_primal_mistakes_whatever_its_cache_holds(seed, rate, cache_bytes):
    X, y = tie_heavy(seed)
    X = (X * 10).round()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "CACHE_BYTES", cache_bytes)
        dual = trained("dual_perceptron", X, y, learning_rate=rate, max_epochs=15)
    expected = [(i, w) for _, i, w in plain_perceptron(X, 2 * y - 1, dual.run.epochs[0], rate) if i is not None]
    assert [(step.rows[0], step.w.tolist()) for step in steps_of(dual, X, y)] == expected
    assert np.array_equal(dual.run.alpha[0], rate * np.bincount([i for i, _ in expected], minlength=len(y)))


@given(seeds, st.sampled_from(["constant", "inverse", "inverse_sqrt"]))
def test_the_batch_form_has_the_bits_of_a_plain_loop(seed, schedule):
    X, y = tie_heavy(seed)
    result = trained("batch_perceptron", X, y, learning_rate=0.7, schedule=schedule, max_epochs=12)
    w, signs = np.zeros(X.shape[1] + 1), 2 * y - 1
    for t, step in enumerate(steps_of(result, X, y)):
        wrong = [i for i in range(len(y)) if signs[i] * g(w, X[i]) <= 0]
        rate = 0.7 / {"constant": 1, "inverse": t + 1, "inverse_sqrt": np.sqrt(t + 1)}[schedule]
        w = w + rate * sum(signs[i] * np.append(X[i], 1) for i in wrong)
        assert (step.rows.tolist(), step.w.tolist()) == (wrong, w.tolist())
    assert np.array_equal(w, result.model.W[0])


@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron", "batch_perceptron"])
@given(seeds)
def test_separated_is_said_of_the_weights_that_are_returned(algorithm, seed):
    """Standardising turns exact ties into scores of about 1e-17, of either sign."""
    rng = np.random.default_rng(seed)
    X = rng.permutation(6)[:, None] * 0.1 + 2001
    y = (X[:, 0] > np.sort(X[:, 0])[rng.integers(5)]).astype(int)
    result = trained(algorithm, X, y, standardize=True)
    assert result.stop == "separated"
    assert all((2 * label - 1) * g(result.model.W[0], x) > 0 for x, label in zip(X, y, strict=True))


def test_a_shuffled_epoch_visits_each_row_once():
    X, y = np.eye(50) * 100, np.arange(50) % 2
    steps = steps_of(
        trained("perceptron", X, y, order="shuffled", initial={"weights": 1 - 2.0 * y}, max_epochs=1), X, y
    )
    rows = [int(step.rows[0]) for step in steps]
    assert rows != sorted(rows) == list(range(50))


@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron", "batch_perceptron"])
@pytest.mark.parametrize(("limit", "stop"), [({"seconds": 0}, "time_limit"), ({"trace_bytes": 1}, "trace_limit")])
def test_a_spent_budget_stops_the_run_with_its_trace_whole(algorithm, limit, stop):
    X, y = noisy(0, 300, 2, noise=0.5)
    result = trained(algorithm, X, y, budget=Budget(**limit), max_epochs=10**9)
    assert result.stop == stop
    assert np.array_equal(steps_of(result, X, y)[-1].w, result.model.W[0])


def test_default_epochs_shrink_for_many_rows():
    X = np.linspace(-1, 1, 400_000)[:, None]
    assert trained("perceptron", X + np.sign(X), X[:, 0] > 0).options.max_epochs == 250


@pytest.mark.parametrize("order", ["cyclic", "shuffled"])
@given(seed=seeds, cores=st.integers(2, 4))
def test_the_number_of_cores_changes_nothing(order, seed, cores):
    X, y = tie_heavy(seed, classes=4)
    X, options = X[:, :3].round(1) * 10, {"max_epochs": 40, "order": order}  # Narrow and whole, so that some cycle.
    alone = trained("perceptron", X, y, **options)
    with patch.multiple(one_vs_rest, CORES=cores, WORTH_THREADS=0):
        shared = trained("perceptron", X, y, **options)
    assert (shared.stops, shared.run.epochs, shared.run.updates) == (alone.stops, alone.run.epochs, alone.run.updates)
    assert all(np.array_equal(shared.run.state[name], value) for name, value in alone.run.state.items())
    assert np.array_equal([step.w for step in steps_of(shared, X, y, 3)], [step.w for step in steps_of(alone, X, y, 3)])


@pytest.mark.parametrize(("n", "d"), [(5, 9), (33, 3), (300, 22), (3_000, 181)])
def test_scores_of_many_classes_are_the_textbook_sums(n, d):
    X, W = noisy(0, n, d)[0], noisy(1, 7, d + 1)[0]
    assert Hyperplanes(W).scores(X)[::-23].tolist() == [[g(w, x) for w in W.tolist()] for x in X[::-23].tolist()]
