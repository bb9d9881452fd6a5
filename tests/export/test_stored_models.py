"""The models that earlier versions stored are exported with their scores."""

import json

import numpy as np
import polars as pl
import pytest

from tests.export.test_exports import api, check, engine, everywhere
from tests.formats.test_stored_formats import HERE
from tests.service import ok

__all__ = ["api", "engine"]


@everywhere
@pytest.mark.parametrize(("folder", "name"), [("1", "perceptron"), ("3", "na_alone"), ("4", "typed_xlsx")])
def test_a_stored_snapshot_scores_as_in_the_service(api, engine, folder, name):
    rng = np.random.default_rng(0)
    snapshot = json.loads((HERE / folder / "snapshots.json").read_text())[name]
    model = ok(api.post("/models/import", json=snapshot), 201)
    encoding = snapshot["recipe"]["encoding"]
    choices = {column: [*rng.normal(0, 5, 20), np.nan] for column in encoding["columns"]}
    choices |= {column: [*reader["values"], "new", ""] for column, reader in encoding.get("special", {}).items()}
    frame = pl.DataFrame({column: rng.choice(cells, 50) for column, cells in choices.items()}, nan_to_null=True)
    check(api, engine, model, frame)
