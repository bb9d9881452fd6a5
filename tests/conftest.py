import os
import secrets

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from separatrix.model.warming import warm_training
from tests.servers import Server, require
from tests.service import running

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    warm_training()


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames and metafunc.definition.path.parent.name in ("api", "store"):
        metafunc.parametrize("database", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def postgresql():
    """The URL of an empty schema, which is dropped afterwards."""
    url = require(os.environ.get("TEST_POSTGRESQL"), "TEST_POSTGRESQL, the URL of a server to test on,")
    schema = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def database(request):
    return request.getfixturevalue("postgresql") if getattr(request, "param", None) == "postgresql" else ":memory:"


@pytest.fixture
def api(database):
    with running(database=database) as api:
        yield api


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server
