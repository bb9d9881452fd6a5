"""The Open Inference Protocol (KServe's V2, as Triton and MLServer speak it), under /v2."""

from importlib.metadata import version as installed
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field

from separatrix.api.bodies import JSON, read_bytes, validated
from separatrix.api.dispatch import lane_by_size, run_in_lane
from separatrix.api.openapi import BINARY, body
from separatrix.api.parameters import Reference, TheService, find_model
from separatrix.api.routes import health
from separatrix.api.routes.predictions import find_name, for_caller, is_small
from separatrix.api.tensors import InputTensor, encode_tensors, matrix_input, to_bytes
from separatrix.common.documents import parse_json
from separatrix.common.errors import Invalid, NotFound
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Label, Omissible, Schema
from separatrix.model.prediction import Scored
from separatrix.runtime.registry import StoredModel
from separatrix.workflows.prediction import score

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_LABEL_TYPES = {bool: "BOOL", int: "INT64", str: "BYTES"}
_JSON_LENGTH = "Inference-Header-Content-Length"
_OCTETS = "application/octet-stream"
_EXAMPLE = {"inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [4, 3, 1, 1]}]}
_VERSION = {"name": "version", "in": "path", "required": True, "schema": {"type": "string"}, "example": "1"}


class OutputParameters(Schema, extra="ignore"):
    binary_data: bool | None = None
    """Whether the values follow the JSON as bytes. It overrides `binary_data_output`."""


class WantedOutput(Schema, extra="ignore"):
    name: Literal["label", "score", "probabilities"]
    parameters: OutputParameters | None = None


class RequestParameters(Schema, extra="ignore"):
    content_type: str | None = None
    """`pd` says that each input is a column, even if there is only one."""
    binary_data_output: bool = False
    """Whether the values of the outputs follow the JSON as bytes."""


class InferenceRequest(Schema, extra="ignore"):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    """One tensor of any name that holds the rows, or a tensor for each of the model's columns, named for it."""
    outputs: list[WantedOutput] | None = Field(None, max_length=3)
    """By default `label` and `score`. A logistic model also has `probabilities`, with a column for each class."""


class TensorMetadata(Schema):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: Omissible[dict[str, int]] = None
    data: Omissible[list[Label | float]] = None
    """Left out when the values follow the JSON as bytes. `parameters` then gives their `binary_data_size`."""


class InferenceResponse(Schema):
    model_name: str
    model_version: str
    id: Omissible[str] = None
    parameters: Omissible[dict[str, str]] = None
    """`warnings` lists the codes of any warnings, and each one's message is under its code."""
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


_DEFAULT_OUTPUTS = [WantedOutput(name="label"), WantedOutput(name="score")]


async def _versioned(request: Request, service: TheService, id: Reference) -> StoredModel:
    model = await find_model(service, id)
    if request.path_params.get("version", str(model.version)) != str(model.version):
        raise NotFound("version_not_found", f"Only the latest version of a model is served: {model.version}.")
    return model


Versioned = Annotated[StoredModel, Depends(_versioned)]


@router.get("", summary="Describe the server")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(version=installed("separatrix"))


@router.get("/health/live", summary="Whether the process is up")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Whether the store and the compiled code are ready")
def server_ready(service: TheService) -> dict[str, bool]:
    health.ready(service)
    return {"ready": True}


async def model_metadata(id: Reference, model: Versioned) -> ModelMetadata:
    datatype, width = matrix_input(model.preprocessor.feature_map)
    x = TensorMetadata(name="x", datatype=datatype, shape=[-1, width])
    outputs = [
        TensorMetadata(name=name, datatype=kind, shape=_output_shape(model, name, -1))
        for name, kind in _output_types(model).items()
    ]
    return ModelMetadata(name=id, versions=[str(model.version)], inputs=[x], outputs=outputs)


async def model_ready(id: Reference, model: Versioned) -> dict[str, str | bool]:
    return {"name": id, "ready": True}


async def infer(request: Request, service: TheService, id: Reference, model: Versioned) -> Response:
    limits = service.settings
    length = request.headers.get(_JSON_LENGTH)
    content = await read_bytes(request, "max_file_bytes" if length else "max_json_bytes")
    if length and not (length.isascii() and length.isdecimal() and len(length) < 16 and int(length) <= len(content)):
        raise Invalid("invalid_request", f"{_JSON_LENGTH} must be the length of the body's JSON part.")
    limits.check("max_json_bytes", split := int(length or len(content)), "Bytes of JSON in the body")
    name = await find_name(service, model, id)

    def answer() -> Response:
        asked = validated(InferenceRequest, parse_json(content[:split], limits, "the body"))
        is_frame = asked.parameters is not None and asked.parameters.content_type == "pd"
        binary = memoryview(content)[split:]
        encoded = encode_tensors(model.preprocessor.feature_map, asked.inputs, binary, is_frame, limits)
        return _response(id, asked, model, score(model, name, for_caller(request, model, encoded), limits))

    return answer() if is_small(model, len(content)) else await run_in_lane(request, lane_by_size(request), answer)


def _response(name: str, asked: InferenceRequest, model: StoredModel, scored: Scored) -> Response:
    rows = len(scored.decisions.classes)
    reserve("Writing the outputs", object_bytes(rows, model.longest_label))
    datatypes = _output_types(model)
    outputs: list[dict[str, Any]] = []
    binary = []
    for wanted in asked.outputs or _DEFAULT_OUTPUTS:
        values = _output_values(model, scored, wanted.name)
        datatype = datatypes[wanted.name]
        output = {"name": wanted.name, "datatype": datatype, "shape": _output_shape(model, wanted.name, rows)}
        if _is_binary(asked, wanted):
            binary.append(to_bytes(values, datatype))
            outputs.append(output | {"parameters": {"binary_data_size": len(binary[-1])}})
        else:
            outputs.append(output | {"data": values})
    reply: dict[str, Any] = {"model_name": name, "model_version": str(model.version), "outputs": outputs}
    if asked.id is not None:
        reply["id"] = asked.id
    if messages := {warning.code: warning.message for warning in scored.encoded.warnings}:
        reply["parameters"] = {"warnings": ", ".join(messages), **messages}  # The protocol allows no lists here.
    text = orjson.dumps(reply)
    if not binary:
        return Response(text, media_type=JSON)
    return Response(b"".join([text, *binary]), headers={_JSON_LENGTH: str(len(text))}, media_type=_OCTETS)


def _is_binary(asked: InferenceRequest, output: WantedOutput) -> bool:
    if output.parameters and output.parameters.binary_data is not None:
        return output.parameters.binary_data
    return asked.parameters is not None and asked.parameters.binary_data_output


def _output_types(model: StoredModel) -> dict[str, str]:
    types = {"label": _LABEL_TYPES[type(model.preprocessor.classes[0])], "score": "FP64"}
    return types | {"probabilities": "FP64"} if model.algorithm.probabilities else types


def _output_shape(model: StoredModel, name: str, rows: int) -> list[int]:
    return [rows, len(model.preprocessor.classes)] if name == "probabilities" else [rows]


def _output_values(model: StoredModel, scored: Scored, name: str) -> list[Any]:
    classes = model.preprocessor.classes
    if name == "label":
        return [classes[c] for c in scored.decisions.classes.tolist()]
    if name == "score":
        return list(scored.decisions.scores.tolist())
    reserve("Writing the probabilities", object_bytes(len(scored.decisions.classes) * len(classes)))
    probabilities = scored.probabilities()
    if probabilities is None:
        message = f"{model.snapshot.algorithm} gives no probabilities. Train with the algorithm logistic or auto."
        raise Invalid("invalid_request", message)
    return list(probabilities.ravel().tolist())


for _path, _extra in ("/models/{id}", {}), ("/models/{id}/versions/{version}", {"parameters": [_VERSION]}):
    router.get(_path, summary="Describe a model's tensors", openapi_extra=_extra)(model_metadata)
    router.get(f"{_path}/ready", summary="Whether a model can predict", openapi_extra=_extra)(model_ready)
    router.post(
        f"{_path}/infer",
        summary="Predict from tensors",
        response_model=InferenceResponse,
        responses={200: {"content": {_OCTETS: BINARY}}},
        openapi_extra=body(InferenceRequest, _EXAMPLE) | _extra,
    )(infer)
