"""What a version costs to learn and to store, and whether it can be had back after a thousand more."""

import statistics
import tempfile
import time

import numpy as np

from benchmarks.measure import row, table
from tests.service import ok, running

MINIMAL = {"Prefer": "return=minimal"}


def _messages(rng, n, vocabulary, length):
    notes = [" ".join(f"w{word}" for word in rng.integers(0, vocabulary, length)) for _ in range(n)]
    return {"x": [{"note": note} for note in notes], "y": rng.choice(["ham", "spam"], n).tolist()}


def _trained(api, rng, vocabulary):
    return api.train(_messages(rng, 2_000, vocabulary, 100), "logistic", {"types": {"note": "text"}}, tf_idf=True)


def _learn(api, model, dataset):
    return ok(api.post(f"/models/{model['id']}/learn", json={"dataset": dataset}, headers=MINIMAL))


def rollback(calls=1_000):
    """Every tenth version is noted as it stands, and must come back the same from a restarted service."""
    rng = np.random.default_rng(0)
    probe = _messages(rng, 20, 3_000, 15)

    def state(api, model):
        scored = api.predict(model, probe["x"])
        return api.read(model, "/snapshot"), [each["score"] for each in scored]

    with tempfile.TemporaryDirectory() as folder:
        with running(f"{folder}/store.db") as api:
            model = _trained(api, rng, 500)
            stood = {1: state(api, model)}
            for call in range(calls):
                version = _learn(api, model, _messages(rng, 2, 3_000, 15))["version"]
                if call % 10 == 9:
                    stood[version] = state(api, model)
        with running(f"{folder}/store.db") as api:
            for version, wanted in stood.items():
                imported = ok(api.post("/models/import", json=api.read(model, "/snapshot", version=version)), 201)
                assert state(api, imported) == wanted, f"version {version} came back changed"
    print(f"After {calls:,} calls, all {len(stood)} versions that were noted came back bit for bit.")


def cost(calls=10_000, window=100):
    """The models take turns. The large one starts with room for a new word in most calls, and then fills up."""
    table("One row of feedback", "Words at first", "Calls", "Median ms", "kB stored for each call so far")
    rng = np.random.default_rng(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(f"{folder}/small.db") as small,
        running(f"{folder}/large.db") as large,
    ):
        for api in small, large:
            api.app.state.service.warm.wait()
        cases = [("small", small, 20, 20), ("large", large, 19_500, 21_000)]
        models = {name: _trained(api, rng, words) for name, api, words, _ in cases}
        sizes = {name: _stored_bytes(api) for name, api, _, _ in cases}
        times = {name: [] for name in models}
        for call in range(1, calls + 1):
            for name, api, words, later_words in cases:
                dataset = _messages(rng, 1, later_words, 15)
                started = time.perf_counter()
                _learn(api, models[name], dataset)
                times[name].append(time.perf_counter() - started)
                if call in (window, calls):
                    stored = (_stored_bytes(api) - sizes[name]) / call
                    row(words, call, 1e3 * statistics.median(times[name][-window:]), stored / 1e3)


def _stored_bytes(api):
    with api.app.state.service.database.read() as tx:
        pages, free, size = (
            tx.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def run():
    rollback()
    cost()
