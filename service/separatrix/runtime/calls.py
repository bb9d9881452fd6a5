"""Runs a call that may hang, such as one to a frozen scheduler, on a daemon thread that can be abandoned."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from separatrix.learning.problem import Report

T = TypeVar("T")

TICK = 0.1  # Seconds between reports of progress, and so between checks for cancellation.


class Call(Generic[T]):
    def __init__(self, function: Callable[[], T]) -> None:
        self.outcome: Future[T] = Future()
        threading.Thread(target=self._run, args=[function], daemon=True).start()

    def ends(self, report: Report, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            report(0.0)
            if wait([self.outcome], TICK).done:
                return True
        return False

    def result(self, report: Report, seconds: float) -> T:
        if not self.ends(report, seconds):
            raise TimeoutError
        return self.outcome.result()

    def _run(self, function: Callable[[], T]) -> None:
        try:
            self.outcome.set_result(function())
        except Exception as error:
            self.outcome.set_exception(error)
