import pytest
from hypothesis import HealthCheck, settings

from separatrix.learning.warming import warm
from tests.servers import Server
from tests.service import running

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    warm()


@pytest.fixture
def database():
    return ":memory:"


@pytest.fixture
def api(database):
    with running(database=database) as api:
        yield api


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server
