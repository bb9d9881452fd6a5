"""Training on a real Dask scheduler and workers."""

import os
import signal

import numpy as np
import pytest

from separatrix.learning.problem import ignore_progress
from separatrix.runtime import cluster
from tests.learning.problems import noisy
from tests.servers import Dask, Server, endless_job, free_port, until
from tests.service import ASYNC, ENDLESS, QUICK, in_parts, npz, ok, refused, running
from tests.tables.samples import as_csv, customers

X, Y = noisy(0, 600, 8, classes=3, noise=0.3)
PARTS = [npz(x=x, y=y) for x, y in zip(np.split(X, 4), np.split(Y, 4), strict=True)]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask"), 2, "--memory-limit=2GB") as dask:
        yield dask


@pytest.fixture(scope="module")
def patient_service(dask, tmp_path_factory):
    """Its time limit cuts no search short, however busy the machine is."""
    with Server(tmp_path_factory.mktemp("patient"), dask_scheduler=dask.address, max_fit_seconds=600) as server:
        yield server


@pytest.fixture(scope="module")
def service(dask, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("service"), dask_scheduler=dask.address, max_fit_seconds=8) as server:
        yield server


def tasks_done(dask):
    return sum(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def finished(server, url):
    return until(lambda: (model := ok(server.http.get(url)))["status"] in ("ready", "failed") and model)


@pytest.mark.parametrize(
    ("files", "algorithm", "least_tasks"),
    [
        ([as_csv(customers())], "auto", 6),
        (PARTS[:1], "perceptron", 1),
        (PARTS, "pocket", 9),
        *((PARTS, name, 16) for name in ("least_squares", "logistic", "batch_perceptron")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cluster_gives_the_model_that_one_process_does(dask, patient_service, api, files, algorithm, least_tasks):
    def trained(http):
        request = {"dataset_id": in_parts(http, files)[-1]["id"], "algorithm": algorithm}
        request |= {"target": "bought"} if algorithm == "auto" else {}
        request |= {"options": {"max_epochs": 5}} if algorithm in ("batch_perceptron", "logistic") else {}
        model = ok(http.post("/models", json=request), 201)
        return (
            model["hyperplanes"],
            model.get("selection"),
            ok(http.get(f"/models/{model['id']}/trace?limit=3"))["steps"],
        )

    before = tasks_done(dask)
    assert trained(patient_service.http) == trained(api)
    assert tasks_done(dask) - before >= least_tasks


def test_a_refusal_comes_back_from_a_worker_and_not_into_its_log(dask, service):
    dataset = in_parts(service.http, ["a,y\n1,p\n2,q\n", "a,y\n3,p\n4,q\nsecret,q\n"])[-1]
    refused(service.http.post("/models", json={"dataset_id": dataset["id"], "target": "y"}), "odd_cell", "secret")
    assert "secret" not in dask.log.read_text()
    huge = {"x": [[1e200, 1e200], [1e200, -1e200], [-1e200, 1e200]], "y": [1, -1, -1]}
    refused(service.http.post("/models", json=QUICK | {"dataset": huge}), "numeric_overflow")


def test_progress_arrives_and_deleting_stops_the_worker(dask, service):
    url = endless_job(service)
    assert dask.running()
    service.http.delete(url)
    until(lambda: not dask.running(), seconds=5)  # Well before the fit's own time limit.


def test_fits_finish_after_their_worker_is_killed(dask, service, api):
    def kill_a_busy_worker():
        os.kill(next(iter(until(dask.running))), 9)

    url = endless_job(service)
    kill_a_busy_worker()
    assert finished(service, url)["training"]["stop_reason"] == "time_limit"
    dask.client.wait_for_workers(2)  # Its nanny starts another.

    request = ENDLESS | {"dataset": None, "dataset_id": in_parts(service.http, PARTS)[-1]["id"]}
    url = endless_job(service, request)
    kill_a_busy_worker()
    model = finished(service, url)
    alone = api.train(
        {"x": X, "y": Y}, request["algorithm"], **request["options"] | {"max_epochs": model["training"]["epochs"]}
    )
    assert [each["weights"] for each in model["hyperplanes"]] == [each["weights"] for each in alone["hyperplanes"]]


def test_a_row_by_row_algorithm_says_when_no_worker_has_room(dask, tmp_path, monkeypatch):
    with running(str(tmp_path / "store.db"), dask_scheduler=dask.address) as api:
        assert api.app.state.service.executor.memory_limit(ignore_progress) == 2e9
        monkeypatch.setattr(cluster.Cluster, "memory_limit", lambda *_: 300e6)
        request = {"dataset_id": in_parts(api, PARTS)[-1]["id"], "algorithm": "svm"}
        refused(api.post("/models", json=request), "too_large", "one worker", "least_squares", status=413)


def test_a_frozen_scheduler_fails_a_fit_and_does_not_hold_up_a_shutdown(dask, monkeypatch):
    with running(dask_scheduler=dask.address) as api:
        api.train()
        monkeypatch.setattr(cluster, "PATIENCE", 0.3)
        dask.scheduler.send_signal(signal.SIGSTOP)
        refused(api.post("/models", json=QUICK), "cluster_unavailable", status=503)
    dask.scheduler.send_signal(signal.SIGCONT)


def test_without_a_scheduler_fits_fail_and_say_so(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with running(dask_scheduler=f"tcp://127.0.0.1:{free_port()}", job_attempts=2, job_lease_seconds=1) as api:
        refused(api.post("/models", json=QUICK), "cluster_unavailable", status=503)
        job = ok(api.post("/models", json=QUICK, headers=ASYNC), 202)
        assert until(lambda: api.read(job).get("error"))["code"] == "cluster_unavailable"
