"""Every feature through HTTP, the client, the estimator and the command line, beside its peer and beside the floor.

HTTP and the command start from a CSV file, and the client and the estimator from a pandas frame. Each is followed by
the peer from the same start. Words pick rows: `make bench ARGS="features predict 200,000"`.
"""

import pickle
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier

from benchmarks import data
from benchmarks.files import mixed_csv
from benchmarks.measure import fresh_server, is_picked, row, table, timed
from benchmarks.peer import pipeline_to
from separatrix import Classifier, Client

try:
    from lightgbm import LGBMClassifier

    BOOSTING = LGBMClassifier(verbose=-1)
except ImportError:
    BOOSTING = HistGradientBoostingClassifier()

FILE = "-F file=@rows.csv"
READ = "import pandas as pd; X = pd.read_csv('rows.csv'); y = X.pop('label')"
LOAD = "import pickle; peer = pickle.load(open('peer.pickle', 'rb'))"


class Feature(NamedTuple):
    """Each way to do one thing. Python is given as text, so that the peer can also run in a process of its own."""

    name: str
    http: str  # A route and curl's arguments.
    command: str
    client: str
    estimator: str = ""
    peer: str = ""
    peer_model: str = "logistic"


FEATURES = [
    Feature(
        "train `auto`",
        f"/models {FILE} -F target=label",
        "train rows.csv --target label",
        "client.train(X, y)",
        "Classifier().fit(X, y)",
        "peer.fit(X.astype(dict.fromkeys(X.select_dtypes(exclude='number'), 'category')), y)",
        "boosting",
    ),
    Feature(
        "train `logistic`",
        f"/models {FILE} -F target=label -F algorithm=logistic",
        "train rows.csv --target label -a logistic",
        "client.train(X, y, algorithm='logistic')",
        "Classifier('logistic').fit(X, y)",
        "peer.fit(X, y)",
    ),
    Feature(
        "predict",
        f"/models/m/predict {FILE}",
        "predict m rows.csv --output scores.json",
        "client.predict('m', X)",
        "estimator.predict_proba(X)",
        "peer.predict_proba(X)",
    ),
    Feature(
        "explain to CSV",
        f"/models/m/predict?explain=true {FILE} -H Accept:text/csv",
        "predict m rows.csv --csv --explain",
        "client.predict_csv('m', X, explain=True)",
        peer="import numpy as np; E = peer[0].transform(X) * peer[1].coef_; top = np.argsort(-abs(E))[:, :3];"
        "names = pd.DataFrame(peer[0].get_feature_names_out()[top]);"
        "effects = pd.DataFrame(np.take_along_axis(E, top, axis=1));"
        "pd.concat([names, effects], axis=1).assign(score=E.sum(axis=1)).to_csv()",
    ),
    Feature(
        "evaluate",
        f"/models/m/evaluate {FILE}",
        "evaluate m rows.csv",
        "client.evaluate('m', X, y)",
        peer="from sklearn import metrics; P = peer.predict_proba(X)[:, 1]; truth = y == 'yes';"
        "metrics.classification_report(truth, P > 0.5); metrics.roc_auc_score(truth, P); metrics.log_loss(truth, P)",
    ),
    Feature(
        "drift",
        f"/models/m/drift {FILE}",
        "drift m rows.csv",
        "client.drift('m', X)",
        peer="peer.predict_proba(X); [X[c].value_counts(bins=10 if X[c].dtype == float else None) for c in X]",
    ),
    Feature("report", "/models/m/report", "report m", "client.report('m')"),
    Feature("export a snapshot", "/models/m/snapshot", "export m --output m.json", "client.snapshot('m')"),
    Feature("export ONNX", "/models/m/onnx", "export m --output m.onnx", "client.onnx('m')"),
    Feature("export SQL", "/models/m/sql", "sql m", "client.sql('m')"),
    Feature(
        "learn",
        f"/models/m/learn {FILE}",
        "learn m rows.csv",
        "client.learn('m', X, y)",
        peer="peer[1].partial_fit(peer[0].transform(X), y)",
        peer_model="online",
    ),
]


def execute(*command):
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 0, (command, done.stderr)


def seconds(work, *arguments):
    """Quick work is repeated, so that its first run does not count."""
    times = []
    while sum(times) < 0.15 and len(times) < 6:
        times.append(timed(partial(work, *arguments), rest=0))
    return statistics.median(times[1:] or times)


def measure(feature, url, names, reading):
    """The seconds for each column of the table, or nothing where there is no such way. pandas took `reading`."""
    route, *arguments = feature.http.split()
    peer = feature.peer and seconds(exec, feature.peer, names)
    return [
        seconds(execute, "curl", "-sS", "--fail", url + route, *arguments),
        peer and reading + peer,
        seconds(exec, feature.client, names),
        feature.estimator and seconds(exec, feature.estimator, names),
        peer,
        seconds(execute, sys.executable, "-m", "separatrix", *feature.command.split(), "--url", url),
        peer and seconds(execute, sys.executable, "-c", f"{READ}; {LOAD}; {feature.peer}"),
        FILE in feature.http and seconds(pl.read_csv, "rows.csv"),
    ]


def prepare(client, rows):
    """Write the file, and train the default model on it. Return the names that the features' Python uses."""
    Path("rows.csv").write_bytes(mixed_csv(rows))
    client.rename(client.train("rows.csv", target="label"), "m", replace=True)
    Path("m.json").write_bytes(client.snapshot("m"))
    X = pd.read_csv("rows.csv")
    y = X.pop("label")
    estimator = Classifier.from_snapshot("m.json")
    estimator.predict(X[:1_000])
    return {"client": client, "estimator": estimator, "Classifier": Classifier, "X": X, "y": y, "pd": pd}


def run(*words):
    sample = data.mixed(1_000)
    peers = {
        "boosting": BOOSTING,
        "logistic": pipeline_to(LogisticRegression()).fit(*sample),
        "online": pipeline_to(SGDClassifier("log_loss")).fit(*sample),
    }
    Classifier().fit(*sample)  # This loads the compiled loops, as the server does when it starts.
    title = f"Every feature on mixed rows, in ms. The peer of `auto` is {type(BOOSTING).__name__}"
    table(title, "Feature", "Rows", "HTTP", "Peer", "Client", "Estimator", "Peer", "Command", "Peer", "polars reads")
    with tempfile.TemporaryDirectory() as folder, fresh_server() as server, Client(server.url) as client, chdir(folder):
        for rows in 1_000, 200_000:
            picked = [feature for feature in FEATURES if is_picked(f"{feature.name} {rows:,} {rows}", words)]
            if not picked:
                continue
            names = prepare(client, rows)
            reading = seconds(exec, READ, names)
            for feature in picked:
                names["peer"] = peers[feature.peer_model]
                Path("peer.pickle").write_bytes(pickle.dumps(names["peer"]))
                times = measure(feature, server.url, names, reading)
                row(feature.name, f"{rows:,}", *(f"{1000 * taken:,.0f}" if taken else "" for taken in times))
