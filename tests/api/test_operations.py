"""Replacing a model, retrying a training request, the key that only predicts, and metrics by model."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import REGISTRY
from pydantic import ValidationError

from separatrix.runtime.monitoring import OTHER, BoundedCounter
from separatrix.settings import Settings
from separatrix.workflows import training
from tests.servers import until
from tests.service import ASYNC, ENDLESS, QUICK, THREE_POINTS, ok, refused, running, warned

KEY = {"Idempotency-Key": "first"}
MAIN = {"Authorization": "Bearer main"}
LIMITED = {"Authorization": "Bearer limited"}
ROW = {"x": [[4, 3]]}
TENSOR = {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [4, 3]}]}


def move(api, model, name):
    return ok(api.patch(f"/models/{model['id']}", json={"name": name, "replace": True}))


@pytest.mark.every_database
def test_a_model_shows_the_one_that_it_replaced(api):
    old = api.train(fields={"name": "spam"})
    new = api.train()
    assert old["replaced_id"] is None
    moved = move(api, new, "spam")
    assert (moved["replaced_id"], moved["warnings"]) == (old["id"], new["warnings"])
    assert move(api, new, "spam")["replaced_id"] == ok(api.learn(new))["replaced_id"] == old["id"]
    assert ok(api.get("/models"))["items"][0]["replaced_id"] == old["id"]
    assert move(api, new, "eggs")["replaced_id"] is None


@pytest.mark.parametrize(
    ("changes", "fields", "code", "mention"),
    [
        ({"feature_names": ["x1", "size"]}, {}, "columns_changed", "size"),
        ({"feature_names": ["x2", "x1"]}, {}, "columns_changed", "another order"),
        ({}, {"types": {"x2": "category"}}, "columns_changed", "another type"),
        ({"y": ["a", "a", "b"]}, {}, "classes_changed", "-1"),
        ({}, {"positive_label": -1}, "classes_changed", "opposite sign"),
    ],
)
def test_moving_a_name_warns_of_what_its_callers_will_notice(api, changes, fields, code, mention):
    api.train(fields={"name": "spam"})
    new = api.train(THREE_POINTS | changes, fields=fields)
    warnings = warned(move(api, new, "spam"))
    assert warnings.keys() - warned(new).keys() == {code}
    assert mention in warnings[code]
    assert code not in warned(api.read(new))


@pytest.mark.every_database
def test_a_repeated_training_request_gives_the_first_model(api):
    request = QUICK | {"name": "spam"}
    first = ok(api.post("/models", json=request, headers=KEY), 201)
    assert ok(api.post("/models", json=dict(reversed(request.items())), headers=KEY), 201) == first
    assert ok(api.post("/models", json=request, headers=KEY | ASYNC), 202) == first
    refused(api.post("/models", json=QUICK, headers=KEY), "idempotency_key_reused", first["id"])
    refused(api.post("/models", json=request, headers={"Idempotency-Key": "second"}), "name_in_use", status=409)
    api.delete("/models/spam")
    assert ok(api.post("/models", json=QUICK, headers=KEY), 201)["id"] != first["id"]


def test_a_key_covers_the_file_and_how_it_is_read(api):
    file = "a,y\n1,p\n2,q\n"
    fields = {"headers": KEY, "target": "y", "algorithm": "perceptron"}
    assert ok(api.form("/models", file, **fields), 201) == ok(api.form("/models", file, **fields), 201)
    refused(api.form("/models", f"{file}3,q\n", **fields), "idempotency_key_reused")
    refused(api.form("/models", file, decimal=",", **fields), "idempotency_key_reused")


@pytest.mark.every_database
def test_a_repeat_finds_its_job_although_the_queue_is_full(database):
    with running(database, max_queued_jobs=1) as api:
        first = ok(api.post("/models", json=ENDLESS, headers=KEY | ASYNC), 202)
        for headers in KEY | ASYNC, KEY:
            assert ok(api.post("/models", json=ENDLESS, headers=headers), 202)["id"] == first["id"]
        assert api.post("/models", json=ENDLESS, headers=ASYNC | {"Idempotency-Key": "second"}).status_code == 429


@pytest.mark.parametrize("prefer", [{}, ASYNC])
@pytest.mark.every_database
def test_twin_requests_make_one_model(shared_database, monkeypatch, prefer):
    both_admitted = threading.Barrier(2, timeout=30)
    admit = training.admit

    def admit_together(*arguments):
        both_admitted.wait()
        return admit(*arguments)

    def send(_):
        return ok(api.post("/models", json=QUICK | {"name": "spam"}, headers=KEY | prefer), 202 if prefer else 201)

    monkeypatch.setattr(training, "admit", admit_together)
    with running(shared_database) as api, ThreadPoolExecutor(2) as pool:
        first, second = pool.map(send, range(2))
        until(lambda: api.read(first)["status"] == "ready")
        assert send(0)["id"] == first["id"] == second["id"]
        assert len(ok(api.get("/models"))["items"]) == len(ok(api.get("/datasets"))["items"]) == 1


@pytest.mark.parametrize("prefix", ["", "/ml", "/models"])
def test_the_predict_key_only_predicts(prefix):
    with running(api_key="main", predict_key="limited", root_path=prefix) as api:
        ok(api.post(f"{prefix}/models", json=QUICK | {"name": "predict"}, headers=MAIN), 201)
        allowed = set()
        for template, operations in ok(api.get(f"{prefix}/openapi.json"))["paths"].items():
            path = prefix + template.format(id="predict", version=1)
            for method in operations:
                body = TENSOR if path.endswith("infer") else ROW
                status = api.request(method, path, json=body, headers=LIMITED).status_code
                if "security" in operations[method] and status != 403:
                    assert status == 200
                    allowed.add(template.replace("/versions/{version}", ""))
        v2 = {"/v2", "/v2/models/{id}", "/v2/models/{id}/ready", "/v2/models/{id}/infer"}
        assert allowed == {"/models/{id}/predict", *v2}

        path = f"{prefix}/models/predict/predict"
        spellings = ["explain=true", "explain=1", "explain=YES", "%65xplain=on", "explain=0&explain=t", "step=0"]
        for query in spellings:
            refused(api.post(f"{path}?{query}", json=ROW, headers=LIMITED), "predict_only", status=403)
            ok(api.post(f"{path}?{query}", json=ROW, headers=MAIN))
        assert ok(api.post(f"{path}?explain=false", json=ROW, headers=LIMITED)) == ok(
            api.post(path, json=ROW, headers=MAIN)
        )
        for headers in {}, {"Authorization": "Bearer limit"}, {"Authorization": "Basic limited"}:
            refused(api.post(path, json=ROW, headers=headers), "unauthorized", status=401)


@pytest.mark.parametrize("local_only", [False, True])
def test_a_predict_key_alone_makes_a_main_key_necessary(tmp_path, local_only):
    with running(str(tmp_path / "store.db"), predict_key="limited", local_only=local_only) as api:
        refused(api.get("/models"), "unauthorized", status=401)
        refused(api.get("/models", headers=LIMITED), "predict_only", status=403)
        ok(api.get("/models", headers={"Authorization": f"Bearer {(tmp_path / 'separatrix.key').read_text().strip()}"}))


def test_the_two_keys_must_differ():
    with pytest.raises(ValidationError, match="must differ") as error:
        Settings(api_key="hunter2", predict_key="hunter2")
    assert "hunter2" not in str(error.value)


def predicted(model, label):
    return REGISTRY.get_sample_value("separatrix_predictions_total", {"model": model, "class": label}) or 0


def test_metrics_count_rows_by_name_and_class():
    with running() as api:
        dataset = {"x": [[n, 3] for n in range(30)], "y": ['lo"w' if n < 15 else "high" for n in range(30)]}
        model = api.train(dataset, "least_squares")
        unnamed = predicted(OTHER, OTHER)
        api.predict(model, [[1, 3], [29, 3]])
        assert predicted(OTHER, OTHER) == unnamed + 2
        move(api, model, "counted")
        api.predict(model, [[1, 3], [2, 3], [1000, 3]])
        ok(api.post("/models/counted/predict", json={"x": [[29, 3]]}))
        ok(api.post("/v2/models/counted/infer", json=TENSOR))
        ok(api.form("/models/counted/predict", "x1,x2\n1000,3\n2000,3\n20,3\n"))
        assert (predicted("counted", 'lo"w'), predicted("counted", "high")) == (3, 5)
        assert 'separatrix_out_of_range_rows_total{model="counted"} 3.0' in api.get("/metrics").text


def test_series_beyond_the_bound_share_one():
    counter = BoundedCounter("bounded", "", ["model"], most=2)
    for name in "abcdab":
        counter.series(name).inc()
    counts = {name: REGISTRY.get_sample_value("bounded_total", {"model": name}) for name in [*"abcd", OTHER]}
    assert counts == {"a": 2, "b": 2, "c": None, "d": None, OTHER: 2}


def test_workers_share_the_bound(tmp_path, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    workers = []
    for _ in range(2):
        workers.append(BoundedCounter("shared", "", ["model"], most=2))
        REGISTRY.unregister(workers[-1]._counter)
    workers[0].series("a")
    workers[1].series("b")
    for worker in workers:
        assert [worker.series(name) is worker.series(OTHER) for name in "cab"] == [True, False, False]
