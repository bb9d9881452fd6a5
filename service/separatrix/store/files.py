"""Checks on SQLite's files: that they are ours, that they are still in place, and that the disk has room."""

import os
import shutil
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path
from weakref import WeakValueDictionary

from separatrix.common.errors import Conflict, Unavailable
from separatrix.limits import MB
from separatrix.store.engines import connect, pragma
from separatrix.store.failures import damaged

GB = 1024 * MB
_MAGIC = b"SQLite format 3\0"
_TABLES_OF_EVERY_RELEASE = {"alembic_version", "datasets", "models", "pieces", "segments", "chunks", "jobs"}
# Closing any descriptor of a file drops all of this process's locks on it, even SQLite's, so each file is opened once.
_descriptors: WeakValueDictionary[tuple[int, int], "_Descriptor"] = WeakValueDictionary()


class _Descriptor(FileIO):
    _position_lock = threading.Lock()

    def head(self, size: int) -> bytes:
        with self._position_lock:
            self.seek(0)
            return self.read(size)

    def __del__(self) -> None:
        self.close()


class Files:
    """The database, its write-ahead log, and a reserve: a file that holds the space that deleting needs."""

    def __init__(self, path: Path) -> None:
        """Create an empty file if there is none. Refuse a file that is not an intact store, and leave it unchanged."""
        self.path = path
        self._log = Path(f"{path.resolve()}-wal")
        self._reserve = _reserve_of(path)
        self._log_identity: tuple[int, int] | None = None
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._reserve.unlink(missing_ok=True)
            path.touch(mode=0o600)
        self._identity = _identity(path)
        self._file = _descriptors.get(self._identity) or _descriptors.setdefault(
            self._identity, _Descriptor(path, "r+")
        )
        self._check_contents()

    def _check_contents(self) -> None:
        was_used = self._reserve.exists()
        if not self.size():
            if was_used:
                raise damaged("truncated to nothing")
            return
        if not self._is_sqlite():
            raise Conflict("foreign_store", "The file is not an SQLite database. Name another, or restore a backup.")
        # A connection that may write would move another program's log into its file on closing.
        with closing(connect(str(self.path), "ro" if self._log.exists() else "rw")) as connection:
            connection.execute("BEGIN")  # During this transaction, no other worker can shrink the file.
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if tables and not tables >= _TABLES_OF_EVERY_RELEASE:
                raise Conflict("foreign_store", "The file is the SQLite database of another program. Name another.")
            # After a crash, the last pages may be in the log alone.
            missing = size_of(connection) - self.size()
            if missing > self.log_size() or (missing > 0 and pragma(connection, "quick_check(1)") != "ok"):
                raise damaged("truncated")

    def remember_log(self) -> None:
        """Record the log file's identity, for `check_in_place`.

        Call this once a long-lived connection is open, since SQLite deletes the log when the last connection closes.
        """
        self._log_identity = _identity(self._log)

    def check_in_place(self) -> None:
        """Raise if the database or its log was deleted or replaced. SQLite would keep writing to the unlinked file."""
        with suppress(FileNotFoundError):
            if _identity(self.path) == self._identity and _identity(self._log) == self._log_identity:
                if not self._is_sqlite():
                    raise damaged()
                return
        raise Unavailable(
            "store_missing",
            "The database's file or its log was deleted or replaced while the server ran. Restart the server. "
            "If you put a backup in its place, first remove the -wal and -shm files beside it.",
        )

    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def log_size(self) -> int:
        return _size(self._log)

    def free(self) -> int:
        return shutil.disk_usage(self._log.parent).free

    def is_low_on_space(self) -> bool:
        return self.free() < GB

    def allocate(self, size: int) -> None:
        """Grow the database ahead of a checkpoint. If the file could not grow, the log could never be emptied."""
        before = self.size()
        if size > before and sys.platform == "linux":
            try:
                os.posix_fallocate(self._file.fileno(), before, size - before)
            except OSError:
                self._file.truncate(before)
                raise

    def fill_reserve(self) -> None:
        """Grow the reserve file to twice what deleting everything would write to the log.

        A deletion logs about one page for every 256 pages that it frees.
        """
        missing = (1 + self.size() // (128 * MB)) * MB - _size(self._reserve)
        if missing > 0:
            with self._reserve.open("ab") as reserve:
                reserve.write(os.urandom(missing))  # Zeros would take no space on a disk that compresses.

    def _is_sqlite(self) -> bool:
        return self._file.head(len(_MAGIC)) == _MAGIC


def release_reserve(database: Path) -> None:
    with suppress(FileNotFoundError):
        os.truncate(_reserve_of(database), 0)


def _reserve_of(database: Path) -> Path:
    return Path(f"{database.resolve()}-reserve")


def size_of(connection: sqlite3.Connection) -> int:
    """Return the database's size in bytes as this connection sees it, including pages that are only in the log."""
    return int(pragma(connection, "page_count") * pragma(connection, "page_size"))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
