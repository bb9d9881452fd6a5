"""The default model beside its peers on public tables, with every fourth row held out.

A table is NAME.csv.gz, with a header and the label last. `make bench ARGS="accuracy FOLDER/"` takes all those of a
folder. Each time is one run, from the bytes of a CSV file to a model. LightGBM and CatBoost take part, with their
default settings, if they are installed.
"""

import gzip
import io
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from benchmarks import data
from benchmarks.measure import fresh_server, row, table
from benchmarks.peer import pipeline_to
from tests.service import ok

DEFAULT_FOLDER = Path("../shared/data/tables")
# The means leave out a table with a column of times, since its shuffled rows reward knowing each day's luck.
TIME_COLUMNS = {"flights": "departure"}

# The file, its lines of header, and how to train on it.
FILES = [
    ("sonar.all-data", 0, {"target": "last"}),
    ("ionosphere.csv", 0, {"target": "last"}),
    ("spambase.data", 0, {"target": "last"}),
    ("optdigits.tra", 0, {"target": "last"}),
    ("wdbc.data", 0, {"target": "x2", "ignore": "x1"}),
    ("breast-cancer-wisconsin.data", 0, {"target": "last", "ignore": "x1"}),
    ("winequality-red.csv", 1, {"target": "quality"}),
    ("penguins.csv", 1, {"target": "species"}),
    ("agaricus-lepiota.data", 0, {"target": "first"}),
    ("SMSSpamCollection", 0, {"target": "first"}),
]


def split(content, heading):
    lines = content.strip().split(b"\n")
    header, lines = lines[:heading], lines[heading:]
    training = [line for at, line in enumerate(lines) if at % 4 != 3]
    return b"\n".join(header + training), b"\n".join(header + lines[3::4])


def upload(server, file, **fields):
    return ok(server.http.post("/models", files={"file": file}, data=fields), 201)


def our_figures(server, model, file):
    report = ok(server.http.post(f"/models/{model['id']}/evaluate", files={"file": file}))
    return report["accuracy"], report.get("log_loss", np.nan)


def frame_of(name, file):
    """The features and the labels. The peers cannot read a time, so they get its hour, weekday and day."""
    frame = pd.read_csv(io.BytesIO(file), na_values=[" "])
    X = frame.iloc[:, :-1]
    if name in TIME_COLUMNS:
        times = pd.to_datetime(X.pop(TIME_COLUMNS[name])).dt
        X = X.assign(hour=times.hour, weekday=times.weekday, day=times.dayofyear)
    X = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)  # LightGBM refuses some characters in names.
    categories = X.select_dtypes(exclude="number").columns
    X = X.fillna(dict.fromkeys(categories, "(empty)"))  # CatBoost refuses a missing category.
    return X.astype(dict.fromkeys(categories, "category")), frame.iloc[:, -1]


def tuned_logistic(X, y):
    return pipeline_to(LogisticRegressionCV(Cs=7)).fit(X, y)


def lightgbm(X, y):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1).fit(X, y)


def catboost(X, y):
    from catboost import CatBoostClassifier

    categories = list(X.select_dtypes("category"))
    return CatBoostClassifier(cat_features=categories, verbose=False, allow_writing_files=False).fit(X, y)


BOOSTERS = {"LightGBM": lightgbm, "CatBoost": catboost}
PEERS = {"Tuned logistic": tuned_logistic} | {name: fit for name, fit in BOOSTERS.items() if find_spec(name.lower())}


def peer_figures(fit, name, training, held_out):
    peer, seconds = timed(lambda: fit(*frame_of(name, training)))
    X, y = frame_of(name, held_out)
    probabilities = peer.predict_proba(X)
    accuracy = (peer.classes_[probabilities.argmax(axis=1)] == y).mean()
    return accuracy, log_loss(y, probabilities, labels=peer.classes_), seconds


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def beside_peers(server, path):
    """The table's name, our terms, and the accuracy, log loss and seconds of `auto` and of each peer."""
    name = path.name.removesuffix(".csv.gz")
    training, held_out = split(gzip.decompress(path.read_bytes()), 1)
    model, seconds = timed(lambda: upload(server, training, target="last"))
    ours = (*our_figures(server, model, held_out), seconds)
    theirs = [peer_figures(fit, name, training, held_out) for fit in PEERS.values()]
    return name, model["options"]["terms"], [ours, *theirs]


def compare(server, paths):
    beside_peers(server, min(paths, key=lambda path: path.stat().st_size))  # This loads everyone's code.
    table("Accuracy, log loss, time", "Table", "Terms", "auto", *PEERS)
    counted = []
    for path in paths:
        name, terms, figures = beside_peers(server, path)
        row(f"{name} (not in the mean)" if name in TIME_COLUMNS else name, terms, *map(described, figures))
        if name not in TIME_COLUMNS:
            counted.append(figures)
    if counted:
        figures = np.array(counted)
        means = np.column_stack([figures[..., :2].mean(axis=0), np.exp(np.log(figures[..., 2]).mean(axis=0))])
        row(f"Mean of {len(counted)}; geometric for time", "", *map(described, means))


def described(figures):
    return "{:.3f}, {:.3f}, {:.2f} s".format(*figures)


def as_found(server, name, heading, fields):
    training, held_out = split(data.real(name).read_bytes(), heading)
    model, seconds = timed(lambda: upload(server, training, **fields))
    accuracy, loss = our_figures(server, model, held_out)
    row(name, model["options"]["terms"], model["cross_validation"]["accuracy"], accuracy, loss, seconds)
    return accuracy


def growth(server):
    table("auto on generated mixed rows", "Rows", "Seconds")
    for rows in 2_000, 20_000, 200_000:
        frame, y = data.mixed(rows)
        file = frame.assign(y=y).to_csv(index=False).encode()
        row(f"{rows:,}", timed(lambda file: upload(server, file, target="y"), file)[1])


def run(*folders):
    """Measure the tables of these folders alone, or else the default tables, the files as found and the growth."""
    searched = folders or [data.real("tables") or DEFAULT_FOLDER]
    paths = sorted(path for folder in searched for path in folder.glob("*.csv.gz"))
    if not paths:
        print(f"\nAccuracy is not measured: {searched[0]} has no *.csv.gz. Name a folder, or set DATA.")
        return
    warnings.filterwarnings("ignore", module="sklearn")
    with fresh_server() as server:
        compare(server, paths)
        if folders:
            return
        if files := [entry for entry in FILES if data.real(entry[0])]:
            table("auto on files as found", "File", "Terms", "Cross-validated", "Held out", "Log loss", "Seconds")
            row("Mean", "", "", float(np.mean([as_found(server, *entry) for entry in files])), "", "")
        growth(server)
