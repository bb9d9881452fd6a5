"""Rounds of kill -9 under load. After each, all that the server acknowledged must be there, whole."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.learning.problems import noisy
from tests.servers import until
from tests.service import listed, ok, plane

DATA = listed(dict(zip("xy", noisy(0, 400, 10, noise=0.5), strict=True)))
REQUEST = {"algorithm": "perceptron", "options": {"max_epochs": 300}, "dataset": DATA}
MESSAGES = {"x": [{"note": "win a prize"}, {"note": "lunch at noon"}] * 5, "y": ["spam", "ham"] * 5}


class Ledger:
    def __init__(self, server):
        self.http, self.server = server.http, server
        self.stream = ok(self.http.post("/models", json=REQUEST), 201)
        self.filter = ok(self.http.post("/models", json={"dataset": MESSAGES, "types": {"note": "text"}}), 201)
        self.taught = 0
        self.made, self.deleted, self.learned, self.acknowledged = [], [], 0, 0

    def train(self, **headers):
        self.made.append(self.http.post("/models", json=REQUEST, headers=headers).raise_for_status().json()["id"])

    def queue(self):
        self.train(prefer="respond-async")
        time.sleep(0.02)

    def learn(self):
        """A call that was cut off is sent again, under the same key."""
        url, headers = f"/models/{self.stream['id']}/learn", {"Idempotency-Key": str(self.learned)}
        assert ok(self.http.post(url, json={"dataset": DATA}, headers=headers))["version"] == self.learned + 2
        self.learned += 1

    def teach(self):
        """Each call brings the default model a new word."""
        url, headers = f"/models/{self.filter['id']}/learn", {"Idempotency-Key": str(self.taught)}
        dataset = {"x": [{"note": f"word{self.taught}"}], "y": ["spam"]}
        assert ok(self.http.post(url, json={"dataset": dataset}, headers=headers))["version"] == self.taught + 2
        self.taught += 1

    def delete(self):
        id = ok(self.http.post("/models", json=REQUEST), 201)["id"]
        self.http.delete(f"/models/{id}").raise_for_status()
        self.deleted.append(id)

    def crash(self, seed):
        def repeat(action):
            with suppress(httpx.TransportError):
                while True:
                    action()

        with ThreadPoolExecutor(5) as pool:
            loads = pool.map(repeat, [self.train, self.queue, self.learn, self.teach, self.delete])
            try:
                until(lambda: self.made and self.deleted and self.learned and self.taught)
                time.sleep(random.Random(seed).uniform(0, 0.3))
            finally:
                self.server.kill()
            list(loads)
        self.server.start()

    def audit(self):
        def listing():
            return {model["id"]: model for model in ok(self.http.get("/models?limit=10000"))["items"]}

        until(lambda: all(model["status"] == "ready" for model in listing().values()))
        stored = listing()
        assert stored.keys() >= set(self.made)
        assert stored.keys().isdisjoint(self.deleted)
        assert stored[self.stream["id"]]["version"] - 1 in (self.learned, self.learned + 1)
        taught = ok(self.http.get(f"/models/{self.filter['id']}"))
        assert taught["version"] - 1 in (self.taught, self.taught + 1)
        weights = dict(zip(taught["features"], plane(taught), strict=False))
        assert all(weights[f"note:word{at}"] > 0 for at in range(self.taught))
        for id, model in stored.items():
            last = model["training"]["updates"] - 1
            trace = ok(self.http.get(f"/models/{id}/trace?offset={last}"))
            assert (trace["total"], plane(trace["steps"][0])) == (last + 1, plane(trace["final"]))
            if id not in (self.stream["id"], self.filter["id"]):
                assert plane(trace["final"]) == plane(self.stream)
                self.http.delete(f"/models/{id}").raise_for_status()
        datasets = ok(self.http.get("/datasets?limit=10000"))["items"]
        assert len(datasets) == stored[self.stream["id"]]["version"] + taught["version"]
        self.acknowledged += len(self.made) + len(self.deleted)
        self.made, self.deleted = [], []


def survive(server, rounds):
    """Returns how many writes were acknowledged."""
    ledger = Ledger(server)
    for seed in range(rounds):
        ledger.crash(seed)
        ledger.audit()
    return ledger.acknowledged + ledger.learned + ledger.taught
