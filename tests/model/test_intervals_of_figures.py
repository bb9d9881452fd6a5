"""The intervals of `/evaluate` must cover a planted truth about 95 times in 100."""

import numpy as np
import pytest

from separatrix.validation.intervals import Sampling, accuracy_difference, accuracy_interval, mean_difference

DRAWS = 1_000
KINDS = ["plain", "weighted", "counts", "grouped", "few groups", "weighted groups"]


def drawn(kind, rng, n=600):
    """Two equally good models' margins, which are positive for a right label, and how their rows were drawn."""
    weights = rng.lognormal(0, 1, n) if "weighted" in kind else np.ones(n)
    noise = rng.normal(size=(3, n))
    groups = None
    if "group" in kind:
        count = 12 if kind == "few groups" else 80
        sizes = rng.lognormal(0, 0.5, count)
        groups = rng.choice(count, n, p=sizes / sizes.sum())
        noise = 0.7 * noise + 0.7 * rng.normal(size=(3, count))[:, groups]
    margins = noise[0] + 0.5 * noise[1:]
    if kind == "counts":
        margins, counts = np.unique(np.floor(margins) + 0.5, axis=1, return_counts=True)
        weights = counts.astype(float)
    return margins, Sampling(weights, groups, kind == "counts")


def coverage(kind, heeded=True):
    rng = np.random.default_rng(0)
    hits = []
    for _ in range(DRAWS):
        margins, sampling = drawn(kind, rng)
        sampling = sampling if heeded else Sampling(sampling.weights, are_counts=True)
        losses = np.logaddexp(0, -margins)
        intervals = [
            (accuracy_difference(margins[0] > 0, margins[1] > 0, sampling), 0),
            (mean_difference(losses[0] - losses[1], sampling), 0),
            (accuracy_interval(margins[0] > 0, sampling), 0.5),
        ]
        hits.append([each.lower <= truth <= each.upper for each, truth in intervals])
    return np.mean(hits, axis=0)


@pytest.mark.parametrize("kind", KINDS)
def test_coverage(kind):
    assert coverage(kind) == pytest.approx(0.952, abs=0.022)


@pytest.mark.parametrize("kind", ["weighted", "grouped"])
def test_the_planted_weights_and_groups_matter(kind):
    assert (coverage(kind, heeded=False) < 0.9).all()


def test_a_few_rows_prove_nothing():
    is_right = np.ones(500, bool)
    assert accuracy_difference(is_right, np.arange(500) >= 4, Sampling(np.ones(500))).lower < 0
    assert mean_difference(np.array([0.3]), Sampling(np.ones(1))).lower < 0
    assert accuracy_interval(is_right, Sampling(np.ones(500), np.arange(500) % 5)).lower < 0.6
