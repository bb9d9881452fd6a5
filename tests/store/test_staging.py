"""A large upload is written during its fit, and is a dataset only once its model is stored."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import numpy as np
import pytest
from sqlalchemy import func, select

from separatrix.common.errors import Invalid
from separatrix.store import staging
from separatrix.store.database import Database
from separatrix.store.schema import pieces
from separatrix.workflows import training
from separatrix.workflows.staging import discard_abandoned
from tests.servers import ForkedServer, until
from tests.service import npz, ok, plane

pytestmark = pytest.mark.every_database

RNG = np.random.default_rng(0)
FILE = {"file": npz(x=RNG.normal(size=(8_000, 20)), y=RNG.integers(2, size=8_000))}
QUICK = {"algorithm": "perceptron", "options": '{"max_epochs": 2}'}
ENDLESS = {"algorithm": "batch_perceptron", "options": '{"max_epochs": 1000000000, "schedule": "inverse_sqrt"}'}
SMALL = {"algorithm": "perceptron", "dataset": {"x": [[0], [1]], "y": [0, 1]}}


def staged(database):
    with database.read() as tx:
        return staging.ids(tx)


def piece_count(database):
    with database.read() as tx:
        return tx.scalar(select(func.count()).select_from(pieces))


def during_the_fit(monkeypatch, action):
    """Call `action` with the database once the rows are staged, and then fit."""
    fitted = training.fitted

    def delayed(request, kept, dataset, report):
        until(lambda: staged(dataset.service.database))
        action(dataset.service.database)
        return fitted(request, kept, dataset, report)

    monkeypatch.setattr(training, "fitted", delayed)


@pytest.mark.parametrize(("seconds", "left"), [(0, 0), (600, 1)])
def test_the_rows_are_stored_even_if_another_process_discards_them(api, monkeypatch, seconds, left):
    def sweep(database):
        discard_abandoned(database, seconds)
        assert len(staged(database)) == left

    with monkeypatch.context() as patch:
        during_the_fit(patch, sweep)
        model = ok(api.post("/models", data=QUICK, files=FILE), 201)
    discard_abandoned(api.app.state["service"].database, 0)
    assert ok(api.get(f"/datasets/{model['dataset_id']}"))["rows"] == 8_000
    request = {"dataset_id": model["dataset_id"], "algorithm": "perceptron", "options": {"max_epochs": 2}}
    assert plane(ok(api.post("/models", json=request), 201)) == plane(model)


def test_a_failed_fit_leaves_nothing(api, monkeypatch):
    def fail(database):
        raise Invalid("planted", "The fit failed.")

    during_the_fit(monkeypatch, fail)
    assert api.post("/models", data=QUICK, files=FILE).json()["code"] == "planted"
    assert piece_count(api.app.state["service"].database) == 0


def test_a_long_fit_blocks_no_write_and_its_crash_leaves_nothing(tmp_path, shared_database):
    def train():
        with suppress(httpx.TransportError):
            server.http.post("/models", data=ENDLESS, files=FILE)

    with (
        ThreadPoolExecutor(1) as thread,
        ForkedServer(tmp_path, database=shared_database) as server,
        closing(Database(shared_database)) as database,
    ):
        fit = thread.submit(train)
        until(lambda: staged(database))
        assert ok(server.http.get("/datasets"))["items"] == []
        small = ok(server.http.post("/models", json=SMALL), 201)
        server.http.delete(f"/models/{small['id']}").raise_for_status()
        server.kill()
        fit.result()
        assert piece_count(database) > 0
        server.start()
        assert piece_count(database) == 0
