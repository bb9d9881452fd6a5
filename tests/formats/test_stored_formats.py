"""What any version stored still opens, whole."""

import gzip
import json
from pathlib import Path

import pytest

from tests.formats.write import FILES, TABLE, answers
from tests.service import ok, running

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)


def expected(folder):
    return json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))


def same(actual, wanted):
    """Scores are exact. A probability passes through exp, whose last bit is the processor's."""
    return all(a == pytest.approx(b) and a["score"] == b["score"] for a, b in zip(actual, wanted, strict=True))


def test_the_store_predicts_traces_and_learns(folder, tmp_path):
    (tmp_path / "store.db").write_bytes(gzip.decompress((folder / "store.db.gz").read_bytes()))
    with running(str(tmp_path / "store.db")) as api:
        for name, wanted in expected(folder).items():
            actual = answers(api, name)
            assert same(actual["predictions"], wanted["predictions"])
            assert actual["steps"] == wanted["steps"]
        assert ok(api.form("/models/lms/learn", TABLE))["version"] == 3


def test_the_snapshots_predict(folder, api):
    for name, snapshot in json.loads((folder / "snapshots.json").read_text()).items():
        ok(api.post(f"/models/import?name={name}", json=snapshot), 201)
        predictions = ok(api.form(f"/models/{name}/predict", FILES[name]))["predictions"]
        assert same(predictions, expected(folder)[name]["predictions"])
