import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from separatrix.common.errors import Refusal
from separatrix.store import pieces
from separatrix.store.database import Database
from tests.service import ok, refused, running

PAGE = 16384


def make_store(file):
    with closing(Database(str(file))) as store:
        store.migrate()
        with store.write() as tx:
            pieces.put(tx, "owner", "rows", [b"x" * 40 * PAGE])
    return file


def refusal_of(file):
    with closing(Database(str(file))) as store, pytest.raises(Refusal) as caught:
        store.migrate()
    return caught.value.detail


def zero(file, first, pages):
    """In another process, since closing the file here would drop SQLite's locks."""
    place = [f"of={file}", f"bs={PAGE}", f"seek={first}", f"count={pages}"]
    subprocess.run(["dd", "if=/dev/zero", "conv=notrunc", *place], check=True, capture_output=True)


@pytest.mark.parametrize("size", [0, 50, PAGE, 30 * PAGE + 7, -100])
def test_a_truncated_file_is_named(tmp_path, size):
    file = make_store(tmp_path / "store.db")
    os.truncate(file, size % file.stat().st_size)
    assert "truncated" in refusal_of(file)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE notes (text)",
        "PRAGMA journal_mode = WAL; CREATE TABLE models (id)",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0002')",
    ],
)
def test_the_database_of_another_program_is_left_untouched(tmp_path, script):
    with closing(sqlite3.connect(file := tmp_path / "other.db")) as other:
        other.executescript(script)
    before = file.read_bytes()
    assert "another program" in refusal_of(file)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {file: before}


def test_a_read_only_disk_is_named(disk):
    file = make_store(disk / "store.db")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert "read-only" in refusal_of(file)
    assert "read-only" in refusal_of(disk / "new.db")


def test_a_folder_is_named(tmp_path):
    assert "directory" in refusal_of(tmp_path)


def test_serve_stops_with_one_line(tmp_path):
    (file := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    command = [sys.executable, "-m", "separatrix", "serve", "--database", file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    [line] = (result.stdout + result.stderr).splitlines()
    assert result.returncode == 1
    assert line.startswith(f"{file}: The file is not an SQLite database.")


def test_zeroed_pages_fail_requests_and_readiness(tmp_path):
    with running(str(file := tmp_path / "store.db")) as api:
        api.train()
    with closing(sqlite3.connect(file)) as store:
        [root] = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'models'").fetchone()
    zero(file, root - 1, 1)
    with running(str(file)) as api:
        api.app.state.service.warm.wait()
        for response in api.get("/models"), api.get("/ready"), api.ask():
            refused(response, "store_damaged", "backup", status=503)


def test_damage_deep_in_a_value_is_found_before_anyone_reads_it(tmp_path):
    zero(file := make_store(tmp_path / "store.db"), 40, 3)
    with closing(Database(str(file))) as store:
        store.migrate()
        with pytest.raises(Refusal, match="damaged"):
            store.ping()


@pytest.mark.parametrize("change", ["delete", "replace", "delete the log"])
def test_a_file_that_goes_under_the_server_gives_no_false_success(tmp_path, change):
    with running(str(file := tmp_path / "store.db")) as api:
        api.app.state.service.warm.wait()
        api.train()
        ok(api.get("/ready"))
        if change == "replace":
            shutil.move(make_store(tmp_path / "backup.db"), file)
        else:
            (file if change == "delete" else tmp_path / "store.db-wal").unlink()
        for response in api.ask(), api.get("/models"), api.get("/ready"):
            refused(response, "store_missing", status=503)


def test_a_file_that_goes_during_a_write_fails_it(tmp_path):
    with closing(Database(str(file := tmp_path / "store.db"))) as store:
        store.migrate()
        with pytest.raises(Refusal, match="deleted or replaced"), store.write():
            file.unlink()
