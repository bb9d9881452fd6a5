"""A whole POST /models, with its trace stored, beside scikit-learn's `fit` alone."""

import numba
import numpy as np
from sklearn.linear_model import Perceptron, RidgeClassifier

from benchmarks import data
from benchmarks.measure import ask, fresh_server, race, row, stored, table, weights
from separatrix.learning.algorithms import perceptron
from separatrix.learning.run import Budget
from tests.learning.problems import problem_of
from tests.service import ok


@numba.njit(fastmath=True)
def read(values, times):
    total = 0.0
    for _ in range(times):
        for at in range(len(values)):
            total += values[at]
    return total


def perceptrons(name, X, y, max_epochs, **peer_options):
    problem, is_dense = problem_of(X, y), isinstance(X, np.ndarray)
    options, values = perceptron.PerceptronOptions(max_epochs=max_epochs), X.ravel() if is_dense else X.data
    epochs = max(perceptron.train(problem, options, Budget()).epochs)
    with fresh_server() as server:
        dataset = stored(server, X, y)
        (ours, theirs, engine, reading), (answer, peer, run, _) = race(
            lambda: ask(server, dataset, "perceptron", max_epochs=max_epochs),
            lambda: Perceptron(shuffle=False, tol=None, max_iter=epochs, **peer_options).fit(X, y),
            lambda: perceptron.train(problem, options, Budget()),
            lambda: read(values, epochs),
        )
    # On sparse rows scikit-learn damps its bias, and so is another rule.
    assert np.array_equal(
        weights(ok(answer, 201)), np.column_stack([peer.coef_, peer.intercept_]) if is_dense else run.W
    )
    row(name, epochs, ours, theirs, theirs / ours, engine, reading, f"{reading / engine:.0%}")


def least_squares(name, X, y):
    with fresh_server() as server:
        dataset = stored(server, X, y)
        (ours, theirs), (answer, peer) = race(
            lambda: ask(server, dataset, "least_squares", ridge=1), lambda: RidgeClassifier().fit(X, y)
        )
    assert np.allclose(weights(ok(answer, 201))[0], np.append(peer.coef_, peer.intercept_), rtol=0, atol=1e-10)
    row(name, ours, theirs, theirs / ours)


def run():
    columns = "Ours, s", "Peer, s", "Ratio"
    table(
        "perceptron; dense weights are equal, bit for bit",
        "Rows",
        "Epochs",
        *columns,
        "Engine, s",
        "Reading, s",
        "Share",
    )
    perceptrons("208 × 60", *data.sonar(), 300_000)
    perceptrons("1,000,000 × 20", *data.gaussian(1_000_000, 20), 30)
    perceptrons("200,000 × 100", *data.gaussian(200_000, 100), 30)
    perceptrons("200,000 × 100, separable", *data.gaussian(200_000, 100, wrong=0), 30)
    perceptrons("60,000 × 784, 10 classes", *data.gaussian(60_000, 784, 10), 5, n_jobs=2)
    perceptrons("Sparse 300,000 × 100,000", *data.scattered(300_000, 100_000, 50), 10)
    table("least_squares; the weights agree to 1e-10", "Rows", *columns)
    least_squares("200,000 × 100", *data.gaussian(200_000, 100))
    least_squares("20,000 × 784", *data.gaussian(20_000, 784))
