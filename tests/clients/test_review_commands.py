"""The commands that take a model through review and on to next month's file, against a real server."""

import io
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from separatrix import Client
from tests.clients.test_commands import CHURN, CUSTOMERS, table_under
from tests.service import ok

NEXT = CHURN.with_name("churn_next.csv")


@pytest.fixture(scope="module", autouse=True)
def _models(run):
    run("train", CHURN, "--target", "churn", "--name", "old", "--monotone", "tenure=decreasing", "--recall", 0.8)
    run("train", NEXT, "--like", "old", "--name", "new")


def test_like_keeps_the_request_except_what_is_reset(run, server):
    request = ok(server.http.get("/models/old"))["request"]
    assert request["options"] == {"monotone": {"tenure": "decreasing"}}
    assert ok(server.http.get("/models/new"))["request"] == request
    del request["threshold"]
    assert json.loads(run("train", NEXT, "--like", "old", "--reset", "threshold", "--json"))["request"] == request
    with Client(server.url) as client:
        old = client.model("old")
        assert client.train(like=old, dataset_id=old["dataset_id"], reset=["threshold"])["request"] == request
    assert "COLUMN=increasing" in run("train", CHURN, "--monotone", "tenure=down", status=2)
    assert "--like" in run("train", CHURN, "--reset", "threshold", status=2)


def test_the_threshold_is_set_and_the_name_is_taken(run, server):
    run("train", CHURN, "--target", "churn", "--name", "live", "-a", "logistic")
    run("train", CHURN, "--like", "live", "--name", "next", "--cross-validate")
    printed = run("threshold", "next", "--recall", 0.9)
    model = ok(server.http.get("/models/next"))
    assert f"recall {model['cross_validation']['per_class'][1]['recall']:.1%}" in printed
    assert json.loads(run("threshold", "next", 0, "--json"))["threshold"] == 0
    assert "no threshold" in run("threshold", "next", "--default")
    assert "Give one of" in run("threshold", "next", status=2)
    assert "name_in_use" in run("rename", "next", "live", status=1)
    assert f"live is now model {model['id']}, at version 4" in run("rename", "next", "live", "--replace")


def test_evaluate_shows_slices_and_the_better_model(run):
    arguments = ["evaluate", "old", NEXT, "--by", "region", "--against", "new"]
    printed = run(*arguments)
    slices = json.loads(run(*arguments, "--json"))["slices"]
    wanted = [[each["value"], str(each["rows"]), f"{each['accuracy']:.4g}"] for each in slices]
    assert [line[:3] for line in table_under("region", printed)] == wanted
    assert [line[-1] for line in table_under("Comparison", printed)[:2]] == ["new", "new"]
    assert "not clear" in run("evaluate", "old", NEXT, "--against", "old")


def test_the_exit_code_of_drift_tells_drift_from_errors(run, tmp_path):
    assert "no drift" in run("drift", "old", CHURN)
    assert "Error" not in run("drift", "old", NEXT, status=1)
    assert "Error" not in run("drift", "old", NEXT, "--json", status=1)
    assert "model_not_found" in run("drift", "absent", NEXT, status=4)
    run("drift", "old", tmp_path / "absent.csv", status=2)


def test_the_table_and_the_query_have_the_reasons_of_the_csv(run):
    scored = pd.read_csv(io.StringIO(run("predict", "old", CHURN, "--explain", "--csv")))
    lines = run("predict", "old", CHURN, "--reasons").splitlines()[3:]
    for line, row in zip(lines, scored.itertuples(), strict=True):
        assert f"  {row.reason_1} = " in line or pd.isna(row.reason_1)
        assert f"({row.reason_1_effect:+.2g})" in line or pd.isna(row.reason_1)
    with closing(sqlite3.connect(":memory:")) as database:
        CUSTOMERS.to_sql("data", database, index=False)
        found = pd.read_sql(run("sql", "old", "--reasons"), database)
    assert found["reason_1"].fillna("").tolist() == scored["reason_1"].fillna("").tolist()


def test_the_report_is_saved(run, tmp_path):
    run("report", "old", "--output", tmp_path / "old.html")
    assert "monthly_charge" in (tmp_path / "old.html").read_text("utf-8")
    assert ".html" in run("report", "old", "--output", tmp_path / "old.pdf", status=2)
