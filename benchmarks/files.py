"""From a file to a model, and from a file to its scores, beside pandas with scikit-learn and beside polars reading it.

Words pick rows: `make bench ARGS="files mixed"`.
"""

import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd
import polars as pl
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.pipeline import make_pipeline

from benchmarks import data
from benchmarks.measure import fresh_server, is_picked, row, table, timed
from benchmarks.peer import pipeline_to

PERCEPTRON = "algorithm=perceptron", 'options={"max_epochs": 10}'
LOGISTIC = ("algorithm=logistic",)


def write_csv(path, rows):
    X, y = data.gaussian(rows, 50)
    pl.DataFrame(X.round(6)).with_columns(label=y).write_csv(path)
    return path


def curl(server, route, path, *fields, accept="application/json"):
    """With curl, so that the client's cost is small."""
    form = [part for field in (f"file=@{path}", *fields) for part in ("-F", field)]
    command = ["curl", "-sS", "--fail-with-body", "-H", f"Accept: {accept}", server.url + route, *form]
    answer = subprocess.run(command, capture_output=True, check=False)
    assert answer.returncode == 0, answer.stdout + answer.stderr
    return answer.stdout


def upload(*arguments):
    return orjson.loads(curl(*arguments))


def csv_of(X, y, **dialect):
    frame = pl.DataFrame(X.round(6) if isinstance(X, np.ndarray) else {name: X[name].tolist() for name in X})
    return frame.fill_nan(None).with_columns(label=y).write_csv(**dialect).encode()


def untidy_csv(n):
    X, y = data.mixed(n)
    X["plan_0"] += ', "monthly"'
    X = X.astype(object).mask(np.random.default_rng(0).random(X.shape) < 0.05, None)
    return csv_of(X, y, quote_style="non_numeric", line_terminator="\r\n")


def dated_csv(n):
    X, y = data.mixed(n)
    seconds = np.random.default_rng(0).integers(1.5e9, 1.7e9, (2, n)).astype("datetime64[s]")
    return csv_of(
        X.iloc[:, 4:12].assign(
            joined_on=seconds[0].astype("datetime64[D]").astype(str), seen_on=seconds[1].astype(str)
        ),
        y,
    )


def libsvm(n, d):
    X, y = data.scattered(n, d, 50)
    pairs = pl.select(pl.format("{}:{}", pl.Series(X.indices + 1), pl.Series(X.data))).to_series()
    lines = pl.DataFrame({"y": y, "pairs": pairs.reshape((n, 50)).arr.join(" ")})
    return lines.write_csv(include_header=False, separator=" ", quote_style="never").encode()


def perceptron():
    return Perceptron(shuffle=False, tol=None, max_iter=10)


def fit_numbers(path, estimator=perceptron):
    X = pd.read_csv(path)
    y = X.pop("label")
    return estimator().fit(X, y)


def fit_mixed(path):
    X = pd.read_csv(path)
    y = X.pop("label")
    for name in X.filter(like="_on"):
        X[name] = pd.to_datetime(X[name]).astype("int64")
    return pipeline_to(LogisticRegression()).fit(X, y)


def fit_messages(path):
    X = pd.read_csv(path)
    return make_pipeline(CountVectorizer(), LogisticRegression()).fit(X["message"], X["label"])


def fit_libsvm(path):
    X, y = load_svmlight_file(path)
    X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")
    return perceptron().fit(X, y)


def scores_of(pipeline, path):
    probabilities = pipeline.predict_proba(pd.read_csv(path))
    scores = pd.DataFrame(probabilities).assign(label=pipeline.classes_[probabilities.argmax(axis=1)])
    return scores.to_csv(index=False)


class Case(NamedTuple):
    name: str
    rows: int
    text: Callable
    peer: Callable
    fields: tuple | None  # Without fields, the file is scored.


def mixed_csv(n):
    return csv_of(*data.mixed(n))


CASES = [
    Case("× 40 numbers, `perceptron`", 120_000, lambda n: csv_of(*data.gaussian(n, 40)), fit_numbers, PERCEPTRON),
    Case("mixed rows, a small file, `logistic`", 4_000, mixed_csv, fit_mixed, LOGISTIC),
    Case("mixed rows, a large file, `logistic`", 200_000, mixed_csv, fit_mixed, LOGISTIC),
    Case("messages, `logistic`", 60_000, lambda n: csv_of(*data.messages(n)), fit_messages, LOGISTIC),
    Case("× 50,000 in LIBSVM, `perceptron`", 60_000, partial(libsvm, d=50_000), fit_libsvm, PERCEPTRON),
    Case("mixed rows, scoring to CSV with the default model", 200_000, mixed_csv, fit_mixed, None),
    Case("rows with quoted fields, CRLF and empty cells, `logistic`", 50_000, untidy_csv, fit_mixed, LOGISTIC),
    Case("× 1,000, wide, `perceptron`", 2_000, lambda n: csv_of(*data.gaussian(n, 1_000)), fit_numbers, PERCEPTRON),
    Case("rows with two columns of dates, `logistic`", 50_000, dated_csv, fit_mixed, LOGISTIC),
    Case(
        "× 20 in 20 classes, `logistic`",
        20_000,
        lambda n: csv_of(*data.gaussian(n, 20, classes=20)),
        partial(fit_numbers, estimator=LogisticRegression),
        LOGISTIC,
    ),
]


def contestants(server, case, path):
    """Ours, the peer and the floor. Each takes the path of a file."""
    is_csv = path.suffix == ".csv"
    floor = partial(pl.read_csv, separator="," if is_csv else " ", has_header=is_csv)
    if case.fields:
        return lambda path: curl(server, "/models", path, *case.fields, *["target=label"] * is_csv), case.peer, floor
    path.write_bytes(case.text(10_000))
    route = f"/models/{upload(server, '/models', path, 'target=label')['id']}/predict"
    return partial(curl, server, route, accept="text/csv"), partial(scores_of, case.peer(path)), floor


def measure(server, case, folder, seconds):
    """Rounds go on for about `seconds`. Each has one line fewer, so that its file is new to the server."""
    path = folder / ("rows.libsvm" if "LIBSVM" in case.name else "rows.csv")
    sides = contestants(server, case, path)
    lines = case.text(case.rows).splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:1_000]))
    for side in sides:
        side(path)
    rounds = []
    while np.sum(rounds) < seconds and len(rounds) < 7:
        path.write_bytes(b"".join(lines[: len(lines) - len(rounds)]))
        rounds.append([timed(partial(side, path)) for side in sides])
    ours, peer, floor = np.median(rounds, axis=0).tolist()
    row(f"{case.rows:,} {case.name}", path.stat().st_size / 1e6, ours, peer, peer / ours, floor)


def run(*words):
    warnings.simplefilter("ignore", ConvergenceWarning)  # The peers run with their default limits.
    table("From a file", "Work", "MB", "Ours, s", "pandas and scikit-learn, s", "Ratio", "polars reads it, s")
    with tempfile.TemporaryDirectory() as folder, fresh_server() as server:
        for case in CASES:
            if is_picked(f"{case.rows} {case.name}", words):
                measure(server, case, Path(folder), seconds=4 if words else 2)
