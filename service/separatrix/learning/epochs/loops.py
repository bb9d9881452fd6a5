"""The compiled loops that pass rows to a learning rule, log its updates, and decide when it has finished.

A rule is two functions: `learn` is called for each row, and `end_epoch` after the last. Each algorithm passes its
own to `run_epochs` inside a compiled function in its own file, so that numba inlines them and caches the result.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.jit import inline
from separatrix.learning.compiled.rows import WORK_PER_CALL, Rows, prefetch
from separatrix.learning.epochs.cycles import has_returned
from separatrix.learning.epochs.schedules import rate_at
from separatrix.learning.problem import Data, sign

M = TypeVar("M")  # A rule's model: its weights, or a tuple of arrays.

# The present block of rows is order[start:stop]. `work` counts multiply-adds, and `random` seeds the next shuffle.
CLOCK = np.dtype([*((name, np.int64) for name in ("epoch", "start", "stop", "work")), ("random", np.uint64)], True)
# `logged` counts the updates in a hyperplane's log. `changed_in` and `converged_in` are epochs, or 0.
STATUS = np.dtype([(name, np.int64) for name in ("logged", "changed_in", "converged_in", "cycled")])


class EpochState(NamedTuple):
    order: Integers  # (n,) The rows are visited in this order.
    clock: Any  # An array of one CLOCK record.
    status: Any  # (K,) Each hyperplane has a STATUS.
    visits: Integers  # (K, capacity) The number of row visits before each logged update.
    rows: Integers  # (K, capacity) The row that caused each logged update.
    landmarks: Floats  # The saved states for cycle detection. The array is empty if a repeat would not prove a cycle.
    rate: float
    decay: float
    earlier_epochs: int
    max_epochs: int
    shuffled: bool
    block_rows: int
    visit_cost: int
    update_cost: int


EndEpoch = Callable[[Data, M, EpochState], None]


@inline
def run_epochs(
    learn: Callable[[Data, int, float, float, M, int], bool],
    end_epoch: EndEpoch[M],
    data: Data,
    model: M,
    state: EpochState,
) -> None:
    """Train each hyperplane one-vs-rest, until the run ends, a log is half full, or this call's work is used up."""
    while _next_block(state):
        rate = rate_at(state.rate, state.decay, state.earlier_epochs + state.clock[0].epoch)
        for k in range(len(state.status)):
            for position in _positions(state, k):
                i = _row_at(state, data.X, position)
                if learn(data, i, sign(data, i, k), rate, model, k):
                    _log_update(state, k, position)
        if state.clock[0].stop == len(state.order):
            end_epoch(data, model, state)


@inline
def run_joint_epochs(
    learn: Callable[[Data, int, float, M], int], end_epoch: EndEpoch[M], data: Data, model: M, state: EpochState
) -> None:
    """Train the classes against each other. An update changes the row's class and the rival that `learn` returns."""
    while _next_block(state):
        for position in _positions(state, 0):
            i = _row_at(state, data.X, position)
            rival = learn(data, i, state.rate, model)
            if rival >= 0:
                _log_update(state, data.classes[i], position)
                _log_update(state, rival, position)
        if state.clock[0].stop == len(state.order):
            end_epoch(data, model, state)


@inline
def stop_if_clean(data: Data, W: Floats, state: EpochState) -> None:
    """Mark each hyperplane that had no update this epoch as converged. Mark those that cycle, which keep training."""
    epoch = state.clock[0].epoch
    for k, status in enumerate(state.status):
        if status.changed_in < epoch:
            status.converged_in = status.changed_in + 1
        elif len(state.landmarks) and has_returned(W[k], state.landmarks[k], epoch):
            status.cycled = 1


@inline
def stop_if_all_clean(data: Data, W: Floats, state: EpochState) -> None:
    """Mark jointly trained hyperplanes as converged if none changed this epoch, or as cycled if all repeat a state."""
    epoch = state.clock[0].epoch
    changed = False
    for status in state.status:
        changed |= status.changed_in == epoch
    if not changed:
        stop_all(state)
    elif len(state.landmarks):
        returned = True
        for k in range(len(W)):
            returned &= has_returned(W[k], state.landmarks[k], epoch)
        for status in state.status:
            status.cycled = returned


@inline
def stop_all(state: EpochState) -> None:
    for status in state.status:
        status.converged_in = state.clock[0].epoch


@inline
def _next_block(state: EpochState) -> bool:
    """Advance to the next block of rows, sized so that no log overflows. Return False to go back to the driver."""
    clock = state.clock[0]
    capacity = state.visits.shape[1]
    fullest = 0
    unfinished = False
    for status in state.status:
        fullest = max(fullest, status.logged)
        unfinished |= not (status.converged_in or status.cycled)
    if not unfinished or fullest >= capacity // 2 or clock.work >= WORK_PER_CALL:
        return False
    if clock.stop == len(state.order):
        if clock.epoch == state.max_epochs:
            return False
        clock.epoch += 1
        clock.stop = 0
        if state.shuffled:
            _shuffle(state)
    clock.start = clock.stop
    clock.stop = min(len(state.order), clock.start + min(capacity - fullest, state.block_rows))
    clock.work += (clock.stop - clock.start) * state.visit_cost
    return True


@inline
def _positions(state: EpochState, k: int) -> range:
    """Return the positions that hyperplane k visits: the whole block, or none once it has converged."""
    clock = state.clock[0]
    return range(np.uint64(clock.stop if state.status[k].converged_in else clock.start), np.uint64(clock.stop))


@inline
def _row_at(state: EpochState, X: Rows, position: int) -> int:
    """Return the row to visit now, and start loading a later one from memory."""
    prefetch(X, state.order[min(position + np.uint64(16), np.uint64(len(state.order) - 1))])
    return state.order[position]  # type: ignore[no-any-return]


@inline
def _log_update(state: EpochState, k: int, position: int) -> None:
    clock = state.clock[0]
    status = state.status[k]
    state.visits[k, status.logged] = (clock.epoch - 1) * len(state.order) + np.int64(position)
    state.rows[k, status.logged] = state.order[position]
    status.logged += 1
    status.changed_in = clock.epoch
    clock.work += state.update_cost


@inline
def _shuffle(state: EpochState) -> None:
    """Shuffle the row order by Fisher-Yates with SplitMix64, so a seed gives one order in every numpy version."""
    order = state.order
    seed = state.clock[0].random
    for i in range(len(order) - 1, 0, -1):
        seed += np.uint64(0x9E3779B97F4A7C15)
        z = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        j = ((z >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    state.clock[0].random = seed
