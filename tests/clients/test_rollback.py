"""Feedback and rollbacks from the client and the command line, against a real server."""

import json

import pytest
from typer.testing import CliRunner

from separatrix import Client, ServiceError
from separatrix.cli import app
from tests.service import THREE_POINTS

X = THREE_POINTS["x"]
Y = THREE_POINTS["y"]


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def run(server):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--url", server.url])
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_a_rollback_undoes_a_replacement_and_can_be_undone(client, run):
    old = client.train(X, Y, algorithm="perceptron", name="replaced")
    assert "replaced no model" in run("rollback", "replaced", status=1)
    new = client.train(X, ["a", "a", "b"], algorithm="perceptron")
    assert "has no name" in run("rollback", new["id"], status=1)
    client.rename(new, "replaced", replace=True)
    assert "gives the classes" in run("rollback", "replaced")
    assert client.predict("replaced", X)["model_id"] == old["id"]
    assert client.rollback("replaced")["id"] == new["id"]

    client.rename(old, "in use")
    with pytest.raises(ServiceError, match="would lose that name"):
        client.rollback("replaced")
    client.delete(old)
    assert "has been deleted" in run("rollback", "replaced", status=1)
    assert client.model("replaced")["id"] == new["id"]


def test_training_with_a_key_is_safe_to_retry(client):
    first = client.train(X, Y, algorithm="perceptron", key="once", progress=float)
    assert client.train(X, Y, algorithm="perceptron", key="once") == first
    assert client.train(X, Y, algorithm="perceptron", key="once", progress=float) == first


def test_learning_from_a_file_and_from_records(client, run, tmp_path):
    (file := tmp_path / "rows.csv").write_text("x1,x2,y\n1,2,1\n5,5,-1\n")
    filed, inline = (client.train(X, Y, algorithm="perceptron") for _ in range(2))
    for _ in range(2):
        assert "at version 2" in run("learn", filed["id"], file, "--key", "batch")
    learned = client.learn(inline, [{"x1": 1, "x2": 2}, {"x1": 5, "x2": 5}], [1, -1])
    assert learned["hyperplanes"] == client.model(filed)["hyperplanes"] != filed["hyperplanes"]
    assert json.loads(run("learn", filed["id"], file, "--json")) == client.model(filed)


def test_a_rollback_goes_back_to_a_version(client, run, tmp_path):
    model = client.train(X, Y, algorithm="averaged_perceptron", name="taught")
    scores = {}
    for version, row in enumerate([[9, 1], [2, 7], [5, 5]], 2):
        answer = client.learn("taught", [row], [-1], minimal=True)
        assert (answer.keys(), answer["version"]) == ({"id", "version", "warnings"}, version)
        scores[version] = client.predict("taught", X)["predictions"]
    run("export", "taught", "--version", 2, "--output", tmp_path / "second.json")
    assert client.predict(client.import_model(tmp_path / "second.json"), X)["predictions"] == scores[2]
    run("export", "taught", "--version", 2, "--output", tmp_path / "second.onnx", status=2)
    run("rollback", "taught", "--version", 9, status=1)
    run("rollback", "taught", "--version", 2)
    assert client.predict("taught", X)["predictions"] == scores[2] != scores[4]
    assert client.rollback("taught")["id"] == model["id"]
    assert client.predict("taught", X)["predictions"] == scores[4]


def test_a_rollback_says_that_the_threshold_changes(client, run, tmp_path):
    (file := tmp_path / "rows.csv").write_text("x1,x2,y\n1,2,1\n5,5,-1\n")
    client.train(X, Y, algorithm="logistic", name="cautious")
    output = run("train", file, "--target", "y", "-a", "logistic", "--threshold", 0.2)
    request = json.loads(output.partition("Request: ")[2].splitlines()[0])
    assert request == {"target": "y", "algorithm": "logistic", "options": {}, "threshold": 0.2}
    client.rename(client.train(file, **request), "cautious", replace=True)
    assert "had the threshold 0.2" in run("rollback", "cautious")
