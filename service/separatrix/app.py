"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from separatrix.api import datasets, health, models, predictions, traces, understanding
from separatrix.api.openapi import document
from separatrix.api.problems import explain_failures
from separatrix.settings import Settings
from separatrix.store.database import Database
from separatrix.workflows.service import Service


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service = app.state.service = Service(settings, Database(settings.database))
        service.start()
        yield
        await asyncio.to_thread(service.stop)

    app = FastAPI(
        title="Separatrix",
        summary="Trains, serves and explains linear classifiers.",
        version=version("separatrix"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    for resource in predictions, models, traces, understanding, datasets, health:
        app.include_router(resource.router)
    explain_failures(app)
    document(app)
    return app
