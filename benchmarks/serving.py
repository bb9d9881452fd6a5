"""Predictions a second from one worker, by wrk, and the time from start to the first one."""

import io
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks import data, peer
from benchmarks.measure import fresh_server, resident_mb, row, stored, table, train
from tests.servers import Server, free_port, until
from tests.service import ok

JSON, NPY = "application/json", "application/x-npy"
SECONDS, ROUNDS = 2, 5


def load(server, path, body, kind=JSON):
    """Returns a function that measures requests a second."""
    body, name = (
        body if isinstance(body, bytes) else json.dumps(body).encode(),
        server.folder / str(time.monotonic_ns()),
    )
    name.write_bytes(body)
    script = f'wrk.method = "POST"\nwrk.body = io.open([[{name}]], "rb"):read("*a")\n'
    name.with_suffix(".lua").write_text(
        f'{script}wrk.headers["Content-Type"] = "{kind}"\nwrk.headers["Accept"] = "{kind}"\n'
    )

    def measure():
        command = ["wrk", "-t1", "-c16", f"-d{SECONDS}s", "-s", name.with_suffix(".lua"), server.url + path]
        report = subprocess.check_output(command, text=True)
        assert "Non-2xx" not in report, report
        server.http.post(path, content=body, headers={"content-type": kind})  # Lets it finish what wrk left behind.
        return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])

    return measure


def plain_server(folder):
    server = Server(folder)
    server.command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.peer:app",
        "--no-access-log",
        "--port",
        str(server.port),
    ]
    server.environment["PYTHONPATH"] = str(Path(__file__).parent.parent)
    return server


def mlserver(folder, command):
    server = Server(folder, [command, "start", "."], ready="/v2/models/peer/ready")
    joblib.dump(peer.model, folder / "model.joblib")
    ports = {"http_port": server.port, "grpc_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(
        json.dumps({"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports})
    )
    (folder / "model-settings.json").write_text('{"name": "peer", "implementation": "mlserver_sklearn.SKLearnModel"}')
    return server


def throughput(server, path, X):
    one, many = {"x": X[:1].tolist()}, {"x": X[:1000].tolist()}
    np.save(array := io.BytesIO(), X[:1000])
    with ExitStack() as servers:
        plain = servers.enter_context(plain_server(server.folder))
        loads = {
            "Separatrix, one row": load(server, path, one),
            "FastAPI and scikit-learn, one row": load(plain, "/predict", one),
            "An empty FastAPI route": load(plain, "/empty", one),
            "Separatrix, 1,000 rows as JSON": load(server, path, many),
            "Separatrix, 1,000 rows as .npy": load(server, path, array.getvalue(), NPY),
            "FastAPI and scikit-learn, 1,000 rows": load(plain, "/predict", many),
        }
        if command := os.environ.get("MLSERVER"):
            other = servers.enter_context(mlserver(server.folder, command))
            for name, n in ("one row", 1), ("1,000 rows", 1000):
                tensor = {"name": "x", "shape": [n, 30], "datatype": "FP64", "data": X[:n].ravel().tolist()}
                loads[f"MLServer, {name}"] = load(other, "/v2/models/peer/infer", {"inputs": [tensor]})
        rounds = [[measure() for measure in loads.values()] for _ in range(ROUNDS)]
    rates = dict(zip(loads, np.median(rounds, axis=0).tolist(), strict=True))
    table("One worker, 30 features, 16 connections", "Route", "Requests a second", "Against FastAPI and scikit-learn")
    for name, rate in rates.items():
        row(
            name,
            f"{rate:,.0f}",
            rate / rates[f"FastAPI and scikit-learn, {'1,000 rows' if '1,000' in name else 'one row'}"],
        )


def default_model(server, frame, y):
    """The path that predicts with the model that an upload gives."""
    file = frame.assign(y=y).to_csv(index=False).encode()
    return f"/models/{ok(server.http.post('/models', files={'file': file}, data={'target': 'y'}), 201)['id']}/predict"


def real_rows(server):
    X, y = data.gaussian(6000, 20)
    tables = {
        "numeric": (pd.DataFrame(X.round(2)).add_prefix("amount_"), y),
        "mixed": data.mixed(6000),
        "text": data.messages(6000),
    }
    # The date takes the place of a column, and the label follows its hour, so that the model has calendar terms.
    when = pd.Series(pd.date_range("2023-01-01T00:00+01:00", periods=6000, freq="173min"))
    dated = tables["numeric"][0].drop(columns="amount_19").assign(when=when.map(pd.Timestamp.isoformat))
    tables["dated"] = dated, np.where(when.dt.hour < 6, max(y), y)
    paths = {name: default_model(server, *each) for name, each in tables.items()}
    records = {name: frame[:1000].to_dict("records") for name, (frame, _) in tables.items()}
    with plain_server(server.folder) as plain:
        loads = [
            *(load(server, paths[name], {"x": records[name][:1]}) for name in tables),
            load(plain, "/records", {"x": records["mixed"][:1]}),
            load(server, paths["mixed"], {"x": records["mixed"]}),
            load(plain, "/records", {"x": records["mixed"]}),
        ]
        rounds = [[measure() for measure in loads] for _ in range(ROUNDS)]
    numeric, mixed, text, dated, peer_one, many, peer_many = np.median(rounds, axis=0).tolist()
    table("Default models, named rows", "Request", "Requests a second", "Of the numeric row", "Peer", "Ratio")
    row("One row of 20 numbers", f"{numeric:,.0f}", "", "", "")
    row("One row of 19 numbers and a timestamp", f"{dated:,.0f}", f"{dated / numeric:.0%}", "", "")
    row("One row of 20 mixed columns", f"{mixed:,.0f}", f"{mixed / numeric:.0%}", peer_one, mixed / peer_one)
    row("One message of 15 words", f"{text:,.0f}", f"{text / numeric:.0%}", "", "")
    row("1,000 mixed rows", many, "", peer_many, many / peer_many)


def first_prediction(server, path, X):
    server.kill()
    start = time.perf_counter()
    server.start("/health")
    ok(server.http.post(path, json={"x": X[:1].tolist()}))
    seconds, megabytes = time.perf_counter() - start, resident_mb(server.process.pid)
    until(lambda: server.http.get("/ready").is_success)
    return seconds, megabytes, time.perf_counter() - start, resident_mb(server.process.pid)


def run():
    X, y = data.gaussian(2000, 30)
    with fresh_server() as server:
        path = f"/models/{train(server, stored(server, X, y), 'perceptron')['id']}/predict"
        table(
            "Starting, with kernels cached",
            "To the first prediction, s",
            "Resident, MB",
            "To /ready, s",
            "Resident, MB",
        )
        row(*map(statistics.median, zip(*(first_prediction(server, path, X) for _ in range(ROUNDS)), strict=True)))
        if shutil.which("wrk"):
            throughput(server, path, X.round(4))
            real_rows(server)
        else:
            print("\nThroughput is not measured: install wrk.")
