"""The OpenAPI document and its page. Bodies that routes parse themselves are described here."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from separatrix.api.access import OPEN
from separatrix.api.bodies import FORM, JSON
from separatrix.api.forms import JSON_FIELDS
from separatrix.api.problems import MEDIA_TYPE, ProblemDetails
from separatrix.tables.table import ReadOptions

THREE_POINTS = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}
BINARY = {"schema": {"type": "string", "format": "binary"}}
TEXT = {"schema": {"type": "string"}}
_REQUEST_ID = {"name": "X-Request-ID", "in": "header", "description": "Names the request in the log.", **TEXT}

_described: set[type[BaseModel]] = {ProblemDetails, ReadOptions}


def reference(schema: type[BaseModel]) -> dict[str, str]:
    _described.add(schema)
    return {"$ref": f"#/components/schemas/{schema.__name__}"}


def body(schema: type[BaseModel], example: Any, form: list[str] | None = None, **more: Any) -> dict[str, Any]:
    """Describe a JSON request body.

    With `form`, also describe a multipart body that holds a file, its read options, and the fields named in `form`.
    """
    content = {JSON: {"schema": reference(schema), "example": example}, **more}
    if form is not None:
        content[FORM] = {"x-fields": (schema.__name__, form)}
    return {"requestBody": {"required": True, "content": content}}


def document(app: FastAPI) -> None:
    """Serve /docs from packaged files, and complete what FastAPI generates."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _complete(generate())

    app.openapi = openapi  # type: ignore[method-assign]
    app.mount("/static/swagger", StaticFiles(directory=str(files("fastapi_swagger") / "resources")))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Separatrix API",
            swagger_js_url="static/swagger/swagger-ui-bundle.js",
            swagger_css_url="static/swagger/swagger-ui.css",
            swagger_favicon_url="static/swagger/favicon-32x32.png",
            swagger_ui_parameters={"validatorUrl": None},
        )


def _complete(spec: dict[str, Any]) -> dict[str, Any]:
    inputs = [(schema, "validation") for schema in sorted(_described, key=lambda schema: schema.__name__)]
    _, definitions = models_json_schema(inputs, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    schemas = spec["components"]["schemas"] = definitions["$defs"] | spec["components"]["schemas"]
    for unused in "HTTPValidationError", "ValidationError":
        schemas.pop(unused, None)
    for schema in _subschemas(list(schemas.values())):
        _suit_generators(schema)
    _merge_options(schemas)
    failure = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": reference(ProblemDetails)}}}
    error = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
    protocol_failure = {"description": "An error", "content": {JSON: {"schema": error}}}
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operation in ((path, each) for path, methods in spec["paths"].items() for each in methods.values()):
        if path not in OPEN:
            operation["security"] = [{"key": []}, {}]  # Whether a key is needed is up to the server's settings.
        # Every route accepts X-Request-ID. Listing it also avoids a bug: for a route with several kinds of body and no
        # optional parameter, openapi-python-client 0.29 writes a module that cannot be imported.
        operation["parameters"] = [*operation.get("parameters", []), _REQUEST_ID]
        operation["responses"].pop("422", None)
        failures = dict.fromkeys(["4XX", "501", "503", "507"], protocol_failure if path.startswith("/v2") else failure)
        operation["responses"] |= failures
        if "x-fields" in (form := operation.get("requestBody", {}).get("content", {}).get(FORM, {})):
            name, fields = form.pop("x-fields")
            own = {field: schemas[name]["properties"][field] for field in fields}
            form |= _form(own | schemas["ReadOptions"]["properties"])
    return spec


def _subschemas(schemas: list[Any]) -> Iterator[dict[str, Any]]:
    """Yield these schemas and every schema nested in them."""
    for schema in schemas:
        if isinstance(schema, dict):
            yield schema
            yield from _subschemas([*schema.get("properties", {}).values(), *schema.get("anyOf", [])])
            yield from _subschemas([schema.get("items"), schema.get("additionalProperties")])


def _suit_generators(schema: dict[str, Any]) -> None:
    # pydantic writes bounds under its own names where a validator wraps the type, as it does for whole numbers.
    for written, keyword in ("ge", "minimum"), ("le", "maximum"):
        if written in schema:
            schema[keyword] = schema.pop(written)
    for field in schema.get("properties", {}).values():
        # Generators name an inline type by its title, and drop the second of two that share one.
        field.pop("title", None)
        # openapi-typescript takes a field with a default for a required one, so the description gives the default.
        if "const" not in field and (default := field.pop("default", None)) not in (None, [], {}):
            field["description"] = f"{field.get('description', '')} By default `{json.dumps(default)}`.".lstrip()


def _merge_options(schemas: dict[str, Any]) -> None:
    """Describe every algorithm's options as one object.

    The field that tells them apart, `algorithm`, is outside the object. Given their union, a generated client reads any
    options as the first member's, and loses the rest.
    """
    union = schemas["TrainRequest"]["properties"]["options"]["anyOf"]
    names = [member["$ref"].rpartition("/")[2] for member in union]
    variants: dict[str, list[dict[str, Any]]] = {}
    for name in names:
        for option, field in schemas[name]["properties"].items():
            variants.setdefault(option, []).append(field)
    schemas["Options"] = {
        "type": "object",
        "description": f"Each algorithm takes some of these. For its own, with their defaults, see {', '.join(names)}.",
        "properties": {option: _any_of(fields) for option, fields in variants.items()},
        "additionalProperties": False,
    }
    for schema in _subschemas(list(schemas.values())):
        if schema.get("anyOf") == union:
            del schema["anyOf"]
            schema["$ref"] = "#/components/schemas/Options"


def _any_of(fields: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a schema that admits whatever any of `fields` admits."""
    if all(field == fields[0] for field in fields):
        return fields[0]
    members = (member for field in fields for member in field.get("anyOf", [field]))
    plain = ({key: value for key, value in member.items() if key != "description"} for member in members)
    distinct = list({json.dumps(member, sort_keys=True): member for member in plain}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _form(fields: dict[str, Any]) -> dict[str, Any]:
    properties = {name: _form_field(name, field) for name, field in fields.items()}
    encoding: dict[str, Any] = {name: {"contentType": JSON} for name in JSON_FIELDS if name in fields}
    # Without `explode`, Swagger UI joins the items of a list with commas, and a column's name may hold one.
    encoding |= {name: {"explode": True} for name, field in properties.items() if field.get("type") == "array"}
    schema = {"type": "object", "required": ["file"], "properties": {"file": BINARY["schema"], **properties}}
    return {"schema": schema, "encoding": encoding}


def _form_field(name: str, field: dict[str, Any]) -> dict[str, Any]:
    """Convert a JSON field's schema to that of a form field, which cannot be null and holds labels as text.

    Its example is empty, which the service reads as absent. Without an example, Swagger UI sends a made-up value.
    """
    members = [member for member in field.get("anyOf", [{}]) if member.get("type") != "null"]
    schema = {key: value for key, value in field.items() if key != "anyOf"}
    schema |= members[0] if len(members) == 1 else TEXT["schema"]
    if schema.get("type") == "array":
        schema.pop("minItems", None)
        return schema | {"items": TEXT["schema"], "examples": [[]]}
    return schema | {"examples": [{} if name in JSON_FIELDS else ""]}
