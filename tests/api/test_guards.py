"""Access, limits, logs and metrics."""

import gzip
import json
import zlib

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from separatrix.api.access import OPEN
from separatrix.cli import app
from separatrix.common.errors import Refusal
from tests.service import THREE_POINTS, app_with, ok, refused, running

REQUEST = {"algorithm": "perceptron", "dataset": THREE_POINTS}
JSON = {"content-type": "application/json"}


def test_with_a_key_every_route_but_the_open_ones_needs_it():
    with running(api_key="sesame") as api:
        for path, methods in ok(api.get("/openapi.json"))["paths"].items():
            for method in methods:
                for headers in {}, {"authorization": "Bearer sesam"}, {"authorization": "Basic sesame"}:
                    assert (api.request(method, path, headers=headers).status_code == 401) == (path not in OPEN)
        assert api.get("/models").headers["www-authenticate"] == "Bearer"
        assert api.get("/static/swagger/swagger-ui.css").is_success
        ok(api.post("/models", json=REQUEST, headers={"authorization": "Bearer sesame", "host": "models.example"}), 201)


def test_an_empty_key_file_is_named_and_never_taken_for_a_key(tmp_path):
    database = str(tmp_path / "store.db")
    (tmp_path / "separatrix.key").write_text("\n")
    shown = CliRunner().invoke(app, ["key", "--database", database])
    assert (shown.exit_code, shown.stdout, "separatrix.key is empty" in shown.stderr) == (1, "", True)
    with pytest.raises(Refusal, match="is empty"):
        app_with(database, host="0.0.0.0")


def test_beyond_loopback_a_key_is_made_once_and_kept_private(tmp_path, capsys):
    database = str(tmp_path / "store.db")
    assert CliRunner().invoke(app, ["key", "--database", database]).exit_code == 1
    with running(database, host="0.0.0.0") as api:
        refused(api.get("/models"), "unauthorized", "separatrix key", status=401)
    log, key = capsys.readouterr().err, CliRunner().invoke(app, ["key", "--database", database]).stdout.strip()
    assert ("separatrix key" in log, key in log, len(key) > 40) == (True, False, True)
    assert (tmp_path / "separatrix.key").stat().st_mode & 0o777 == 0o600
    with running(database, host="0.0.0.0") as api:
        ok(api.get("/models", headers={"authorization": f"Bearer {key}"}))


@pytest.mark.parametrize("settings", [{}, {"host": "0.0.0.0", "local_only": True}])
def test_without_a_key_no_foreign_page_gets_in(settings):
    with running(**settings) as api:
        for host in "rebound.example", "localhost.example:8000", "127.0.0.1.example", "a@localhost":
            refused(api.get("/models", headers={"host": host}), "foreign_host", status=403)
        for origin in "https://page.example", "null", "http://localhost:3000":
            refused(api.post("/models", json=REQUEST, headers={"origin": origin}), "cross_origin", status=403)
        assert api.is_empty()
        for host in "localhost:8000", "127.0.0.1:8000", "[::1]:8000":
            ok(api.post("/models", json=REQUEST, headers={"host": host, "origin": f"http://{host}"}), 201)


def test_a_path_or_url_is_never_opened(api, tmp_path):
    (path := tmp_path / "table.csv").write_text("a,y\n1,p\n2,q\n")
    for name in str(path), path.as_uri():
        refused(api.post("/models", json={"dataset_id": name, "target": "y"}), "dataset_not_found", status=404)
        refused(api.post("/models", files={"file": (None, name)}), "invalid_request", "the file itself")
        refused(api.upload(name), "no_rows")


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_bodies_are_limited_however_they_come(coding, pack):
    body, headers = json.dumps(REQUEST).encode(), JSON | {"content-encoding": coding}
    with running(max_json_bytes=5_000, max_file_bytes=10_000) as api:
        ok(api.post("/models", content=pack(body), headers=headers), 201)
        refused(api.post("/models", content=pack(body)[:-5], headers=headers), "invalid_encoding", status=400)
        large = body + b" " * 5_000
        for content, given in (large, JSON), (iter([large]), JSON), (pack(large), headers):
            refused(api.post("/models", content=content, headers=given), "too_large", "file=@", status=413)
        for file in b"1,2\n" * 3_000, gzip.compress(b"1,2\n" * 3_000):
            refused(api.upload(file), "too_large", "MAX_FILE_BYTES", status=413)


@pytest.mark.parametrize(
    ("setting", "file"),
    [
        ("max_cells", "a,b,y\n1,2,p\n3,4,q\n"),
        ("max_columns", "a,b,c,y\n1,2,3,p\n3,4,5,q\n"),
        ("max_classes", "a,y\n1,p\n2,q\n3,r\n4,s\n"),
        ("max_weights", "a,b,y\n1,2,p\n2,3,q\n3,4,r\n"),
        ("max_sparse_index", "1 4:1\n-1 1:1\n"),
        ("max_nesting", '[{"a": {"b": {"c": 1}}, "y": 1}]'),
    ],
)
def test_each_limit_is_a_setting_that_its_refusal_names(setting, file):
    with running(**{setting: 3}) as api:
        refused(api.upload(file), "too_large", setting.upper(), status=413)
        assert api.is_empty()


def test_models_that_do_not_fit_the_cache_still_predict():
    with running(model_cache_bytes=20_000) as api:
        models = [api.train() for _ in range(5)]
        assert [api.predict(model, [[4, 3]])[0]["score"] for model in models * 2] == [4] * 10
        assert sum(api.app.state.service.models.peek(model["id"]) is not None for model in models) <= 2


def test_logs_and_metrics_of_requests_hold_nothing_of_the_user(capsys):
    with running(access_log=True) as api:
        api.train(THREE_POINTS | {"y": ["secret", "secret", "other"]}, fields={"name": "secret"})
        response = api.get("/models/secret/trace?label=secret", headers={"x-request-id": "abc-1"})
        api.request("SECRET", "/secret")
        metrics = api.get("/metrics").text
    log = capsys.readouterr().err
    assert "secret" not in (log + metrics).lower()
    line = json.loads(log.splitlines()[1])
    assert (line["request_id"], line["route"], line["status"]) == ("abc-1", "/models/{id}/trace", 200)
    assert response.headers["x-request-id"] == "abc-1"
    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    assert any(sample.labels.get("route") == "/models/{id}/trace" for sample in samples)
    assert any(sample.name == "separatrix_fit_seconds_count" and sample.value for sample in samples)
