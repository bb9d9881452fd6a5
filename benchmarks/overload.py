"""More work at once than the budget of memory holds, with single predictions beside it."""

import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks import data
from benchmarks.files import write_csv
from benchmarks.measure import fresh_server, memory_of, row, stored, table, train
from tests.service import ENDLESS, QUICK, npz, ok


def status_of(url, *arguments):
    """By curl, so that the clients take little of the cores."""
    command = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--max-time", "300", url, *arguments]
    return int(subprocess.run(command, capture_output=True).stdout)


def crowd(folder):
    table_file = write_csv(folder / "table.csv", 106_000)
    (endless := folder / "endless.json").write_bytes(httpx.Request("POST", "/", json=ENDLESS).read())
    with fresh_server(3_000, max_memory_bytes=2 * 10**9, max_fit_seconds=40) as server, ThreadPoolExecutor(100) as pool:
        path = server.http.post("/models", json=QUICK).headers["location"] + "/predict"
        wide = train(server, stored(server, *data.gaussian(3_000, 300, classes=60)), "least_squares")["id"]
        upload = ["-F", f"file=@{table_file}", "-F", "target=label", "-F", "algorithm=least_squares"]
        requests = [
            *[("fit", "/models", "--json", f"@{endless}")] * 8,
            *[("proof", f"/models/{wide}/separability?label={label}") for label in range(60)],
            *[("upload", "/datasets", *upload[:2])] * 24,
            *[("upload", "/models", *upload)] * 8,
        ]
        milliseconds = []
        with memory_of(server.process.pid, 0.1) as samples:
            pending = [(kind, pool.submit(status_of, server.url + route, *rest)) for kind, route, *rest in requests]
            while not all(future.done() for _, future in pending):
                start = time.perf_counter()
                ok(server.http.post(path, json={"x": [[4, 3]]}))
                milliseconds.append(1000 * (time.perf_counter() - start))
                time.sleep(0.01)
    outcomes = Counter((kind, future.result()) for kind, future in pending)
    median, p99 = np.percentile(milliseconds, [50, 99]).tolist()
    table("32 uploads of 50 MB, 60 proofs and 8 long fits, under 2 GB", "Answers", "Peak, MB", "Median, ms", "p99, ms")
    answers = ", ".join(f"{count} × {kind} {status}" for (kind, status), count in sorted(outcomes.items()))
    row(answers, round(max(samples)), median, p99)
    assert {status for _, status in outcomes} <= {200, 201, 429}
    assert max(samples) < 2_500
    assert p99 < 100


def measured(server, name, requests):
    """Send them together, and show what they cost."""
    start = time.perf_counter()
    with memory_of(server.process.pid) as samples, ThreadPoolExecutor(len(requests)) as pool:
        statuses = set(pool.map(lambda request: status_of(*request), requests))
    seconds = time.perf_counter() - start
    row(name, ", ".join(map(str, statuses)), seconds, round(max(samples)))
    assert statuses <= {200, 413}
    assert max(samples) < 1_000
    assert seconds < 10


def large_predictions(folder):
    table("Large predictions", "Request", "Status", "Seconds", "Peak, MB")
    with fresh_server(2_000) as server:
        for classes, rows in (1_000, 1_000_000), (1_000, 10_000), (2, 1_200_000):
            dataset = stored(server, np.arange(2_000.0)[:, None], np.arange(2_000) % classes)
            url = f"{server.url}/models/{train(server, dataset, 'logistic', max_epochs=2)['id']}/predict"
            (file := folder / "rows.npz").write_bytes(npz(x=np.linspace(0, 1, rows)[:, None]))
            for kind in "application/json", "text/csv":
                request = url, "-F", f"file=@{file}", "-H", f"Accept: {kind}"
                measured(server, f"{rows:,} rows, {classes:,} classes, as {kind}", [request])
        X = np.random.default_rng(0).normal(size=(200, 16_000))
        model = train(server, stored(server, X, np.arange(200)), "least_squares")["id"]
        megabytes = len(server.http.get(f"/models/{model}/snapshot").content) / 1e6
        (file := folder / "row.npz").write_bytes(npz(x=X[:1]))
        server.kill()
        server.start()
        request = f"{server.url}/models/{model}/predict", "-F", f"file=@{file}"
        measured(server, f"16 at once, from a stored model of {megabytes:.0f} MB", [request] * 16)
        measured(server, "The same again", [request] * 16)


def run():
    with tempfile.TemporaryDirectory() as folder:
        large_predictions(Path(folder))
        crowd(Path(folder))
