from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from separatrix.store import pieces
from separatrix.store.database import Database
from separatrix.store.schema import metadata
from tests.servers import until


@pytest.fixture
def store(database):
    store = Database(database)
    store.migrate()
    yield store
    store.close()


@pytest.mark.every_database
def test_migrations_build_the_schema_that_the_code_uses(store):
    store.migrate()
    with store.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.every_database
def test_a_failed_transaction_stores_nothing(store):
    def failing():
        yield b"first"
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), store.write() as tx:
        pieces.put(tx, "owner", "rows", failing())
    with store.read() as tx:
        assert list(pieces.get(tx, "owner", "rows")) == []


@pytest.mark.every_database
def test_large_values_are_stored_in_pieces(store):
    value = bytes(range(256)) * 40_000
    with store.write() as tx:
        pieces.put(tx, "owner", "snapshot", pieces.split(value))
    with store.read() as tx:
        stored = list(pieces.get(tx, "owner", "snapshot"))
    assert (len(stored), b"".join(stored)) == (3, value)


def test_what_sqlite_has_logged_reaches_its_file(tmp_path):
    with closing(Database(str(file := tmp_path / "store.db"))) as store:
        store.migrate()
        with store.write() as tx:
            pieces.put(tx, "owner", "rows", [bytes(1 << 20)])
        assert until(lambda: file.stat().st_size > 1 << 20)
