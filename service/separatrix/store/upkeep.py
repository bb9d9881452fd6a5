"""Moves SQLite's log into its file, and gives the space of deleted rows back to the disk.

A write is safe once it is in the log, so a thread does both in the background.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from separatrix.common import logs
from separatrix.common.errors import Refusal
from separatrix.limits import MB
from separatrix.store.engines import LOG_LIMIT, connect, pragma
from separatrix.store.files import GB, Files, release_reserve, size_of

PAUSE = 0.5  # Seconds between checkpoints, so that many small writes share one.
_READER_WAIT = 2  # Seconds to wait for readers to release the log when the disk is nearly full.


class Upkeep:
    def __init__(self, files: Files, writer: threading.Lock) -> None:
        """Start the upkeep thread. `writer` is this process's write lock, and also guards the two connections here."""
        self._files = files
        self._writer = writer
        self._connection = connect(str(files.path))
        if not files.size():
            pragma(self._connection, "page_size = 16384")
            pragma(self._connection, "auto_vacuum = INCREMENTAL")
        pragma(self._connection, "journal_mode = WAL")
        pragma(self._connection, "schema_version")  # The first read opens the log.
        files.remember_log()
        self._checkpointer = connect(str(files.path))
        self._log_has_deleted_rows = False
        self._due = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)
        self._thread.start()

    def request(self) -> None:
        self._due.set()

    def note_deletion(self) -> None:
        """Record that the log holds deleted rows, so that `tidy` empties it. The caller must hold the write lock."""
        self._log_has_deleted_rows = True

    def stop(self) -> None:
        self._stopping.set()
        self._due.set()
        self._thread.join()
        self._checkpointer.close()
        self._connection.close()

    def empty_log(self) -> None:
        """Checkpoint and truncate the log, unless readers block that. The caller must hold the write lock."""
        deadline = time.monotonic() + (_READER_WAIT if self._files.free() < LOG_LIMIT else 0)
        while not self._checkpoint():
            if time.monotonic() >= deadline:
                return
            time.sleep(0.01)
        # The first commit after a whole checkpoint starts the log again and cuts it to the limit. A TRUNCATE
        # checkpoint would too, but when it cannot get the write lock, it goes on without it.
        pragma(self._connection, "journal_size_limit = 0")
        try:
            pragma(self._connection, "user_version = 0")
        finally:
            pragma(self._connection, f"journal_size_limit = {LOG_LIMIT}")
        self._log_has_deleted_rows &= self._files.log_size() >= 2 * pragma(self._connection, "page_size")

    def tidy(self) -> None:
        """Checkpoint, and shrink the file in steps that writes can come between. What fails is left for next time."""
        with _logged():
            self._files.check_in_place()
            with self._writer:
                self._checkpoint()
                has_free_pages = pragma(self._connection, "freelist_count") > 0
            if has_free_pages:
                self.enable_shrinking()
            while has_free_pages and not self._stopping.is_set() and self._shrink():
                time.sleep(0.001)  # Pause, or the threads that wait for the lock would never get it.
            with self._writer:
                is_in_the_way = self._files.log_size() > MB and self._files.is_low_on_space()
                if has_free_pages or is_in_the_way or self._log_has_deleted_rows:
                    self.empty_log()
        with suppress(OSError), self._writer:
            self._files.fill_reserve()

    def enable_shrinking(self) -> None:
        """Rewrite a store that was made without `auto_vacuum`, if that is quick and there is space for it."""
        with _logged(), self._writer:
            connection = self._connection
            used = size_of(connection) - pragma(connection, "freelist_count") * pragma(connection, "page_size")
            if pragma(connection, "auto_vacuum") or used > GB:
                return
            self.empty_log()
            release_reserve(self._files.path)
            if self._files.free() > 1.01 * used + MB / 8:
                pragma(connection, "auto_vacuum = INCREMENTAL")
                connection.execute("VACUUM")
                self.empty_log()

    def _shrink(self) -> bool:
        """Move pages from the end of the file over deleted ones. Return whether there were any."""
        with self._writer:
            connection = self._connection
            if not (pragma(connection, "auto_vacuum") and pragma(connection, "freelist_count")):
                return False
            if self._files.is_low_on_space():
                self.empty_log()
                release_reserve(self._files.path)
            # Moving a page also changes those that point to it.
            step = min(self._files.free() // 4, 16 * MB) // pragma(connection, "page_size")
            connection.executescript(f"PRAGMA incremental_vacuum({max(step, 1)})")
            self._checkpoint()
            return True

    def _checkpoint(self) -> bool:
        """Run a checkpoint, and return whether the whole log is now in the database file.

        Before 3.51.3, SQLite can corrupt the file if a commit overlaps a checkpoint. So one connection holds the write
        lock, which binds every process, while the other checkpoints.
        """
        self._connection.execute("BEGIN IMMEDIATE")
        try:
            busy, logged, moved = self._checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        finally:
            self._connection.rollback()
        return bool(not busy and logged == moved)

    def _run(self) -> None:
        while self._due.wait():
            self._due.clear()
            if self._stopping.is_set():
                return
            self.tidy()
            if self._stopping.wait(PAUSE):
                return


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError, Refusal) as error:
        logs.event("upkeep_failed", "warning", cause=str(error))
