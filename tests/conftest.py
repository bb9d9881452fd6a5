import gc
import os
import secrets
from contextlib import ExitStack, closing
from urllib.parse import quote

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from separatrix.model.warming import warm_training
from separatrix.store.database import Database
from tests.servers import ForkedServer, require
from tests.service import Api, app_with

gc.set_threshold(100_000)  # Importing and running the tests makes many objects, and little garbage in cycles.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    warm_training()


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_database"):
        metafunc.parametrize("database", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def postgresql():
    """The URL of an empty schema, which is dropped afterwards."""
    url = require(os.environ.get("TEST_POSTGRESQL"), "TEST_POSTGRESQL, the URL of a server to test on,")
    schema = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        options = quote(f"-csearch_path={schema} -csynchronous_commit=off")
        yield f"{url}{'&' if '?' in url else '?'}options={options}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def database(request):
    return request.getfixturevalue("postgresql") if getattr(request, "param", None) == "postgresql" else ":memory:"


@pytest.fixture(scope="session")
def default_app():
    """Tests share it because routes are slow to build. Each start gives it a new store, new caches and new threads."""
    return app_with()


@pytest.fixture(scope="session")
def empty_store():
    """The bytes of a migrated SQLite store. Migrating takes longer than most tests do, so it is done once."""
    database = Database(":memory:")
    database.migrate()
    with closing(database), database.read() as tx:
        return tx.connection.driver_connection.serialize()


@pytest.fixture
def api(database, default_app, empty_store):
    def load_empty_store(self):
        with self.read() as tx:
            tx.connection.driver_connection.deserialize(empty_store)

    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            if database == ":memory:":
                patch.setattr(Database, "migrate", load_empty_store)
            api = stack.enter_context(Api(default_app if database == ":memory:" else app_with(database)))
        yield api


@pytest.fixture
def shared_database(database, tmp_path):
    """A store that several connections or processes can open."""
    return str(tmp_path / "store.db") if database == ":memory:" else database


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ForkedServer(tmp_path_factory.mktemp("server")) as server:
        yield server
