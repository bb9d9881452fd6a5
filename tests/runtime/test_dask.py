"""Training on a real Dask scheduler and workers."""

import itertools
import os
import signal

import numpy as np
import pytest

from separatrix.learning.problem import ignore_progress
from separatrix.runtime import cluster
from tests.learning.problems import noisy
from tests.processes import Fork
from tests.servers import Dask, endless_job, free_port, until
from tests.service import ASYNC, QUICK, in_parts, npz, ok, plane, refused, running
from tests.tables.samples import as_csv, customers

X, Y = noisy(0, 600, 8, classes=3, noise=0.3)
PARTS = [npz(x=x, y=y) for x, y in zip(np.split(X, 4), np.split(Y, 4), strict=True)]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A cluster whose first worker has imported nothing of Separatrix."""
    with Dask(tmp_path_factory.mktemp("dask"), 1, "--memory-limit=2GB", "--no-nanny") as dask:
        yield dask


@pytest.fixture
def service(dask, tmp_path):
    """A service with two workers. Its time limit cuts no fit short, however busy the machine is."""
    for _ in range(2 - len(dask.client.nthreads())):
        dask.add_worker(Fork)
    dask.client.wait_for_workers(2)
    with running(str(tmp_path / "store.db"), dask_scheduler=dask.address, max_fit_seconds=600) as service:
        yield service


def tasks_done(dask):
    return sum(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def kill_worker(dask, address, pid):
    os.kill(pid, signal.SIGKILL)
    until(lambda: address not in dask.client.nthreads())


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
def test_the_cluster_gives_the_model_that_one_process_does(dask, service, api, files, algorithm, least_tasks):
    def trained(http):
        request = {"dataset_id": in_parts(http, files)[-1]["id"], "algorithm": algorithm}
        request |= {"target": "bought", "options": {"folds": 2}} if algorithm == "auto" else {}
        request |= {"options": {"max_epochs": 5}} if algorithm in ("batch_perceptron", "logistic") else {}
        model = ok(http.post("/models", json=request), 201)
        return (
            model["hyperplanes"],
            model.get("selection"),
            ok(http.get(f"/models/{model['id']}/trace?limit=3"))["steps"],
        )

    before = tasks_done(dask)
    assert trained(service) == trained(api)
    assert tasks_done(dask) - before >= least_tasks


def test_a_refusal_comes_back_from_a_worker_and_not_into_its_log(dask, service):
    dataset = in_parts(service, ["a,y\n1,p\n2,q\n", "a,y\n3,p\n4,q\nsecret,q\n"])[-1]
    refused(service.post("/models", json={"dataset_id": dataset["id"], "target": "y"}), "odd_cell", "secret")
    assert "secret" not in dask.log.read_text()
    huge = {"x": [[1e200, 1e200], [1e200, -1e200], [-1e200, 1e200]], "y": [1, -1, -1]}
    refused(service.post("/models", json=QUICK | {"dataset": huge}), "numeric_overflow")


def test_progress_arrives_and_deleting_stops_the_worker(dask, service):
    url = endless_job(service)
    assert dask.running()
    service.delete(url)
    until(lambda: not dask.running())


def test_a_fit_finishes_after_its_worker_is_killed(dask, service, capsys):
    pids = dask.client.run(os.getpid)
    for pid in pids.values():
        os.kill(pid, signal.SIGSTOP)  # Neither can finish the fit before one is killed.
    job = ok(service.post("/models", json=QUICK, headers=ASYNC), 202)
    [busy] = until(lambda: [address for address, keys in dask.client.processing().items() if keys])
    kill_worker(dask, busy, pids.pop(busy))
    os.kill(*pids.values(), signal.SIGCONT)
    until(lambda: service.read(job)["status"] in ("ready", "failed"))
    assert plane(service.read(job)) == [1, 1, -3]
    assert "job_unsettled" not in capsys.readouterr().err  # The cluster tried again, and not the queue of jobs.


def test_the_parts_that_a_killed_worker_held_are_loaded_again(dask, service, api, monkeypatch):
    pids = dask.client.run(os.getpid)
    passes = itertools.count()
    apply = cluster.Cluster.apply

    def kill_before_the_eighth_pass(*arguments):
        if next(passes) == 7:
            holder, *_ = (address for address, keys in dask.client.has_what().items() if "part-" in str(keys))
            kill_worker(dask, holder, pids[holder])
        return apply(*arguments)

    monkeypatch.setattr(cluster.Cluster, "apply", kill_before_the_eighth_pass)
    request = {"dataset_id": in_parts(service, PARTS)[-1]["id"], "algorithm": "batch_perceptron"}
    model = ok(service.post("/models", json=request | {"options": {"max_epochs": 10}}), 201)
    assert len(dask.client.nthreads()) == 1
    alone = api.train({"x": X, "y": Y}, "batch_perceptron", max_epochs=10)
    assert [each["weights"] for each in model["hyperplanes"]] == [each["weights"] for each in alone["hyperplanes"]]


def test_a_row_by_row_algorithm_says_when_no_worker_has_room(service, monkeypatch):
    assert service.app.state.service.executor.memory_limit(ignore_progress) == 2e9
    monkeypatch.setattr(cluster.Cluster, "memory_limit", lambda *_: 300e6)
    request = {"dataset_id": in_parts(service, PARTS)[-1]["id"], "algorithm": "svm"}
    refused(service.post("/models", json=request), "too_large", "one worker", "least_squares", status=413)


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
