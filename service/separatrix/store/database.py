"""Connections, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, inspect, select, text
from sqlalchemy.exc import OperationalError

from separatrix import logs
from separatrix.errors import StorageFull, Unavailable

_MIGRATIONS = Path(__file__).with_name("migrations")
_PATIENCE = 120  # Seconds to wait for another writer, which may be storing a large dataset.
_PRAGMAS = [
    "page_size = 16384",
    "journal_mode = WAL",
    "synchronous = FULL",  # What has been acknowledged survives a power cut.
    "foreign_keys = ON",
    "journal_size_limit = 67108864",
]


class Database:
    def __init__(self, location: str) -> None:
        self.engine = _sqlite(location)
        # SQLite has one writer. Queueing here is fair and immediate, where its own waiting polls.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored when the block ends, or none of it."""
        with _explained(), self._writer, self.engine.connect() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        newest = max(path.name for path in (_MIGRATIONS / "versions").glob("[0-9]*.py")).partition("_")[0]
        with self.write() as connection:
            is_versioned = inspect(connection).has_table("alembic_version")
            if is_versioned and connection.scalar(text("SELECT version_num FROM alembic_version")) == newest:
                return  # Importing Alembic would add a fifth to the time of a start.
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "separatrix.store:migrations")
            command.upgrade(settings, "head")

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        self.engine.dispose()


def _sqlite(location: str) -> Engine:
    in_memory = location == ":memory:"
    if not in_memory:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
        if not Path(location).exists():  # Opening and closing a live file would drop this process's locks.
            Path(location).touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=location),
        connect_args={"check_same_thread": False, "isolation_level": None, "timeout": _PATIENCE},
        # A database in memory is its one connection, so its users take turns.
        poolclass=QueuePool,
        pool_size=1 if in_memory else 8,
        max_overflow=0 if in_memory else -1,
        pool_timeout=_PATIENCE,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        logs.event("database_failed", "error", cause=str(error.orig))
        if getattr(error.orig, "sqlite_errorname", None) in (
            "SQLITE_FULL",
            "SQLITE_IOERR_WRITE",
            "SQLITE_IOERR_SHMSIZE",
        ):
            raise StorageFull from error
        raise Unavailable("store_unavailable", "The database is not answering. Try again shortly.") from error
