"""The perceptron's engine, with its trace recorded in memory, beside scikit-learn's."""

import numpy as np
from sklearn.linear_model import Perceptron

from benchmarks import data
from benchmarks.measure import race, row, table
from tests.learning.problems import trained


def compare(name, X, y, max_epochs):
    epochs = max(trained("perceptron", X, y, max_epochs=max_epochs).run.epochs)
    (ours, theirs), (fit, peer) = race(
        lambda: trained("perceptron", X, y, max_epochs=max_epochs),
        lambda: Perceptron(shuffle=False, tol=None, max_iter=epochs).fit(X, y),
    )
    assert np.array_equal(fit.model.W, np.column_stack([peer.coef_, peer.intercept_]))
    row(name, epochs, fit.run.updates, ours, theirs, theirs / ours)


def run():
    table("Engine; the weights are equal, bit for bit", "Work", "Epochs", "Updates", "Ours, s", "Peer, s", "Ratio")
    compare("208 × 60", *data.sonar(), 300_000)
    compare("200,000 × 100", *data.gaussian(200_000, 100), 30)
