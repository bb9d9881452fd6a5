"""The Python client and the command line, against a real server."""

import gc
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from typer.testing import CliRunner

from separatrix import Client, ServiceError, Unreachable
from separatrix.cli import app
from separatrix.client import answers
from separatrix.client.payloads import as_json, parse_large
from tests.servers import free_port
from tests.service import ENDLESS, THREE_POINTS, ok, plane

X, Y = THREE_POINTS["x"], THREE_POINTS["y"]
COLUMNS = {"a": [3, 4, 1], "b": [3, 3, 1]}
FORMS = {
    "lists": X,
    "array": np.array(X),
    "sparse": sparse.coo_array(X),
    "pandas": pd.DataFrame(COLUMNS, index=[7, 8, 9]),
    "polars": pl.DataFrame(COLUMNS),
    "records": pl.DataFrame(COLUMNS).to_dicts(),
}


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "points.csv").write_text("a;b;kind\n3;3;[red]spam\n4;3;[red]spam\n1;1;Ham\n")
    return path


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_form_of_data(client, data):
    model = client.train(data, np.array(Y), algorithm="perceptron")
    assert plane(model) == [1, 1, -3]
    assert [row["score"] for row in client.predict(model, data)["predictions"]] == [3, 4, -1]
    assert client.evaluate(model, data, Y)["accuracy"] == 1
    assert [client.learn(model, data, Y, key="once")["version"] for _ in range(2)] == [2, 2]


def test_a_frame_keeps_its_types_and_gaps(client):
    days = pd.to_datetime(["1970-01-02", "1970-01-04", None, "1970-01-03"])
    frame = pd.DataFrame(
        {"size": [1.5, None, 3.5, 4], "code": ["007", None, "7b", "007"], "day": days, "y": list("ppqq")}
    )
    model = client.train(frame, target="y", algorithm="least_squares")
    assert model["features"] == ["size", "code=007", "code=7b", "day"]
    rows = client.request("GET", f"/models/{model['id']}/rows").json()["rows"]
    assert [row["x"] for row in rows[1:3]] == [[3, 0, 0, 3], [3.5, 0, 1, 2]]
    numeric = client.train(X, Y, algorithm="perceptron", feature_names=["a", "b"])
    assert client.predict(numeric, np.array([[np.nan, 1]]))["warnings"][0]["code"] == "missing_values"


def test_a_path_a_name_and_a_paged_trace(client, file):
    model = client.train(file, target="kind", algorithm="perceptron", name="from a path")
    assert [step["rows"] for step in client.trace("from a path", limit=2)] == [[0], [2], [2], [2], [0], [2], [2]]
    assert client.separability(model)["separable"]
    assert client.rename(model, "moved")["name"] == next(client.models())["name"] == "moved"


def test_errors_carry_the_code_and_message_of_the_service(client):
    with pytest.raises(ServiceError, match="only one class") as caught:
        client.train(X, [1, 1, 1])
    assert (caught.value.code, caught.value.status) == ("one_class", 422)
    with pytest.raises(Unreachable, match="No server answers"), Client(f"127.0.0.1:{free_port()}") as absent:
        absent.model("any")


def test_a_job_that_fails_or_is_interrupted_leaves_no_model(client):
    def interrupt(progress):
        if progress:
            raise KeyboardInterrupt

    before = list(client.models())
    with pytest.raises(KeyboardInterrupt):
        client.train(
            *ENDLESS["dataset"].values(), algorithm=ENDLESS["algorithm"], options=ENDLESS["options"], progress=interrupt
        )
    with pytest.raises(ServiceError, match="numeric_overflow"):
        client.train([[1e200], [-1e200]], [1, 2], algorithm="perceptron", progress=float)
    assert list(client.models()) == before


def test_the_types_name_only_fields_that_the_api_has(server):
    schemas = ok(server.http.get("/openapi.json"))["components"]["schemas"]
    types = {name: kind for name, kind in vars(answers).items() if hasattr(kind, "__required_keys__")}
    types = {name: kind for name, kind in types.items() if not name.startswith("_")}
    assert len(types) > 10
    for name, kind in types.items():
        assert kind.__annotations__.keys() <= schemas[name]["properties"].keys(), name


def test_importing_it_does_not_load_the_engine():
    code = "import sys, separatrix.cli; separatrix.Client; print({'numba', 'numpy', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_command_line(server, file):
    def run(*arguments, status=0, url=server.url):
        result = CliRunner().invoke(app, [*map(str, arguments), "--url", url])
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    options = ["-a", "perceptron", "-o", "max_epochs=50", "-o", "order=cyclic", "-f", "delimiter=;"]
    assert "after 6 epochs and 7 updates" in run("train", file, "--target", "kind", "--name", "cli", *options)
    assert run("predict", "cli", file).splitlines()[3].split() == ["0", "[red]spam", "3"]
    assert run("predict", "cli", file, "--csv").splitlines()[3].startswith("Ham,-1.0,")
    assert run("trace", "cli").splitlines()[-1].split() == ["7", "5", "2", "1,", "1", "-3"]
    assert json.loads(run("trace", "cli", "--json")) == ok(server.http.get("/models/cli/trace"))
    assert "Accuracy 100.0% on 3 rows" in run("evaluate", "cli", file)
    assert " cli " in run("models")
    assert "'a', 'b', 'kind'" in run("train", file, status=1)
    assert "NAME=VALUE" in run("train", file, "-o", "oops", status=2)
    assert "separatrix serve" in run("models", url=f"127.0.0.1:{free_port()}", status=3)


def test_csv_comes_with_the_codes_of_its_warnings(client):
    model = client.train(X, Y, algorithm="logistic", threshold=0.3)
    content, warnings = client.predict_csv(model, [[None, 1], [4, 3]], threshold=0.999999)
    assert (pl.read_csv(content)["label"].to_list(), warnings) == ([-1, -1], ["missing_values"])
    assert client.predict_csv(model, np.array(X)).warnings == []


def test_a_snapshot_keeps_the_model_as_it_was(client):
    model = client.train(X, Y, algorithm="perceptron")
    snapshot = client.snapshot(model)
    assert plane(client.learn(model, [[5, 5]], [-1])) != plane(model)
    assert plane(client.import_model(snapshot)) == plane(model)


def test_a_long_id_in_an_answer_keeps_its_digits():
    assert parse_large(b'{"id": 123456789012345678901234567891}') == {"id": 123456789012345678901234567891}
    assert gc.isenabled()


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4"])
def test_an_array_as_json_has_the_same_numbers(dtype):
    array = np.array([[0.1, np.nan], [1e-7, 3]], dtype).T
    (a, b), (_, d) = array.tolist()
    assert json.loads(as_json({"x": array})["content"]) == {"x": [[a, b], [None, d]]}
