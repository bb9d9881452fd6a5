"""What holds for every algorithm, with no exemptions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS
from tests.learning.problems import noisy, seeds, steps_of, trained
from tests.service import plane, running

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)
some = settings(max_examples=10)
classes = st.integers(2, 3)

# For each option, a value other than its default.
OTHER_VALUES = {
    "standardize": True,
    "max_epochs": 1,
    "seed": 1,
    "order": "shuffled",
    "initial": "random",
    "learning_rate": 0.003,
    "schedule": "inverse_sqrt",
    "ridge": 10.0,
}


def own(algorithm, **options):
    return {name: value for name, value in options.items() if name in ALGORITHMS[algorithm].options.model_fields}


@some
@given(seeds, st.booleans(), st.sampled_from([np.array, sparse.csr_array]))
def test_the_input_is_unchanged(algorithm, seed, standardize, layout):
    X, y = noisy(seed)
    given = layout(X)
    trained(algorithm, given, y, **own(algorithm, standardize=standardize, max_epochs=5))
    assert (given != X).sum() == 0


@some
@given(seeds, classes)
def test_the_same_seed_gives_the_same_trace(algorithm, seed, classes):
    X, y = noisy(seed, classes=classes)
    options = own(algorithm, order="shuffled", initial="random", seed=seed, max_epochs=5)
    first, second = (steps_of(trained(algorithm, X, y, **options), X, y) for _ in range(2))
    assert [step.w.tolist() for step in first] == [step.w.tolist() for step in second]


@some
@given(seeds, classes)
def test_dense_and_sparse_agree(algorithm, seed, classes):
    X, y = noisy(seed, classes=classes)
    X[X < -0.3] = 0
    options = own(algorithm, standardize=False, max_epochs=5)
    assert np.array_equal(
        trained(algorithm, X, y, **options).model.W, trained(algorithm, sparse.csr_array(X), y, **options).model.W
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_trace_ends_at_the_model(api, algorithm, standardize, classes):
    X, y = noisy(0, classes=classes)
    model = api.train({"x": X + 1, "y": y}, algorithm, **own(algorithm, standardize=standardize, max_epochs=7))
    total = 0
    for hyperplane in model["hyperplanes"]:
        steps = api.all(model, "/trace", "steps", label=hyperplane["label"], limit=70)
        epochs = api.all(model, "/trace/epochs", "epochs", label=hyperplane["label"], limit=3)
        assert [step["step"] for step in steps] == list(range(1, len(steps) + 1))
        assert [step["epoch"] for step in steps] == [e["epoch"] for e in epochs for _ in range(e["updates"])]
        final = api.read(model, "/trace", label=hyperplane["label"])["final"]
        assert plane(steps[-1].get("kept", steps[-1])) == plane(final) == plane(hyperplane)
        total += len(steps)
    assert total == model["training"]["updates"]


def test_relabelling_in_the_same_order_changes_nothing(api, algorithm):
    X, y = noisy(0, classes=3)
    numbered, named = (api.train({"x": X, "y": labels}, algorithm) for labels in (y, np.array(["B", "a", "é"])[y]))
    assert list(map(plane, numbered["hyperplanes"])) == list(map(plane, named["hyperplanes"]))


def test_a_stored_model_predicts_the_same(algorithm, tmp_path):
    X, y = noisy(0, classes=3)
    expected = trained(algorithm, X, y, standardize=True).model.scores(X).max(axis=1).tolist()
    with running(str(tmp_path / "store.db")) as api:
        model = api.train({"x": X, "y": y}, algorithm, standardize=True)
    with running(str(tmp_path / "store.db")) as api:
        assert api.read(model) == model
        assert [prediction["score"] for prediction in api.predict(model, X.tolist())] == expected


def test_resolved_options_can_be_sent_again(api, algorithm):
    X, y = noisy(0)
    first = api.train({"x": X, "y": y}, algorithm)
    second = api.train({"x": X, "y": y}, algorithm, **first["options"])
    assert (first["options"], first["hyperplanes"]) == (second["options"], second["hyperplanes"])


def test_every_option_has_an_effect(algorithm):
    X, y = noisy(0, classes=3, noise=0.4)
    X = X * [1, 2, 3, 4, 5] + 1
    for name in ALGORITHMS[algorithm].options.model_fields.keys() - {"kernel"}:
        # Each in a setting where it can matter: a seed needs something random, and scale needs a penalty.
        setting = own(
            algorithm,
            max_epochs=20,
            ridge=1.0,
            **({"order": "shuffled", "initial": "random"} if name == "seed" else {}),
        )
        before, after = (trained(algorithm, X, y, **setting | change) for change in ({}, {name: OTHER_VALUES[name]}))
        assert not np.allclose(before.model.scores(X), after.model.scores(X), rtol=1e-9, atol=0), name
