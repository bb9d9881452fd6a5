"""How SQLite and PostgreSQL are connected to."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from separatrix.errors import Invalid, NotInstalled

MEMORY = ":memory:"
_PATIENCE = 120  # Seconds to wait for another writer, which may be storing a large dataset.
_PRAGMAS = [
    "page_size = 16384",
    "journal_mode = WAL",
    "synchronous = FULL",  # What has been acknowledged survives a power cut.
    "foreign_keys = ON",
    "wal_autocheckpoint = 16384",  # Pages. Only if `Checkpoints` falls this far behind does a write do its work.
    "journal_size_limit = 67108864",
]


def is_url(location: str) -> bool:
    return "://" in location


def engine_for(location: str) -> Engine:
    return _postgresql(location) if is_url(location) else _sqlite(location)


def _sqlite(location: str) -> Engine:
    in_memory = location == MEMORY

    def connect() -> sqlite3.Connection:
        uri = location if in_memory else f"{Path(location).as_uri()}?mode=rw"  # Never makes a file.
        connection = sqlite3.connect(uri, _PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine(
        "sqlite://",
        creator=connect,
        # A database in memory is its one connection, so its users take turns.
        poolclass=QueuePool,
        pool_size=1 if in_memory else 8,
        max_overflow=0 if in_memory else -1,
        pool_timeout=_PATIENCE,
        hide_parameters=True,
    )


def _postgresql(location: str) -> Engine:
    wrong = Invalid(
        "invalid_database", "The database must be a file, :memory:, or postgresql://user:password@host/name."
    )
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise wrong from None  # The cause may quote the password.
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise wrong
    if "@" in (url.host or ""):  # The rest of the password would be taken for the host, and logged.
        raise Invalid("invalid_database", "In the database's URL, write an @ in the password as %40.")
    try:
        engine = create_engine(
            url.set(
                drivername="postgresql+psycopg", query={"connect_timeout": "10", "client_encoding": "utf8", **url.query}
            ),
            pool_size=5,
            max_overflow=15,
            pool_timeout=_PATIENCE,
            pool_pre_ping=True,  # So that a restart of the server fails no request after it.
            hide_parameters=True,
        )
    except ImportError:
        raise NotInstalled.extra("postgres") from None

    @event.listens_for(engine, "before_cursor_execute")
    def stream_in_binary(
        connection: Any, cursor: Any, statement: str, parameters: Any, context: Any, many: bool
    ) -> None:
        if context and context.execution_options.get("yield_per"):  # Bytes would come as hexadecimal text.
            cursor.format = type(cursor.format).BINARY

    return engine
