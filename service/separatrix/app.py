"""The application factory, which assembles the routes, the middleware and the background job runner."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI

from separatrix.api.dispatch import AdmissionMiddleware
from separatrix.api.middleware import AccessMiddleware
from separatrix.api.openapi import document
from separatrix.api.parameters import check_query
from separatrix.api.problems import explain_failures
from separatrix.api.routes import (
    algorithms,
    analysis,
    datasets,
    drift,
    effects,
    evaluation,
    export,
    feedback,
    health,
    inference,
    models,
    predictions,
    traces,
)
from separatrix.api.routes.playground import serve_playground
from separatrix.api.shortcut import Shortcut
from separatrix.api.upgrades import decline_upgrades
from separatrix.common import logs
from separatrix.runtime.keys import required_key
from separatrix.runtime.service import Service
from separatrix.runtime.workers import exit_with_parent
from separatrix.settings import Settings
from separatrix.store.database import Database
from separatrix.workflows.jobs import Runner


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    key = required_key(settings)
    decline_upgrades()
    exit_with_parent(grace_seconds=2 * settings.drain_seconds)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service = app.state.service = Service(settings, Database(settings.database))
        service.start()
        (runner := Runner(service)).start()
        if key and not settings.api_key:
            commands = "`separatrix key` shows it, or under Compose `docker compose exec separatrix separatrix key`"
            logs.event("key_required", message=f"Requests need an API key. {commands}.")
        yield
        await asyncio.to_thread(runner.stop)
        await asyncio.to_thread(service.stop)

    app = FastAPI(
        title="Separatrix",
        summary="Trains, serves and explains linear classifiers.",
        version=version("separatrix"),
        lifespan=lifespan,
        dependencies=[Depends(check_query)],
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Telemetry would leak users' data.
    )
    app.state.has_key = key is not None
    model_resources = predictions, models, feedback, traces, analysis, evaluation, drift, effects, export
    for resource in *model_resources, datasets, algorithms, inference, health:
        app.include_router(resource.router)
    explain_failures(app)
    document(app)
    serve_playground(app)
    app.add_middleware(Shortcut, routers=[predictions.router, feedback.router])
    app.add_middleware(AdmissionMiddleware)
    app.add_middleware(AccessMiddleware, key=key, settings=settings)
    return app
