"""The default model on ten public tables, with every fourth row held out. It needs the files, in the folder DATA."""

import statistics
import time

from benchmarks import data
from benchmarks.measure import fresh_server, row, table
from tests.service import ok

# The file, its lines of header, and how to train on it.
TABLES = [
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


def measure(server, name, heading, fields):
    lines = data.real(name).read_bytes().strip().split(b"\n")
    header, lines = lines[:heading], lines[heading:]
    training = b"\n".join(header + [line for at, line in enumerate(lines) if at % 4 != 3])
    start = time.perf_counter()
    model = ok(server.http.post("/models", files={"file": training}, data=fields), 201)
    seconds = time.perf_counter() - start
    report = ok(server.http.post(f"/models/{model['id']}/evaluate", files={"file": b"\n".join(header + lines[3::4])}))
    row(name, model["algorithm"], model["cross_validation"]["accuracy"], report["accuracy"], seconds)
    return report["accuracy"]


def run():
    if not (present := [entry for entry in TABLES if data.real(entry[0])]):
        print("\nAccuracy is not measured: set DATA to a folder with the files named in benchmarks/accuracy.py.")
        return
    table("auto", "File", "Winner", "Cross-validated", "Held out", "Seconds")
    with fresh_server() as server:
        row("Mean", "", "", statistics.mean(measure(server, *entry) for entry in present), "")
