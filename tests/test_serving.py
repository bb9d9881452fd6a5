"""A real process on a real socket, and what can happen to one."""

import json
import resource
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.crashes import survive
from tests.learning.problems import noisy
from tests.servers import ForkedServer, endless_job, until
from tests.service import ENDLESS, QUICK, npz, ok, refused


def test_a_long_fit_blocks_nothing_and_stops_when_its_client_leaves(server):
    with server.send_unread("/models", json.dumps(ENDLESS).encode()):
        for _ in range(20):
            ok(server.http.post("/models", json=QUICK), 201)
    until(lambda: psutil.Process(server.process.pid).cpu_percent(0.2) < 20)
    assert len(ok(server.http.get("/models"))["items"]) == 20


@pytest.mark.every_database
def test_what_was_acknowledged_survives_kill_9(tmp_path, shared_database):
    with ForkedServer(tmp_path, database=shared_database, job_lease_seconds=1) as server:
        assert survive(server, rounds=2) > 0


def test_sigterm_hands_a_job_back_and_crashes_use_up_its_attempts(tmp_path):
    with (
        ForkedServer(tmp_path, job_lease_seconds=1, job_attempts=1, drain_seconds=1) as server,
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(server.http.post, "/models", json=ENDLESS)
        url = endless_job(server.http)
        server.process.terminate()
        refused(waiting.result(), "shutting_down", status=503)
        server.process.wait(30)
        assert "shutdown complete" in server.log.read_text()
        server.start()
        until(lambda: ok(server.http.get(url))["status"] == "training")
        server.kill()
        server.start()
        assert until(lambda: ok(server.http.get(url)).get("error"))["code"] == "interrupted"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit the file size of another process")
def test_a_full_disk_gives_a_clear_error_and_damages_nothing(tmp_path):
    X, y = noisy(0, 20_000, 20)
    with ForkedServer(tmp_path) as server:
        model = ok(server.http.post("/models", json=QUICK), 201)
        upload = {"files": {"file": npz(x=X, y=y)}, "data": {"algorithm": "least_squares"}}
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2_000_000, resource.RLIM_INFINITY))
        refused(server.http.post("/models", **upload), "storage_full", status=507)
        ok(server.http.post(f"/models/{model['id']}/predict", json={"x": [[1, 1]]}))
        assert len(ok(server.http.get("/datasets"))["items"]) == 1
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        ok(server.http.post("/models", **upload), 201)
    with closing(sqlite3.connect(tmp_path / "separatrix.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
