"""Purified pairs, and the standard errors of effects."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from tests.service import ok


def tangled(n=1500):
    """The columns of each pair are correlated, and `shop` has more values than a pair's side can hold."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=n)
    b = (a + rng.normal(size=n)).round(2)
    shop = np.clip(2 * a + rng.normal(6, 2, n), 0, 11).astype(int)
    y = rng.random(n) < expit(a * b + 0.3 * a * (shop - 6) - 1)
    columns = {
        "a": a.round(2),
        "b": b,
        "shop": [f"s{at}" for at in shop],
        "kind": rng.choice(["p", "q", None], n).tolist(),
    }
    return pl.DataFrame(columns | {"y": y})


@pytest.mark.parametrize("knots", [5, 30])
def test_a_pair_holds_nothing_that_one_of_its_columns_could_say(api, knots):
    frame = tangled()
    options = {
        "terms": "pairs",
        "knots": knots,
        "pairs": [["a", "b"], ["a", "shop"], ["shop", "kind"]],
        "pair_variance": 2,
    }
    model = ok(api.upload(frame.write_csv(), "y", "logistic", options=options), 201)
    effects = api.read(model, "/effects")
    pairs = [term for term in effects["terms"] if term["kind"] == "pair"]
    assert len(pairs) == 3
    for term in pairs:
        assert sum(point["rows"] for point in term["points"]) == pytest.approx(len(frame), abs=10)
    for term in pairs:
        for side in 0, 1:
            cells = [(str(point["value"][side]), float(point["rows"]), point["effect"]) for point in term["points"]]
            table = pl.DataFrame(cells, ["value", "rows", "effect"], orient="row")
            sums = table.group_by("value").agg(pl.col("rows").dot("effect"), slack=pl.col("effect").abs().sum() / 2)
            assert (sums["rows"].abs() <= sums["slack"] + 1e-9).all()  # The counts of rows are rounded.
    rows = [*frame.drop("y").to_dicts(), {"a": None, "b": 9, "shop": "new", "kind": "p"}]
    predictions = api.predict(model, rows, explain=True)
    for row in predictions:
        assert row["baseline"] + sum(reason["effect"] for reason in row["reasons"]) == pytest.approx(row["score"])
    for name in "a", "b", "shop", "kind":
        own = [reason["effect"] for row in predictions[:-1] for reason in row["reasons"] if reason["column"] == name]
        assert np.mean(own) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("weight", [1, 250])
def test_a_lines_interval_is_the_textbooks(api, weight):
    """It comes from the inverse of Xᵀ·diag(p·(1 − p))·X, and a weight that every row shares adds no certainty."""
    frame = tangled().select("a", "b", "y").with_columns(a=100 * pl.col("a") + 5000, w=weight)
    frame = frame.with_columns(b=pl.col("b") + np.arange(len(frame)) * 1e-6)
    model = ok(api.upload(frame.write_csv(), "y", "logistic", options={"c": 1e6}, weight_column="w"), 201)
    X = np.column_stack([frame["a"], frame["b"], np.ones(len(frame))])
    [plane] = model["hyperplanes"]
    p = expit(X @ [*plane["weights"], plane["bias"]])
    errors = np.sqrt(np.linalg.inv(X.T * (p * (1 - p)) @ X).diagonal())
    for term in api.read(model, "/effects")["terms"]:
        j = "ab".index(term["columns"][0])
        for point in term["points"]:
            reach = 1.96 * errors[j] * abs(point["value"] - X[:, j].mean())
            assert (point["upper"] - point["effect"], point["effect"] - point["lower"]) == pytest.approx(
                (reach, reach), rel=1e-3
            )


def test_intervals_travel_with_a_snapshot_and_end_with_new_rows(api):
    file = tangled(400).write_csv()
    model = ok(api.upload(file, "y", "auto"), 201)
    effects = api.read(model, "/effects")
    assert all(
        point["lower"] <= point["effect"] <= point["upper"] for term in effects["terms"] for point in term["points"]
    )
    assert api.read(ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201), "/effects") == effects
    ok(api.form(f"/models/{model['id']}/learn", file))
    assert not any("lower" in point for term in api.read(model, "/effects")["terms"] for point in term["points"])
