"""The real Triton client, over a socket."""

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service import THREE_POINTS, ok


@pytest.fixture(scope="module")
def triton(server):
    request = {"name": "points", "algorithm": "perceptron", "dataset": THREE_POINTS | {"y": ["spam", "spam", "ham"]}}
    ok(server.http.post("/models", json=request), 201)
    with InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensor(array, binary=True):
    return [InferInput("x", array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)]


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
    assert (result.as_numpy("label").tolist(), result.as_numpy("score").tolist()) == (["spam", "ham"], [4, -1])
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
