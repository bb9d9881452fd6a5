"""Training on data three times a Dask worker's memory limit. It uses TEST_POSTGRESQL's database if that is set."""

import os
import tempfile
import time
from contextlib import ExitStack

import numpy as np
import psutil

from benchmarks import data
from benchmarks.measure import ask, memory_of, row, table, weights
from tests.servers import Dask, Server
from tests.service import in_parts, npz, ok

LIMIT_MB, WORKERS, PARTS, ROWS, WIDTH = 1_000, 2, 60, 62_500, 100
FITS = {"least_squares": {}, "logistic": {}, "batch_perceptron": {"max_epochs": 3}}


def parts():
    for seed in range(PARTS):
        yield data.labelled(np.random.default_rng(seed).normal(size=(ROWS, WIDTH)))


def normal_equations():
    sums = 0
    for X, y in parts():
        Z = np.column_stack([X, np.ones(ROWS), 2 * y - 1])
        sums = sums + Z.T @ Z
    return np.linalg.solve(sums[:-1, :-1], sums[:-1, -1])


def fits(place, server, dataset, workers):
    for algorithm, options in FITS.items():
        with ExitStack() as stack:
            own, *others = (stack.enter_context(memory_of(pid)) for pid in [server.process.pid, *workers])
            start = time.perf_counter()
            model = ok(ask(server, dataset, algorithm, **options), 201)
        peaks = f"{max(own):,.0f}", f"{max(map(max, others)):,.0f}" if others else ""
        row(place, algorithm, model["training"]["epochs"], time.perf_counter() - start, *peaks)
        server.http.delete(f"/models/{model['id']}")
        yield weights(model)


def run():
    settings = {"database": url} if (url := os.environ.get("TEST_POSTGRESQL")) else {}
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder, **settings) as server:
            start = time.perf_counter()
            datasets = [each["id"] for each in in_parts(server.http, (npz(x=X, y=y) for X, y in parts()))]
            seconds, megabytes = time.perf_counter() - start, PARTS * ROWS * WIDTH * 8 / 1e6
            store = "PostgreSQL" if url else "SQLite"
            title = f"{megabytes:,.0f} MB in {PARTS} parts, made and stored on {store} in {seconds:.0f} s"
            table(title, "Where", "Algorithm", "Epochs", "Seconds", "Server's peak, MB", "A worker's peak, MB")
        with Server(folder, **settings) as server:
            alone = list(fits("One process", server, datasets[-1], []))
        with (
            Dask(folder, WORKERS, f"--memory-limit={LIMIT_MB}MB") as dask,
            Server(folder, dask_scheduler=dask.address, **settings) as server,
        ):
            workers = list(dask.client.run(os.getpid).values())
            spread = list(fits(f"{WORKERS} workers of {LIMIT_MB:,} MB", server, datasets[-1], workers))
            assert all(map(psutil.pid_exists, workers)), "a worker was restarted"
            print(f"\nperceptron: {ok(ask(server, datasets[-1], 'perceptron'), 413)['detail']}")
            for id in datasets:
                server.http.delete(f"/datasets/{id}")
    assert all(map(np.array_equal, alone, spread))
    gap = np.abs(alone[0] - normal_equations()).max()
    print(f"Both give the same bits. Least squares is within {gap:.0e} of numpy's.")
