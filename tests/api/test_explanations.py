"""Reasons, effects and their plots, against plain sums over the training rows."""

import csv
import io
from functools import cache
from operator import itemgetter

import numpy as np
import pytest

from tests.api.test_plots import texts
from tests.learning.problems import noisy
from tests.service import XOR, in_parts, ok, refused, warned

TYPES = {"note": "text"}
PAIRS = {"terms": "pairs", "pairs": [["tenure", "contract"]]}


@cache
def customers():
    """Short tenure drives churn. The year is large and says almost nothing."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(400):
        tenure = int(rng.integers(1, 73))
        contract = str(rng.choice(["monthly", "yearly", "trial"]))
        note = " ".join(rng.choice(["slow", "fine", "price", "thanks", "call"], 3))
        score = (30 - tenure) / 8 + 0.6 * (contract == "monthly") + 0.3 * ("slow" in note) + rng.logistic()
        rows.append(
            {
                "tenure": tenure,
                "year": int(rng.integers(2007, 2010)),
                "spend": None if rng.random() < 0.15 else round(rng.normal(50, 9), 1),
                "contract": None if rng.random() < 0.05 else contract,
                "joined": str(np.datetime64("2020-01-01") + int(rng.integers(900))),
                "note": note,
                "churn": "yes" if score > 0 else "no",
            }
        )
    return rows


def as_csv(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def churn_model(api, algorithm="logistic", **fields):
    return ok(api.upload(as_csv(customers()), "churn", algorithm, types=TYPES, **fields), 201)


def effects_by_column(predictions):
    columns = [reason["column"] for reason in predictions[0]["reasons"]]
    rows = [{reason["column"]: reason["effect"] for reason in row["reasons"]} for row in predictions]
    return {column: np.array([row[column] for row in rows]) for column in columns}


def terms_of(api, model, **query):
    return {
        " × ".join(term["columns"]): term
        for term in api.read(model, "/effects", **query)["terms"]
        if "period" not in term
    }


def imported(api, model, without=None):
    snapshot = {name: value for name, value in api.read(model, "/snapshot").items() if name != without}
    return ok(api.post("/models/import", json=snapshot), 201)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_reasons_are_weights_times_distances_from_the_mean(api, classes):
    X, y = noisy(0, d=4, classes=classes)
    model = api.train({"x": X + 50, "y": y}, "logistic")
    planes = {plane["label"]: np.array(plane["weights"]) for plane in model["hyperplanes"]}
    centred = X - X.mean(axis=0)
    for x, row in zip(centred, api.predict(model, (X + 50).tolist(), explain=True), strict=True):
        w = planes[row["label"]] if classes > 2 else next(iter(planes.values()))
        expected = dict(zip(model["features"], w * x, strict=True))
        assert {reason["column"]: reason["effect"] for reason in row["reasons"]} == pytest.approx(expected, abs=1e-9)
        assert [reason["column"] for reason in row["reasons"]] == sorted(expected, key=lambda c: -abs(expected[c]))
    for label, w in planes.items():
        importances = {name: term["importance"] for name, term in terms_of(api, model, label=label).items()}
        assert importances == pytest.approx(dict(zip(model["features"], np.abs(w * centred).mean(axis=0), strict=True)))


@pytest.mark.parametrize("options", [{}, {"clip": True, "tf_idf": True}, {"terms": "curves"}, PAIRS])
def test_reasons_and_effects_are_measured_from_the_training_rows(api, options):
    model = churn_model(api, options=options)
    predictions = api.predict(model, customers(), explain=True)
    scores = np.array([row["score"] for row in predictions])
    effects = effects_by_column(predictions)
    assert predictions[0]["baseline"] == pytest.approx(scores.mean())
    assert predictions[0]["baseline"] + sum(effects.values()) == pytest.approx(scores)
    assert [each.mean() for each in effects.values()] == pytest.approx([0] * 6, abs=1e-9)
    for row, customer in zip(predictions, customers(), strict=True):
        assert {reason["column"]: reason["value"] for reason in row["reasons"]} | {
            "churn": customer["churn"]
        } == customer

    terms = terms_of(api, model)
    assert next(iter(terms)) == "tenure"
    if pair := terms.get("tenure × contract"):
        of_pair = np.zeros(400)
        tenures = np.array([customer["tenure"] for customer in customers()])
        contracts = np.array([customer["contract"] or "(other)" for customer in customers()])
        for contract in set(contracts):
            curve = [(point["value"][0], point["effect"]) for point in pair["points"] if point["value"][1] == contract]
            of_pair[contracts == contract] = np.interp(tenures[contracts == contract], *np.transpose(curve))
            assert of_pair[contracts == contract].mean() == pytest.approx(0, abs=1e-9)  # The pair is purified.
        assert pair["importance"] == pytest.approx(np.abs(of_pair).mean())
        effects["tenure"] -= of_pair / 2
        effects["contract"] -= of_pair / 2
    for column, each in effects.items():
        if column != "joined" or "terms" not in options:  # With curves, a date's reason sums several terms.
            assert terms[column]["importance"] == pytest.approx(np.abs(each).mean())
    for column in "tenure", "spend":
        knots, heights, rows = np.transpose(list(map(itemgetter("value", "effect", "rows"), terms[column]["points"])))
        cells = [customer[column] for customer in customers()]
        empty = terms[column]["empty"]
        drawn = [empty["effect"] if cell is None else np.interp(cell, knots, heights) for cell in cells]
        assert drawn == pytest.approx(effects[column], abs=1e-9)
        assert rows.sum() + empty.get("rows", 0) == pytest.approx(400, abs=len(knots) / 2)
    for point in [*terms["contract"]["points"], terms["contract"]["empty"] | {"value": None}]:
        has_it = np.array([customer["contract"] == point["value"] for customer in customers()])
        assert point["rows"] == has_it.sum()
        assert effects["contract"][has_it] == pytest.approx(point["effect"])
    for point in terms["note"]["points"]:
        assert point["rows"] == sum(point["value"] in customer["note"] for customer in customers())
    assert terms["joined"]["points"][0]["value"] == min(customer["joined"] for customer in customers())
    assert terms_of(api, imported(api, model)) == terms


def test_tenure_leads_for_flagged_customers_and_the_year_does_not(api):
    flagged = [row for row in api.predict(churn_model(api), customers(), explain=True) if row["label"] == "yes"]
    leaders = [row["reasons"][0]["column"] for row in flagged]
    assert leaders.count("tenure") > 0.75 * len(flagged)
    assert leaders.count("year") < 0.02 * len(flagged)


def test_tenure_in_days_is_out_of_range(api):
    path = f"/models/{churn_model(api)['id']}/predict"
    customer = customers()[0] | {"spend": 50, "contract": "trial"}
    assert not warned(ok(api.post(path, json={"x": [customer | {"tenure": 70}]})))
    warnings = warned(ok(api.post(path, json={"x": [customer | {"tenure": 70 * 30}]})))
    assert "'tenure' ran from 1 to 72" in warnings["out_of_range"]


def sheet(api, model, rows):
    response = api.form(f"/models/{model['id']}/predict?explain=true", as_csv(rows), {"Accept": "text/csv"})
    return list(csv.DictReader(io.StringIO(response.text)))


def test_csv_has_the_reasons_that_favour_the_label_with_their_values(api):
    model = churn_model(api, options=PAIRS)
    rows = [*customers(), *(row | {"contract": "new"} for row in customers()[:50])]
    lines = sheet(api, model, rows)
    assert list(lines[0])[-9:-3] == [
        "reason_1",
        "reason_2",
        "reason_3",
        "reason_1_value",
        "reason_1_effect",
        "reason_2_value",
    ]
    shown = set()
    for row, line, explained in zip(rows, lines, api.predict(model, rows, explain=True), strict=True):
        sign = 1 if line["label"] == "yes" else -1
        favouring = [reason for reason in explained["reasons"] if sign * reason["effect"] > 1e-9]
        for place, reason in enumerate([*favouring, None, None, None][:3], 1):
            column, value, effect = (line[f"reason_{place}{part}"] for part in ("", "_value", "_effect"))
            if reason is None:
                assert column == value == effect == ""
                continue
            assert (column, float(effect)) == (reason["column"], pytest.approx(reason["effect"]))
            shown |= {column, value}
            if column == "note":
                assert value.split() == [each["word"] for each in reason["words"] if sign * each["effect"] > 0]
            else:
                assert value == ("" if row[column] is None else str(row[column]).removesuffix(".0"))
    assert shown >= {"note", "slow", "new", "joined", "spend", ""}


@pytest.mark.parametrize("algorithm", ["auto", "perceptron"])
def test_a_text_has_the_five_words_that_move_its_score_most(api, algorithm):
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.choice([f"word{j}" for j in range(30)], 9)) for _ in range(300)]
    rows = [
        {"size": i % 7, "note": note, "y": f"c{('word11' in note) + ('word22' in note)}"}
        for i, note in enumerate(notes)
    ]
    model = ok(api.upload(as_csv(rows), "y", algorithm, types=TYPES), 201)
    for row in api.predict(model, [[1, note] for note in [*notes[:40], "word11", "unheard", None]], explain=True):
        reasons = {reason["column"]: reason for reason in row["reasons"]}
        parts = {name[5:]: part for name, part in row["contributions"].items() if name.startswith("note:") and part}
        words = reasons["note"]["words"]
        assert [abs(each["effect"]) for each in words] == pytest.approx(sorted(map(abs, parts.values()))[::-1][:5])
        assert [each["effect"] for each in words] == pytest.approx([parts[each["word"]] for each in words])
        assert "words" not in reasons["size"]


def test_a_value_is_no_formula_in_a_spreadsheet(api):
    rows = [{"plan": plan, "y": y} for plan, y in [("=1+1", "a"), ('@x,"y"', "b")] * 5]
    lines = sheet(api, ok(api.upload(as_csv(rows), "y"), 201), rows[:2])
    assert [line["reason_1_value"] for line in lines] == ["'=1+1", '\'@x,"y"']


def test_a_file_gives_the_values_that_a_request_does(api):
    model = churn_model(api)
    rows = [*customers()[:20], customers()[0] | {"contract": "new"}]
    from_file = ok(api.form(f"/models/{model['id']}/predict?explain=true", as_csv(rows)))["predictions"]
    assert [row["reasons"] for row in from_file] == [row["reasons"] for row in api.predict(model, rows, explain=True)]


def test_a_wide_sparse_model_stays_small(api):
    rng = np.random.default_rng(0)
    lines = [
        f"{i % 2} {1 + i % 2}:1 " + " ".join(f"{j}:2" for j in np.sort(rng.choice(range(3, 9000), 30, replace=False)))
        for i in range(200)
    ]
    file = "\n".join(lines)
    model = ok(api.form("/models", file, algorithm="perceptron"), 201)
    statistics = api.read(model, "/snapshot")["statistics"]
    assert "means" not in statistics
    assert len(statistics["spreads"]) == 1000
    predictions = ok(api.form(f"/models/{model['id']}/predict?explain=true", file))["predictions"]
    assert predictions[0]["baseline"] == pytest.approx(np.mean([row["score"] for row in predictions]))
    for row in predictions:
        assert len(row["reasons"]) == 32
        assert row["baseline"] + sum(reason["effect"] for reason in row["reasons"]) == pytest.approx(row["score"])
    first = api.read(model, "/effects")["terms"][0]
    assert first["columns"][0] in model["features"][:2]
    assert [(point["value"], point["rows"]) for point in first["points"]] == [(0, 100), (1, 100)]


def test_parts_give_the_effects_of_the_whole(api):
    dataset = in_parts(api, [as_csv(customers()[:150]), as_csv(customers()[150:])])[-1]
    request = {"dataset_id": dataset["id"], "target": "churn", "algorithm": "least_squares", "types": TYPES}
    parted = terms_of(api, ok(api.post("/models", json=request), 201))
    for name, term in terms_of(api, churn_model(api, "least_squares")).items():
        assert parted[name]["importance"] == pytest.approx(term["importance"], rel=1e-5)
        assert [point["rows"] for point in parted[name]["points"]] == [point["rows"] for point in term["points"]]


def test_learning_keeps_the_statistics_and_the_effects_follow_the_weights(api):
    model = churn_model(api, "perceptron", options={"max_epochs": 2, "standardize": True})
    before = api.read(model, "/snapshot")["statistics"]
    ok(api.form(f"/models/{model['id']}/learn", as_csv([row | {"churn": "yes"} for row in customers()[:30]])))
    del before["summary"]["scores"]  # They were those of the first weights.
    assert api.read(model, "/snapshot")["statistics"] == before
    terms = terms_of(api, model)
    for column, each in effects_by_column(api.predict(model, customers(), explain=True)).items():
        assert terms[column]["importance"] == pytest.approx(np.abs(each).mean())


def test_a_model_without_statistics_or_rows_must_be_trained_again(api):
    model = imported(api, churn_model(api), without="statistics")
    refused(api.get(f"/models/{model['id']}/effects"), "train_again", "Train it again", status=409)


def test_statistics_that_do_not_match_are_refused(api):
    snapshot = api.read(churn_model(api), "/snapshot")
    snapshot["statistics"]["means"].pop()
    refused(api.post("/models/import", json=snapshot), "invalid_request", "statistics")


def test_plots_of_effects_and_of_the_cross_validation(api):
    model = churn_model(api, options=PAIRS, cross_validate="true", threshold="0.3")
    assert {"tenure", "contract", "joined", "tenure × contract"} <= set(texts(api, model, kind="effects"))
    alone = set(texts(api, model, kind="effects", column="contract"))
    assert f"trial ({sum(row['contract'] == 'trial' for row in customers())})" in alone
    assert "spend" not in alone
    assert f"Model: area {model['cross_validation']['roc_auc']:.3f}" in texts(api, model, kind="roc")
    for kind in "roc", "precision_recall", "calibration":
        assert "Threshold 0.3" in texts(api, model, kind=kind)
    assert any("at threshold 0.3" in text for text in texts(api, model))


def test_what_cannot_be_drawn_is_refused(api):
    path = f"/models/{api.train()['id']}/plot"
    refused(api.get(f"{path}?kind=effects&column=z"), "unknown_column", "'x1'")
    refused(api.get(f"{path}?kind=effects&step=1"), "invalid_request", "step")
    refused(api.get(f"{path}?column=x1"), "invalid_request", "kind=effects")
    refused(api.get(f"{path}?kind=roc"), "not_validated", "cross_validate")
    curved = api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})
    refused(api.get(f"/models/{curved['id']}/effects"), "no_weights")
