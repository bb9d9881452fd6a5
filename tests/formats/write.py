"""Keep what this version stores, for every later one to open: `python -m tests.formats.write FOLDER`.

Run it when a stored format or the reading of files changes, into a new folder beside this file. Never rewrite an
earlier one. A folder holds the store, the snapshots, the requests that were sent to each model, and their answers.
"""

import base64
import gzip
import json
import sys
import tempfile
from pathlib import Path

from tests.formats.models import SAMPLES, TABLE, Sample
from tests.service import in_parts, ok, running

# The later rows bring words and categories that join the model.
_FIRST_ROWS = "note,kind,size,y\nsee you at noon,chat,3,ham\nfree prize,offer,9,spam\n"
_LATER_ROWS = "note,kind,size,y\nfree lunch at one,invite,8,ham\nclaim your parcel,notice,2,spam\n"


def request_of(sample):
    content = sample.file.encode() if isinstance(sample.file, str) else sample.file
    return {"file": base64.b64encode(content).decode(), "rows": sample.rows, "learned": sample.learned}


def send_file(api, path, request):
    return ok(api.form(path, base64.b64decode(request["file"])))


def predictions(api, name, request):
    """The predictions for the model's own file, and then those for its JSON rows."""
    of_file = send_file(api, f"/models/{name}/predict", request)["predictions"]
    return of_file + (api.predict({"id": name}, request["rows"]) if request["rows"] else [])


def steps(api, name):
    return ok(api.get(f"/models/{name}/trace?limit=20"))["steps"]


def accuracy(api, name, request):
    return send_file(api, f"/models/{name}/evaluate", request)["accuracy"]


def train(api):
    """Train every sample, and return the requests for each."""
    requests = {name: request_of(sample) for name, sample in (SAMPLES | {"parts": Sample(TABLE)}).items()}
    for name, sample in SAMPLES.items():
        ok(api.upload(sample.file, sample.target, sample.algorithm, name=name, options=sample.options), 201)
        if sample.learned:
            send_file(api, f"/models/{name}/learn", requests[name])
    dataset = in_parts(api, [TABLE, TABLE])[-1]["id"]
    fields = {"name": "parts", "algorithm": "batch_perceptron", "dataset_id": dataset, "target": "bought"}
    ok(api.post("/models", json=fields | {"options": {"max_epochs": 3}}), 201)
    fields = {"name": "grown", "types": {"note": "text", "kind": "category"}}
    ok(api.upload(_FIRST_ROWS, "y", "averaged_perceptron", **fields), 201)
    requests["grown"] = request_of(Sample(_LATER_ROWS, learned=True))
    send_file(api, "/models/grown/learn", requests["grown"])
    return requests


def write(folder):
    with tempfile.TemporaryDirectory() as scratch:
        with running(f"{scratch}/store.db") as api:
            requests = train(api)
            snapshots = {name: ok(api.get(f"/models/{name}/snapshot")) for name in requests}
            answers = {
                name: {
                    "predictions": predictions(api, name, request),
                    "steps": steps(api, name),
                    "accuracy": accuracy(api, name, request),
                }
                for name, request in requests.items()
            }
        folder.mkdir()
        (folder / "store.db.gz").write_bytes(gzip.compress(Path(scratch, "store.db").read_bytes()))
    (folder / "snapshots.json").write_text(json.dumps(snapshots) + "\n")
    (folder / "requests.json.gz").write_bytes(gzip.compress(json.dumps(requests).encode()))
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
