"""A store with the released schema is upgraded even on a disk that is all but full."""

import os

from alembic import command

from tests.service import ok, refused, running
from tests.store.test_full_disk import as_released, assert_whole, delete, fill_as_another_program, upload


def test_a_released_store_starts_reads_and_deletes_on_a_full_disk(disk, monkeypatch):
    file = str(disk / "store.db")
    upgrade = command.upgrade

    def upgrade_to_released(settings, _):
        upgrade(settings, "0002")

    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", upgrade_to_released)
        with running(file) as api:
            dataset = ok(upload(api, 18), 201)
    as_released(file)
    fill_as_another_program(disk)
    os.truncate(disk / "other", (disk / "other").stat().st_size - 256 * 1024)
    with running(file) as api:
        assert ok(api.get(f"/datasets/{dataset['id']}")) == dataset
        assert ok(api.get("/models"))["items"] == []
        refused(upload(api, 1), "storage_full", status=507)
        delete(api, f"/datasets/{dataset['id']}")
        assert api.is_empty()
    (disk / "other").unlink()
    assert_whole(file)
