"""Two ways to start a command in a session of its own, with its output added to a log."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress

_FORKSERVER = multiprocessing.get_context("forkserver")
_FORKSERVER.set_forkserver_preload(["tests.preloaded"])


def spawn(command, folder, environment, log):
    with log.open("a") as file:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file, start_new_session=True)


class Fork(_FORKSERVER.Process):
    """Runs a `python -m` command in a fork of a process that has already loaded the libraries and the compiled code.

    That saves seconds for each start. A test of what happens while they load must use `spawn`.
    """

    def __init__(self, command, folder, environment, log):
        log.touch()
        super().__init__(target=_run_module, args=(command, folder, environment, log))
        self.start()

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode


def _run_module(command, folder, environment, log):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    _python, _flag, *sys.argv = map(str, command)
    runpy.run_module(sys.argv[0], run_name="__main__")


def kill(process):
    """Kill a process and its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()  # A new fork may not have its own process group yet.
    process.wait()
