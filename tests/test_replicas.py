"""Several real processes on one store."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.servers import Server, endless_job, until
from tests.service import ASYNC, ENDLESS, QUICK, THREE_POINTS, in_parts, ok, running

POINT = {"x": [[1, 1]]}


@pytest.fixture(params=["sqlite", "postgresql"])
def replicas(request, tmp_path):
    database = request.getfixturevalue("postgresql") if request.param == "postgresql" else tmp_path / "shared.db"
    servers = [Server(tmp_path, database=database, job_lease_seconds=2, max_fit_seconds=2) for _ in range(2)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(stack.enter_context, servers))  # Together, so that both find an empty store.


def jobs_started(server):
    return server.log.read_text().count("job_started")


def test_replicas_agree_and_take_over_from_each_other(replicas):
    one, other = (server.http for server in replicas)

    def a_second_later():
        time.sleep(1)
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
    assert ok(a_second_later())["version"] == 13
    assert ok(one.get("/models/spam/trace"))["steps"] == ok(other.get("/models/spam/trace"))["steps"]

    second = ok(one.post("/models", json=QUICK), 201)
    ok(one.patch(f"/models/{second['id']}", json={"name": "spam", "replace": True}))
    assert ok(a_second_later())["model_id"] == second["id"]

    def move_the_name(at):
        ok(
            (one, other)[at % 2].patch(
                f"/models/{(first, second)[at % 2]['id']}", json={"name": "spam", "replace": True}
            )
        )
        ok(other.patch("/models/spam", json={"name": "spam"}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(move_the_name, range(40)))
    ok(a_second_later())
    one.delete("/models/spam")
    assert a_second_later().status_code == 404

    for http in [one, other] * 10:
        ok(http.post("/models", json=QUICK, headers=ASYNC), 202)
    until(lambda: all(model["status"] == "ready" for model in ok(one.get("/models"))["items"]))
    before = list(map(jobs_started, replicas))
    assert sum(before) == 20

    url = endless_job(replicas[0], ENDLESS)
    holder, survivor = replicas if jobs_started(replicas[0]) > before[0] else replicas[::-1]
    holder.kill()
    assert until(lambda: ok(survivor.http.get(url))["training"])["stop_reason"] == "time_limit"
    assert sum(map(jobs_started, replicas)) == 22


def test_workers_share_sqlite_and_their_metrics(tmp_path):
    with Server(tmp_path, workers=2) as server, ThreadPoolExecutor(8) as pool:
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


def separatrix(*arguments):
    return subprocess.run([sys.executable, "-m", "separatrix", *map(str, arguments)], capture_output=True, text=True)


def test_a_store_is_copied_there_and_back(tmp_path, postgresql):
    def contents(api):
        models = [api.read(model) for model in ok(api.get("/models"))["items"]]
        return models, [api.read(model, "/trace") for model in models], ok(api.get("/datasets"))

    assert "not one of Separatrix" in separatrix("copy-store", postgresql, tmp_path / "none.db").stderr
    first, last = tmp_path / "first.db", tmp_path / "last.db"
    with running(str(first)) as api:
        ok(api.learn(api.train(fields={"name": "spam"}), key="once"))
        dataset = in_parts(api, ["a,y\n1,p\n", "a,y\n3,q\n"])[-1]
        ok(api.post("/models", json={"algorithm": "batch_perceptron", "dataset_id": dataset["id"], "target": "y"}), 201)
        expected = contents(api)
    for source, target in (first, postgresql), (postgresql, last):
        assert separatrix("copy-store", source, target).stdout == "Copied. Models: 2. Datasets: 4.\n"
        with running(str(target)) as api:
            assert contents(api) == expected
            assert ok(api.learn({"id": "spam"}, key="once"))["version"] == 2
    assert "already holds" in separatrix("copy-store", first, last).stderr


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
def test_a_wrong_setting_stops_the_command(arguments, mention, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = separatrix(*arguments)
    assert result.returncode
    assert (mention in result.stderr, "secret" in result.stderr, "Traceback" in result.stderr) == (True, False, False)
    assert not list(tmp_path.iterdir())
