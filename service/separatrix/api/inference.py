"""The Open Inference Protocol (KServe's V2, as Triton and MLServer speak it), under /v2."""

from importlib.metadata import version as installed
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from separatrix.api import health
from separatrix.api.bodies import JSON, read_bytes, validated
from separatrix.api.openapi import body
from separatrix.api.parameters import Reference, TheService
from separatrix.api.predictions import find_model, is_small
from separatrix.api.tensors import InputTensor, encode_tensor
from separatrix.documents import parse_json
from separatrix.errors import Invalid, NotFound
from separatrix.schema import Label, Omissible, Schema
from separatrix.workflows.model import Model
from separatrix.workflows.prediction import score

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_LABEL_TYPES = {bool: "BOOL", int: "INT64", str: "BYTES"}
_EXAMPLE = {"inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [4, 3, 1, 1]}]}
_VERSION = {"name": "version", "in": "path", "required": True, "schema": {"type": "string"}, "example": "1"}


class WantedOutput(Schema, extra="ignore"):
    name: Literal["label", "score"]


class InferenceRequest(Schema, extra="ignore"):
    id: str | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=1)
    outputs: list[WantedOutput] | None = Field(None, max_length=2)


class TensorMetadata(Schema):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[Label | float]


class InferenceResponse(Schema):
    model_name: str
    model_version: str
    id: Omissible[str] = None
    outputs: list[OutputTensor]


class ModelMetadata(Schema):
    name: str
    versions: list[str]
    platform: str = "separatrix"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(Schema):
    name: str = "separatrix"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


async def _versioned(request: Request, service: TheService, id: Reference) -> Model:
    model = await find_model(service, id)
    if request.path_params.get("version", str(model.version)) != str(model.version):
        raise NotFound("version_not_found", f"Only the latest version of a model is served: {model.version}.")
    return model


Versioned = Annotated[Model, Depends(_versioned)]


@router.get("", summary="Describe the server")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(version=installed("separatrix"))


@router.get("/health/live", summary="Whether the process is up")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Whether the store and the kernels are up")
def server_ready(service: TheService) -> dict[str, bool]:
    health.ready(service)
    return {"ready": True}


async def model_metadata(id: Reference, model: Versioned) -> ModelMetadata:
    x = TensorMetadata(name="x", datatype="FP64", shape=[-1, len(model.recipe.encoding.features)])
    outputs = [TensorMetadata(name=name, datatype=kind, shape=[-1]) for name, kind in _output_types(model).items()]
    return ModelMetadata(name=id, versions=[str(model.version)], inputs=[x], outputs=outputs)


async def model_ready(id: Reference, model: Versioned) -> dict[str, str | bool]:
    return {"name": id, "ready": True}


async def infer(request: Request, service: TheService, id: Reference, model: Versioned) -> Response:
    limits, length = service.settings, request.headers.get("inference-header-content-length")
    content = await read_bytes(request, "max_file_bytes" if length else "max_json_bytes")
    if length and not (length.isascii() and length.isdecimal() and len(length) < 16 and int(length) <= len(content)):
        raise Invalid("invalid_request", "Inference-Header-Content-Length must be the length of the body's JSON part.")
    limits.check("max_json_bytes", split := int(length or len(content)), "Bytes of JSON in the body")

    def answer() -> Response:
        asked = validated(InferenceRequest, parse_json(content[:split], limits, "the body"))
        decisions = score(
            model, encode_tensor(model.recipe.encoding, asked.inputs[0], content[split:], limits)
        ).decisions
        data = {
            "label": [model.recipe.classes[c] for c in decisions.classes.tolist()],
            "score": decisions.scores.tolist(),
        }
        kinds, shape = _output_types(model), [len(decisions.classes)]
        names: list[str] = [output.name for output in asked.outputs] if asked.outputs else list(kinds)
        outputs = [{"name": name, "datatype": kinds[name], "shape": shape, "data": data[name]} for name in names]
        reply: dict[str, Any] = {"model_name": id, "model_version": str(model.version), "outputs": outputs}
        return Response(orjson.dumps(reply if asked.id is None else reply | {"id": asked.id}), media_type=JSON)

    return answer() if is_small(model, len(content)) else await run_in_threadpool(answer)


def _output_types(model: Model) -> dict[str, str]:
    return {"label": _LABEL_TYPES[type(model.recipe.classes[0])], "score": "FP64"}


for _path, _extra in ("/models/{id}", {}), ("/models/{id}/versions/{version}", {"parameters": [_VERSION]}):
    router.get(_path, summary="Describe a model's tensors", openapi_extra=_extra)(model_metadata)
    router.get(f"{_path}/ready", summary="Whether a model can predict", openapi_extra=_extra)(model_ready)
    router.post(
        f"{_path}/infer",
        summary="Predict from tensors",
        response_model=InferenceResponse,
        openapi_extra=body(InferenceRequest, _EXAMPLE) | _extra,
    )(infer)
