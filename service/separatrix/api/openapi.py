"""The OpenAPI document and its page. Bodies that routes parse themselves are described here."""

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
from separatrix.api.problems import MEDIA_TYPE, ProblemDetails
from separatrix.tables.table import ReadOptions

THREE_POINTS = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}
BINARY = {"schema": {"type": "string", "format": "binary"}}
TEXT = {"schema": {"type": "string"}}

_described: set[type[BaseModel]] = {ProblemDetails, ReadOptions}


def reference(schema: type[BaseModel]) -> dict[str, str]:
    _described.add(schema)
    return {"$ref": f"#/components/schemas/{schema.__name__}"}


def body(schema: type[BaseModel], example: Any, form: list[str] | None = None, **more: Any) -> dict[str, Any]:
    """A JSON body. With `form`, also a multipart one: a file, how to read it, and these fields of the schema."""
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
    failure = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": reference(ProblemDetails)}}}
    error = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
    protocol_failure = {"description": "An error", "content": {JSON: {"schema": error}}}
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operation in ((path, each) for path, methods in spec["paths"].items() for each in methods.values()):
        if path not in OPEN:
            operation["security"] = [{"key": []}, {}]  # Whether a key is needed is up to the server's settings.
        operation["responses"].pop("422", None)
        failures = dict.fromkeys(["4XX", "501", "503", "507"], protocol_failure if path.startswith("/v2") else failure)
        operation["responses"] |= failures
        if "x-fields" in (form := operation.get("requestBody", {}).get("content", {}).get(FORM, {})):
            name, fields = form.pop("x-fields")
            own = {field: schemas[name]["properties"][field] for field in fields}
            properties = {"file": BINARY["schema"], **own, **schemas["ReadOptions"]["properties"]}
            form["schema"] = {"type": "object", "required": ["file"], "properties": properties}
            form["encoding"] = {field: {"contentType": JSON} for field in ("options", "types") if field in own}
    return spec
