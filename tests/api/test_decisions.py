import csv
import io
import json
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

from separatrix import Classifier
from separatrix.validation.probabilities import cutoff_of, sigmoid
from tests.servers import until
from tests.service import ASYNC, npz, ok, refused, warned

CSV = {"Accept": "text/csv"}
SPELLINGS = ["007", "1.50", "1e3", "12345678901234567890123", "-0.10", "NA"]


def churn(seed=0, n=600):
    rng = np.random.default_rng(seed)
    tenure = rng.uniform(0, 70, n).round(1)
    charge = rng.normal(60, 20, n).round(2)
    leaves = rng.random(n) < 1 / (1 + np.exp(0.08 * tenure - 0.01 * charge))
    ids = [f"{i:05}" for i in range(n)]
    return pl.DataFrame(
        {"customer_id": ids, "tenure": tenure, "charge": charge, "churn": np.where(leaves, "yes", "no")}
    )


def trained(api, algorithm="logistic", **fields):
    return ok(api.upload(churn().write_csv(), "churn", algorithm, **fields), 201)


def scored(api, model, file, query=""):
    return ok(api.form(f"/models/{model['id']}/predict?{query}", file))["predictions"]


def sheet(api, model, file, query=""):
    response = api.form(f"/models/{model['id']}/predict?{query}", file, CSV)
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def test_a_scored_file_has_ids_and_can_be_ranked(api):
    model = trained(api)
    new = churn(1)
    rows = sheet(api, model, new.write_csv())
    assert list(rows[0]) == [
        "label",
        "score",
        "distance",
        "probability",
        "probability_no",
        "probability_yes",
        "customer_id",
    ]
    assert [row["customer_id"] for row in rows] == new["customer_id"].to_list()
    top = sorted(rows, key=lambda row: -float(row["probability_yes"]))[:100]
    assert sum(new["churn"][int(row["customer_id"])] == "yes" for row in top) > 40
    for line, row in zip(rows, api.predict(model, new.to_dicts()), strict=True):
        assert row["probabilities"] == {label: float(line[f"probability_{label}"]) for label in ("no", "yes")}
        assert row["probabilities"]["yes"] == pytest.approx(1 / (1 + np.exp(-row["score"])))
        assert row["inputs"] == {"customer_id": line["customer_id"]}


def test_long_answers_keep_rows_and_cells_together(api, monkeypatch):
    frame = churn().with_columns(churn=pl.Series(["a", "b", "c"] * 200))
    model = ok(api.upload(frame.write_csv(), "churn", "logistic"), 201)
    whole = scored(api, model, frame.write_csv()), sheet(api, model, frame.write_csv(), "explain=true")
    assert all(sum(row["probabilities"].values()) == pytest.approx(1) for row in whole[0])
    monkeypatch.setattr("separatrix.api.answers.MB", 10_000)
    monkeypatch.setattr("separatrix.model.model._BLOCK_SCORES", 100)
    assert (scored(api, model, frame.write_csv()), sheet(api, model, frame.write_csv(), "explain=true")) == whole


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_cells_of_text_files_are_copied_as_written(api, spelling):
    model = trained(api)
    files = [
        f"customer_id,tenure,charge\n{spelling},1,2\n{spelling},3,4\n",
        f"{spelling},1,2\n{spelling},3,4\n",
        f"Customer ID;tenure;charge\n{spelling};1;2\ncustomer id;tenure;charge\n{spelling};3;4\n",
        "@relation r\n@attribute customer_id string\n@attribute tenure real\n@attribute charge real\n@data\n"
        + f"{spelling},1,2\n" * 2,
    ]
    for file in files:
        assert [row["inputs"] for row in scored(api, model, file)] == [{"customer_id": spelling}] * 2, file
        assert [row["customer_id"] for row in sheet(api, model, file)] == [spelling] * 2, file


@pytest.mark.parametrize("literal", ['"007"', "1.50", "1e3", "12345678901234567890123", "17", "true", "null"])
def test_json_values_are_copied_as_written(api, literal):
    path = f"/models/{trained(api)['id']}/predict"
    record = f'{{"customer_id": {literal}, "tenure": 1, "charge": 2}}'
    answers = [
        api.post(path, content=f'{{"x": [{record}]}}', headers={"Content-Type": "application/json"}),
        api.form(path, f"[{record}]"),
        api.form(path, f"{record}\n{record}\n"),
    ]
    for answer in answers:
        assert f'"inputs":{{"customer_id":{literal}}}' in answer.text


def test_cells_of_typed_files_keep_their_digits(api):
    model = trained(api)
    frame = pl.DataFrame(
        {"tenure": [1], "charge": pl.Series([0.1], dtype=pl.Float32), "big": [2**62 + 1], "price": [Decimal("1.50")]}
    )
    frame.write_parquet(file := io.BytesIO())
    [row] = sheet(api, model, file.getvalue(), "include=charge&include=big&include=price")
    assert [row["charge"], row["big"], row["price"]] == ["0.1", str(2**62 + 1), "1.50"]
    pl.DataFrame({"customer_id": ["007"], "tenure": [12], "charge": [2.5]}).write_excel(file := io.BytesIO())
    [row] = scored(api, model, file.getvalue(), "include=customer_id&include=tenure")
    assert row["inputs"] == {"customer_id": "007", "tenure": 12}
    [row] = scored(api, model, npz(x=np.array([[1, 2.5]])), "include=charge")
    assert row["inputs"] == {"charge": 2.5}


def test_chosen_columns_replace_the_ids_and_stay_text(api):
    model = trained(api)
    file = 'customer_id,tenure,charge,label\n1,1.50,2,=1+1\n2,3,4,"a,""b""\nc"\n'
    rows = sheet(api, model, file, "include=label&include=tenure")
    assert [list(row.items())[6:] for row in rows] == [
        [("input_label", "'=1+1"), ("tenure", "1.50")],
        [("input_label", 'a,"b"\nc'), ("tenure", "3")],
    ]
    assert api.predict(model, [[1, 2]], include="charge")[0]["inputs"] == {"charge": 2}
    assert "inputs" not in api.predict(model, [[1, 2]])[0]
    path = f"/models/{model['id']}/predict?include=nope"
    refused(api.form(path, file), "unknown_column", "'nope'", "'tenure'")
    refused(api.post(path, json={"x": [{"tenure": 1, "charge": 2}]}), "unknown_column", "'nope'")


def test_a_star_copies_every_column_to_the_front(api):
    model = trained(api)
    file = "Name,charge,tenure,label\nAda,1.50,007,x\n"
    [row] = sheet(api, model, file, "include=*&explain=true")
    assert list(row.items())[:4] == [("Name", "Ada"), ("charge", "1.50"), ("tenure", "007"), ("input_label", "x")]
    [usual] = sheet(api, model, file, "explain=true")
    assert list(row.items())[4:] == list(usual.items())
    assert api.predict(model, [[1, 2]], include="*")[0]["inputs"] == {"tenure": 1, "charge": 2}


def test_a_model_that_stored_no_ids_finds_them_by_name(api):
    snapshot = api.read(trained(api), "/snapshot")
    del snapshot["recipe"]["ids"]
    model = ok(api.post("/models/import", json=snapshot), 201)
    assert api.predict(model, churn()[:1].to_dicts())[0]["inputs"] == {"customer_id": "00000"}


def test_a_model_without_training_means_says_why_it_has_no_reasons(api):
    snapshot = api.read(trained(api, options={"terms": "curves"}), "/snapshot")
    del snapshot["statistics"]
    model = ok(api.post("/models/import", json=snapshot), 201)
    answer = ok(api.post(f"/models/{model['id']}/predict?explain=true", json={"x": [[1, 2]]}))
    assert answer["predictions"][0]["reasons"] is None
    assert "Train it again" in warned(answer)["no_reasons"]


def test_the_cutoff_is_the_least_score_that_reaches_the_threshold():
    for threshold in [1e-300, 0.5, 1.0, *np.random.default_rng(0).random(200).tolist()]:
        cutoff = cutoff_of(threshold)
        below, at = sigmoid(np.array([np.nextafter(cutoff, -np.inf), cutoff]))
        assert below < threshold <= at


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_everything_respects_the_threshold(api, positive, tmp_path):
    model = trained(api, threshold=".2", positive_label=positive)
    assert model["threshold"] == 0.2
    frame = churn()
    rows = scored(api, model, frame.write_csv())
    labels = [row["label"] for row in rows]
    assert [label == positive for label in labels] == [row["probabilities"][positive] >= 0.2 for row in rows]
    assert all(row["probability"] == row["probabilities"][row["label"]] for row in rows)
    assert model["training"]["accuracy"] == (frame["churn"] == pl.Series(labels)).mean()
    evaluation = ok(api.form(f"/models/{model['id']}/evaluate", frame.write_csv()))
    assert evaluation["confusion"] == confusion_matrix(frame["churn"], labels).tolist()
    x = {"name": "x", "shape": [600, 2], "datatype": "FP64", "data": frame["tenure", "charge"].rows()}
    asked = {"inputs": [x], "outputs": [{"name": "label"}, {"name": "probabilities"}]}
    label, probabilities = ok(api.post(f"/v2/models/{model['id']}/infer", json=asked))["outputs"]
    assert label["data"] == labels
    assert probabilities["shape"] == [600, 2]
    assert probabilities["data"] == [p for row in rows for p in row["probabilities"].values()]
    (tmp_path / "model.json").write_text(json.dumps(api.read(model, "/snapshot")))
    assert Classifier.from_snapshot(tmp_path / "model.json").predict(frame).tolist() == labels

    own = rows[7]["probabilities"][positive]
    overridden = scored(api, model, frame.write_csv(), f"threshold={own!r}")
    flagged = [row["probabilities"][positive] >= own for row in rows]
    assert [row["label"] == positive for row in overridden] == flagged
    assert [row["score"] for row in overridden] == [row["score"] for row in rows]
    evaluation = ok(api.form(f"/models/{model['id']}/evaluate?threshold={own!r}", frame.write_csv()))
    assert np.sum(evaluation["confusion"], axis=0)[model["classes"].index(positive)] == sum(flagged)


@pytest.mark.parametrize("algorithm", ["logistic", "auto"])
def test_a_recall_is_met_in_validation_and_nearly_on_new_rows(api, algorithm):
    model = trained(api, algorithm, threshold={"recall": 0.8})
    assert model["cross_validation"]["accuracy"] < model["cross_validation"]["baseline"]
    assert "no_better_than_baseline" not in warned(model)
    report = model["cross_validation"]["per_class"][1]
    assert 0.8 <= report["recall"] < 0.8 + 1 / report["rows"]
    evaluation = ok(api.form(f"/models/{model['id']}/evaluate", churn(1, 5000).write_csv()))
    assert evaluation["per_class"][1]["recall"] == pytest.approx(0.8, abs=0.07)


def test_precision_and_costs(api):
    validation = trained(api, threshold={"precision": 0.4})["cross_validation"]
    report = validation["per_class"][1]
    assert report["precision"] >= 0.4
    assert all(row["recall"] <= report["recall"] for row in validation["thresholds"] if row["precision"] >= 0.4)
    costs = {"costs": {"false_positive": 1, "false_negative": 5}}
    job = ok(api.form("/models", churn().write_csv(), ASYNC, target="churn", threshold=costs), 202)
    until(lambda: api.read(job)["status"] in ("ready", "failed"))
    assert api.read(job)["threshold"] == 1 / 6


def test_the_warning_about_a_class_follows_the_threshold(api):
    rare = {"x": [[i % 10] for i in range(100)], "y": [int(i in (8, 9, 19)) for i in range(100)]}
    message = warned(api.train(rare, "logistic"))["class_never_predicted"]
    assert "threshold" in message
    assert "class_weight" not in message
    assert "class_never_predicted" not in warned(api.train(rare, "logistic", {"threshold": 0.05}))


def test_thresholds_that_cannot_apply_are_refused(api):
    three = {"x": [[0], [1], [2]], "y": ["a", "b", "c"]}
    noise = {"x": [[0]] * 10 + [[1]] * 10, "y": [0, 1] * 10}
    refused(api.ask(fields={"threshold": 0.3}), "invalid_threshold", "perceptron")
    refused(api.ask(three, "auto", {"threshold": 0.3}), "invalid_threshold", "two classes")
    refused(api.ask(algorithm="logistic", fields={"threshold": {"recall": 0.5}}), "invalid_threshold", "too few")
    refused(api.ask(noise, "logistic", {"threshold": {"precision": 0.99}}), "invalid_threshold", "The best is")
    for wrong in 1.5, True, {}, {"recall": 0}, {"recall": 0.5, "precision": 0.5}, {"costs": {"false_positive": 1}}:
        refused(api.ask(noise, "logistic", {"threshold": wrong}), "invalid_request", "threshold")
    assert api.is_empty()
    path = f"/models/{api.train()['id']}/predict?threshold="
    refused(api.post(f"{path}0.3", json={"x": [[1, 1]]}), "invalid_threshold")
    refused(api.post(f"{path}nan", json={"x": [[1, 1]]}), "invalid_request", "threshold")


def test_reasons_come_in_json_and_in_csv(api):
    model = trained(api, threshold="0.3")
    file = churn().write_csv()
    for row in scored(api, model, file, "explain=true"):
        assert row["baseline"] + sum(reason["effect"] for reason in row["reasons"]) == pytest.approx(row["score"])
    lines = sheet(api, model, file, "explain=true")
    assert list(lines[0])[-10:-6] == ["customer_id", "reason_1", "reason_2", "reason_3"]
    assert {line["reason_1"] for line in lines if line["label"] == "yes"} == {"tenure"}


def test_separability_says_that_it_is_one_class_against_the_rest(api):
    model = api.train({"x": [[0], [1], [2]], "y": ["a", "b", "c"]}, multiclass="joint")
    assert model["training"]["converged"]
    proof = api.read(model, "/separability", label="b")
    assert proof["separable"] is False
    assert "one class against the rest" in proof["message"]
    assert "cannot converge" not in proof["message"]
