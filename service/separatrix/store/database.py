"""Connections, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, func, inspect, literal_column, select, text
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError, ProgrammingError, TimeoutError

from separatrix.common import logs
from separatrix.common.errors import Conflict, Refusal, StorageFull, Unavailable
from separatrix.limits import MB
from separatrix.store.engines import MEMORY, engine_for, is_url, pragma
from separatrix.store.failures import DAMAGED, damaged, explain
from separatrix.store.files import GB, Files, release_reserve, size_of
from separatrix.store.schema import metadata
from separatrix.store.upkeep import Upkeep

_MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    def __init__(self, location: str) -> None:
        """Take a file, `:memory:` or a PostgreSQL URL as the location. Nothing is opened or created yet."""
        self.is_sqlite = not is_url(location)
        self.is_shared = location != MEMORY
        self.file = Path(location).absolute() if self.is_sqlite and self.is_shared else None
        self._location = str(self.file or location)
        self.engine = engine_for(self._location)
        # SQLite allows one writer. Waiting on this lock is fair and prompt, whereas SQLite's busy handler polls.
        self._writer = threading.Lock()
        self._slow_writer = threading.Lock()  # Writes that may be large queue here first.
        self._files: Files | None = None
        self._upkeep: Upkeep | None = None
        self._is_checked = False
        self._is_damaged = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained():
            if self._files:
                self._files.check_in_place()
            with self.engine.connect() as connection:
                yield connection

    @contextmanager
    def read_at_one_moment(self) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, small: bool = False, deleting: bool = False, staging: bool = False) -> Iterator[Connection]:
        """Open a write transaction, which commits when the block ends and rolls back if it raises.

        On PostgreSQL several run at once. Each locks the rows that it depends on: a model before its job or dataset.
        On SQLite a `small` write skips the queue of large ones, and a `deleting` write may use the reserved disk space.
        A `staging` write leaves the checkpoint to the write that follows it, which would otherwise wait for that.
        """
        if not self.is_sqlite:
            with self._explained(), self.engine.begin() as connection:
                yield connection
            return
        with self._explained(), nullcontext() if small else self._slow_writer:
            if self._files and self._upkeep:
                with self._write_to_file(self._files, self._upkeep, deleting, staging) as connection:
                    yield connection
            else:
                with self._writer, self._begin() as connection:
                    yield connection

    @contextmanager
    def _begin(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _write_to_file(self, files: Files, upkeep: Upkeep, deleting: bool, staging: bool) -> Iterator[Connection]:
        if self._is_damaged:
            raise damaged()
        files.check_in_place()
        is_low = files.is_low_on_space()
        try:
            with self._writer:
                if is_low and (deleting or files.log_size() > MB / 2):
                    with suppress(sqlite3.OperationalError):  # The write may fit all the same.
                        upkeep.empty_log()
                with self._begin() as connection:
                    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
                    if deleting and is_low:
                        release_reserve(files.path)
                    else:
                        _allocate_for_log(files, size_of(driver))
                        files.fill_reserve()
                    # A store that cannot shrink would keep deleted rows until their pages were used again.
                    overwrite = not (is_low or pragma(driver, "auto_vacuum")) and files.free() > files.size()
                    pragma(driver, f"secure_delete = {'ON' if overwrite else 'FAST'}")
                    yield connection
                    if deleting:
                        upkeep.note_deletion()
                    else:
                        files.allocate(size_of(driver))
            files.check_in_place()
        finally:
            if deleting and is_low:
                upkeep.tidy()  # The space is freed now, so that the next upload can use it.
            elif is_low or not staging:
                upkeep.request()

    def migrate(self) -> None:
        """Make the store, or bring it up to date."""
        if not self.file:
            return self._upgrade()
        try:
            self._open(self.file)
        except StorageFull as error:
            raise StorageFull(detail=f"{self.file}: The disk is too full to open it. Free 2 MB there.") from error
        except Refusal as refusal:
            raise type(refusal)(refusal.code, f"{self.file}: {refusal.detail}") from refusal

    def _open(self, file: Path) -> None:
        if not self._upkeep:
            try:
                self._connect(file)
            except StorageFull:  # Even reading needs disk space, for the index of the log.
                release_reserve(file)
                self._connect(file)
        self._upgrade()
        if self._files and self._upkeep:
            self._upkeep.enable_shrinking()
            with suppress(OSError):
                self._files.fill_reserve()

    def _connect(self, file: Path) -> None:
        try:
            files = Files(file)
            self._upkeep = Upkeep(files, self._writer)
        except (sqlite3.DatabaseError, OSError) as error:
            raise explain(error) or Unavailable("store_unavailable", f"It cannot be opened: {error}.") from error
        self._files = files

    def _upgrade(self) -> None:
        versions = sorted(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.read() as connection:
            version = version_of(connection)
        if version == versions[-1]:
            return  # A full disk allows no write, and importing Alembic would add a fifth to the time of a start.
        # Like a deletion, an upgrade writes little and must work on a full disk, or the store could never be freed.
        with self.write(deleting=version in versions) as connection:
            advisory_lock(connection, "migrations")
            if version_of(connection) not in (None, *versions):
                raise Conflict("foreign_store", "The database is that of a later Separatrix, or of another program.")
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "separatrix.store:migrations")
            try:
                command.upgrade(settings, "head")
            except ProgrammingError as error:  # The user may not make tables, or another program's are in the way.
                raise Conflict("foreign_store", f"The tables could not be made: {error.orig}") from error

    def ping(self) -> None:
        """Raise if the store is unreachable or damaged.

        A ping cannot read the whole store, so damage that any request has found fails every later ping.
        """
        with self.read() as connection:
            if self._files:
                connection.exec_driver_sql("PRAGMA shrink_memory")  # Drop cached pages, to read from the file.
                for table in metadata.sorted_tables:
                    connection.execute(select(func.max(literal_column("rowid"))).select_from(table))
                if not self._is_checked and self._files.size() < GB:
                    self._is_damaged |= connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok"
                    self._is_checked = True
            else:
                connection.execute(select(1))
        if self._is_damaged:
            raise damaged()

    def close(self) -> None:
        self.engine.dispose()
        if self._files and self._upkeep:
            self._upkeep.stop()
            with suppress(OSError):  # The reserve takes back any space that it lent to the log.
                self._files.fill_reserve()
        self._files = None
        self._upkeep = None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, TimeoutError, sqlite3.DatabaseError, OSError) as error:
            cause = getattr(error, "orig", error)
            refusal = explain(cause)
            if not refusal and not isinstance(error, OperationalError | InterfaceError | TimeoutError):
                raise
            logs.event("database_failed", "error", cause=str(cause))
            refusal = refusal or Unavailable("store_unavailable", "The database is not answering. Try again shortly.")
            self._is_damaged |= self.is_sqlite and refusal.code == DAMAGED
            raise refusal from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_this_process, (self._location,)


def _allocate_for_log(files: Files, size: int) -> None:
    """Grow the database file to hold everything in its log, or raise StorageFull.

    The first release could commit more than the file had space for, and deleting rows does not shrink such a log.
    """
    try:
        files.allocate(size)
    except OSError as error:
        raise StorageFull(
            detail="The server's disk is too full for the database to take in its log. Nothing was stored or changed. "
            f"Free {(size - files.size()) // MB + 2} MB there, or move the store with `separatrix copy-store`."
        ) from error


def advisory_lock(tx: Connection, name: str) -> None:
    """Hold PostgreSQL's lock of this name until the transaction ends. SQLite has one writer, and needs none."""
    if tx.dialect.name != "sqlite":
        tx.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"separatrix {name}"))))


def version_of(tx: Connection) -> str | None:
    is_versioned = inspect(tx).has_table("alembic_version")
    return tx.scalar(text("SELECT version_num FROM alembic_version")) if is_versioned else None


@cache
def _of_this_process(location: str) -> Database:
    """Return this process's Database for a location, so that a Dask worker's tasks share one connection pool."""
    return Database(location)
