"""Leaks of any type are named, ids and codes get the right role, and messages about cells are true."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from separatrix.features.readers import category
from separatrix.learning.algorithms import ALGORITHMS
from tests.model.test_warnings import evaluated, labelled, messages, predicted, prepared, trained
from tests.service import in_parts, ok, refused, warned


def dates(rng, n):
    return (np.datetime64("2023-01-01") + rng.integers(700, size=n)).astype(str)


LEAKS = {
    "above zero": lambda rng, yes: yes * rng.lognormal(3, 1, len(yes)),
    "above zero in most": lambda rng, yes: (yes & (np.cumsum(yes) % 4 > 0)) * rng.lognormal(3, 1, len(yes)),
    "either side of zero": lambda rng, yes: yes * rng.normal(size=len(yes)),
    "beyond a threshold": lambda rng, yes: 5 + yes + rng.random(len(yes)),
    "filled date": lambda rng, yes: np.where(yes, dates(rng, len(yes)), None).tolist(),
    "one date": lambda rng, yes: np.where(yes, "2024-03-01", None).tolist(),
    "empty number": lambda rng, yes: np.where(yes, np.nan, rng.normal(size=len(yes))),
    "filled text": lambda rng, yes: [f"a{i} b{i} c{i} d{i}" if each else None for i, each in enumerate(yes)],
}


@pytest.mark.parametrize(("rows", "positives"), [(400, 120), (60_000, 12)])
@pytest.mark.parametrize("kind", LEAKS)
def test_only_the_leaking_column_is_named(kind, rows, positives):
    rng = np.random.default_rng(0)
    yes = rng.permutation(rows) < positives
    honest = {
        "strong": rng.normal(size=rows) + 2 * yes,
        "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
        "mostly_zero": rng.random(rows) * (rng.random(rows) < 0.01),
    }
    frame = labelled(yes, **honest, v=LEAKS[kind](rng, yes))
    assert "alone: 'v'." in messages(prepared(frame))["possible_leak"]


def test_a_column_that_marks_one_of_three_classes_leaks():
    rng = np.random.default_rng(0)
    y = rng.choice(["stayed", "upgraded", "left"], 600)
    frame = pl.DataFrame({"refund": (y == "left") * rng.random(600), "y": y})
    assert "'refund'" in messages(prepared(frame))["possible_leak"]


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_strong_measurements_are_no_leak(load):
    X, y = load(return_X_y=True)
    assert "possible_leak" not in messages(prepared(pl.DataFrame(X).with_columns(y=y)))


@pytest.mark.parametrize("algorithm", ["auto", "least_squares"])
def test_the_warning_about_an_empty_cell_says_what_the_model_does(api, algorithm):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 600))
    is_empty = rng.random(600) < 0.3
    yes = rng.random(600) < np.where(is_empty, 0.9, np.where(abs(a) > 1, 0.7, 0.05))
    model = trained(api, labelled(yes, a=np.where(is_empty, np.nan, a), b=b), algorithm)
    for column, rows in ("a", [[None, 0], [a[~is_empty].mean(), 0]]), ("b", [[0, None], [0, b.mean()]]):
        answer = ok(api.post(f"/models/{model['id']}/predict", json={"x": rows}))
        empty, mean = (row["score"] for row in answer["predictions"])
        is_mean = empty == pytest.approx(mean)
        assert is_mean == ((algorithm, column) != ("auto", "a"))
        assert ("takes its training mean" in warned(answer)["missing_values"]) == is_mean
        assert ("effect of its own" in warned(answer)["missing_values"]) != is_mean
    assert ("In 'a', being empty" in warned(model)["missing_values"]) == (algorithm == "auto")


@pytest.mark.parametrize("form", ["{}*{}", "{}#{}", "POS/{}/{}", "{}.COM-{}"])
def test_names_joined_to_codes_are_text(api, form):
    rng = np.random.default_rng(0)
    shops = rng.choice(["STARBUCKS", "COSTA", "SHELL", "ESSO"], 300)
    cells = [form.format(shop, rng.integers(10_000, 99_999)) for shop in shops]
    model = trained(api, labelled(np.isin(shops, ["SHELL", "ESSO"]), payee=cells), "logistic")
    new = [[form.format(shop, 7)] for shop in ("COSTA", "SHELL")]
    assert [row["label"] for row in api.predict(model, new)] == ["no", "yes"]


@pytest.mark.parametrize("form", ["INV-{}", "u{}@{}.com", "{1}-{1}"])
def test_serial_numbers_addresses_and_recurring_values_are_not_text(form):
    cells = [form.format(1000 + 7 * i, "abcde"[i % 5] * 3) for i in range(300)]
    assert prepared(labelled(v=cells)).preprocessor.feature_map.type_of("v") == "category"


@pytest.mark.parametrize(
    ("name", "values", "is_category"),
    [("carrier_id", 12, True), ("storeId", 5, True), ("patient_id", 12, False), ("case_id", 40, False)],
)
def test_an_id_with_few_values_is_a_category_and_any_other_groups_the_folds(api, name, values, is_category):
    rng = np.random.default_rng(0)
    codes = rng.integers(values, size=1200)
    yes = rng.random(1200) < np.where(codes % 2, 0.9, 0.1)
    model = trained(api, labelled(yes, x=rng.normal(size=1200), **{name: 100 + codes}))
    assert (f"{name}=101" in model["features"]) == is_category
    assert model["cross_validation"].get("groups") == (None if is_category else values)
    assert (model["cross_validation"]["accuracy"] > 0.85) == is_category


def test_an_ignored_id_with_few_values_does_not_group_the_folds(api):
    rng = np.random.default_rng(0)
    file = labelled(x=rng.normal(size=300), carrier_id=rng.integers(5, size=300)).write_csv()
    request = {"dataset_id": ok(api.form("/datasets", file), 201)["id"], "target": "y", "ignore": ["carrier_id"]}
    assert "grouped_folds" not in warned(ok(api.post("/models", json=request), 201))


NOTES = labelled(np.arange(40) % 2 == 0, colour=["red", "blue"] * 20, note=["a fine day out", "a bad night in"] * 20)


def test_unknown_values_are_quoted_from_json_and_from_files(api):
    model = trained(api, NOTES, "logistic")
    rows = pl.DataFrame({"colour": ["red", "Mauve", "Mauve", None], "note": ["fine zzz", None, "day", "Qwerty uiop"]})
    found = warned(ok(api.post(f"/models/{model['id']}/predict", json={"x": rows.to_dicts()})))
    assert "2, in 'colour' (such as 'Mauve')." in found["unseen_categories"]
    assert "1, in 'note' (such as 'Qwerty uiop')." in found["unseen_words"]
    assert warned(predicted(api, model, rows)) == found
    assert warned(evaluated(api, model, rows.with_columns(y=pl.lit("no")))) == found
    assert not warned(predicted(api, model, rows[:1]))


def test_a_stored_warning_quotes_no_training_value(api, monkeypatch):
    monkeypatch.setattr(category, "MOST_CATEGORIES", 1)
    assert "know: 20, in 'colour'. They" in warned(trained(api, NOTES, "logistic"))["unseen_categories"]


def with_value(value):
    rng = np.random.default_rng(0)
    a, v = rng.normal(size=(2, 60))
    return labelled(a + v > 0, kind=["p", "q", "r"] * 20, a=a, v=np.where(np.arange(60) == 7, value, v))


@pytest.mark.parametrize("algorithm", ["auto", *ALGORITHMS])
def test_a_huge_value_trains_or_is_refused_with_its_column_and_a_remedy_that_works(api, algorithm):
    file = with_value(1e300).write_csv()
    answer = api.upload(file, "y", algorithm)
    if algorithm in ("perceptron", "dual_perceptron"):  # These never square the value, since its row is no mistake.
        assert ok(answer, 201)["training"]["accuracy"] == 1
    elif algorithm == "auto":  # It clips the value.
        assert ok(answer, 201)["cross_validation"]["accuracy"] > 0.9
        assert {"a", "v"} <= {term["columns"][0] for term in api.read(answer.json(), "/effects")["terms"]}
    else:
        refused(answer, "numeric_overflow", "Column 'v'", "row 7 ", "missing_values")
    dataset = ok(api.form("/datasets", file), 201)
    request = {"dataset_id": dataset["id"], "target": "y", "algorithm": algorithm, "missing_values": [1e300]}
    ok(api.post("/models", json=request), 201)


def test_a_huge_value_in_a_later_part_is_found(api):
    dataset = in_parts(api, [with_value(value).write_csv() for value in (0, -1e300)])[-1]
    answer = api.post("/models", json={"dataset_id": dataset["id"], "target": "y", "algorithm": "logistic"})
    refused(answer, "numeric_overflow", "Column 'v'", "row 67 ")


@pytest.mark.parametrize("route", ["predict", "evaluate", "learn"])
def test_a_huge_value_in_new_rows_is_refused_with_its_column(api, route):
    model = trained(api, with_value(0), "perceptron")
    answer = api.form(f"/models/{model['id']}/{route}", with_value(1.7e308).write_csv())
    refused(answer, "numeric_overflow", "Column 'v'", "row 7 ")
