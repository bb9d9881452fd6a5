"""Large files: a numeric CSV beside polars, and sparse rows beside scikit-learn."""

import io
import subprocess
import tempfile
from pathlib import Path

import orjson
import polars as pl
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import Perceptron

from benchmarks import data
from benchmarks.measure import fresh_server, memory_of, race, row, table


def write_csv(path, rows):
    X, y = data.gaussian(rows, 50)
    pl.DataFrame(X.round(6)).with_columns(label=y).write_csv(path)
    return path


def upload(server, route, path, *fields):
    """With curl, so that the client's cost is small."""
    form = [part for field in (f"file=@{path}", *fields) for part in ("-F", field)]
    answer = subprocess.run(
        ["curl", "-sS", "--fail-with-body", server.url + route, *form], capture_output=True, check=True
    )
    return orjson.loads(answer.stdout)


def dense(folder, rows):
    path = write_csv(folder / "table.csv", rows)
    size = path.stat().st_size / 1e6
    with fresh_server() as server:
        with memory_of(server.process.pid) as samples:
            upload(server, "/datasets", path)
        (ours, theirs), (dataset, frame) = race(lambda: upload(server, "/datasets", path), lambda: pl.read_csv(path))
    assert dataset["rows"] == frame.height
    row(round(size), ours, theirs, ours / theirs, (max(samples) - samples[0]) / size)


def scattered(folder, rows):
    path = folder / "rows.libsvm"
    dump_svmlight_file(*data.scattered(rows, 100_000, 50), file := io.BytesIO(), zero_based=False)
    path.write_bytes(file.getvalue())
    fields = "algorithm=perceptron", 'options={"max_epochs": 10}'

    def peer():
        X, y = load_svmlight_file(path)
        X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")
        fit = Perceptron(shuffle=False, tol=None, max_iter=10).fit
        return race(lambda: fit(X, y), rounds=1)[0][0]

    with fresh_server() as server:
        with memory_of(server.process.pid) as samples:
            upload(server, "/models", path, *fields)
        (whole, _), (model, theirs) = race(lambda: upload(server, "/models", path, *fields), peer, rounds=1)
    row(f"{rows:,}", whole, round(max(samples)), model["training"]["seconds"], theirs)


def run():
    with tempfile.TemporaryDirectory() as folder:
        table("A numeric CSV", "MB", "Upload and store, s", "polars reads it, s", "Ratio", "Memory growth / file")
        for rows in 21_200, 212_000:
            dense(Path(folder), rows)
        table(
            "LIBSVM, 100,000 features, 50 values a row, 10 epochs",
            *("Rows", "Upload to stored model, s", "Peak resident, MB", "Our fit, s", "Peer's fit, s"),
        )
        for rows in 30_000, 300_000:
            scattered(Path(folder), rows)
