"""An installation that is upgraded, that cannot be written to, or that lacks an extra."""

import dis
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.dispatcher import Dispatcher

import separatrix
from separatrix.jit.cache import _Index, compiled_sources
from tests.servers import Server, require
from tests.service import QUICK, ok, refused, running

# A loop in one file, which inlines the score of a row from another.
SCORE = """
import numpy as np
from separatrix.learning.probe import first_score
print(first_score(np.ones((1, 1)), np.array([2.0, 3.0])), sum(first_score.stats.cache_hits.values()))
"""
PROBE = """
from separatrix.jit import compiled
from separatrix.learning.compiled.rows import score

@compiled
def first_score(X, w):
    return score(X, 0, w)
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the package with nothing compiled, which new processes import."""
    folder = tmp_path / "site" / "separatrix"
    shutil.copytree(Path(separatrix.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "learning" / "probe.py").write_text(PROBE)
    monkeypatch.setenv("PYTHONPATH", str(folder.parent))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return folder


@pytest.fixture
def no_home(monkeypatch):
    monkeypatch.setenv("HOME", os.devnull)
    for name in "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME":
        monkeypatch.delenv(name, raising=False)


def score_and_cache_hits(preamble=""):
    return subprocess.check_output([sys.executable, "-c", preamble + SCORE], text=True).split()


def test_the_cache_follows_inlined_source_and_no_other(package):
    assert score_and_cache_hits() == ["5.0", "0"]
    with (package / "learning" / "options.py").open("a") as file:
        file.write("# This file has no compiled code.\n")
    assert score_and_cache_hits() == ["5.0", "1"]
    rows = package / "learning" / "compiled" / "rows.py"
    rows.write_text(rows.read_text().replace("return total + w[X.shape[1]]", "return total - w[X.shape[1]]"))
    assert score_and_cache_hits() == ["-1.0", "0"]


def test_a_cache_that_cannot_be_written_to_is_still_read(package):
    assert score_and_cache_hits() == ["5.0", "0"]
    # Permissions do not stop root, so the file with which numba tries each folder fails instead.
    assert score_and_cache_hits("import tempfile; tempfile.TemporaryFile = lambda dir: open(dir, 'w')") == ["5.0", "1"]


def test_two_processes_that_save_at_once_never_share_a_file(tmp_path, monkeypatch):
    one, other = (_Index(tmp_path, "function", source_stamp=0) for _ in range(2))
    monkeypatch.setattr(other, "_load_index", dict)  # It read the index before the first one wrote it.
    one.save("dense", "code for dense rows")
    first_index = one._load_index()
    other.save("sparse", "code for sparse rows")
    assert one.load("sparse") == "code for sparse rows"
    one._save_index(first_index)  # The first one's index may also be the last to be written.
    assert one.load("dense") == "code for dense rows"


def test_the_key_covers_every_compiled_function_and_the_constants_that_it_uses():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("separatrix.")]
    functions = {each.py_func for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    assert len(functions) > 20
    for function in functions:
        sources = [inspect.getsource(sys.modules[name]) for name in compiled_sources(function.__module__)]
        assert inspect.getsource(function) in "".join(sources)
        for name in {each.argval for each in dis.get_instructions(function) if each.opname == "LOAD_GLOBAL"}:
            if isinstance(function.__globals__.get(name), int | float | tuple):
                assert re.search(rf"^(\w+, )*{name}(, \w+)* = ", "\n".join(sources), re.MULTILINE), name


@pytest.mark.usefixtures("no_home")
def test_code_compiles_with_nowhere_to_cache_it(package):
    # Not even root can make a folder where a file is.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    assert score_and_cache_hits("import separatrix.app") == ["5.0", "0"]


@pytest.mark.usefixtures("no_home")
def test_it_serves_with_no_writable_home(tmp_path):
    with Server(tmp_path) as server:
        path = f"/models/{ok(server.http.post('/models', json=QUICK), 201)['id']}"
        assert ok(server.http.post(f"{path}/predict", json={"x": [[4, 3]]}))["predictions"][0]["score"] == 4
        assert server.http.get(f"{path}/plot").headers["content-type"].startswith("image/")


def test_make_run_serves_once_it_is_installed(tmp_path):
    shutil.copy(Path(__file__).parent.parent / "Makefile", tmp_path)
    for name in "pyproject.toml", "constraints.txt":
        (tmp_path / name).touch()
    command = [require(shutil.which("make"), "make"), "--dry-run", "run"]
    plan = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert plan.index('echo "Installing') < plan.index("pip install") < plan.index("separatrix serve")
    assert "separatrix compile" not in plan


def test_a_missing_extra_is_installed_from_the_checkout(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("separatrix.") and "onnx" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with running() as api:
        response = api.get(f"/models/{api.train()['id']}/onnx")
    refused(response, "not_installed", "pip install --constraint constraints.txt '.[onnx]'", status=501)
