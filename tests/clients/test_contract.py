"""schemathesis, seeded and short: no 500, and no answer outside the schema."""

import subprocess
import sys
from pathlib import Path

from tests.service import THREE_POINTS, ok

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def fuzz(server, examples, seed):
    ok(server.http.post("/models", json={"name": "fuzzed", "algorithm": "perceptron", "dataset": THREE_POINTS}), 201)
    # Otherwise nearly every request would end at a 404. Deleting and renaming keep to ids of their own making.
    (server.folder / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path-regex = "models/.id./"\nparameters = { id = "fuzzed", version = "1" }\n'
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--checks", CHECKS]
    command += ["--phases", "examples,fuzzing", "--max-examples", str(examples), "--seed", str(seed)]
    command += ["--suppress-health-check", "all", "--no-shrink"]
    return subprocess.run(command, cwd=server.folder, capture_output=True, text=True)


def test_answers_keep_to_the_schema(server):
    result = fuzz(server, examples=5, seed=1)
    assert result.returncode == 0, result.stdout[-6000:]
    assert "crashed" not in server.log.read_text()


def test_every_documented_example_works(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    for path, method in sorted(((p, m) for p in paths for m in paths[p]), key=lambda pair: pair != ("/models", "post")):
        operation = paths[path][method]
        assert operation["summary"]
        if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            id = ok(api.get("/datasets"))["items"][0]["id"] if path.endswith("/parts") else "three-points"
            response = api.request(method, path.format(id=id, version=2), json=content["example"])
            assert response.is_success, (path, response.text)
