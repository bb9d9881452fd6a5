"""`options.monotone`: no step in the column moves a score the wrong way, whatever the other cells hold."""

import sqlite3

import numpy as np
import onnxruntime
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from tests.service import in_parts, ok, plane, refused

MONOTONE = {"income": "decreasing", "debt": "increasing"}
PAIRS = [["income", "debt"], ["job", "income"], ["debt", "age"]]


def loans(n, seed=0, wiggle=1.0):
    """Without its `wiggle`, the risk falls with income and rises with debt, and more steeply for some."""
    rng = np.random.default_rng(seed)
    income, debt, age = rng.normal(size=(3, n)).round(3)
    job = rng.choice(list("abcdefghijk"), n)
    score = -np.tanh(2 * income) * (0.3 + 2 * (job < "d")) + debt.clip(0) * (1 + np.tanh(2 * age)) + np.cos(age)
    score += wiggle * (np.sin(4 * income) + 1.5 * income * debt + income * (job == "e") - debt**2 / 2)
    frame = pl.DataFrame({"income": 1000 * income + 50_000, "debt": debt, "age": age, "job": job})
    return frame.with_columns(y=(rng.random(n) < expit(score - 1)).astype(int))


def trained(api, frame, algorithm="auto", **options):
    return ok(api.upload(frame.write_csv(), "y", algorithm, options=options), 201)


def served(api, model, rows):
    return np.array([each["score"] for each in api.predict(model, rows.to_dicts())])


def in_sql(api, model, rows):
    query = api.get(f"/models/{model['id']}/sql", params={"dialect": "sqlite", "table": "t"}).text
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (income REAL, debt REAL, age REAL, job TEXT)")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows.rows())
    scores = np.array([row[5] for row in database.execute(query)])
    database.close()
    return scores


def in_onnx(api, model, rows):
    session = onnxruntime.InferenceSession(api.get(f"/models/{model['id']}/onnx").content)
    return session.run(["score"], {name: rows[name].to_numpy()[:, None] for name in rows.columns})[0]


def wrong_steps(api, model, score=served):
    """Count the steps, small and large, that move a score the wrong way. Some rows are far out, or have odd cells."""
    rng = np.random.default_rng(1)
    n = 2000
    rows = loans(n, seed=9).drop("y")
    rows = rows.with_columns(
        debt=pl.col("debt") * rng.choice([1, 3], n),
        age=pl.when(pl.int_range(n) % 20 > 0).then(pl.col("age") * 2),
        job=pl.when(pl.int_range(n) % 7 > 0).then("job").otherwise(pl.lit("new")),
    )
    before = score(api, model, rows)
    steps = 10 ** rng.uniform(-3, 0.5, n)
    richer = score(api, model, rows.with_columns(pl.col("income") + 1000 * steps))
    owing = score(api, model, rows.with_columns(pl.col("debt") + steps))
    return int((richer > before + 1e-14).sum() + (owing < before - 1e-14).sum())


@pytest.mark.parametrize(
    ("algorithm", "options"), [("auto", {}), ("logistic", {"terms": "pairs", "pairs": PAIRS, "knots": 16})]
)
def test_it_holds_in_the_service_in_both_exports_and_after_learning(api, algorithm, options):
    frame = loans(3000)
    assert wrong_steps(api, trained(api, frame, algorithm, **options)) > 100
    model = trained(api, frame, algorithm, monotone=MONOTONE, **options)
    assert model["training"]["converged"]
    assert any("income" in pair for pair in model["options"]["pairs"])
    assert [wrong_steps(api, model, score) for score in (served, in_sql, in_onnx)] == [0, 0, 0]
    assert trained(api, frame, "logistic", **model["options"])["hyperplanes"] == model["hyperplanes"]

    imported = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    contrary = loans(1500, seed=1).with_columns(y=1 - pl.col("y"), job=pl.col("job").replace("k", "z"))
    for each in model, imported:
        for batch in contrary[:1], contrary[1:]:
            learned = ok(api.form(f"/models/{each['id']}/learn", batch.write_csv()))
        assert [wrong_steps(api, each, score) for score in (served, in_sql, in_onnx)] == [0, 0, 0]
    total = api.read(model, "/trace", limit=1)["total"]
    assert plane(api.read(model, "/trace", offset=total - 1)["steps"][0]) == pytest.approx(plane(learned))


@pytest.mark.parametrize(("n", "seeds"), [(500, 12), (3000, 2)])
def test_it_costs_nothing_where_the_truth_is_monotone(api, n, seeds):
    fresh = loans(10_000, seed=9, wiggle=0).write_csv()

    def loss(seed, **options):
        model = trained(api, loans(n, seed, wiggle=0), **options)
        return ok(api.form(f"/models/{model['id']}/evaluate", fresh))["log_loss"]

    assert np.mean([loss(seed, monotone=MONOTONE) - loss(seed) for seed in range(seeds)]) < 0


def test_lines_reach_the_minimum_that_scipy_finds_within_the_bounds(api):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(400, 4)) + rng.normal(size=(400, 1)) + 3).round(3)
    y = (rng.random(400) < expit((X - 3) @ [1, -1, 0.5, -0.5])).astype(int)
    frame = pl.DataFrame(X, list("abcd")).with_columns(y=y)
    options = {"monotone": {"a": "decreasing", "b": "decreasing", "d": "increasing"}, "standardize": False}

    def objective(w):
        return w[:4] @ w[:4] / 2 + np.logaddexp(0, (1 - 2 * y) * (X @ w[:4] + w[4])).sum()

    bounds = [(None, 0), (None, 0), (None, None), (0, None), (None, None)]
    best = minimize(objective, np.zeros(5), bounds=bounds, tol=1e-14).x
    model = trained(api, frame, "logistic", **options)
    assert plane(model) == pytest.approx(best, abs=1e-4)
    parts = in_parts(api, [part.write_csv() for part in frame.iter_slices(150)])[-1]
    request = {"dataset_id": parts["id"], "target": "y", "algorithm": "logistic", "options": options}
    assert plane(ok(api.post("/models", json=request), 201)) == pytest.approx(best, abs=1e-4)
    learned = ok(api.form(f"/models/{model['id']}/learn", frame.write_csv()))
    assert max(plane(learned)[:2]) <= 0 <= plane(learned)[3]
    assert objective(np.array(plane(learned))) < 1.2 * objective(best)


def test_the_direction_is_that_of_the_positive_label(api):
    options = {"monotone": {"income": "increasing"}}
    model = ok(api.upload(loans(2000, wiggle=0).write_csv(), "y", "auto", positive_label="0", options=options), 201)
    [term] = [term for term in api.read(model, "/effects")["terms"] if term["columns"] == ["income"]]
    assert term["points"][-1]["effect"] - term["points"][0]["effect"] > 1


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
def test_what_cannot_be_monotone_is_refused(api, algorithm):
    def ask(frame, column):
        return api.upload(frame.write_csv(), "y", algorithm, options={"monotone": {column: "increasing"}})

    frame = loans(60)
    refused(ask(frame, "job"), "invalid_options", "'job'", "'income'")
    refused(ask(frame, "wage"), "invalid_options", "'wage'")
    refused(ask(frame.with_columns(y=pl.int_range(60) % 3), "debt"), "invalid_options", "two classes")
