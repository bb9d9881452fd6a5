"""Windows, macOS and containers, as far as Linux can stand in for them."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from separatrix.store.engines import MEMORY, connect, pragma
from separatrix.store.schema import new_id
from tests.servers import SEPARATRIX, Server
from tests.service import QUICK, ok

ROOT = Path(__file__).parent.parent
HALF_A_CORE = """
import builtins, io, os
QUOTA = "/sys/fs/cgroup/cpu.max"
real_open, exists = open, os.path.exists
builtins.open = lambda path, *rest, **named: (
    io.StringIO("50000 100000") if path == QUOTA else real_open(path, *rest, **named)
)
os.path.exists = lambda path: path == QUOTA or exists(path)
os.cpu_count = lambda: 64
os.sched_getaffinity = lambda pid: range(64)
from separatrix.learning.parallel import CORES
print(CORES)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Windows is simulated on Linux")
def test_it_serves_with_only_what_python_has_on_windows(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import tests.windows; tests.windows.simulate()")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT), os.environ.get("PYTHONPATH", "")]))
    monkeypatch.setenv("PYTHONUTF8", "0")
    with Server(tmp_path, predict_key="limited") as server:
        key = (tmp_path / "separatrix.key").read_text().strip()
        http = server.http
        http.headers["authorization"] = f"Bearer {key}"
        assert http.get("/static/playground/main.js").headers["content-type"].startswith("text/javascript")
        file = {"file": (ROOT / "examples/wine.csv").read_bytes()}
        ok(http.post("/models", files=file, data={"target": "cultivar", "name": "葡萄酒"}), 201)
        assert len(ok(http.post("/models/葡萄酒/predict?explain=true", files=file))["predictions"]) == 178
        points = f"/models/{ok(http.post('/models', json=QUICK), 201)['id']}"
        for path in f"{points}/plot", f"{points}/trace", f"{points}/separability", f"{points}/sql", "/metrics":
            assert http.get(path).status_code == 200, server.log.read_text()
        assert http.delete(points).status_code == 204
        environment = os.environ | {"SEPARATRIX_URL": server.url, "SEPARATRIX_API_KEY": key}
        assert "葡萄酒" in subprocess.check_output([*SEPARATRIX, "models"], env=environment, encoding="utf-8")


def test_ids_sort_by_age_while_the_clock_stands_still(monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    ids = [new_id() for _ in range(50)]
    assert ids == sorted(ids)


def test_sqlite_flushes_the_drive_on_macos():
    with closing(connect(MEMORY)) as connection:
        assert pragma(connection, "fullfsync") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
def test_threads_keep_to_the_cpu_quota_of_a_container():
    assert subprocess.check_output([sys.executable, "-c", HALF_A_CORE], text=True) == "1\n"
