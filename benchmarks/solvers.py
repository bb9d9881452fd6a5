"""logistic and svm beside scikit-learn, proofs of separability, and the memory of a kernel model."""

import warnings
from itertools import count

import numpy as np
from scipy.special import logsumexp
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks import data
from benchmarks.measure import fresh_server, memory_of, race, row, stored, table, train, weights
from tests.service import ok

PEERS = {"logistic": LogisticRegression, "svm": lambda: LinearSVC(loss="hinge", random_state=0)}


def objective(algorithm, W, X, y):
    scores = X @ W[:, :-1].T + W[:, -1]
    if algorithm == "svm":
        losses = np.maximum(0, 1 - (2 * y - 1) * scores[:, 0])
    else:
        scores = scores if len(W) > 1 else scores * [0, 1]
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return (W[:, :-1] ** 2).sum() / 2 + losses.sum()


def compare(server, algorithm, name, X, y):
    dataset = stored(server, X, y)
    (ours, theirs), (model, peer) = race(
        lambda: train(server, dataset, algorithm, standardize=False),
        lambda: PEERS[algorithm]().fit(X, y),
        rounds=1 if algorithm == "svm" else 5,
    )
    reached, target = (
        objective(algorithm, W, X, y) for W in (weights(model), np.column_stack([peer.coef_, peer.intercept_]))
    )
    tries = (train(server, dataset, algorithm, standardize=False, max_epochs=epochs) for epochs in count(1))
    matched = ours
    if ours > theirs and reached <= target:  # The peer may have stopped well short of the minimum.
        enough = next(model for model in tries if model["training"]["objective"] <= target)["options"]
        [matched], _ = race(lambda: train(server, dataset, algorithm, **enough))
    row(algorithm, name, f"{reached:.8g}", f"{target:.8g}", ours, matched, theirs)


def prove(server, name, X, y):
    dataset = stored(server, X, y)

    def ask():
        return ok(server.http.get(f"/models/{train(server, dataset, 'perceptron', max_epochs=0)['id']}/separability"))

    [seconds], [proof] = race(ask, rounds=1)
    row(name, proof["separable"], seconds)


def run():
    warnings.simplefilter("ignore", ConvergenceWarning)
    with fresh_server() as server:
        table("Solvers, c = 1", "Algorithm", "Rows", "Our objective", "Peer's", "Ours, s", "To match it, s", "Peer, s")
        scattered = data.scattered(30_000, 20_000, 50)
        compare(server, "logistic", "200,000 × 100", *data.gaussian(200_000, 100))
        compare(server, "logistic", "20,000 × 200, 10 classes", *data.gaussian(20_000, 200, 10))
        compare(server, "logistic", "Sparse 30,000 × 20,000", *scattered)
        compare(server, "svm", "20,000 × 100", *data.gaussian(20_000, 100))
        compare(server, "svm", "Sparse 30,000 × 20,000", *scattered)
        table("Separability of 200,000 × 50", "Wrong labels", "Separable", "Seconds")
        for wrong in 0, 0.00002, 0.05:
            prove(server, f"{wrong:.3%}", *data.gaussian(200_000, 50, wrong=wrong))
    table("An RBF kernel on two rings of 20,000 rows", "Noise", "Epochs", "Updates", "Seconds", "Peak resident, MB")
    for noise, epochs in (0.05, 1000), (0.3, 3):
        with fresh_server() as server, memory_of(server.process.pid) as samples:
            dataset = stored(server, *make_circles(20_000, factor=0.5, noise=noise, random_state=0))
            training = train(server, dataset, "dual_perceptron", kernel={"name": "rbf"}, max_epochs=epochs)["training"]
        row(noise, training["epochs"], training["updates"], training["seconds"], round(max(samples)))
