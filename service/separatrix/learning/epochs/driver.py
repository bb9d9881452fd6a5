"""The driver of the rules that visit one row at a time. An algorithm calls its compiled loop once for each turn:

    for state in driver:
        _run_epochs(driver.data(W), W, state)

A turn is one such call. Between turns the driver packs full logs into chunks, reports progress and checks the budget.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Integers
from separatrix.learning.compiled.rows import WORK_PER_CALL
from separatrix.learning.epochs.loops import CLOCK, STATUS, EpochState
from separatrix.learning.epochs.schedules import DECAY
from separatrix.learning.options import OrderOptions, Schedule
from separatrix.learning.problem import Data, Problem
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.trace.update_log import UpdateLog

# Replaying this many updates takes a few milliseconds, and a checkpoint adds little to their size.
CHUNK_STEPS = 32_768
LOGGED_STEPS = 128 * CHUNK_STEPS  # The total for all hyperplanes, so very many of them get shorter chunks.
# A block of this size stays in the CPU cache while each hyperplane visits it, so an epoch reads memory only once.
CACHED_CELLS = 32_768


class EpochDriver:
    def __init__(
        self,
        problem: Problem,
        options: OrderOptions,
        rate: float,
        budget: Budget,
        checkpoint: Arrays,
        *,
        schedule: Schedule = "constant",
        cycles_in: Floats | None = None,
        update_cost: int = 0,
        notes: Callable[[int, Integers], Arrays] = lambda k, visits: {},
    ) -> None:
        """Set up the run. `checkpoint` names the arrays that replay starts from, each with a row per hyperplane.

        The run has cycled if `cycles_in` repeats an earlier value. `notes(k, visits)` returns extra arrays for a chunk.
        """
        K = problem.K
        shuffled = options.order == "shuffled"
        earlier_epochs = int(problem.resume["epochs"]) if problem.resume else 0
        self.problem = problem
        self.budget = budget
        self.checkpoint = checkpoint
        self.notes = notes
        # A log becomes a chunk once it is half full. An entry takes 12 bytes, and 12 more while it is being packed.
        self.capacity = 2 * max(min(CHUNK_STEPS, LOGGED_STEPS // K), sum(each[0].size for each in checkpoint.values()))
        # In one turn, the factors of a hyperplane's updates add up to no more than this.
        self.growth = self.capacity * rate * float(problem.sample_weight.max())
        self.state = EpochState(
            order=np.arange(problem.n, dtype=np.uint32),
            clock=np.array([(0, 0, problem.n, 0, (options.seed + (earlier_epochs << 32)) % 2**64)], CLOCK),
            status=np.zeros(K, STATUS),
            visits=np.empty((K, self.capacity), np.int64),
            rows=np.empty((K, self.capacity), np.uint32),
            landmarks=np.empty((0, 0)) if cycles_in is None or shuffled else cycles_in.copy(),
            rate=float(rate),
            decay=DECAY[schedule],
            earlier_epochs=earlier_epochs,
            max_epochs=options.epochs,
            shuffled=shuffled,
            block_rows=1 + min(CACHED_CELLS // problem.row_cost, WORK_PER_CALL // (1 + K * update_cost)),
            visit_cost=K * problem.row_cost * problem.slowdown,
            update_cost=update_cost * problem.slowdown,
        )
        if problem.is_exact:  # Interpreted code can read fields as attributes only from records.
            clock, status = (each.view((np.record, each.dtype)) for each in (self.state.clock, self.state.status))
            self.state = self.state._replace(clock=clock, status=status)
        self.starts = [self._checkpoint(k) if problem.first_checkpoint else {} for k in range(K)]
        self.log = UpdateLog(K, problem.n, earlier_epochs, budget)
        self.interruption: Stop | None = None

    def __iter__(self) -> Iterator[EpochState]:
        while not self._finished() and not self.interruption:
            self.state.clock["work"] = 0
            yield self.state
            self._cut(self.capacity // 2)
            self.interruption = self.budget.spent(self._progress())
        self._cut(1)
        self.log.collect()

    def data(self, W: Floats) -> Data:
        """Return the rows, with an error bound that holds for any weights that W can reach in one turn."""
        return self.problem.data_for(W, self.growth)

    def result(self, initial: Floats, W: Floats, converged: Stop = "separated", **more: Any) -> Run:
        epoch = int(self.state.clock[0]["epoch"])
        otherwise: Stop = "max_epochs" if self._finished() else self.interruption or "max_epochs"
        status = self.state.status
        stops = [converged if each["converged_in"] else "cycle" if each["cycled"] else otherwise for each in status]
        resume = self.checkpoint | {"epochs": np.array(self.state.earlier_epochs + epoch)}
        epochs = [int(each["converged_in"]) or epoch for each in status]
        return Run(initial, W, self.log.traces, stops, epochs, resume, **more)

    def _progress(self) -> float:
        clock = self.state.clock[0]
        return float((clock["epoch"] - 1 + clock["stop"] / self.problem.n) / self.state.max_epochs)

    def _finished(self) -> bool:
        clock = self.state.clock[0]
        stopped = (self.state.status["converged_in"] | self.state.status["cycled"]).all()
        return bool(stopped or (clock["epoch"] == self.state.max_epochs and clock["stop"] == self.problem.n))

    def _checkpoint(self, k: int) -> Arrays:
        return {name: array[k].copy() for name, array in self.checkpoint.items()}

    def _cut(self, least: int) -> None:
        """Make a chunk of each log that has at least `least` updates."""
        self.log.collect()
        logged = self.state.status["logged"]
        for k in np.flatnonzero(logged >= least).tolist():
            visits, rows = self.state.visits[k, : logged[k]], self.state.rows[k, : logged[k]]
            self.log.add(k, visits, rows, self.starts[k] | self.notes(k, visits))
            self.starts[k] = self._checkpoint(k)
            logged[k] = 0
