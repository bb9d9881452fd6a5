import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from separatrix.store import pieces
from separatrix.store.database import Database
from tests.servers import until

COMMIT = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript('DELETE FROM pieces')"


@pytest.fixture
def store(tmp_path):
    with closing(Database(str(tmp_path / "store.db"))) as store:
        store.migrate()
        yield store


def test_no_process_commits_during_a_checkpoint_and_its_own_write_does_not_wait(store):
    def commit_elsewhere():
        return subprocess.run([sys.executable, "-c", COMMIT, store.file], capture_output=True, text=True).stderr

    started = threading.Event()
    finish = threading.Event()

    def pause(statement):
        if "wal_checkpoint" in statement:
            started.set()
            finish.wait(60)

    with store.write() as tx:
        assert tx.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
        store._upkeep._checkpointer.set_trace_callback(pause)
        pieces.put(tx, "owner", "rows", [b"rows"])
    try:
        assert started.wait(60)
        assert "database is locked" in commit_elsewhere()
    finally:
        finish.set()


def test_a_small_write_goes_ahead_of_the_line(store):
    order = []

    def write(small):
        with store.write(small=small):
            order.append(small)

    with ThreadPoolExecutor() as pool, store._slow_writer:  # Large writes queue for this lock.
        large = pool.submit(write, small=False)
        until(large.running)
        pool.submit(write, small=True).result(60)
    assert order == [True, False]
