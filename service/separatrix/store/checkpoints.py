"""Moves SQLite's log into its file in the background. A write is safe once it is in the log, and need not wait."""

import threading
from contextlib import suppress

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

PAUSE = 0.5  # Seconds between checkpoints, so that many small writes share one.


class Checkpoints:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._due, self._stopping = engine, threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="checkpoints", daemon=True)
        self._thread.start()

    def request(self) -> None:
        self._due.set()

    def stop(self) -> None:
        self._stopping.set()
        self._due.set()
        self._thread.join()

    def _run(self) -> None:
        while self._due.wait():
            self._due.clear()
            if self._stopping.is_set():
                return
            with suppress(OperationalError), self._engine.connect() as connection:  # On a full disk, the log keeps it.
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
            if self._stopping.wait(PAUSE):
                return
