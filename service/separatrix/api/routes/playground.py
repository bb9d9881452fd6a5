"""The playground's files. The page itself uses only the public API."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parents[2] / "playground"
_POLICY = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'"}


def serve_playground(app: FastAPI) -> None:
    app.mount("/static/playground", StaticFiles(directory=_FOLDER))

    @app.get("/", include_in_schema=False)
    async def playground() -> FileResponse:
        return FileResponse(_FOLDER / "index.html", headers=_POLICY)
