"""Many requests at once, and clients that stall or leave, on a real socket."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import psutil
import pytest

from separatrix.limits import MB
from separatrix.runtime import registry
from separatrix.runtime.lanes import Lane
from tests.learning.problems import noisy
from tests.servers import ForkedServer, until
from tests.service import ASYNC, ENDLESS, QUICK, THREE_POINTS, npz, ok, refused, running


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with ForkedServer(tmp_path_factory.mktemp("load"), max_wait_seconds=1, stall_seconds=1) as server:
        yield server


def test_quick_work_goes_on_beside_more_fits_than_there_are_threads(impatient):
    http = impatient.http
    body = json.dumps(ENDLESS).encode()
    url = http.post("/models", json=QUICK).headers["location"]
    with ExitStack() as stack:
        for _ in range(max(8, psutil.cpu_count())):
            stack.enter_context(impatient.send_unread("/models", body))
        turned_away = until(lambda: (answer := http.post("/models", json=QUICK)).status_code == 429 and answer)
        assert turned_away.headers["retry-after"]
        ok(http.get("/health"))
        ok(http.post(f"{url}/predict", json={"x": [[1, 1]]}))
        assert ok(http.post(f"{url}/learn", json={"dataset": THREE_POINTS}))["version"] == 2
        assert ok(http.get(f"{url}/separability"))["separable"]
        ok(http.post("/models", json=QUICK, headers=ASYNC), 202)
    until(lambda: http.post("/models", json=QUICK).status_code == 201)
    until(lambda: psutil.Process(impatient.process.pid).cpu_percent(0.2) < 20)


def test_a_body_that_stalls_times_out_and_holds_up_nobody(impatient):
    with impatient.send_unread("/models", b" " * 100_000, length=30_000_000) as stalled:
        ok(impatient.http.post("/models", json=QUICK), 201)
        answer = stalled.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"body_stalled" in answer


def test_an_answer_that_nobody_reads_is_given_up(impatient):
    url = impatient.http.post("/models", json=QUICK).headers["location"]
    body = json.dumps({"x": [[1, 2]] * 400_000}).encode()
    before = impatient.log.read_text().count("/predict")
    with impatient.send_unread(f"{url}/predict", body) as deaf:
        until(lambda: impatient.log.read_text().count("/predict") > before)
        assert b"model_id" not in deaf.makefile("rb").read()


@pytest.mark.parametrize(
    ("lane", "method", "path"),
    [("proof", "GET", "/separability"), ("plot", "GET", "/plot"), ("evaluation", "POST", "/evaluate")],
)
def test_each_kind_of_slow_work_waits_only_for_its_own_kind(lane, method, path):
    with running(max_wait_seconds=0.05) as api:
        model = api.train()
        api.app.state.service.lanes[lane] = full = Lane(lane, 1, 10, Exception)
        api.portal.call(full._free_threads.acquire)
        answer = api.request(method, f"/models/{model['id']}{path}", json={"dataset": THREE_POINTS})
        refused(answer, "busy", status=429)
        assert api.predict(model, [[4, 3]])[0]["label"] == 1
        ok(api.learn(model))


def test_an_upload_waits_for_memory_or_is_told_that_it_can_never_fit():
    X, y = noisy(0, 100_000, 30)
    with running(max_memory_bytes=400 * MB, max_wait_seconds=0.1) as api:
        model, budget = api.train(), api.app.state.service.memory
        with budget.reservation() as other:
            other.grow("Other work", 399 * MB)
            refused(api.upload(npz(x=X, y=y)), "busy", "memory", status=429)
            assert api.predict(model, [[4, 3]])[0]["label"] == 1
            ok(api.learn(model))
        ok(api.upload(npz(x=X, y=y)), 201)
        assert budget.reserved == 0
    with running(max_memory_bytes=20 * MB) as api:
        refused(api.upload(npz(x=X, y=y)), "too_large", "MAX_MEMORY_BYTES", status=413)


def test_a_model_that_many_ask_for_at_once_is_loaded_once(monkeypatch):
    loads, everyone = [], threading.Barrier(16)
    read = registry.Registry.read_whole
    monkeypatch.setattr(registry.Registry, "read_whole", lambda *given: loads.append(1) or read(*given))
    with running() as api, ThreadPoolExecutor(16) as pool:
        model = api.train({"x": np.eye(2, 20_000), "y": [0, 1]})

        def predict(_):
            everyone.wait()
            return api.predict(model, [[1] * 20_000])

        assert len({answer[0]["score"] for answer in pool.map(predict, range(16))}) == 1
    assert loads == [1]


def test_a_long_answer_is_the_same_as_its_rows_in_short_ones(monkeypatch):
    monkeypatch.setattr("separatrix.model.model._BLOCK_SCORES", 20_000)
    monkeypatch.setattr("separatrix.api.answers._BLOCK_BYTES", 500_000)
    X = np.random.default_rng(0).normal(size=(2_500, 2)).tolist()
    with running(max_scores=2_500 * 40) as api:
        model = api.train({"x": X[:400], "y": list(range(40)) * 10}, "logistic", max_epochs=3)
        path = f"/models/{model['id']}/predict"
        rows = [row for start in range(0, 2_500, 100) for row in api.predict(model, X[start : start + 100])]
        assert api.predict(model, X) == rows
        answer = api.post(path, json={"x": X}, headers={"accept": "text/csv"})
        assert "content-length" not in answer.headers  # It was written in blocks.
        cells = [[*list(row.values())[:4], *row["probabilities"].values()] for row in rows]
        assert np.loadtxt(answer.text.split()[1:], delimiter=",").tolist() == cells
        refused(api.post(path, json={"x": [*X, [0, 0]]}), "too_large", "Rows times classes", status=413)


def test_headers_are_read_as_the_rfcs_say():
    with running() as api:
        path = f"/models/{api.train()['id']}/predict"
        for accept, wanted in {
            "application/json, text/csv;q=0": "application/json",
            "application/json;q=0.5, text/csv": "text/csv",
            "text/*": "text/csv",
            "text/html, */*;q=0.8": "application/json",
        }.items():
            assert (
                api.post(path, json={"x": [[1, 1]]}, headers={"accept": accept})
                .headers["content-type"]
                .startswith(wanted)
            )
        two = httpx.Headers([("prefer", "wait=1"), ("prefer", "Respond-Async; x=1")])
        ok(api.post("/models", json=QUICK, headers=two.multi_items()), 202)
        ok(api.post("/models", json=QUICK, headers={"prefer": 'note="no, respond-async"'}), 201)
        members = gzip.compress(b'{"x": [[4,') + gzip.compress(b"") + gzip.compress(b" 3]]}")
        headers = {"content-type": "application/json", "content-encoding": "gzip"}
        assert ok(api.post(path, content=members, headers=headers))["predictions"][0]["score"] == 4
        refused(api.post(path, content=members + b"junk", headers=headers), "invalid_encoding", status=400)
        refused(api.post(f"{path}?treshold=0.3", json={"x": [[1, 1]]}), "invalid_request", "treshold")


def test_a_matrix_in_blocks_gives_the_model_that_a_whole_one_does(monkeypatch):
    X, y = noisy(0, 3_000, 3)
    rows = [
        {"a": a, "b": b, "c": "pqr"[int(c > 0) + int(a > 1)], "note": f"the word{int(3 * abs(b))} is here {at % 50}"}
        for at, (a, b, c) in enumerate(X.tolist())
    ]

    def scores(**settings):
        with running(**settings) as api:
            body = {"dataset": {"x": rows, "y": y.tolist()}, "types": {"note": "text"}, "algorithm": "logistic"}
            body["options"] = {"terms": "pairs", "tolerance": 1e-9}
            model = ok(api.post("/models", json=body), 201)
            ok(api.get(f"/models/{model['id']}/trace"))
            return [row["score"] for row in api.predict(model, rows[:50])]

    whole = scores()
    monkeypatch.setattr("separatrix.datasets.dataset.MOST_WHOLE_VALUES", 5_000)
    monkeypatch.setattr("separatrix.datasets.dataset.BLOCK_VALUES", 4_000)
    in_blocks = scores()
    assert in_blocks == pytest.approx(whole, abs=1e-6)
    assert scores(data_cache_bytes=100_000) == in_blocks
