"""Connections, transactions and migrations."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.exc import InterfaceError, OperationalError, ProgrammingError, TimeoutError

from separatrix import logs
from separatrix.errors import Conflict, StorageFull, Unavailable
from separatrix.store.checkpoints import Checkpoints
from separatrix.store.engines import MEMORY, engine_for, is_url

_MIGRATIONS = Path(__file__).with_name("migrations")
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")


class Database:
    def __init__(self, location: str) -> None:
        """A file, `:memory:` or a PostgreSQL URL. Nothing is opened or made yet."""
        self.is_sqlite, self.is_shared = not is_url(location), location != MEMORY
        self.file = Path(location).absolute() if self.is_sqlite and self.is_shared else None
        self._location = str(self.file or location)
        self.engine = engine_for(self._location)
        # SQLite has one writer. Queueing here is fair and immediate, where its own waiting polls.
        self._writer = threading.Lock()
        self._checkpoints = Checkpoints(self.engine) if self.file else None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def read_at_one_moment(self) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored when the block ends, or none of it.

        On PostgreSQL several run at once. Each locks the rows that it depends on: a model before its job or dataset.
        """
        if self.is_sqlite:
            with _explained(), self._writer, self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
            if self._checkpoints:
                self._checkpoints.request()
        else:
            with _explained(), self.engine.begin() as connection:
                yield connection

    def migrate(self) -> None:
        """Make the store, or bring it up to date."""
        if self.file and not self.file.exists():  # Opening and closing a live file would drop this process's locks.
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.touch(mode=0o600)
        versions = sorted(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.write() as connection:
            take_turn(connection, "migrations")
            if (version := version_of(connection)) == versions[-1]:
                return  # Importing Alembic would add a fifth to the time of a start.
            if version not in (None, *versions):
                raise Conflict("foreign_store", "The database is that of a later Separatrix, or of another program.")
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "separatrix.store:migrations")
            try:
                command.upgrade(settings, "head")
            except ProgrammingError as error:  # No right to make tables, or another program's are in the way.
                raise Conflict("foreign_store", f"The tables could not be made: {error.orig}") from error

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.stop()
        self.engine.dispose()

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_this_process, (self._location,)


def take_turn(tx: Connection, at: str) -> None:
    """Wait for other transactions that do the same. SQLite's have taken turns already."""
    if tx.dialect.name != "sqlite":
        tx.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"separatrix {at}"))))


def version_of(tx: Connection) -> str | None:
    is_versioned = inspect(tx).has_table("alembic_version")
    return tx.scalar(text("SELECT version_num FROM alembic_version")) if is_versioned else None


@cache
def _of_this_process(location: str) -> Database:
    """The tasks on a cluster's worker share one pool of connections."""
    return Database(location)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError, TimeoutError) as error:
        cause = getattr(error, "orig", error)
        logs.event("database_failed", "error", cause=str(cause))
        if getattr(cause, "sqlite_errorname", getattr(cause, "sqlstate", None)) in _FULL:
            raise StorageFull from error
        raise Unavailable("store_unavailable", "The database is not answering. Try again shortly.") from error
