"""Commands that act on this machine. Each imports what it needs, so that all of them start quickly."""

import gc
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Annotated

import typer

from separatrix.common.errors import Refusal

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    database: Annotated[
        str | None, typer.Option(help="A file, :memory:, or a PostgreSQL URL.", show_default="separatrix.db")
    ] = None,
    workers: Annotated[int | None, typer.Option(show_default="1")] = None,
) -> None:
    """Run the service."""
    # Training spreads its own work over the cores. BLAS threads would only compete with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # The service turns it on again. Collecting while libraries load takes a quarter of the start.
    import uvicorn

    from separatrix.common import logs
    from separatrix.settings import Settings
    from separatrix.store.database import Database

    # Worker processes read their settings from the environment.
    given = {"HOST": host, "PORT": port, "DATABASE": database, "WORKERS": workers}
    os.environ.update({f"SEPARATRIX_{name}": str(value) for name, value in given.items() if value is not None})
    with _refusals_shown():
        settings = Settings()
        with closing(Database(settings.database)) as store:
            if store.is_shared:
                store.migrate()  # Migrate before the workers start, so that a wrong address stops the command.
            elif settings.workers > 1:
                raise Refusal("invalid_database", "Workers cannot share :memory:. Use a file, or one worker.")
    with tempfile.TemporaryDirectory(prefix="separatrix-") if settings.workers > 1 else nullcontext() as folder:
        if folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            gc.enable()
        logging.captureWarnings(True)
        uvicorn.run(
            "separatrix.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=logs.CONFIGURATION,
            access_log=False,  # uvicorn's access log would hold users' names and queries.
            server_header=False,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=60,  # A busy worker may be slow to answer, and must not be killed.
        )


@app.command("copy-store")
def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A file, or a PostgreSQL URL.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="The same. It must be new or empty.")],
) -> None:
    """Copy every model, trace, dataset and job to another database."""
    from separatrix.store.copying import copy_store
    from separatrix.store.database import Database

    with _refusals_shown(), closing(Database(source)) as old, closing(Database(target)) as new:
        counts = copy_store(old, new)
    typer.echo(f"Copied. Models: {counts['models']:,}. Datasets: {counts['datasets']:,}.")


@app.command()
def key(database: Annotated[str | None, typer.Option(show_default="separatrix.db")] = None) -> None:
    """Show the API key of the service that runs here."""
    from separatrix.runtime.keys import key_file, read_key
    from separatrix.settings import Settings

    settings = Settings(database=database) if database else Settings()
    if settings.api_key:
        typer.echo(settings.api_key.get_secret_value())
    elif key_file(settings).exists():
        with _refusals_shown():
            typer.echo(read_key(key_file(settings)))
    else:
        typer.echo("There is no key here. One is made when the service is first bound beyond loopback.", err=True)
        raise typer.Exit(1)


@app.command("compile")
def compile_loops() -> None:
    """Compile the training loops now, so that the first start need not."""
    from separatrix.model.warming import fill_disk_cache

    typer.echo("Compiling the training loops. This takes up to a minute, unless they are cached.", err=True)
    fill_disk_cache()


@contextmanager
def _refusals_shown() -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except Refusal as refusal:
        typer.echo(refusal.detail, err=True)
        raise typer.Exit(1) from None
    except ValidationError as error:
        for each in error.errors():
            typer.echo(f"SEPARATRIX_{str(each['loc'][0]).upper()}: {each['msg']}.", err=True)
        raise typer.Exit(2) from None
