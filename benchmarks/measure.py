"""Timing, memory and printing."""

import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import psutil

from tests.servers import Server
from tests.service import npz, ok, plane


def race(*contestants, rounds=7):
    """The median seconds of each and what it last returned. They take turns, after a round of warming up."""
    times, results = [[] for _ in contestants], [None] * len(contestants)
    for _ in range(1 + rounds):
        for at, contestant in enumerate(contestants):
            time.sleep(0.2)  # The threads of BLAS spin on after their work, and would take a core from the next.
            start = time.perf_counter()
            results[at] = contestant()
            times[at].append(time.perf_counter() - start)
    return [statistics.median(seconds[1:]) for seconds in times], results


def timed(work, rest=0.1):
    time.sleep(rest)  # This lets the threads of the work before it come to rest.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def is_picked(name, words):
    """Whether the name of a row has all the words."""
    return all(word.lower() in name.lower() for word in words)


def table(title, *header):
    print(f"\n{title}\n", flush=True)
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


@contextmanager
def fresh_server(cap_mb=None, **settings):
    """With `cap_mb`, the server is killed if it and its children take more memory than that, as in a container."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server, ExitStack() as stack:
        if cap_mb:
            stack.enter_context(_polled(lambda: resident_mb(server.process.pid) > cap_mb and server.kill(), 0.25))
        yield server


def resident_mb(pid):
    """Of a process and its children."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid), *psutil.Process(pid).children():
            total += process.memory_info().rss
    return total / 1e6


@contextmanager
def _polled(action, seconds):
    done = threading.Event()

    def poll():
        while not done.wait(seconds):
            action()

    (thread := threading.Thread(target=poll)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def memory_of(pid, seconds=0.02):
    """A list that fills with the process's resident megabytes."""
    samples = [resident_mb(pid)]
    with _polled(lambda: samples.append(resident_mb(pid)), seconds):
        yield samples


def stored(server, X, y):
    """The id of a new dataset."""
    arrays = (
        {"x": X}
        if isinstance(X, np.ndarray)
        else {name: getattr(X, name) for name in ("data", "indices", "indptr", "shape")}
    )
    return ok(server.http.post("/datasets", files={"file": npz(**arrays, y=y)}), 201)["id"]


def ask(server, dataset_id, algorithm, **options):
    return server.http.post("/models", json={"dataset_id": dataset_id, "algorithm": algorithm, "options": options})


def train(*arguments, **options):
    return ok(ask(*arguments, **options), 201)


def weights(model):
    return np.array([plane(hyperplane) for hyperplane in model["hyperplanes"]])
