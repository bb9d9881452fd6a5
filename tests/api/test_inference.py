"""The real Triton client, over a socket, and the requests that MLServer's codecs write."""

import json

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service import THREE_POINTS, ok, warned


@pytest.fixture(scope="module")
def triton(server):
    request = {"name": "points", "algorithm": "perceptron", "dataset": THREE_POINTS | {"y": ["spam", "spam", "ham"]}}
    ok(server.http.post("/models", json=request), 201)
    with InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensor(array, binary=True, name="x"):
    return [InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)]


def test_health_and_metadata(triton):
    assert [triton.is_server_live(), triton.is_server_ready(), triton.is_model_ready("points", "1")] == [True] * 3
    assert [triton.is_model_ready("absent"), triton.is_model_ready("points", "2")] == [False] * 2
    assert "binary_tensor_data" in triton.get_server_metadata()["extensions"]
    assert triton.get_model_metadata("points")["inputs"] == [{"name": "x", "datatype": "FP64", "shape": [-1, 2]}]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_inference(triton, binary, kind, compression):
    inputs = tensor(np.array([[4, 3], [1, 1]], kind), binary)
    result = triton.infer("points", inputs, request_id="7", request_compression_algorithm=compression)
    assert (result.as_numpy("label").tolist(), result.as_numpy("score").tolist()) == ([b"spam", b"ham"], [4, -1])
    assert result.get_response()["id"] == "7"


@pytest.mark.parametrize("binary", [True, False])
def test_strings_are_a_table_s_own_columns(triton, server, binary):
    model = ok(server.http.post("/models", files={"file": b"a,kind,y\n1,p,0\n2,q,1\n"}, data={"target": "y"}), 201)
    inputs = tensor(np.array([["2.0", "q"], ["", "p"]], object), binary)
    result = triton.infer(model["id"], inputs, outputs=[InferRequestedOutput("label")])
    assert (result.as_numpy("label").tolist(), result.as_numpy("score")) == ([1, 0], None)


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [("absent", [[1.0, 1]], "No model"), ("points", [[1.0]], "needs 2"), ("points", [[1, np.nan]], "finite")],
)
def test_errors_reach_the_client(triton, model, x, message):
    with pytest.raises(InferenceServerException, match=message):
        triton.infer(model, tensor(np.array(x)))


def test_nested_data_as_the_kserve_client_sends_it(triton, server):
    request = {"model_name": "points", "inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [[1, 2]]}]}
    reply = ok(server.http.post("/v2/models/points/versions/1/infer", json=request))
    assert (reply["model_name"], reply["outputs"][0]["data"]) == ("points", ["spam"])
    assert ok(server.http.get("/v2/health/live")) == {"live": True}


TABLE = """size,count,kind,ripe,day,y
1.5,3,p,True,2024-01-05,no
2.5,1,q,False,2024-02-01,sí
0.5,7,p,False,2024-01-20,no
4.5,2,q,True,2024-03-09,sí
"""
ROWS = [[1.5, 3, "p", True, "2024-01-05"], [None, 4, "q", False, "2024-03-01"]]


def written(name, datatype, data, content_type=None, shape=(2, 1)):
    parameters = {"parameters": {"content_type": content_type}} if content_type else {}
    return {"name": name, "shape": shape, "datatype": datatype, "data": data} | parameters


# What the PandasCodec of MLServer 1.7.0 writes for ROWS, from a frame whose columns are in another order.
FRAME = [
    written("ripe", "BOOL", [True, False]),
    written("kind", "BYTES", ["p", "q"], "str"),
    written("size", "FP64", [1.5, None]),
    written("count", "INT64", [3, 4]),
    written("day", "BYTES", ["2024-01-05", "2024-03-01"], "str"),
]


def replacing(column):
    return [column if each["name"] == column["name"] else each for each in FRAME]


@pytest.fixture(scope="module")
def models(triton, server):
    tables = {"mixed": TABLE, "texts": "text,y\na b,0\nc d,1\n", "flags": "a,b,y\nTrue,False,0\nFalse,True,1\n"}
    for name, table in tables.items():
        fields = {"name": name, "target": "y", "algorithm": "least_squares"}
        fields |= {"types": '{"text": "text"}'} if name == "texts" else {}
        ok(server.http.post("/models", files={"file": table.encode()}, data=fields), 201)


def predicted(server, model, rows):
    """The labels, scores and warnings of /predict."""
    answer = ok(server.http.post(f"/models/{model}/predict", json={"x": rows}))
    return *([row[field] for row in answer["predictions"]] for field in ("label", "score")), warned(answer)


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("model", "content_type", "inputs", "rows"),
    [
        ("points", "np", [written("input-1", "FP64", [4.0, 3.0, 1.0, 1.0], "np", [2, 2])], [[4, 3], [1, 1]]),
        ("points", "np", [written("input-1", "FP64", [4.0, None], "np", [1, 2])], [[4, None]]),
        ("points", "np", [written("input-1", "BOOL", [True, False], "np", [1, 2])], [[1, 0]]),
        ("flags", "np", [written("input-1", "BOOL", [True, False], "np", [1, 2])], [[True, False]]),
        ("mixed", "np", [written("input-1", "BYTES", ROWS[0], "np", [1, 5])], ROWS[:1]),
        ("texts", "str", [written("input-1", "BYTES", ["a b", "c"], "str")], [["a b"], ["c"]]),
        ("texts", "pd", [written("Text", "BYTES", ["a b", "c"], "str")], [["a b"], ["c"]]),
        ("texts", None, [written("any", "BYTES", ["a b", "c"], shape=[2])], [["a b"], ["c"]]),
        ("points", None, [written("any", "INT32", [4, 3], shape=[2])], [[4, 3]]),
        ("points", "pd", [written("x2", "BOOL", [True, False]), written("x1", "INT64", [4, 1])], [[4, 1], [1, 0]]),
        ("mixed", "pd", FRAME, ROWS),
        ("mixed", "pd", [*FRAME, written("id", "INT64", [8, 9])], ROWS),
        ("mixed", None, [column | {"shape": [2]} for column in FRAME], ROWS),
        ("mixed", None, replacing(written("kind", "BYTES", ["cA==", "cQ=="], "base64")), ROWS),
        (
            "mixed",
            None,
            replacing(written("day", "BYTES", ["2024-01-05T00:00:00", "2024-03-01T00:00:00"], "datetime")),
            ROWS,
        ),
        (
            "mixed",
            "pd",
            replacing(written("kind", "BYTES", ['"p"', "7"], "pd_json")),
            [ROWS[0], [None, 4, 7, False, "2024-03-01"]],
        ),
    ],
)
def test_mlserver_s_codecs_get_what_predict_gives(server, model, content_type, inputs, rows):
    request = {"parameters": {"content_type": content_type}, "inputs": inputs}
    reply = ok(server.http.post(f"/v2/models/{model}/infer", json=request))
    labels, scores, warnings = predicted(server, model, rows)
    assert [output["data"] for output in reply["outputs"]] == [labels, scores]
    assert reply.get("parameters") == ({"warnings": ", ".join(warnings), **warnings} if warnings else None)


@pytest.mark.usefixtures("models")
def test_binary_and_json_columns_in_one_request(triton, server):
    inputs = tensor(np.array([1.5, np.nan], np.float32), name="size")
    inputs += tensor(np.array([["p"], ["q"]], object), name="kind")
    inputs += tensor(np.array([3, 4]), binary=False, name="count")
    inputs += tensor(np.array([True, False]), name="ripe")
    inputs += tensor(np.array(["2024-01-05", "2024-03-01"], object), name="day")
    result = triton.infer("mixed", inputs)
    labels, scores, _ = predicted(server, "mixed", ROWS)
    assert [label.decode() for label in result.as_numpy("label")] == labels == ["no", "sí"]
    assert result.as_numpy("score").tolist() == scores
    assert result.get_response()["parameters"]["warnings"] == "missing_values"


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("y", [[True, True, False], [2**62, 2**62, -1]])
def test_each_output_is_binary_or_json_as_asked(triton, server, y, binary):
    model = ok(server.http.post("/models", json={"algorithm": "perceptron", "dataset": THREE_POINTS | {"y": y}}), 201)
    outputs = [InferRequestedOutput("score", binary_data=not binary), InferRequestedOutput("label", binary_data=binary)]
    result = triton.infer(model["id"], tensor(np.array([[4, 3], [1, 1]])), outputs=outputs)
    assert ["data" in output for output in result.get_response()["outputs"]] == [binary, not binary]
    assert result.as_numpy("label").tolist() == y[1:]
    assert result.as_numpy("score").tolist() == [4, -1]


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("inputs", "binary", "message"),
    [
        (FRAME[1:], b"", "lacks"),
        (FRAME[:1], b"", "lacks"),
        ([*FRAME, FRAME[0]], b"", "repeat"),
        (replacing(written("count", "INT64", [3], shape=[1])), b"", "needs [2] or [2, 1]"),
        (replacing(written("count", "INT64", [3])), b"", "does not fill"),
        (replacing(written("count", "INT64", [3, "4"])), b"", "must be INT64"),
        (replacing(written("kind", "BYTES", ["p", {}])), b"", "must be BYTES"),
        (replacing(written("kind", "BYTES", ["p", "q"], "base64")), b"", "base64"),
        (replacing(written("kind", "BYTES", ["p", "q"], "pickle")), b"", "content_type"),
        (replacing(written("kind", "BYTES", None)), bytes(12), "not 2 whole strings"),
        (replacing(written("size", "FP64", None)), np.array([1, np.inf]).tobytes(), "infinity"),
        (replacing(written("size", "FP64", None) | {"parameters": {"binary_data_size": 16}}), bytes(8), "ends before"),
        (FRAME, bytes(8), "belong to no input"),
    ],
)
def test_tensors_that_do_not_fit_are_refused(server, inputs, binary, message):
    text = json.dumps({"inputs": inputs}).encode()
    headers = {"Inference-Header-Content-Length": str(len(text))}
    assert (
        message in ok(server.http.post("/v2/models/mixed/infer", content=text + binary, headers=headers), 400)["error"]
    )
