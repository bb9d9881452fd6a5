"""The service as users run it: a process of its own, on a socket. The benchmarks use it too."""

import os
import socket
import sys
import time
from pathlib import Path

import distributed
import httpx
import pytest

from tests.processes import Fork, kill, spawn
from tests.service import ASYNC, ENDLESS, ok

SEPARATRIX = (sys.executable, "-m", "separatrix")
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
    launch = staticmethod(spawn)

    def __init__(self, folder, command=(*SEPARATRIX, "serve"), ready="/ready", **settings):
        self.ready = ready
        self.folder = Path(folder)
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"server-{self.port}.log"
        settings = {"port": self.port, "database": self.folder / "separatrix.db"} | settings
        self.environment = os.environ | {f"SEPARATRIX_{name.upper()}": str(value) for name, value in settings.items()}
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)

    def start(self, wait_for=None):
        self.process = self.launch(self.command, self.folder, self.environment, self.log)
        until(lambda: self._answers(wait_for or self.ready), seconds=300)
        return self

    def _answers(self, path):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get(path).is_success
        except httpx.TransportError:
            return False

    def send_unread(self, path, body, length=None):
        """POST JSON on a new socket, and return the socket without reading the answer."""
        headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length or len(body)}"
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
        return connection

    def kill(self):
        kill(self.process)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
        self.http.close()


class ForkedServer(Server):
    """A server that starts at once. It is still a process of its own, but it can have only one worker."""

    launch = Fork


def require(found, what):
    """A user's machine may lack it. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")
    return found


class Dask:
    """A scheduler and its workers, each a process, started as users start them."""

    def __init__(self, folder, workers=2, *options):
        self.folder = Path(folder)
        self.options = options
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.processes = []
        self.log = self.folder / "dask.log"
        self.scheduler = self._start(
            spawn, "scheduler", "--host", self.address, "--no-dashboard", "--dashboard-address", LOOPBACK
        )
        for _ in range(workers):
            self.add_worker()
        self.client = distributed.Client(self.address, timeout=60, set_as_default=False)
        self.client.wait_for_workers(workers)

    def add_worker(self, launch=spawn):
        places = ["--host", "127.0.0.1", "--dashboard-address", LOOPBACK, "--local-directory", self.folder]
        self._start(launch, "worker", self.address, "--nthreads=1", "--no-dashboard", *places, *self.options)

    def _start(self, launch, *arguments):
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self.processes.append(launch([sys.executable, "-m", "dask", *arguments], self.folder, environment, self.log))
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


def endless_job(http):
    """Start a job that never ends, and return its URL once it is under way."""
    url = http.post("/models", json=ENDLESS, headers=ASYNC).headers["location"]
    until(lambda: ok(http.get(url))["progress"])
    return url
