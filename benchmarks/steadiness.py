"""Predictions beside heavy work, memory over many models, and the cost of learning after a long history."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.files import upload, write_csv
from benchmarks.measure import fresh_server, resident_mb, row, table
from tests.servers import until
from tests.service import ENDLESS, THREE_POINTS, ok

QUICK = {"algorithm": "perceptron", "dataset": THREE_POINTS}


def milliseconds(call):
    start = time.perf_counter()
    ok(call())
    return 1000 * (time.perf_counter() - start)


def under_load():
    with tempfile.TemporaryDirectory() as folder, fresh_server() as server, ThreadPoolExecutor() as pool:
        path, url = (
            write_csv(Path(folder, "table.csv"), 424_000),
            server.http.post("/models", json=QUICK).headers["location"],
        )
        job = server.http.post("/models", json=ENDLESS, headers={"prefer": "respond-async"}).headers["location"]
        uploads, times = pool.submit(lambda: [upload(server, "/datasets", path) for _ in range(3)]), []
        while not uploads.done():
            times.append(milliseconds(lambda: server.http.post(f"{url}/predict", json={"x": [[4, 3]]})))
            time.sleep(0.005)
        assert (len(uploads.result()), ok(server.http.get(job))["status"]) == (3, "training")
        time.sleep(5)  # Work that is left over from the uploads would otherwise count as the fit's.
        start = time.perf_counter()
        server.http.delete(job).raise_for_status()
        process = psutil.Process(server.process.pid)
        until(lambda: process.cpu_percent(0.05) < 30, pause=0)
        title = f"Single predictions, beside a long fit and three uploads of {path.stat().st_size / 1e6:.0f} MB"
        table(title, "Predictions", "Median, ms", "p99, ms", "Slowest, ms", "The fit is cancelled in, s")
        row(len(times), *np.percentile(times, [50, 99, 100]).tolist(), time.perf_counter() - start)


def cycles():
    table("Create, predict and delete; and learn on one model", "Cycles", "Resident, MB", "Median learn, ms")
    with fresh_server() as server:
        stream, times = server.http.post("/models", json=QUICK).headers["location"], []
        for cycle in range(1, 2001):
            url = server.http.post("/models", json=QUICK).headers["location"]
            ok(server.http.post(f"{url}/predict", json={"x": [[4, 3]]}))
            server.http.delete(url).raise_for_status()
            batch = {"dataset": {"x": [[1, 1]], "y": [(-1) ** cycle]}}
            times.append(milliseconds(partial(server.http.post, f"{stream}/learn", json=batch)))
            if cycle in (200, 1000, 2000):
                row(cycle, f"{resident_mb(server.process.pid):.1f}", float(np.median(times[-200:])))


def run():
    under_load()
    cycles()
