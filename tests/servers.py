"""The service as users run it: a process of its own, on a socket. The benchmarks use it too."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import distributed
import httpx
import pytest

from tests.service import ASYNC, ENDLESS, ok

LOOPBACK = "127.0.0.1:0"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def until(condition, seconds=60, pause=0.02):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return result


class Server:
    def __init__(self, folder, command=(sys.executable, "-m", "separatrix", "serve"), ready="/ready", **settings):
        self.ready = ready
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"server-{self.port}.log"
        settings = {"port": self.port, "database": self.folder / "separatrix.db"} | settings
        self.environment = os.environ | {f"SEPARATRIX_{name.upper()}": str(value) for name, value in settings.items()}
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)

    def start(self, wait_for=None):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        until(lambda: self._answers(wait_for or self.ready), seconds=300)
        return self

    def _answers(self, path):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get(path).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        kill(self.process)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
        self.http.close()


def require(found, what):
    """A user's machine may lack it. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")
    return found


class Dask:
    """A scheduler and its workers, each a process, started as users start them."""

    def __init__(self, folder, workers=2, *options):
        self.folder, self.options, self.address = Path(folder), options, f"tcp://127.0.0.1:{free_port()}"
        self.processes, self.log = [], self.folder / "dask.log"
        self.scheduler = self._start(
            "scheduler", "--host", self.address, "--no-dashboard", "--dashboard-address", LOOPBACK
        )
        self.workers = [self.add_worker() for _ in range(workers)]
        self.client = distributed.Client(self.address, timeout=60, set_as_default=False)
        self.client.wait_for_workers(workers)

    def add_worker(self):
        places = ["--host", "127.0.0.1", "--dashboard-address", LOOPBACK, "--local-directory", self.folder]
        return self._start("worker", self.address, "--nthreads=1", "--no-dashboard", *places, *self.options)

    def _start(self, *arguments):
        with self.log.open("a") as log:
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            command = [sys.executable, "-m", "dask", *arguments]
            self.processes.append(subprocess.Popen(command, env=environment, stderr=log, start_new_session=True))
        return self.processes[-1]

    def running(self):
        """The keys of the tasks that each worker is running or holds the result of, by process id."""
        answers = self.client.run(lambda dask_worker: (os.getpid(), [*dask_worker.active_keys, *dask_worker.data]))
        return {pid: keys for pid, keys in answers.values() if keys}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.close()
        for process in self.processes:
            kill(process)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, 9)
    process.wait()


def endless_job(server, request=ENDLESS):
    """Its URL, once it is under way."""
    url = server.http.post("/models", json=request, headers=ASYNC).headers["location"]
    until(lambda: ok(server.http.get(url))["progress"])
    return url
