"""The service as users run it: a process of its own, on a socket. The benchmarks use it too."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest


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
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
        self.http.close()


def require(found, what):
    """A user's machine may lack it. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found
