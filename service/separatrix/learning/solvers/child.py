"""Calls in a child process, for library routines that hold the GIL or cannot be interrupted.

The parent polls while it waits, and kills the child if the work must stop. The two exchange pickles over the child's
standard streams. `multiprocessing` would not do: it imports the program's main module again, and Dask's workers may
not use it.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import Empty, Full, LifoQueue, SimpleQueue
from typing import IO, Any, TypeVar

import numpy as np

from separatrix.common.errors import Unavailable
from separatrix.common.interruption import poll
from separatrix.learning.parallel import reserve_per_thread

T = TypeVar("T")

POLL_SECONDS = 0.05
PROCESS_BYTES = 100e6  # Python, numpy and scipy take this much.


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def exchange(self, message: object) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        try:
            _send(message, self.process.stdin)
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise Unavailable(
                "solver_failed", "A solver's process ended early. The server may be short of memory. Try again."
            ) from None

    def close(self) -> None:
        with suppress(OSError), self.process:  # Closing a pipe fails if it has unsent bytes.
            self.process.kill()
        self.process.wait()


_idle: LifoQueue[_Child] = LifoQueue(2)  # Starting a child takes most of a second, so a few are kept.


def in_child(function: Callable[..., T], *arguments: Any, **callbacks: Callable[[Any], Any]) -> T:
    """Call `function` in a child. The callbacks run in this process, and everything else must pickle."""
    poll()
    reserve_per_thread("A solver's process", PROCESS_BYTES)
    child = _take()
    message: object = (function, arguments, list(callbacks), np.geterr())
    with ThreadPoolExecutor(1) as pool:
        try:
            while True:
                reply = pool.submit(child.exchange, message)
                while not wait([reply], POLL_SECONDS).done:
                    poll()
                kind, value = reply.result()
                if kind not in callbacks:
                    break
                message = callbacks[kind](value)
        except BaseException:
            child.process.kill()
            pool.shutdown()
            child.close()
            raise
    try:
        _idle.put_nowait(child)
    except Full:
        child.close()
    if kind == "raise":
        raise value
    return value  # type: ignore[no-any-return]


def _take() -> _Child:
    try:
        while (child := _idle.get_nowait()).process.poll() is not None:
            child.close()
    except Empty:
        return _Child()
    return child


@atexit.register
def _close_idle() -> None:
    while not _idle.empty():
        _idle.get().close()


def _send(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, protocol=5)  # This protocol writes arrays without copying them.
    stream.flush()


def _serve() -> None:
    """Run the child's loop of calls. It exits when its input closes, which means that the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group. The parent handles it.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Redirect stdout to stderr, so that a library's output cannot corrupt the replies.
    # On Windows, a library that inspects stdin as it loads would hang while the listener reads from it.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    def call_back(name: str, value: object) -> Any:
        _send((name, value), replies)
        return inbox.get()

    def outcome(function: Callable[..., Any], arguments: Any, names: list[str], errors: Any) -> tuple[str, Any]:
        try:
            with np.errstate(**errors):
                return "return", function(*arguments, **{name: partial(call_back, name) for name in names})
        except Exception as error:
            return "raise", error

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            _send(outcome(*inbox.get()), replies)
    os._exit(0)


if __name__ == "__main__":
    _serve()
