"""What holds for every algorithm. The laws that hold more loosely for some of them say why."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.run import Budget
from tests.learning.problems import noisy, seeds, steps_of, trained
from tests.service import plane, running

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)
some = settings(max_examples=10)
classes = st.integers(2, 3)

# For each option, a value other than its default.
OTHER_VALUES = {
    "max_epochs": 1,
    "seed": 1,
    "initial": "random",
    "learning_rate": 0.003,
    "schedule": "inverse",
    "class_weight": {"1": 5.0},
    "multiclass": "joint",
    "kernel": {"name": "rbf"},
    "check": "epoch",
    "c": 0.01,
    "tolerance": 0.5,
    "ridge": 10.0,
    "margin": 2.0,
}

# These solvers use vectorised sums, whose order depends on the layout of the rows. The rules sum from left to right,
# and least_squares makes sparse rows dense first, so all of those agree to the last bit.
SUMS_IN_ANY_ORDER = {"logistic", "svm", "ho_kashyap", "fisher"}
# A mean goes on moving towards the last weights during the visits after the last update, and those are no steps.
MOVES_AFTER_ITS_LAST_STEP = {"averaged_perceptron"}
# These have no penalty and no steps along a row, so standardising changes only the units of their traces.
SAME_IN_ANY_UNITS = {"ho_kashyap", "fisher"}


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
    dense, scattered = (trained(algorithm, rows, y, **options).model.W for rows in (X, sparse.csr_array(X)))
    assert np.allclose(dense, scattered, rtol=0, atol=1e-8 if algorithm in SUMS_IN_ANY_ORDER else 0)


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
        assert plane(final) == plane(hyperplane)
        last = np.array([plane(steps[-1].get("kept", steps[-1])), plane(steps[-1])])
        if algorithm in MOVES_AFTER_ITS_LAST_STEP:
            assert np.array_equal(np.clip(plane(final), last.min(axis=0) - 1e-9, last.max(axis=0) + 1e-9), plane(final))
        else:
            assert last[0].tolist() == plane(final)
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
    defaults = ALGORITHMS[algorithm].options().model_dump()
    flipped = {
        "standardize": not defaults["standardize"],
        "order": "cyclic" if defaults.get("order") == "shuffled" else "shuffled",
    }
    # The options about terms act on a table, before there is a matrix. tests/model/test_terms.py shows their effects.
    for name in defaults.keys() - {"terms"}:
        # Each in a setting where it can matter: a seed needs something random, and scale needs a penalty.
        random = {"order": "shuffled", "initial": "random"} if name == "seed" else {}
        setting = own(algorithm, max_epochs=20, ridge=1.0, **random)
        change = {name: (OTHER_VALUES | flipped)[name]}
        before, after = (trained(algorithm, X, y, **options) for options in (setting, setting | change))
        is_same = np.allclose(before.model.scores(X), after.model.scores(X), rtol=1e-9, atol=0)
        assert is_same == (name == "standardize" and algorithm in SAME_IN_ANY_UNITS), name


def test_class_weights_are_row_weights_and_the_trace_knows_them(api, algorithm):
    X, y = noisy(0)
    options = own(algorithm, max_epochs=5, standardize=False)  # Only row weights count in the means and scales.
    by_class = api.train({"x": X, "y": y}, algorithm, class_weight={"1": 3}, **options)
    by_row = trained(algorithm, X, y, np.where(y == 1, 3.0, 1.0), **options)
    assert plane(by_class) == by_row.model.W[0].tolist()
    last = steps_of(by_row, X, y, weights=np.where(y == 1, 3.0, 1.0))[-1].w
    assert plane(api.all(by_class, "/trace", "steps", space="training")[-1]) == last.tolist()


def test_the_time_limit_stops_a_run_honestly(algorithm):
    X, y = noisy(0, 20_000, 30, noise=0.9)  # No algorithm finishes these before it first reads the clock.
    result = trained(algorithm, X, y, budget=Budget(seconds=0))
    assert result.stop == "time_limit"
