"""What a server takes in memory for a file of each shape, beside what it reserves for it."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import dump_svmlight_file

from benchmarks import data
from benchmarks.files import upload
from benchmarks.measure import fresh_server, memory_of, row, table

BUDGET_MB = 1_500


def customers(n, pairs=False):
    """Eight numbers, five categories, a date and a label, in about 112 bytes a row."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n, 8))
    codes = rng.integers(0, [3, 5, 8, 12, 40], size=(n, 5))
    score = np.sin(2 * numbers[:, :4]).sum(axis=1) + numbers[:, 4] + codes[:, 0] - 1
    if pairs:
        score += (numbers[:, :4] * numbers[:, 4:]).sum(axis=1) + numbers[:, 0] * (codes[:, 1] - 2)
    columns = {f"amount_{j}": (100 + 30 * numbers[:, j]).round(2) for j in range(8)}
    for j, name in enumerate(["plan", "region", "device", "source", "branch"]):
        columns[name] = np.array([f"{name}_{level}" for level in range(40)])[codes[:, j]]
    columns["born"] = np.datetime64("1950-01-01") + rng.integers(20_000, size=n)
    return pl.DataFrame(columns | {"label": np.where(score + rng.logistic(size=n) > 0, "yes", "no")})


def _numbers(X, y):
    return pl.DataFrame(X.round(4)).with_columns(label=y).write_csv


def _messages(path):
    frame, y = data.messages(150_000)
    frame.assign(label=y).to_csv(path, index=False)


SHAPES = {
    "tall": lambda path: customers(1_000_000).write_csv(path),
    "pairs": lambda path: customers(1_000_000, pairs=True).write_csv(path),
    "wide": lambda path: _numbers(*data.gaussian(4_000, 2_000))(path),
    "sparse": lambda path: dump_svmlight_file(*data.scattered(100_000, 50_000, 40), str(path)),
    "text": _messages,
    "classes": lambda path: _numbers(*data.gaussian(50_000, 20, classes=100))(path),
}


def reserved_mb(server):
    """By all the requests so far."""
    return float(re.search(r"(?m)^separatrix_reserved_bytes_sum (.+)", server.http.get("/metrics").text)[1]) / 1e6


def measured(server, name, route, path):
    """Send the file, show what that cost, and return the peak."""
    before = reserved_mb(server)
    start = time.perf_counter()
    with memory_of(server.process.pid, 0.01) as samples:
        upload(server, route, path, "target=last")
    seconds = time.perf_counter() - start
    figures = path.stat().st_size / 1e6, reserved_mb(server) - before, max(samples) - samples[0], max(samples)
    row(name, route, seconds, *map(round, figures))
    return max(samples)


def run(*shapes):
    title = f"The default model under a budget of {BUDGET_MB:,} MB"
    table(title, "Shape", "Route", "Seconds", "File, MB", "Reserved, MB", "Growth, MB", "Peak, MB")
    for name in shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder, fresh_server(max_memory_bytes=BUDGET_MB * 10**6) as server:
            SHAPES[name](path := Path(folder, name))
            for route in "/previews", "/models", "/models":
                assert measured(server, name, route, path) < BUDGET_MB
