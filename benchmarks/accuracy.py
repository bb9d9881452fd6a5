"""The default model beside its peers on public tables, with every fourth row held out. It needs the folder DATA.

Each time is for the whole way from the bytes of a CSV file to a model. InterpretML's EBM takes part if it is installed.
"""

import gzip
import io
import time
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from benchmarks import data
from benchmarks.measure import fresh_server, race, row, table
from benchmarks.peer import pipeline_to
from tests.service import ok

# Each of these is tables/NAME.csv.gz, with a header and the label last.
CLEAN_TABLES = ["adult", "telco", "german", "churn", "phoneme", "pima", "car", "vehicle"]
SMALLEST = ["pima", "vehicle", "german"]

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


def frame_of(file):
    frame = pd.read_csv(io.BytesIO(file), na_values=[" "])
    X = frame.iloc[:, :-1]
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), frame.iloc[:, -1]


def peer_figures(peer, file):
    X, y = frame_of(file)
    return (peer.predict(X) == y).mean(), log_loss(y, peer.predict_proba(X), labels=peer.classes_)


def tuned_logistic(file):
    return pipeline_to(LogisticRegressionCV(Cs=7)).fit(*frame_of(file))


def boosted_trees(file):
    return HistGradientBoostingClassifier(random_state=0).fit(*frame_of(file))


def ebm(file):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier().fit(*frame_of(file))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def beside_peers(server, name):
    """Accuracy, log loss and seconds: ours, tuned logistic regression's, the boosted trees' and perhaps EBM's."""
    training, held_out = split(gzip.decompress(data.real(f"tables/{name}.csv.gz").read_bytes()), 1)
    seconds, (model, logistic) = race(
        lambda: upload(server, training, target="last"), lambda: tuned_logistic(training), rounds=3
    )
    figures = [(*our_figures(server, model, held_out), seconds[0]), (*peer_figures(logistic, held_out), seconds[1])]
    for fit in boosted_trees, *([ebm] if find_spec("interpret") and name in SMALLEST else []):
        peer, taken = timed(fit, training)
        figures.append((*peer_figures(peer, held_out), taken))
    row(name, model["options"]["terms"], *map(described, figures))
    return figures[:3]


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


def run():
    if not data.real("tables"):
        print("\nAccuracy is not measured: set DATA to a folder with the files named in benchmarks/accuracy.py.")
        return
    warnings.filterwarnings("ignore", module="sklearn")
    with fresh_server() as server:
        table("Accuracy, log loss, time", "Table", "Terms", "auto", "Tuned logistic", "Boosted trees", "EBM")
        figures = np.array([beside_peers(server, name) for name in CLEAN_TABLES])
        means = np.column_stack([figures[..., :2].mean(axis=0), np.exp(np.log(figures[..., 2]).mean(axis=0))])
        row("Mean; geometric for time", "", *map(described, means))
        table("auto on files as found", "File", "Terms", "Cross-validated", "Held out", "Log loss", "Seconds")
        row("Mean", "", "", float(np.mean([as_found(server, *entry) for entry in FILES])), "", "")
        growth(server)
