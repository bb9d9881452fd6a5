"""Large files: a numeric CSV beside polars, and sparse rows beside scikit-learn."""

import io
import subprocess
import tempfile
from pathlib import Path

import orjson
import pandas as pd
import polars as pl
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import LogisticRegression, Perceptron

from benchmarks import data
from benchmarks.measure import fresh_server, memory_of, race, row, table
from benchmarks.peer import pipeline_to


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


def to_model(folder, name, frame, algorithm, estimator, **options):
    """Both sides start from the same CSV file, and end with a model. Ours also stores the rows and the trace."""
    path = folder / "table.csv"
    frame.to_csv(path, index=False)
    fields = "target=label", f"algorithm={algorithm}", f"options={orjson.dumps(options).decode()}"

    def peer():
        X = pd.read_csv(path)
        y = X.pop("label")
        return estimator.fit(X, y)

    with fresh_server() as server:
        (ours, theirs), _ = race(lambda: upload(server, "/models", path, *fields), peer, rounds=3)
    row(name, round(path.stat().st_size / 1e6), algorithm, ours, theirs, theirs / ours)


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
            "A CSV, from upload to model", "Rows", "MB", "Algorithm", "Ours, s", "pandas and scikit-learn, s", "Ratio"
        )
        X, y = data.gaussian(212_000, 50)
        numbers = pd.DataFrame(X.round(6)).add_prefix("x").assign(label=y)
        perceptron = Perceptron(shuffle=False, tol=None, max_iter=30)
        to_model(Path(folder), "212,000 × 50 numbers", numbers, "perceptron", perceptron, max_epochs=30)
        for rows in 5_000, 200_000:
            frame, y = data.mixed(rows)
            to_model(
                Path(folder), f"{rows:,} mixed", frame.assign(label=y), "logistic", pipeline_to(LogisticRegression())
            )
        table(
            "LIBSVM, 100,000 features, 50 values a row, 10 epochs",
            *("Rows", "Upload to stored model, s", "Peak resident, MB", "Our fit, s", "Peer's fit, s"),
        )
        for rows in 30_000, 300_000:
            scattered(Path(folder), rows)
