"""What a version costs to learn and to store, and whether it can be had back after a thousand more."""

import statistics
import tempfile
import time
from contextlib import ExitStack

import numpy as np

from benchmarks.measure import row, table
from separatrix.runtime.registry import WHOLE_EVERY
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


class _Stream:
    """A model in a store of its own, which learns one row at a time."""

    def __init__(self, stack, words, later_words):
        self.words = words
        self.later_words = later_words
        self.rng = np.random.default_rng(0)
        self.api = stack.enter_context(running(f"{stack.enter_context(tempfile.TemporaryDirectory())}/store.db"))
        self.api.app.state.service.warm.wait()
        self.model = _trained(self.api, self.rng, words)
        self.seconds = []

    def learn(self):
        dataset = _messages(self.rng, 1, self.later_words, 15)
        started = time.perf_counter()
        _learn(self.api, self.model, dataset)
        self.seconds.append(time.perf_counter() - started)


def cost(early=100, late=10_000):
    """Young and old models take turns, so that a change in the machine's speed affects them alike.

    Each is measured over as many calls as come between two whole snapshots. The large models start with room for a new
    word in most calls, and then fill up.
    """
    table("One row of feedback", "Words at first", "Calls", "Median ms", "Mean ms", "kB stored a call")
    with ExitStack() as stack:
        streams = []
        for words in (20, 20), (19_500, 21_000):
            for calls in early, late - WHOLE_EVERY:
                streams.append(stream := _Stream(stack, *words))
                for _ in range(calls):
                    stream.learn()
        sizes = [_stored_bytes(stream.api) for stream in streams]
        for _ in range(WHOLE_EVERY):
            for stream in streams:
                stream.learn()
        for stream, size in zip(streams, sizes, strict=True):
            last = len(stream.seconds)
            ms = [1e3 * seconds for seconds in stream.seconds[-WHOLE_EVERY:]]
            stored = (_stored_bytes(stream.api) - size) / WHOLE_EVERY / 1e3
            calls = f"{last - WHOLE_EVERY + 1:,} to {last:,}"
            row(stream.words, calls, statistics.median(ms), statistics.mean(ms), stored)


def _stored_bytes(api):
    with api.app.state.service.database.read() as tx:
        pages, free, size = (
            tx.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def run():
    rollback()
    cost()
