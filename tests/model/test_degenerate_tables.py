"""Tables that leave a term nothing to learn still give a model that can be read, exported and taught."""

import numpy as np
import polars as pl
import pytest

from tests.model.test_terms import bent
from tests.service import ok

FRAME = bent(120)
TABLES = {
    "two rows": FRAME[:2].with_columns(y=np.arange(2)),
    "a class of one row": FRAME.with_columns(y=np.append(FRAME["y"][1:], 2)),
    "a class for each row": FRAME[:5].with_columns(y=np.array(list("vwxyz"))),
    "only constants": FRAME.with_columns(a=1.5, b=0, gappy=-1, kind=pl.lit("p")),
    "an empty column": FRAME.with_columns(b=None),
    "one filled cell": FRAME.with_columns(b=pl.Series([1.5] + [None] * 119), kind=pl.Series(["p"] + [None] * 119)),
    "one column": FRAME.select("a", "y"),
    "only categories": FRAME.select("kind", "y", sign=pl.col("a") > 0),
    "the label twice": FRAME.with_columns(b=pl.col("y")),
    "huge numbers": FRAME.with_columns(pl.col("a") * 1e140, pl.col("b") + 1e15),
    "tiny numbers": FRAME.with_columns(pl.col("a") * 1e-200, pl.col("b") * 1e-155),
    "an outlier": FRAME.with_columns(a=np.append(FRAME["a"][1:], 1e30)),
    "text and a number": FRAME.select("a", "y", note=pl.format("a note about {} and also {}", "kind", "b")),
}


@pytest.mark.parametrize(("algorithm", "options"), [("auto", {}), ("logistic", {"terms": "pairs"})])
@pytest.mark.parametrize("table", TABLES)
def test_the_model_serves_every_purpose(api, table, algorithm, options):
    file = TABLES[table].write_csv()
    model = ok(api.upload(file, "y", algorithm, options=options), 201)
    path = f"/models/{model['id']}"
    rows = TABLES[table].drop("y").to_dicts()[:10]
    predictions = api.predict(model, rows, explain=True)
    label = model["hyperplanes"][0]["label"]
    for term in api.read(model, "/effects", label=label)["terms"]:
        assert all(point["lower"] <= point["effect"] <= point["upper"] for point in term["points"])
    assert api.get(f"{path}/plot", params={"kind": "effects"}).status_code == 200
    assert api.get(f"{path}/sql").status_code == 200 or "note" in rows[0]
    again = ok(api.upload(file, "y", "logistic", options=model["options"]), 201)
    assert again["hyperplanes"] == model["hyperplanes"]
    copy = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    assert api.predict(copy, rows, explain=True) == predictions
    assert ok(api.form(f"{path}/learn", file))["version"] == 2
    api.read(model, "/effects")
