"""What any version stored still opens, whole."""

import gzip
import json
from functools import cache
from pathlib import Path

import pytest

from tests.formats.write import accuracy, predictions, send_file, steps
from tests.service import ok, running

HERE = Path(__file__).parent


@cache
def stored(folder, part):
    return json.loads(gzip.decompress((HERE / folder / f"{part}.json.gz").read_bytes()))


MODELS = [(path.name, name) for path in sorted(HERE.glob("[0-9]*")) for name in stored(path.name, "requests")]
pytestmark = pytest.mark.parametrize(("folder", "name"), MODELS)


def assert_predicts_as_before(api, folder, name):
    """Scores are exact. A probability passes through exp, whose last bit is the processor's."""
    actual = predictions(api, name, stored(folder, "requests")[name])
    wanted = stored(folder, "answers")[name]["predictions"]
    assert [row["score"] for row in actual] == [row["score"] for row in wanted]
    for now, before in zip(actual, wanted, strict=True):
        for field, value in before.items():
            assert now[field] == pytest.approx(value)


def test_the_store_predicts_traces_and_learns(folder, name, tmp_path):
    request = stored(folder, "requests")[name]
    wanted = stored(folder, "answers")[name]
    (tmp_path / "store.db").write_bytes(gzip.decompress((HERE / folder / "store.db.gz").read_bytes()))
    with running(str(tmp_path / "store.db")) as api:
        assert_predicts_as_before(api, folder, name)
        assert steps(api, name) == wanted["steps"]
        if "accuracy" in wanted:
            assert accuracy(api, name, request) == wanted["accuracy"]
        if request["learned"]:
            assert send_file(api, f"/models/{name}/learn", request)["version"] == 3


def test_the_snapshot_predicts(folder, name, api):
    snapshot = json.loads((HERE / folder / "snapshots.json").read_text())[name]
    ok(api.post(f"/models/import?name={name}", json=snapshot), 201)
    assert_predicts_as_before(api, folder, name)
