"""What the default model says about a table is what was planted in it."""

import numpy as np
import pytest

from separatrix import Classifier
from tests.additive.planted import TRUTHS, Planted

KINDS = [kind for kind in TRUTHS if kind != "noise"]
STRAIGHT = {"lines": "ab", "steps": "b", "pairs": "a", "correlated": "a", "categories": "a", "three classes": "a"}
SEEDS = {500: range(6), 9_000: range(2)}


@pytest.mark.parametrize("kind", KINDS)
def test_true_terms_come_back_and_noise_stays_out(kind):
    for seed in SEEDS[9_000]:
        planted = Planted.train(kind, 9_000, seed)
        terms = planted.terms
        for names in TRUTHS[kind]:
            assert terms[names].importance == pytest.approx(planted.importance(names), rel=0.15)
        others = [term.importance for names, term in terms.items() if names not in TRUTHS[kind]]
        assert len(others) <= 4
        assert max(others, default=0) < 0.12
        for name in STRAIGHT.get(kind, ""):
            assert len(set(np.sign(np.diff([point.effect for point in terms[name,].points])))) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_few_rows_show_the_strongest_term(kind):
    for seed in SEEDS[500]:
        planted = Planted.train(kind, 500, seed)
        terms = planted.terms
        strongest = max(TRUTHS[kind], key=planted.importance)
        assert terms[strongest].importance == pytest.approx(planted.importance(strongest), rel=0.45)
        assert next(iter(terms)) in TRUTHS[kind]


@pytest.mark.parametrize("rows", SEEDS)
def test_the_intervals_cover_the_truth(rows):
    """Each true term counts once, however many points it has."""
    fits = [Planted.train(kind, rows, seed) for kind in KINDS for seed in SEEDS[rows]]
    coverage = np.mean([np.mean(points) for planted in fits for points in planted.covered()])
    assert 0.88 <= coverage <= 0.99


@pytest.mark.parametrize(("rows", "spread"), [(500, 0.05), (9_000, 0.015)])
def test_pure_noise_gives_a_nearly_constant_model(rows, spread):
    for seed in SEEDS[rows]:
        planted = Planted.train("noise", rows, seed)
        assert planted.model.predict_proba(planted.frame)[:, 1].std() < spread


def test_noise_in_hundreds_of_columns_gives_a_nearly_constant_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 250))
    model = Classifier().fit(X, rng.integers(2, size=400))
    assert model.predict_proba(rng.normal(size=X.shape))[:, 1].std() < 0.08
