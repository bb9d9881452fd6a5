"""Creates engines and connections for SQLite and PostgreSQL."""

import re
import sqlite3
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sqlalchemy import Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from separatrix.common.errors import Invalid, NotInstalled

MEMORY = ":memory:"
_TIMEOUT = 120  # Seconds to wait for another writer, which may be storing a large dataset.
LOG_LIMIT = 64 << 20  # Bytes of log that SQLite keeps for the next writes.
_PRAGMAS = [  # None of these changes the file, which may turn out to be another program's.
    "synchronous = FULL",  # What has been acknowledged survives a power cut.
    "fullfsync = ON",  # On macOS, a plain fsync leaves the data in the drive's cache.
    "foreign_keys = ON",
    "secure_delete = FAST",  # ON would log a page of zeros for each one deleted. `Upkeep` removes those pages.
    "wal_autocheckpoint = 0",  # An automatic checkpoint could overlap another worker's commit.
    f"journal_size_limit = {LOG_LIMIT}",
]
_HOSTS = re.compile(r"[\w+]+://(?:[^:/]*(?::[^@]*)?@)?(?P<hosts>[^/?]*)")
_HOST = re.compile(r"(?:\[(?P<address>.+)\]|(?P<name>[^:@]*))(?::(?P<port>\d*))?")


def is_url(location: str) -> bool:
    return "://" in location


def engine_for(location: str) -> Engine:
    return _postgresql(location) if is_url(location) else _sqlite(location)


def connect(location: str, mode: str = "rw") -> sqlite3.Connection:
    """Connect to an SQLite database, without ever creating its file."""
    uri = location if location == MEMORY else f"{Path(location).as_uri()}?mode={mode}"
    connection = sqlite3.connect(uri, _TIMEOUT, isolation_level=None, check_same_thread=False, uri=True)
    try:
        for setting in _PRAGMAS:
            pragma(connection, setting)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def pragma(connection: sqlite3.Connection, statement: str) -> Any:
    rows = connection.execute(f"PRAGMA {statement}").fetchall()
    return rows[0][0] if rows else None


def _sqlite(location: str) -> Engine:
    in_memory = location == MEMORY
    return create_engine(
        "sqlite://",
        creator=lambda: connect(location),
        # An in-memory database exists only within one connection, so callers take turns with it.
        poolclass=QueuePool,
        pool_use_lifo=True,  # A connection drops its cached pages whenever another one has written.
        pool_size=1 if in_memory else 8,
        max_overflow=0 if in_memory else -1,
        pool_timeout=_TIMEOUT,
        hide_parameters=True,
    )


def _split_hosts(location: str) -> tuple[str, dict[str, str]]:
    """Split off the hosts that libpq can parse and SQLAlchemy cannot: a list of hosts, or a socket's directory.

    >>> _split_hosts("postgresql://me@one:5433,[::1],%2Frun/name")
    ('postgresql://me@/name', {'host': 'one,::1,/run', 'port': '5433,,'})
    """
    found = _HOSTS.match(location)
    if not found or not {",", "%"} & set(found["hosts"]):
        return location, {}
    hosts = [_HOST.fullmatch(host) for host in found["hosts"].split(",")]
    if not all(hosts):
        return location, {}
    names = ",".join(unquote(host["address"] or host["name"]) for host in hosts if host)
    ports = ",".join(host["port"] or "" for host in hosts if host)
    rest = location[: found.start("hosts")] + location[found.end("hosts") :]
    return rest, {"host": names} | ({"port": ports} if ports.strip(",") else {})


def _postgresql(location: str) -> Engine:
    wrong = Invalid(
        "invalid_database", "The database must be a file, :memory:, or postgresql://user:password@host/name."
    )
    location, hosts = _split_hosts(location)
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
            # PgBouncer gives each transaction any connection, which may not have a statement that was prepared.
            connect_args={"prepare_threshold": None, **hosts},
            pool_size=5,
            max_overflow=15,
            pool_timeout=_TIMEOUT,
            pool_pre_ping=True,  # No request then fails on a connection that a restart has closed.
            hide_parameters=True,
        )
    except ImportError:
        raise NotInstalled.extra("postgres") from None

    @event.listens_for(engine, "before_cursor_execute", named=True)
    def stream_in_binary(cursor: Any, context: Any, **others: Any) -> None:
        if context and context.execution_options.get("yield_per"):  # Bytes would come as hexadecimal text.
            cursor.format = type(cursor.format).BINARY

    return engine
