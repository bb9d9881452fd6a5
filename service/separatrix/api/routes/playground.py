"""The playground's files. The page itself uses only the public API."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parents[2] / "playground"
_POLICY = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'"}
# A browser must ask before it uses a file again, or after an upgrade it would mix old modules with new ones.
_REVALIDATE = {"Cache-Control": "no-cache"}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def serve_playground(app: FastAPI) -> None:
    # Windows takes these from its registry, where they are often text/plain. A browser would then refuse the files.
    for suffix, media_type in (".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml"):
        mimetypes.add_type(media_type, suffix)
    app.mount("/static/playground", _Files(directory=_FOLDER))

    @app.get("/", include_in_schema=False)
    async def playground() -> FileResponse:
        return FileResponse(_FOLDER / "index.html", headers=_POLICY | _REVALIDATE)
