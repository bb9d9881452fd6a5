"""Clients that openapi-python-client and openapi-typescript generate from the served document."""

import importlib
import io
import json
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.servers import require
from tests.service import THREE_POINTS, ok, plane

NODE_MODULES = Path(__file__).parents[2] / "node_modules"
TABLE = b"a,b,y\n3,3,1\n4,3,1\n1,1,-1\n"
# The textbook's (1, 1; -3), at half its learning rate.
PLANE = [0.5, 0.5, -1.5]


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_a_python_client(server, tmp_path, monkeypatch):
    generator = shutil.which("openapi-python-client", path=Path(sys.prefix, "generator", "bin"))
    require(generator, "openapi-python-client (see tests/clients/requirements.txt)")
    (tmp_path / "openapi.json").write_bytes(server.http.get("/openapi.json").content)
    (tmp_path / "config.yml").write_text(json.dumps({"post_hooks": [f"{Path(generator).with_name('ruff')} format ."]}))
    arguments = ["--path=openapi.json", "--config=config.yml", "--meta=none", "--output-path=generated"]
    result = run(tmp_path, generator, "generate", *arguments)
    # It may leave out only what it has no way to send or receive: arrays and pictures.
    report = result.stdout + result.stderr
    assert len(re.findall("^(WARNING|ERROR|Unable)", report, re.M)) == report.count("Unsupported content"), report
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types = (importlib.import_module(f"generated{name}") for name in ("", ".models", ".types"))
    for module in pkgutil.walk_packages(package.__path__, "generated."):
        importlib.import_module(module.name)

    def call(operation, *path, **arguments):
        answer = importlib.import_module(f"generated.api.{operation}").sync_detailed(*path, client=client, **arguments)
        assert answer.status_code < 300, answer.content
        return answer.parsed

    def file():
        return types.File(io.BytesIO(TABLE), "table.csv")

    with package.Client(server.url, httpx_args={"trust_env": False}) as client:
        train = "models.create_model_models_post"
        dataset = models.InlineDataset(**THREE_POINTS)
        assert call(train, body=models.TrainRequest(dataset=dataset)).classes == [-1, 1]

        fields = {"algorithm": models.TrainRequestAlgorithm.PERCEPTRON, "options": models.Options(learning_rate=0.5)}
        model = call(train, body=models.TrainRequest(dataset=dataset, **fields))
        assert plane(model.to_dict()) == PLANE
        assert model.options.to_dict() == ok(server.http.get(f"/models/{model.id}"))["options"]

        model = call(train, body=models.CreateModelModelsPostFilesBody(file(), target="y", header=True, **fields))
        assert plane(model.to_dict()) == PLANE

        for body in (
            models.TrainRequest(dataset=dataset, time_column=False),
            models.CreateModelModelsPostFilesBody(file(), target="y", header=True, time_column="false"),
        ):
            assert call(train, body=body).to_dict()["request"]["time_column"] is False

        for body in models.PredictRequest(x=THREE_POINTS["x"]), models.PredictModelsIdPredictPostFilesBody(file()):
            answer = call("predictions.predict_models_id_predict_post", model.id, body=body)
            assert [row.label for row in answer.predictions] == THREE_POINTS["y"]

        stored = call("datasets.create_dataset_datasets_post", body=models.CreateDatasetDatasetsPostFilesBody(file()))
        for body in (
            models.LabelledData(dataset_id=stored.id),
            models.EvaluateModelModelsIdEvaluatePostFilesBody(file()),
        ):
            assert call("understanding.evaluate_model_models_id_evaluate_post", model.id, body=body).accuracy == 1

        snapshot = call("export_and_import.get_snapshot_models_id_snapshot_get", model.id)
        copy = call("export_and_import.load_snapshot_models_import_post", body=snapshot)
        assert copy.options == model.options


def test_a_typescript_client(server, tmp_path):
    require(shutil.which("node") and NODE_MODULES.is_dir(), "Node.js with the packages of package.json (npm install)")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    (tmp_path / "openapi.json").write_bytes(server.http.get("/openapi.json").content)
    (tmp_path / "client.mts").write_text(
        Path(__file__).with_name("client.ts").read_text().replace("SERVER", server.url)
    )
    run(tmp_path, NODE_MODULES / ".bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    run(tmp_path, NODE_MODULES / ".bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "client.mts")
    answers = json.loads(run(tmp_path, "node", "client.mjs").stdout)
    assert plane(answers["model"]) == plane(answers["fromFile"]) == PLANE
    assert [row["label"] for row in answers["predicted"]["predictions"]] == [1, -1]
    assert answers["evaluation"]["accuracy"] == 1
