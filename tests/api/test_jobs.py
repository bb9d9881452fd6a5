import threading

import pytest

from separatrix.features.feature_map import FeatureMap
from separatrix.workflows import training
from tests.servers import until
from tests.service import ASYNC, ENDLESS, QUICK, THREE_POINTS, ok, plane, refused, running, warned


def queued(api, request):
    response = api.post("/models", json=request, headers=ASYNC)
    model = ok(response, 202)
    assert (model["status"], response.headers["location"]) == ("queued", f"/models/{model['id']}")
    return model


def reaching(api, model, status):
    return until(lambda: (shown := api.read(model))["status"] == status and shown)


@pytest.mark.every_database
def test_a_job_ends_in_the_same_model(api):
    model = reaching(api, queued(api, QUICK | {"name": "later"}), "ready")
    assert (plane(model), model["progress"], model["name"]) == ([1, 1, -3], 1, "later")
    assert api.read(model, "/trace")["total"] == 7
    assert reaching(api, queued(api, {"dataset": THREE_POINTS}), "ready")["algorithm"] == "logistic"


def test_a_queued_upload_is_encoded_once(api, monkeypatch):
    calls, encode = [], FeatureMap.encode
    monkeypatch.setattr(FeatureMap, "encode", lambda *given, **more: calls.append(1) or encode(*given, **more))
    reaching(api, queued(api, QUICK), "ready")
    assert len(calls) == 1


@pytest.mark.every_database
def test_bad_data_is_refused_at_once_and_a_failed_fit_says_why(api):
    refused(api.post("/models", json={"dataset": {"x": [[1]], "y": [1]}}, headers=ASYNC), "one_class")
    assert api.is_empty()
    huge = {"x": [[1e200, 1e200], [1e200, -1e200], [-1e200, 1e200]], "y": [1, -1, -1]}
    model = reaching(api, queued(api, QUICK | {"dataset": huge}), "failed")
    assert model["error"]["code"] == "numeric_overflow"
    refused(api.get(f"/models/{model['id']}/trace"), "model_not_ready", "failed", status=409)


def test_a_crash_in_a_fit_fails_the_model_and_logs_no_data(api, monkeypatch, capsys):
    monkeypatch.setattr(training, "fitted", lambda *_: int("a secret"))
    assert reaching(api, queued(api, QUICK), "failed")["error"]["code"] == "internal_error"
    refused(api.post("/models", json=QUICK), "internal_error", status=500)
    log = capsys.readouterr().err
    assert (log.count("ValueError"), "secret" in log) == (2, False)


@pytest.mark.every_database
def test_the_queue_is_bounded_and_deleting_makes_room(database):
    with running(database, max_queued_jobs=2, job_threads=1) as api:
        first, second = queued(api, ENDLESS), queued(api, QUICK)
        until(lambda: api.read(first)["progress"] > 0)
        response = api.post("/models", json=QUICK, headers=ASYNC)
        refused(response, "queue_full", status=429)
        assert (response.headers["retry-after"], api.read(second)["status"]) == ("5", "queued")
        refused(api.post(f"/models/{first['id']}/predict", json={"x": [[1]]}), "model_not_ready", status=409)
        assert api.delete(f"/models/{first['id']}").status_code == 204
        reaching(api, second, "ready")
        until(lambda: not any(thread.name == "job" for thread in threading.enumerate()))
        assert len(ok(api.get("/datasets"))["items"]) == 1


@pytest.mark.every_database
def test_limits_end_a_fit_with_a_whole_trace(database):
    for limit, reason in ({"max_fit_seconds": 0.05}, "time_limit"), ({"max_trace_bytes": 2000}, "trace_limit"):
        with running(database, **limit) as api:
            model = ok(api.post("/models", json=ENDLESS), 201)
            assert (model["training"]["stop_reason"], "not_converged" in warned(model)) == (reason, True)
            assert plane(api.read(model, "/trace", offset=model["training"]["updates"] - 1)["steps"][0]) == plane(model)


@pytest.mark.every_database
def test_a_name_moves_in_one_step(api):
    old, new = api.train(fields={"name": "spam"}), api.train(algorithm="least_squares")

    def serving():
        return ok(api.post("/models/spam/predict", json={"x": [[1, 1]]}))["model_id"]

    assert serving() == old["id"]
    refused(api.patch(f"/models/{new['id']}", json={"name": "spam"}), "name_in_use", status=409)
    unready = queued(api, ENDLESS)
    refused(
        api.patch(f"/models/{unready['id']}", json={"name": "spam", "replace": True}), "model_not_ready", status=409
    )
    assert ok(api.patch(f"/models/{new['id']}", json={"name": "spam", "replace": True}))["name"] == "spam"
    assert (serving(), api.read(old)["name"]) == (new["id"], None)
    ok(api.patch("/models/spam", json={"name": None}))
    refused(api.get("/models/spam"), "model_not_found", status=404)
