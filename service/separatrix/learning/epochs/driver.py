"""The bookkeeping of rules that visit one row at a time: order, epochs, the log and when to pause.

A kernel asks for stretches of rows and records its updates:

    while next_stretch(walk):
        for k in range(len(W)):
            for position in stretch(walk, k):
                i = row_at(walk, data.X, position)
                ...
                record(walk, k, position)
        if ends_epoch(walk):
            judge_epoch(walk, W)

Its driver calls it once for each turn of `for walk in Walker(...)`. Between turns the walker cuts full
logs into chunks, reports progress and minds the budget.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from separatrix.jit import inline
from separatrix.learning.compiled.rows import WORK_PER_CALL, Rows, prefetch
from separatrix.learning.epochs.cycles import returned
from separatrix.learning.options import WalkOptions
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget, Run, Stop
from separatrix.learning.trace.update_log import Logbook
from separatrix.packing import Arrays
from separatrix.schema import Floats, Integers

# Replaying this many updates takes a few milliseconds, and a checkpoint adds little to their size.
CHUNK_STEPS = 32_768
LOGGED_STEPS = 128 * CHUNK_STEPS  # For all hyperplanes together. With very many, chunks are shorter.
# A stretch stays in the cache while one hyperplane after another visits it, so an epoch reads memory once.
STRETCH_CELLS = 32_768

_CLOCK = np.dtype(
    [(name, np.int64) for name in ("epoch", "start", "stop", "work")] + [("random", np.uint64)], align=True
)
_PLANE = np.dtype([(name, np.int64) for name in ("logged", "changed_in", "settled_in", "cycled")])


class Walk(NamedTuple):
    order: Integers  # (n,) the rows in this epoch's order
    clock: Any  # One _CLOCK. The present stretch is order[start:stop].
    planes: Any  # (K,) of _PLANE. `changed_in` and `settled_in` are epochs, or 0.
    visits: Integers  # (K, capacity) the log: how many visits came before each update,
    rows: Integers  # (K, capacity) and its row
    landmarks: Floats  # For cycles.returned; empty if a return proves nothing.
    max_epochs: int
    shuffled: bool
    longest: int  # Rows in a stretch.
    visit_cost: int
    update_cost: int


def log_capacity(checkpoint: Arrays) -> int:
    """A log is cut once it is half full."""
    K = len(next(iter(checkpoint.values())))
    return 2 * max(min(CHUNK_STEPS, LOGGED_STEPS // K), sum(array[0].size for array in checkpoint.values()))


class Walker:
    def __init__(
        self,
        problem: Problem,
        options: WalkOptions,
        budget: Budget,
        checkpoint: Arrays,
        *,
        cycles_in: Floats | None = None,
        update_cost: int = 0,
        notes: Callable[[int, Integers], Arrays] = lambda k, visits: {},
    ) -> None:
        """
        `checkpoint` names the arrays, a row per hyperplane, that replay starts from. `cycles_in` is the
        state whose return to an earlier value is a cycle. `notes(k, visits)` adds to a finished chunk.
        """
        K, shuffled = len(next(iter(checkpoint.values()))), options.order == "shuffled"
        self.problem, self.budget, self.checkpoint, self.notes = problem, budget, checkpoint, notes
        self.epochs_before = int(problem.resume["epochs"]) if problem.resume else 0
        self.capacity = log_capacity(checkpoint)
        # An entry takes 12 bytes, and as many again while it is packed.
        reserve_per_thread("Logging the updates", 24 * K * min(self.capacity, problem.n * options.epochs))
        self.walk = Walk(
            order=np.arange(problem.n, dtype=np.uint32),
            clock=np.array([(0, 0, problem.n, 0, (options.seed + (self.epochs_before << 32)) % 2**64)], _CLOCK),
            planes=np.zeros(K, _PLANE),
            visits=np.empty((K, self.capacity), np.int64),
            rows=np.empty((K, self.capacity), np.uint32),
            landmarks=np.empty((0, 0)) if cycles_in is None or shuffled else cycles_in.copy(),
            max_epochs=options.epochs,
            shuffled=shuffled,
            longest=1 + min(STRETCH_CELLS // problem.row_cost, WORK_PER_CALL // (1 + K * update_cost)),
            visit_cost=K * problem.row_cost,
            update_cost=update_cost,
        )
        self.starts = [self._checkpoint(k) for k in range(K)]
        self.logbook = Logbook(K, problem.n, self.epochs_before, budget)
        self.interruption: Stop | None = None

    def __iter__(self) -> Iterator[Walk]:
        walk, total = self.walk, self.problem.n * self.walk.max_epochs
        while not self._finished() and not self.interruption:
            walk.clock["work"] = 0
            yield walk
            self._cut(self.capacity // 2)
            self.interruption = self.budget.spent(self.visits / total)
        self._cut(1)
        self.logbook.collect()

    @property
    def visits(self) -> int:
        clock = self.walk.clock[0]
        return int((clock["epoch"] - 1) * self.problem.n + clock["stop"])

    def growth(self, rate: float) -> float:
        """The most that the factors of one hyperplane's updates can add up to in one turn."""
        return self.capacity * rate * float(self.problem.sample_weight.max())

    def run(self, initial: Floats, W: Floats, settled: Stop = "separated", **more: Any) -> Run:
        epoch = int(self.walk.clock[0]["epoch"])
        unsettled: Stop = "max_epochs" if self._finished() else self.interruption or "max_epochs"
        planes = self.walk.planes
        stops = [settled if p["settled_in"] else "cycle" if p["cycled"] else unsettled for p in planes]
        state = self.checkpoint | {"epochs": np.array(self.epochs_before + epoch)}
        epochs = [int(p["settled_in"]) or epoch for p in planes]
        return Run(initial, W, self.logbook.traces, stops, epochs, state, **more)

    def _finished(self) -> bool:
        planes = self.walk.planes
        done = (planes["settled_in"] | planes["cycled"]).all()
        return bool(done) or self.visits == self.problem.n * self.walk.max_epochs

    def _checkpoint(self, k: int) -> Arrays:
        return {name: array[k].copy() for name, array in self.checkpoint.items()}

    def _cut(self, least: int) -> None:
        """Start on a chunk of each log of at least `least` updates."""
        self.logbook.collect()
        logged = self.walk.planes["logged"]
        for k in np.flatnonzero(logged >= least).tolist():
            visits, rows = self.walk.visits[k, : logged[k]], self.walk.rows[k, : logged[k]]
            self.logbook.add(k, visits, rows, self.starts[k] | self.notes(k, visits))
            self.starts[k], logged[k] = self._checkpoint(k), 0


@inline
def next_stretch(walk: Walk) -> bool:
    """Choose the next rows to visit, few enough for every log to have room. False: return to the driver."""
    clock, n, capacity = walk.clock[0], len(walk.order), walk.visits.shape[1]
    fullest, unfinished = 0, False
    for plane in walk.planes:
        fullest = max(fullest, plane.logged)
        unfinished |= not (plane.settled_in or plane.cycled)
    if not unfinished or fullest >= capacity // 2 or clock.work >= WORK_PER_CALL:
        return False
    if clock.stop == n:
        if clock.epoch == walk.max_epochs:
            return False
        clock.epoch, clock.stop = clock.epoch + 1, 0
        if walk.shuffled:
            _shuffle(walk)
    clock.start, clock.stop = clock.stop, min(n, clock.stop + min(capacity - fullest, walk.longest))
    clock.work += (clock.stop - clock.start) * walk.visit_cost
    return True


@inline
def stretch(walk: Walk, k: int) -> range:
    """The positions for hyperplane k to visit: none, once it is settled."""
    clock = walk.clock[0]
    return range(np.uint64(clock.stop if walk.planes[k].settled_in else clock.start), np.uint64(clock.stop))


@inline
def row_at(walk: Walk, X: Rows, position: int) -> int:
    """The row to visit now. One of those to come starts on its way from memory."""
    prefetch(X, walk.order[min(position + np.uint64(16), np.uint64(len(walk.order) - 1))])
    return walk.order[position]  # type: ignore[no-any-return]


@inline
def visit(walk: Walk, position: int) -> int:
    """How many visits came before this one."""
    return int((walk.clock[0].epoch - 1) * len(walk.order) + np.int64(position))


@inline
def record(walk: Walk, k: int, position: int) -> None:
    plane = walk.planes[k]
    walk.visits[k, plane.logged], walk.rows[k, plane.logged] = visit(walk, position), walk.order[position]
    plane.logged += 1
    plane.changed_in = walk.clock[0].epoch
    walk.clock[0].work += walk.update_cost


@inline
def ends_epoch(walk: Walk) -> bool:
    return bool(walk.clock[0].stop == len(walk.order))


@inline
def judge_epoch(walk: Walk, state: Floats) -> None:
    """A hyperplane is settled by a clean pass. One that cycles is noted, and trains on beside the others."""
    epoch = walk.clock[0].epoch
    for k, plane in enumerate(walk.planes):
        if plane.changed_in < epoch:
            plane.settled_in = plane.changed_in + 1
        elif len(walk.landmarks) and returned(state[k], walk.landmarks[k], epoch):
            plane.cycled = 1


@inline
def judge_together(walk: Walk, state: Floats) -> None:
    """As `judge_epoch`, for hyperplanes that change each other. `state` is all of them, in one row."""
    epoch, changed_in = walk.clock[0].epoch, 0
    for plane in walk.planes:
        changed_in = max(changed_in, plane.changed_in)
    if changed_in < epoch:
        settle(walk)
    elif len(walk.landmarks) and returned(state[0], walk.landmarks[0], epoch):
        for plane in walk.planes:
            plane.cycled = 1


@inline
def settle(walk: Walk) -> None:
    for plane in walk.planes:
        plane.settled_in = walk.clock[0].epoch


@inline
def _shuffle(walk: Walk) -> None:
    """Fisher-Yates on SplitMix64, so that a seed means the same order under every numpy."""
    order, state = walk.order, walk.clock[0].random
    for i in range(len(order) - 1, 0, -1):
        state += np.uint64(0x9E3779B97F4A7C15)
        z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        j = ((z >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    walk.clock[0].random = state
