"""What a long trace costs on disk, and how soon a page of it arrives."""

import time

import numpy as np

from benchmarks import data
from benchmarks.measure import fresh_server, row, table
from tests.service import npz, ok


def run():
    X, y = data.sonar()
    with fresh_server() as server:
        fields = {"algorithm": "perceptron", "options": '{"max_epochs": 300000}'}
        model = ok(server.http.post("/models", files={"file": npz(x=X, y=y)}, data=fields), 201)
        server.process.terminate()  # Closing the store leaves all of it in one file, and the caches cold.
        server.process.wait()
        updates, size = model["training"]["updates"], (server.folder / "separatrix.db").stat().st_size
        server.start()
        title = f"A trace of {updates:,} updates; the whole store is {size / updates:.2f} bytes for each"
        table(title, "Steps in a page", "First, ms", "Median, ms", "Slowest of the next 99, ms")
        for limit in 100, 750:  # Of rows this wide, a page holds little more.
            times = []
            for offset in np.random.default_rng(limit).integers(updates - limit, size=100):
                start = time.perf_counter()
                response = server.http.get(f"/models/{model['id']}/trace?offset={offset}&limit={limit}")
                times.append(1000 * (time.perf_counter() - start))
                assert len(ok(response)["steps"]) == limit
            row(limit, times[0], float(np.median(times)), max(times[1:]))
