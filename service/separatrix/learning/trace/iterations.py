"""The trace of a solver. Its steps cannot be replayed from single rows, so the weights after each step are stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats
from separatrix.learning.problem import TrainingSet
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.trace.chunks import Chunk, Step

CHUNK_NUMBERS = 1 << 16
PENDING_NUMBERS = 64 * CHUNK_NUMBERS  # The total for all hyperplanes, so very many of them get shorter chunks.


class Iterations:
    """Records a solver's iterates. They start from zero, and each counts as an epoch."""

    def __init__(self, problem: TrainingSet, budget: Budget) -> None:
        self.budget = budget
        self.W = np.zeros((problem.K, problem.d + 1))
        self.traces: list[list[Chunk]] = [[] for _ in self.W]
        self.pending: list[list[Floats]] = [[] for _ in self.W]
        self.counts = [0] * problem.K

    def add(self, W: Floats, first: int = 0) -> None:
        """Add the next iterate of the hyperplanes from `first` on."""
        for k, w in enumerate(W, first):
            self.W[k] = w
            self.pending[k].append(w.copy())
            self.counts[k] += 1
            if len(self.pending[k]) * len(w) >= min(CHUNK_NUMBERS, PENDING_NUMBERS // len(self.W)):
                self._cut(k)

    def run(self, stops: list[Stop], **more: Any) -> Run:
        for k in range(len(self.W)):
            self._cut(k)
        return Run(np.zeros_like(self.W), self.W, self.traces, stops, self.counts, **more)

    def _cut(self, k: int) -> None:
        if steps := len(self.pending[k]):
            log = {"iterates": np.array(self.pending[k])}
            chunk = Chunk.of(self.counts[k] - steps + 1, np.ones(steps, np.int64), log)
            self.traces[k].append(self.budget.keep(chunk))
            self.pending[k].clear()


def replay_iterations(problem: TrainingSet, options: object, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    return (Step(w) for w in log["iterates"][skip:])
