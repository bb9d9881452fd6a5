"""A model that was stored without statistics is measured on its stored rows."""

import gzip

import numpy as np
import pytest

from tests.formats.test_stored_formats import HERE, stored
from tests.formats.write import send_file
from tests.service import running


def test_released_models_gain_their_effects(tmp_path):
    store = tmp_path / "store.db"
    store.write_bytes(gzip.decompress((HERE / "1" / "store.db.gz").read_bytes()))
    with running(str(store)) as api:
        models = {name: api.read({"id": name}) for name in stored("1", "requests")}
        linear = {name: model for name, model in models.items() if model["hyperplanes"][0]["weights"]}
        assert linear
        for name, model in linear.items():
            effects = api.read(model, "/effects")
            assert {term["columns"][0] for term in effects["terms"]} == {column["name"] for column in model["columns"]}
            rows = send_file(api, f"/models/{name}/predict?explain=true", stored("1", "requests")[name])["predictions"]
            drift = send_file(api, f"/models/{name}/drift", stored("1", "requests")[name])
            assert not drift["drifted"], name
            assert [each["psi"] for each in drift["columns"]] == pytest.approx([0] * len(model["columns"]), abs=0.5), (
                name
            )
            scores = [row["scores"][str(effects["label"])] for row in rows]
            assert effects["baseline"] == pytest.approx(np.mean(scores), abs=1e-9), name
            for row in rows:
                gain = sum(reason["effect"] for reason in row["reasons"])
                assert row["baseline"] + gain == pytest.approx(row["score"], abs=1e-9), name
