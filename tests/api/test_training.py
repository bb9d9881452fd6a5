"""The textbooks' worked results, and the faults that users of other tools report."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.datasets import load_iris

from tests.service import THREE_POINTS, XOR, npz, ok, plane, refused, warned


def column(*values):
    return [[value] for value in values]


@pytest.mark.every_database
def test_the_three_points(api):
    response = api.ask()
    model = ok(response, 201)
    assert ok(api.get(response.headers["location"])) == model
    assert (model["classes"], model["features"], model["version"], model["status"]) == (
        [-1, 1],
        ["x1", "x2"],
        1,
        "ready",
    )
    assert plane(model) == [1, 1, -3]
    assert model["hyperplanes"][0]["origin_distance"] == approx(3 / 2**0.5)
    del model["training"]["seconds"]
    assert model["training"] == {
        **{"rows": 3, "converged": True, "stop_reason": "separated", "epochs": 6, "updates": 7},
        **{"accuracy": 1, "loss": 0},
    }
    assert model["warnings"] == []


@pytest.mark.parametrize(
    ("algorithm", "x", "y", "weights", "updates"),
    [
        ("dual_perceptron", *THREE_POINTS.values(), [1, 1, -3], 7),
        ("batch_perceptron", *THREE_POINTS.values(), [3, 1, -7], 12),
        ("least_squares", *THREE_POINTS.values(), [0, 1, -2], 1),
        ("perceptron", column(1, 2, 3, 4), [-1, -1, -1, 1], None, 34),
        ("perceptron", [[-1, 0], [0, 1], [0, -1], [1, 0]], [1, 1, -1, -1], [-1, 1, 0], 2),
        ("perceptron", column(3, 4), [-1, 1], [2, -7], 53),
        ("perceptron", XOR["x"], [1, 1, 1, -1], [-3, -2, 4], 18),
    ],
)
def test_worked_results(api, algorithm, x, y, weights, updates):
    model = api.train({"x": x, "y": y}, algorithm)
    assert (model["training"]["converged"], model["training"]["updates"]) == (True, updates)
    assert weights is None or plane(model) == approx(weights, abs=1e-12)


def test_one_batch_update_from_given_weights(api):
    data = {"x": [[0.4, 0.05], [-0.2, 0.75]], "y": [1, -1]}
    model = api.train(
        data, "batch_perceptron", learning_rate=0.7, initial={"weights": [1, 1], "bias": -0.5}, max_epochs=1
    )
    assert plane(model) == approx([1.42, 0.51, -0.5])


def test_least_squares_shows_its_correlations(api):
    x = [[2, 7], [3, 3], [4, 5], [6, 5], [1, 4], [4, 6], [6, 2], [7, 4], [8, 6], [7, 5]]
    model = api.train({"x": np.array(x) / 10, "y": [1] * 5 + [-1] * 5}, "least_squares")
    assert plane(model) == approx([-3.218021, 0.241352, 1.431215], abs=1e-6)
    matrices = api.read(model, "/matrices")
    assert 10 * np.array(matrices["correlation"]) == approx(
        np.array([[2.8, 2.24, 4.8], [2.24, 2.41, 4.7], [4.8, 4.7, 10]])
    )
    assert 10 * np.array(matrices["cross_correlation"]) == approx([-1.6, 0.1, 0])


def test_iris_setosa_separates_while_the_others_train_on(api):
    model = api.train(dict(zip("xy", load_iris(return_X_y=True), strict=True)))
    assert plane(model) == approx([1.3, 4.1, -5.2, -2.2, 1])
    assert api.read(model, "/trace")["total"] == 5
    assert (model["hyperplanes"][0]["stop_reason"], model["training"]["stop_reason"]) == ("separated", "max_epochs")


def test_a_cap_on_epochs_does_not_look_like_success(api):
    data = {"x": column(3, 4), "y": [-1, 1]}
    assert api.train(data)["training"]["epochs"] == 31
    capped = api.train(data, max_epochs=10)
    assert (capped["training"]["converged"], capped["training"]["stop_reason"]) == (False, "max_epochs")
    assert "max_epochs" in warned(capped)["not_converged"]


@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron", "batch_perceptron"])
def test_xor_cycles_at_once(api, algorithm):
    model = api.train(XOR, algorithm)
    assert (model["training"]["stop_reason"], model["training"]["epochs"]) == ("cycle", 1)
    assert model["hyperplanes"][0]["origin_distance"] is None
    assert api.predict(model, [[0, 1]]) == [{"label": 1, "score": 0, "distance": None}]


def test_years_need_standardising_and_the_warning_says_so(api):
    years = {"x": column(2001, 2002, 2003, 2004), "y": [-1, -1, 1, 1]}
    assert "standardize" in warned(api.train(years))["not_converged"]
    model = api.train(years, standardize=True)
    assert model["scaling"] == {"mean": [2002.5], "scale": [approx(1.25**0.5)]}
    assert [prediction["label"] for prediction in api.predict(model, years["x"])] == years["y"]


@pytest.mark.parametrize("y", [[1, 1, 0], [2, 2, 1], [True, True, False], ["spam", "spam", "ham"], ["2", "2", "1"]])
def test_every_coding_of_labels_learns_the_same_and_keeps_its_type(api, y):
    model = api.train(THREE_POINTS | {"y": y})
    assert plane(model) == [1, 1, -3]
    assert repr([prediction["label"] for prediction in api.predict(model, THREE_POINTS["x"])]) == repr(y)


def test_positive_label_turns_the_hyperplane_round(api):
    model = api.train(fields={"positive_label": -1})
    assert (model["hyperplanes"][0]["label"], plane(model)) == (-1, [-1, -1, 3])
    assert [prediction["label"] for prediction in api.predict(model, [[1, 2], [4, 4]])] == [-1, 1]


@pytest.mark.parametrize(
    ("y", "code", "mention"),
    [
        ([0.2, 0.7, 1.9], "fractional_label", "y[0]"),
        ([1, "1", 2], "invalid_label", "y[1]"),
        ([1, True, 2], "invalid_label", "y[1]"),
        ([1, None, 2], "invalid_label", "y[1]"),
        ([1, 1, 1], "one_class", "only one class"),
        ([1, 2], "shape_mismatch", "2 labels"),
    ],
)
def test_bad_labels(api, y, code, mention):
    refused(api.ask(THREE_POINTS | {"y": y}), code, mention)
    assert api.is_empty()


@pytest.mark.parametrize("algorithm", ["perceptron", "dual_perceptron", "batch_perceptron", "least_squares"])
def test_overflow_does_not_pass_for_convergence(api, algorithm):
    huge = {"x": [[1e200, 1e200], [1e200, -1e200], [-1e200, 1e200]], "y": [1, -1, -1]}
    refused(api.ask(huge, algorithm), "numeric_overflow")
    assert api.is_empty()


def test_dependent_columns_get_the_minimum_norm_answer(api):
    model = api.train({"x": [[0, 0], [1, 1], [2, 2], [3, 3]], "y": [-1, -1, 1, 1]}, "least_squares")
    assert plane(model) == approx([0.4, 0.4, -1.2])
    assert api.read(model, "/matrices")["rank"] == 1


def test_a_timestamp_does_not_hide_other_columns(api):
    y = np.random.default_rng(0).integers(2, size=200_000)
    x = np.column_stack([1.7e12 + 1e3 * np.arange(len(y)), y / 100])
    training = ok(api.upload(npz(x=x, y=y)), 201)["training"]
    assert (training["accuracy"], training["rank"]) == (1, 2)


def test_a_masked_class_is_named(api):
    model = api.train({"x": column(0, 1, 2, 4, 5, 7, 8, 9), "y": list("aaabbccc")}, "least_squares")
    assert "'b'" in warned(model)["class_never_predicted"]


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"ridge": 1}, "options.ridge"),
        ({"learning_rate": 2}, "options.learning_rate"),
        ({"learning_rate": "1"}, "options.learning_rate"),
        ({"max_epochs": True}, "options.max_epochs"),
        ({"initial": {"weights": [1], "bias": 0}}, "2 features"),
    ],
)
def test_bad_options(api, options, mention):
    refused(api.ask(**options), "invalid_options", mention)


def test_initial_weights_are_in_the_users_units(api):
    model = api.train(standardize=True, initial={"weights": [1, 1], "bias": -3})
    assert model["training"]["updates"] == 0
    assert plane(api.read(model, "/trace")["initial"]) == approx([1, 1, -3])
