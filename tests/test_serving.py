"""A real process on a real socket."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.learning.problems import noisy
from tests.servers import Server
from tests.service import THREE_POINTS, ok

X, y = noisy(0, 300, 40, noise=0.9)
ENDLESS = {
    "algorithm": "batch_perceptron",
    "options": {"max_epochs": 10**9, "schedule": "inverse_sqrt"},
    "dataset": {"x": X.tolist(), "y": y.tolist()},
}


def test_a_long_fit_blocks_nothing_and_a_restart_loses_nothing(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        endless = pool.submit(httpx.post, f"{server.url}/models", json=ENDLESS, timeout=60, trust_env=False)
        for _ in range(20):
            model = ok(server.http.post("/models", json={"algorithm": "perceptron", "dataset": THREE_POINTS}), 201)
            ok(server.http.get("/health"))
        assert not endless.done()
        server.kill()
        with pytest.raises(httpx.TransportError):
            endless.result()
        server.start()
        answer = ok(server.http.post(f"/models/{model['id']}/predict", json={"x": [[4, 3]]}))
        assert answer["predictions"][0]["score"] == 4
        assert ok(server.http.get(f"/models/{model['id']}/trace"))["total"] == 7
