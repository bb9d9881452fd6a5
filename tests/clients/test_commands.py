"""The commands that go from a table to a decision, against a real server."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, log_loss, precision_score, recall_score

from separatrix import Client
from separatrix.cli import display
from tests.clock import PAIRED, TERMS, events
from tests.service import THREE_POINTS, ok

CHURN = Path(__file__).parents[2] / "examples/churn.csv"
CUSTOMERS = pd.read_csv(CHURN)
LOGISTIC = ["train", CHURN, "--target", "churn", "-a", "logistic"]


@pytest.fixture(scope="module")
def printed(run):
    """What training the model `churn` printed."""
    return run("train", CHURN, "--target", "churn", "--name", "churn", "--recall", 0.8)


@pytest.fixture(scope="module")
def scored(run, printed, tmp_path_factory):
    path = tmp_path_factory.mktemp("scored") / "scored.csv"
    assert run("predict", "churn", CHURN, "--explain", "--output", path) == ""
    return pd.read_csv(path)


def table_under(title, text):
    """Return the lines of the table whose header starts with the title, split into words."""
    [table] = [block for block in text.split("\n\n") if block.startswith(title)]
    return [line.split() for line in table.splitlines()[2:]]


def test_training_shows_the_threshold_and_the_effects(server, printed):
    model = ok(server.http.get("/models/churn"))
    recall = model["cross_validation"]["per_class"][1]["recall"]
    assert 0.8 <= recall < 0.85
    assert f"Threshold {model['threshold']:.4g}: a row with at least this probability of yes" in printed
    assert f"recall {recall:.1%}" in printed
    lines = {words[0]: words[2:] for words in table_under("Column", printed) if "×" not in words}
    assert (lines["contract"][2:4], lines["contract"][-1]) == (["two", "years"], "monthly")
    assert lines["tenure"][-1] == "1"
    assert "(bias)" not in printed


def test_the_spreadsheet_has_ids_probabilities_and_reasons(server, scored):
    threshold = ok(server.http.get("/models/churn"))["threshold"]
    flagged = scored["label"] == "yes"
    assert list(scored["id"]) == list(CUSTOMERS["id"])
    assert list(flagged) == list(scored["probability_yes"] >= threshold)
    assert scored["reason_1"][flagged].isin(["tenure", "contract"]).mean() > 0.5


def test_predicting_with_another_threshold_and_other_columns(run, scored):
    options = ["--threshold", 0.6, "--include", "region", "--include", "tenure"]
    again = pd.read_csv(io.StringIO(run("predict", "churn", CHURN, "--csv", *options)))
    assert list(again["label"] == "yes") == list(scored["probability_yes"] >= 0.6)
    assert again[["region", "tenure"]].equals(CUSTOMERS[["region", "tenure"]])
    assert run("predict", "churn", CHURN).splitlines()[3].split()[-1] == "C0001"
    assert "contributions" in json.loads(run("predict", "churn", CHURN, "--explain"))["predictions"][0]


def test_evaluation_prints_what_scikit_learn_finds(run, scored):
    text = run("evaluate", "churn", CHURN, "--threshold", 0.6)
    left = CUSTOMERS["churn"] == "yes"
    risk = scored["probability_yes"]
    assert f"Accuracy {np.mean(left == (risk >= 0.6)):.1%} on 800 rows at threshold 0.6" in text
    assert f"Log loss {log_loss(left, risk):.3f}" in text
    assert f"Average precision {average_precision_score(left, risk):.3f}" in text
    table = np.array(table_under("Threshold", text), float)
    assert 4 <= len(table) <= 6
    for threshold, *figures in table:
        flagged = risk >= threshold
        expected = [precision_score(left, flagged), recall_score(left, flagged), flagged.sum()]
        assert figures == pytest.approx(expected, abs=1e-4)


def test_each_way_to_set_the_threshold(run):
    def trained(*options):
        return json.loads(run(*LOGISTIC, "--json", *options))

    assert trained("--threshold", 0.3)["threshold"] == 0.3
    assert trained("--costs", 1, 4)["threshold"] == pytest.approx(0.2)
    assert trained("--precision", 0.7, "--cross-validate")["cross_validation"]["per_class"][1]["precision"] >= 0.7
    assert "probability of no gets" in run(*LOGISTIC, "--recall", 0.9, "--positive-label", "no")
    assert "only one" in run(*LOGISTIC, "--threshold", 0, "--recall", 0.8, status=2)


def test_effects_of_one_column(run, printed):
    lines = table_under("contract ", run("effects", "churn", "--column", "contract").split("×")[0])
    *categories, empty = lines
    counts = {" ".join(words[:-4]): int(words[-1]) for words in categories}
    assert counts == dict(CUSTOMERS["contract"].value_counts())
    assert (empty[0], empty[-1]) == ("(empty)", "0")
    for *_, effect, lower, upper, _ in categories:
        assert float(lower) < float(effect) < float(upper)
    assert "'age'" in run("effects", "churn", "--column", "age", status=2)


def test_a_textbook_model_and_a_kernel_show_no_effects(run, tmp_path):
    (points := tmp_path / "points.csv").write_text("a,b,y\n3,3,1\n4,3,1\n1,1,-1\n")
    text = run("train", points, "--target", "y", "-a", "perceptron")
    assert table_under("Feature", text) == [["a", "1"], ["b", "1"], ["(bias)", "-3"]]
    kernel = ["-a", "dual_perceptron", "-o", 'kernel={"name": "rbf"}', "-o", "max_epochs=2"]
    assert "Effects" not in run("train", CHURN, "--target", "churn", *kernel)


def test_a_plot_takes_its_format_from_the_file(run, printed, tmp_path):
    run("plot", "churn", "--output", tmp_path / "effects.PNG")
    run("plot", "churn", "--kind", "roc", "--output", tmp_path / "roc.svg")
    assert (tmp_path / "effects.PNG").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "roc.svg").read_text()


def test_a_refused_command_replaces_no_file(run, printed, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("tenure\n1\n")
    assert "Name another" in run("predict", "churn", mine, "--output", mine, status=2)
    run("predict", "absent", CHURN, "--output", mine, status=1)
    assert ".csv or .json" in run("predict", "churn", CHURN, "--output", tmp_path / "scored.xlsx", status=2)
    assert "Cannot write" in run("export", "churn", "--output", tmp_path / "absent/model.json", status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["tenure\n1\n"]


def test_the_query_and_the_snapshot_give_the_same_labels(run, scored, tmp_path):
    with closing(sqlite3.connect(":memory:")) as connection:
        CUSTOMERS.to_sql("my customers", connection, index=False)
        found = pd.read_sql(run("sql", "churn", "--table", "my customers", "--dialect", "sqlite"), connection)
    assert list(found["label"]) == list(scored["label"])
    run("export", "churn", "--output", tmp_path / "churn.json")
    assert " copy " in run("import", tmp_path / "churn.json", "--name", "copy")
    rows = csv.DictReader(io.StringIO(run("predict", "copy", CHURN, "--csv")))
    assert [row["label"] for row in rows] == list(scored["label"])


def test_onnx_gives_the_probabilities_of_the_service(run, server, tmp_path):
    with Client(server.url) as client:
        model = client.train(THREE_POINTS["x"], THREE_POINTS["y"], algorithm="logistic", threshold=0.3)
        [prediction] = client.predict(model, [[2, 2]])["predictions"]
    run("export", model["id"], "--output", tmp_path / "model.onnx", "--probabilities")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [[found]] = session.run(["probabilities"], {"x": np.array([[2.0, 2.0]])})
    assert list(found) == pytest.approx(list(prediction["probabilities"].values()), abs=1e-9)


def test_control_characters_reach_a_pipe_and_never_a_terminal(run, tmp_path, capsys, monkeypatch):
    rows = [{"c\x1b[2J": "a\x1b[31m", "y": "p"}, {"c\x1b[2J": "b", "y": "q\x1b[0m"}]
    (path := tmp_path / "odd.json").write_text(json.dumps(rows * 10))
    text = run("train", path, "--target", "y", "--name", "odd", "-a", "logistic", "--threshold", 0.4)
    text += run("effects", "odd", "--column", "c\x1b[2J") + run("predict", "odd", path, "--include", "c\x1b[2J")
    assert text.count("a\ufffd[31m") == 12
    assert "\x1b" not in text
    piped = run("predict", "odd", path, "--csv")
    assert "q\x1b[0m" in piped
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    display.document(piped.encode())
    assert capsys.readouterr().out == piped.replace("\x1b", "\ufffd")


def test_time_is_shown_span_by_span_and_cycle_by_cycle(run, server, tmp_path):
    events(1500).to_csv(path := tmp_path / "events.csv", index=False)
    train = ["train", path, "--target", "y", "-a", "logistic", "--cross-validate"]
    options = ["-o", "terms=pairs", "-o", f"pairs={json.dumps(PAIRED['pairs'])}"]
    printed = run(*train, *options, "--name", "events")
    spans = ok(server.http.get("/models/events"))["cross_validation"]["spans"]
    assert "to expect on later rows" in printed
    assert "Validated in 4 folds by when: each trains on the past" in printed
    expected = [[each["start"], each["end"], str(each["rows"]), f"{each['accuracy']:.4g}"] for each in spans]
    assert [row[:4] for row in table_under("Held out from", printed)] == expected
    assert "forward" in table_under("Id", run("models").lstrip())[0]
    assert {line.split("  ")[0] for line in run("effects", "events").splitlines()} > TERMS
    weekdays = table_under("when (weekday)", run("effects", "events", "--column", "when"))
    assert [row[0] for row in weekdays if float(row[1]) > 0.2] == ["Saturday", "Sunday"]

    assert "folds by size" in run(*train, "--time-column", "size")
    printed = run(*train, "--no-time-column")
    assert "rows at random" in printed
    assert "Held out from" not in printed
    assert "either" in run(*train, "--no-time-column", "--time-column", "when", status=2)


def test_the_client_names_the_time_column_or_turns_it_off(server):
    with Client(server.url) as client:
        for sent, found in (None, "when"), ("size", "size"), (False, None):
            model = client.train(events(200), target="y", algorithm="logistic", cross_validate=True, time_column=sent)
            assert (model["request"].get("time_column"), model["time_column"]) == (sent, found)
