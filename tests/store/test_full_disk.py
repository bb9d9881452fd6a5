import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from separatrix.store.schema import chunks
from tests.servers import until
from tests.service import THREE_POINTS, npz, ok, refused, running


def upload(api, megabytes):
    rows = int(megabytes * 2**20 / 808)
    table = npz(x=np.random.default_rng(0).random((rows, 100)), y=np.arange(rows) % 2)
    return api.form("/datasets", table)


def fill_with_uploads(api):
    ids = []
    for megabytes in 5, 1, 0.1:
        while (response := upload(api, megabytes)).status_code == 201:
            ids.append(response.json()["id"])
        refused(response, "storage_full", status=507)
    return ids


def fill_as_another_program(disk):
    with suppress(OSError), (disk / "other").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    assert shutil.disk_usage(disk).free == 0


def delete(api, path):
    response = api.delete(path)
    assert response.status_code == 204, response.text


def as_released(file):
    """The first release kept no reserve, and made files that do not shrink."""
    with closing(sqlite3.connect(file, isolation_level=None)) as store:
        store.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    Path(f"{file}-reserve").unlink()


def assert_whole(file):
    with closing(sqlite3.connect(file)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.execute("PRAGMA foreign_key_check").fetchall() == []


def test_deleting_frees_a_disk_that_uploads_filled(disk):
    with running(str(disk / "store.db")) as api:
        for _ in range(2):
            model = api.train()
            ids = fill_with_uploads(api)
            assert api.predict(model, [[4, 4]])[0]["label"] == 1
            delete(api, f"/models/{model['id']}")
            for id in ids:
                delete(api, f"/datasets/{id}")
            delete(api, f"/datasets/{ok(upload(api, 18), 201)['id']}")
    assert_whole(disk / "store.db")


@pytest.mark.parametrize("released", [False, True])
def test_it_restarts_and_deletes_on_a_disk_that_another_program_keeps_full(disk, released):
    file = str(disk / "store.db")
    with running(file) as api:
        large = ok(upload(api, 18), 201)
        models = [api.train() for _ in range(3)]
    if released:
        as_released(file)
        with running(file):
            pass
    for model in models:
        fill_as_another_program(disk)
        with running(file) as api:
            fill_as_another_program(disk)
            assert api.predict(model, [[4, 4]])[0]["label"] == 1
            refused(upload(api, 1), "storage_full", status=507)
            fill_as_another_program(disk)
            delete(api, f"/models/{model['id']}")
    with running(file) as api:
        fill_as_another_program(disk)
        delete(api, f"/datasets/{large['id']}")
        small = ok(upload(api, 8), 201)
        fill_as_another_program(disk)  # Perhaps before the checkpoint.
        delete(api, f"/datasets/{small['id']}")
        ok(upload(api, 3), 201)
    assert_whole(file)


def test_a_released_store_with_no_room_to_be_rewritten_is_freed_too(disk, tmp_path):
    with running(str(tmp_path / "store.db")) as api:
        ids = [ok(upload(api, megabytes), 201)["id"] for megabytes in (20, 15, 1)]
    as_released(tmp_path / "store.db")
    with running(shutil.copy(tmp_path / "store.db", str(disk))) as api:
        refused(upload(api, 10), "storage_full", status=507)
        for id in ids[:2]:
            delete(api, f"/datasets/{id}")
        ok(upload(api, 15), 201)


def test_a_log_that_the_first_release_left_no_room_for_is_named_and_recovers(disk):
    with running(file := str(disk / "store.db")) as api:
        model = api.train()
    as_released(file)
    with closing(sqlite3.connect(file, isolation_level=None)) as store:
        store.execute("INSERT INTO pieces VALUES ('owner', 'rows', 0, randomblob(22 << 20))")
    with running(file) as api:
        assert api.predict(model, [[4, 4]])[0]["label"] == 1
        refused(api.ask(), "storage_full", "Free 6 MB", status=507)
        subprocess.run(["mount", "-o", "remount,size=46m", disk], check=True)
        ok(upload(api, 5), 201)
    assert_whole(file)


def test_a_model_of_many_small_rows_is_deleted_in_steps(disk):
    with running(str(disk / "store.db")) as api:
        other = api.train()
        model = api.train()
        for shift in range(10):
            ok(api.learn(model, THREE_POINTS | {"x": [[3, 3], [4, 3], [1, shift]]}))
        row = {"model_id": model["id"], "plane": 1, "version": 1, "steps": 1, "first_epoch": 1, "last_epoch": 1}
        with api.app.state.service.database.write() as tx:
            tx.execute(chunks.insert(), [row | {"last_step": n, "counts": b"", "log": bytes(9000)} for n in range(400)])
        api.app.state.service.database._upkeep.tidy()
        fill_as_another_program(disk)
        delete(api, f"/models/{model['id']}")
        assert [each["id"] for each in ok(api.get("/models"))["items"]] == [other["id"]]
        assert len(ok(api.get("/datasets"))["items"]) == 1
        ok(upload(api, 2), 201)
    assert_whole(disk / "store.db")


@pytest.mark.parametrize("rows", [3, 30_000])
def test_deleted_rows_leave_the_files(tmp_path, rows):
    def is_on_disk():
        # Another process reads them, since closing a file here would drop SQLite's locks.
        return not subprocess.run(["grep", "-rq", "confidential", tmp_path]).returncode

    with running(str(tmp_path / "store.db")) as api:
        table = "a,y\n" + "".join(f"confidential{n},{n % 2}\n" for n in range(rows))
        dataset = ok(api.form("/datasets", table), 201)
        api.train()
        assert is_on_disk()
        delete(api, f"/datasets/{dataset['id']}")
        until(lambda: not is_on_disk())
