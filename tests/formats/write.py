"""Keep what this version stores, for every later one to open: `python -m tests.formats.write FOLDER`.

Run it when a stored format changes, into a new folder beside this file. Never rewrite an earlier one.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from tests.service import in_parts, ok, running
from tests.tables.samples import as_csv, customers

TABLE, SPARSE = as_csv(customers(12)), "1 1:3 2:3\n1 1:4 2:3\n-1 1:1 5:1\n"
MODELS = {
    "perceptron": (SPARSE, "", {}),
    "dual_perceptron": (SPARSE, "", {"kernel": {"name": "polynomial"}}),
    "batch_perceptron": (SPARSE, "", {}),
    "pocket": (TABLE, "bought", {}),
    "averaged_perceptron": (TABLE, "city", {"multiclass": "joint", "max_epochs": 2}),
    "lms": (TABLE, "bought", {"max_epochs": 1}),
    "auto": (TABLE, "bought", {}),
}


FILES = {name: file for name, (file, _, _) in MODELS.items()} | {"parts": TABLE}


def answers(api, name):
    return {
        "predictions": ok(api.form(f"/models/{name}/predict", FILES[name]))["predictions"],
        "steps": ok(api.get(f"/models/{name}/trace?limit=20"))["steps"],
    }


def write(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with running(f"{scratch}/store.db") as api:
            for name, (file, target, options) in MODELS.items():
                ok(api.upload(file, target, name, name=name, options=options), 201)
            ok(api.form("/models/lms/learn", TABLE))
            dataset = in_parts(api, [TABLE, TABLE])[-1]["id"]
            request = {"name": "parts", "algorithm": "batch_perceptron", "dataset_id": dataset, "target": "bought"}
            ok(api.post("/models", json=request | {"options": {"max_epochs": 3}}), 201)
            snapshots = {name: ok(api.get(f"/models/{name}/snapshot")) for name in FILES}
            expected = {name: answers(api, name) for name in FILES}
        (folder / "store.db.gz").write_bytes(gzip.compress(Path(scratch, "store.db").read_bytes()))
    (folder / "snapshots.json").write_text(json.dumps(snapshots) + "\n")
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
