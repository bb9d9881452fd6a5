"""How long the most awkward fits and proofs take under limits of 2 s, and how one-row predictions fare beside them."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.measure import fresh_server, memory_of, row, stored, table, train
from separatrix.learning.algorithms import ALGORITHMS
from tests.service import ok

LIMIT = 2
MOST_SECONDS = 3.5  # The limit is on the fit. Storing and sending 900 hyperplanes come on top of it.


def noise(n, d, classes=2, density=None):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, d), density=density, format="csr", rng=rng) if density else rng.normal(size=(n, d))
    return X, rng.permutation(n) % classes


def fits():
    """A name, the data, and the algorithms to try with their options."""
    every = [(name, {}) for name in ("auto", *ALGORITHMS)]
    kernel = ("dual_perceptron", {"kernel": {"name": "rbf"}})
    primal = [each for each in every if each[0] != "dual_perceptron"]
    yield "4,500 × 20, 900 classes", noise(4_500, 20, 900), [("auto", {})]
    yield "20,000 × 20, 900 classes", noise(20_000, 20, 900), primal
    yield "3,000 × 3,000", noise(3_000, 3_000), [*every, kernel]
    yield "100,000 × 50", noise(100_000, 50), [*every, kernel]
    yield "Sparse 20,000 × 20,000, 20 classes", noise(20_000, 20_000, 20, 0.001), primal


def proofs():
    yield "3,000 × 900", noise(3_000, 900)
    yield "1,500 × 400", noise(1_500, 400)
    yield "Sparse 20,000 × 5,000", noise(20_000, 5_000, density=0.002)


def measured(server, predict, name, work, request):
    """Prints a row of the table, and returns the seconds that `request` took."""
    waits = []
    with ThreadPoolExecutor(1) as pool, memory_of(server.process.pid) as megabytes:
        started = time.perf_counter()
        outcome = pool.submit(lambda: (request(), time.perf_counter() - started))
        while not waits or not outcome.done():
            asked = time.perf_counter()
            predict()
            waits.append(time.perf_counter() - asked)
            time.sleep(0.01)
    answer, seconds = outcome.result()
    ending = answer["training"]["stop_reason"] if "training" in answer else answer["separable"]
    row(name, work, ending, seconds, round(1000 * np.quantile(waits, 0.99)), round(max(megabytes)))
    return seconds


def run():
    table(f"Under limits of {LIMIT} s", "Rows", "Work", "Outcome", "Seconds", "Predictions' p99, ms", "Resident, MB")
    seconds = {}
    with fresh_server(3_000, max_fit_seconds=LIMIT, max_proof_seconds=LIMIT) as server:
        small = train(server, stored(server, *noise(20, 2)), "perceptron")["id"]

        def predict():
            ok(server.http.post(f"/models/{small}/predict", json={"x": [[0, 0]]}))

        def read(path):
            return ok(server.http.get(path))

        for name, (X, y), algorithms in fits():
            dataset = stored(server, X, y)
            for algorithm, options in algorithms:
                work = f"{algorithm} with a kernel" if options else algorithm
                request = partial(train, server, dataset, algorithm, **options)
                seconds[name, work] = measured(server, predict, name, work, request)
        for name, (X, y) in proofs():
            model = train(server, stored(server, X, y), "perceptron", max_epochs=0)
            request = partial(read, f"/models/{model['id']}/separability")
            seconds[name, "proof"] = measured(server, predict, name, "proof", request)
    if late := [case for case, taken in seconds.items() if taken > MOST_SECONDS]:
        raise SystemExit(f"These took over {MOST_SECONDS} s: {late}")
