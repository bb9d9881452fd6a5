"""The trace of a rule that visits one row at a time: the rows behind its updates, packed and read back."""

from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

import numpy as np

from separatrix.common.packing import Arrays, narrowed
from separatrix.common.schema import Integers
from separatrix.jit import compiled
from separatrix.jit.interpreting import suited_to
from separatrix.learning.compiled.rows import add_rows
from separatrix.learning.options import PrimalOptions
from separatrix.learning.parallel import in_background
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget
from separatrix.learning.trace.chunks import Chunk, Step


class UpdateLog:
    """Packs logged updates into chunks on background threads, while training continues."""

    def __init__(self, K: int, n: int, earlier_epochs: int, budget: Budget) -> None:
        self.n = n
        self.earlier_epochs = earlier_epochs
        self.budget = budget
        self.traces: list[list[Chunk]] = [[] for _ in range(K)]
        self._packing: list[tuple[int, Future[Chunk]]] = []

    def add(self, k: int, visits: Integers, rows: Integers, start: Arrays) -> None:
        """Add hyperplane k's next updates: the visits before each, their rows, and what their replay starts from."""
        self._packing.append((k, in_background(partial(self._chunk, visits.copy(), rows.copy(), start))))

    def collect(self) -> None:
        for k, chunk in self._packing:
            self.traces[k].append(self.budget.keep(chunk.result()))
        self._packing.clear()

    def _chunk(self, visits: Integers, rows: Integers, start: Arrays) -> Chunk:
        first = int(visits[0]) // self.n
        last = int(visits[-1]) // self.n
        gaps = np.empty_like(rows)
        counts = np.diff(np.searchsorted(visits, np.arange(first, last + 2) * self.n))
        _gaps(rows, self.n, gaps)
        return Chunk.of(
            self.earlier_epochs + first + 1, counts, start | {"first_row": rows[:1], "gaps": narrowed(gaps)}
        )


@compiled
def _gaps(rows: Integers, n: int, gaps: Integers) -> None:
    """Fill `gaps` with the differences of consecutive rows, modulo n. In cyclic order they are small and pack well."""
    gaps[0] = 0
    for at in range(1, len(rows)):
        gap = np.int64(rows[at]) - np.int64(rows[at - 1])
        gaps[at] = gap + n * (gap < 0)


def logged_rows(log: Arrays, n: int) -> Integers:
    """Return the row behind each update in a chunk."""
    return np.asarray((log["first_row"] + np.cumsum(log["gaps"], dtype=np.int64)) % n)


def replay(problem: Problem, options: PrimalOptions, k: int, log: Arrays, skip: int) -> Iterator[Step]:
    """Make a perceptron's logged updates again, and yield each one after the first `skip`."""
    rows = logged_rows(log, problem.n)
    factors = options.learning_rate * problem.signs_of(rows, k) * problem.sample_weight[rows]
    w = log["w"].copy()
    add = suited_to(w, add_rows)
    add(problem.data.X, rows[:skip], factors[:skip], w)
    for at in range(skip, len(rows)):
        add(problem.data.X, rows[at : at + 1], factors[at : at + 1], w)
        yield Step(w.copy(), rows[at : at + 1], options.learning_rate)
