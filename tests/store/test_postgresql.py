"""The ways in which PostgreSQL is reached: through PgBouncer, at one of several hosts, or on a socket."""

import getpass
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from separatrix.store.database import Database
from tests.processes import kill
from tests.servers import free_port, require, until
from tests.service import ok, running


@pytest.fixture(scope="module")
def pgbouncer():
    """The port and socket folder of a PgBouncer in transaction mode, in front of an empty schema."""
    url = require(os.environ.get("TEST_POSTGRESQL"), "TEST_POSTGRESQL, the URL of a server to test on,")
    program = require(shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "pgbouncer")
    schema = f"test_{secrets.token_hex(8)}"
    port = free_port()
    with psycopg.connect(url, autocommit=True) as connection, tempfile.TemporaryDirectory() as name:
        server = connection.info
        (folder := Path(name)).chmod(0o777)  # PgBouncer does not run as root.
        password = f"password={server.password}" if server.password else ""
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\nstore = host={server.host} port={server.port} dbname={server.dbname} user={server.user} "
            f"{password} connect_query='SET search_path = {schema}'\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir = {folder}\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        connection.execute(f"CREATE SCHEMA {schema}")
        user = ["--user", "nobody"] if getpass.getuser() == "root" else []
        process = subprocess.Popen([program, "--quiet", *user, folder / "pgbouncer.ini"], start_new_session=True)
        try:
            until((folder / f".s.PGSQL.{port}").exists)
            yield port, name
        finally:
            kill(process)
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


def test_the_service_works_behind_pgbouncer(pgbouncer):
    with running(f"postgresql://anyone@127.0.0.1:{pgbouncer[0]}/store") as api, ThreadPoolExecutor(4) as pool:

        def use(_):
            model = api.train()
            ok(api.learn(model))
            assert api.read(model, "/trace")["total"] == 7
            assert api.delete(f"/models/{model['id']}").status_code == 204

        list(pool.map(use, range(16)))
        assert api.is_empty()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://anyone:a,b@127.0.0.1:{closed},127.0.0.1:{port}/store?target_session_attrs=read-write",
        "postgresql://anyone@/store?host=127.0.0.1,127.0.0.1&port={closed},{port}",
        "postgres://anyone@{encoded}:{port}/store",
        "postgresql://anyone@{encoded}/store?port={port}",
        "postgresql:///store?host={folder}&port={port}&user=anyone",
    ],
)
def test_the_urls_of_libpq_work(pgbouncer, url):
    port, folder = pgbouncer
    url = url.format(port=port, closed=free_port(), folder=folder, encoded=quote(folder, safe=""))
    psycopg.connect(url).close()
    with closing(Database(url)) as store:
        store.migrate()
        store.ping()
