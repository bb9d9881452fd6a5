"""What any version stored still opens, whole."""

import gzip
import json
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from tests.formats.write import accuracy, predictions, send_file, steps
from tests.service import ok, running

HERE = Path(__file__).parent


@cache
def stored(folder, part):
    return json.loads(gzip.decompress((HERE / folder / f"{part}.json.gz").read_bytes()))


FOLDERS = sorted(path.name for path in HERE.glob("[0-9]*"))
pytestmark = pytest.mark.parametrize(
    ("folder", "name"), [(folder, name) for folder in FOLDERS for name in stored(folder, "requests")]
)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """For each folder, a service that runs on a copy of its store."""
    with ExitStack() as stack:
        services = {}
        for folder in FOLDERS:
            store = tmp_path_factory.mktemp("stored") / "store.db"
            store.write_bytes(gzip.decompress((HERE / folder / "store.db.gz").read_bytes()))
            services[folder] = stack.enter_context(running(str(store)))
        yield services


def assert_predicts_as_before(api, model, folder, name):
    """Scores are exact. A probability passes through exp, whose last bit is the processor's."""
    actual = predictions(api, model, stored(folder, "requests")[name])
    wanted = stored(folder, "answers")[name]["predictions"]
    assert [row["score"] for row in actual] == [row["score"] for row in wanted]
    for now, before in zip(actual, wanted, strict=True):
        for field, value in before.items():
            assert now[field] == pytest.approx(value)


def test_the_store_predicts_traces_and_learns(services, folder, name):
    api = services[folder]
    request = stored(folder, "requests")[name]
    wanted = stored(folder, "answers")[name]
    assert_predicts_as_before(api, name, folder, name)
    assert steps(api, name) == wanted["steps"]
    if "accuracy" in wanted:
        assert accuracy(api, name, request) == wanted["accuracy"]
    if request["learned"]:
        assert send_file(api, f"/models/{name}/learn", request)["version"] == 3


def test_the_snapshot_predicts(services, folder, name):
    snapshot = json.loads((HERE / folder / "snapshots.json").read_text())[name]
    model = ok(services[folder].post("/models/import", json=snapshot), 201)
    assert_predicts_as_before(services[folder], model["id"], folder, name)
