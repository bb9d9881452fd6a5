"""Several real processes on one store."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

from separatrix.runtime.registry import FRESH_SECONDS
from tests.processes import Fork
from tests.servers import SEPARATRIX, ForkedServer, Server, endless_job, until
from tests.service import ASYNC, QUICK, THREE_POINTS, in_parts, ok, running

POINT = {"x": [[1, 1]]}


@pytest.fixture
def replicas(tmp_path, shared_database):
    servers = [ForkedServer(tmp_path, database=shared_database) for _ in range(2)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(stack.enter_context, servers))  # Together, so that both find an empty store.


def jobs_started(server):
    return server.log.read_text().count("job_started")


@pytest.mark.every_database
def test_replicas_agree(replicas):
    one, other = (server.http for server in replicas)

    def within_a_second():
        time.sleep(min(FRESH_SECONDS, 1))
        return other.post("/models/spam/predict", json=POINT)

    first = ok(one.post("/models", json=QUICK | {"name": "spam"}), 201)
    assert ok(other.get("/models/spam")) == first
    assert ok(other.post("/models/spam/predict", json=POINT)) == ok(one.post("/models/spam/predict", json=POINT))

    def learn(at):
        """Each batch goes to both, under one key."""
        batch = {"dataset": {"x": [[at // 2, 1]], "y": [-1]}}
        return ok(
            (one, other)[at % 2].post("/models/spam/learn", json=batch, headers={"Idempotency-Key": str(at // 2)})
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(learn, range(24)))
    assert ok(within_a_second())["version"] == 13
    assert ok(one.get("/models/spam/trace"))["steps"] == ok(other.get("/models/spam/trace"))["steps"]

    second = ok(one.post("/models", json=QUICK), 201)
    ok(one.patch(f"/models/{second['id']}", json={"name": "spam", "replace": True}))
    assert ok(within_a_second())["model_id"] == second["id"]

    def move_the_name(at):
        ok(
            (one, other)[at % 2].patch(
                f"/models/{(first, second)[at % 2]['id']}", json={"name": "spam", "replace": True}
            )
        )
        ok(other.patch("/models/spam", json={"name": "spam"}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(move_the_name, range(40)))
    ok(within_a_second())
    one.delete("/models/spam")
    assert within_a_second().status_code == 404

    for http in [one, other] * 10:
        ok(http.post("/models", json=QUICK, headers=ASYNC), 202)
    until(lambda: all(model["status"] == "ready" for model in ok(one.get("/models"))["items"]))
    assert sum(map(jobs_started, replicas)) == 20


@pytest.mark.every_database
def test_a_replica_takes_over_the_job_of_one_that_died(tmp_path, shared_database):
    with ForkedServer(tmp_path, database=shared_database, job_lease_seconds=1) as holder:
        url = endless_job(holder.http)
        with ForkedServer(tmp_path, database=shared_database, max_fit_seconds=0.1) as survivor:
            holder.kill()
            assert until(lambda: ok(survivor.http.get(url))["training"])["stop_reason"] == "time_limit"
    assert jobs_started(holder) == jobs_started(survivor) == 1


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_share_sqlite_and_their_metrics_and_exit_when_their_parent_is_killed(tmp_path):
    with Server(tmp_path, workers=2, drain_seconds=1) as server, ThreadPoolExecutor(8) as pool:
        until(lambda: server.log.read_text().count("startup complete") == 2)
        url = f"{server.url}/models/{ok(server.http.post('/models', json=QUICK), 201)['id']}"

        def call(route, body):
            """On a connection of its own, so that either worker may take it."""
            with httpx.Client(verify=False, trust_env=False, timeout=60) as http:
                return ok(http.post(url + route, json=body))

        versions = pool.map(lambda _: call("/learn", {"dataset": THREE_POINTS})["version"], range(20))
        assert sorted(versions) == list(range(2, 22))
        list(pool.map(lambda _: call("/predict", POINT), range(40)))
        assert "separatrix_predicted_rows_total 40.0" in server.http.get("/metrics").text

        children = psutil.Process(server.process.pid).children()
        assert len(children) >= 2
        server.process.kill()
        until(lambda: not any(map(is_alive, children)))
        with pytest.raises(httpx.ConnectError):
            call("/predict", POINT)


@pytest.fixture
def separatrix(tmp_path, tmp_path_factory):
    """Runs the command in `tmp_path`, and returns what it printed."""

    def run(*arguments, fails=False):
        log = tmp_path_factory.mktemp("command") / "log"
        status = Fork([*SEPARATRIX, *arguments], tmp_path, dict(os.environ), log).wait()
        assert bool(status) == fails, log.read_text()
        return log.read_text()

    return run


def test_a_store_is_copied_there_and_back(separatrix, tmp_path, postgresql):
    def contents(api):
        models = [api.read(model) for model in ok(api.get("/models"))["items"]]
        return models, [api.read(model, "/trace") for model in models], ok(api.get("/datasets"))

    assert "not one of Separatrix" in separatrix("copy-store", postgresql, tmp_path / "none.db", fails=True)
    first, last = tmp_path / "first.db", tmp_path / "last.db"
    with running(str(first)) as api:
        ok(api.learn(api.train(fields={"name": "spam"}), key="once"))
        dataset = in_parts(api, ["a,y\n1,p\n", "a,y\n3,q\n"])[-1]
        ok(api.post("/models", json={"algorithm": "batch_perceptron", "dataset_id": dataset["id"], "target": "y"}), 201)
        expected = contents(api)
    for source, target in (first, postgresql), (postgresql, last):
        assert separatrix("copy-store", source, target) == "Copied. Models: 2. Datasets: 4.\n"
        with running(str(target)) as api:
            assert contents(api) == expected
            assert ok(api.learn({"id": "spam"}, key="once"))["version"] == 2
    assert "already holds" in separatrix("copy-store", first, last, fails=True)


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [
        (["serve", "--database", ":memory:", "--workers", "2"], "cannot share"),
        (["serve", "--database", "mysql://user:secret@localhost/db"], "postgresql://"),
        (["serve", "--database", "postgresql://user:top@secret@localhost/db"], "%40"),
        (["serve", "--workers", "0"], "SEPARATRIX_WORKERS"),
        (["copy-store", "absent.db", "new.db"], "no database file"),
    ],
)
def test_a_wrong_setting_stops_the_command(separatrix, arguments, mention, tmp_path):
    printed = separatrix(*arguments, fails=True)
    assert (mention in printed, "secret" in printed, "Traceback" in printed) == (True, False, False)
    assert not list(tmp_path.iterdir())
