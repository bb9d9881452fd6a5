"""The driver of a rule that sums over all the rows, and then makes one update in each epoch.

One running sum passes through every block of every partition in turn. Adding up separate sums would round
differently, and if that moved one row across the boundary, every later update would change.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.packing import Arrays
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.jit import compiled, inline
from separatrix.jit.interpreting import suited_to
from separatrix.learning.compiled.rows import WORK_PER_CALL
from separatrix.learning.epochs.cycles import has_returned
from separatrix.learning.epochs.schedules import DECAY, rate_at
from separatrix.learning.exact.numbers import typed
from separatrix.learning.options import BatchOptions
from separatrix.learning.problem import Data, Problem, TrainingSet, sign
from separatrix.learning.run import Budget, BudgetExhausted, Run, Stop
from separatrix.learning.trace.chunks import Chunk, Step


class BatchState(NamedTuple):
    W: Floats
    positive_classes: Integers
    sums: Floats  # (K, d + 1) These are the running sums of the present epoch.
    erred: Flags  # (K,) Whether the current epoch has found a mistake.
    epochs: Integers  # (1,) The number of completed epochs.
    updates: Integers  # (K,) These count the updates. A count below `epochs` means that an epoch had no mistake.
    cycled: Flags  # (K,)
    landmarks: Floats  # The saved states for cycle detection. The array is empty if the rate changes between epochs.
    rate: Any  # This is a float, or an exact number in an exact run.
    decay: float


class Block(NamedTuple):
    data: Data
    wrong: Flags  # (K, n) The mistakes are marked here.
    ends_epoch: bool
    until: int  # The block is repeated up to this epoch.


RunEpochs = Callable[[Block, BatchState], None]


@inline
def run_epochs(
    add_if_wrong: Callable[[Data, int, float, Floats, Floats], bool],
    update: Callable[[float, Floats, Floats], None],
    block: Block,
    state: BatchState,
) -> None:
    while _should_go_on(state, block.until):
        for i in range(len(block.data.classes)):
            for k in range(len(state.W)):
                block.wrong[k, i] = add_if_wrong(block.data, i, sign(block.data, i, k), state.W[k], state.sums[k])
        for k in range(len(state.W)):
            state.erred[k] |= block.wrong[k].any()
        if not block.ends_epoch:
            return
        state.epochs[0] += 1
        for k in range(len(state.W)):
            if state.erred[k]:
                update(rate_at(state.rate, state.decay, state.epochs[0]), state.sums[k], state.W[k])
                state.updates[k] += 1
                if len(state.landmarks) and has_returned(state.W[k], state.landmarks[k], state.epochs[0]):
                    state.cycled[k] = True
        state.sums[:] = 0.0
        state.erred[:] = False


@compiled
def _should_go_on(state: BatchState, until: int) -> bool:
    unfinished = False
    for k in range(len(state.W)):
        unfinished |= state.updates[k] == state.epochs[0] and not state.cycled[k]
    return bool(unfinished and state.epochs[0] < until)


def train(rule: RunEpochs, problem: TrainingSet, options: BatchOptions, budget: Budget) -> Run:
    initial = options.start(problem)
    problem = problem.persist()
    state = _start(initial, problem.positive_classes, options, 0, finds_cycles=options.schedule == "constant")
    traces: list[list[Chunk]] = [[] for _ in initial]
    interruption: Stop | None = None
    while suited_to(initial, _should_go_on)(state, options.epochs) and not interruption:
        # Each pass is one chunk of the trace. It holds only the starting weights, from which replay recomputes it.
        before = state
        epoch = int(state.epochs[0])
        try:
            with budget.enforced():
                state, _ = _one_pass(rule, problem, state, options.epochs)
        except BudgetExhausted as exhausted:
            interruption = exhausted.reason
            break
        for k in np.flatnonzero(state.updates > epoch).tolist():
            chunk = Chunk.of(epoch + 1, np.ones(state.updates[k] - epoch, np.int64), {"w": before.W[k]})
            traces[k].append(budget.keep(chunk))
        interruption = budget.spent(int(state.epochs[0]) / options.epochs)
    epoch = int(state.epochs[0])
    otherwise: Stop = interruption if interruption and epoch < options.epochs else "max_epochs"
    stops: list[Stop] = [
        "separated" if count < epoch else "cycle" if cycled else otherwise
        for count, cycled in zip(state.updates, state.cycled, strict=True)
    ]
    return Run(initial, state.W, traces, stops, np.minimum(state.updates + 1, epoch).tolist())


def replay(
    rule: RunEpochs, problem: TrainingSet, options: BatchOptions, k: int, log: Arrays, skip: int
) -> Iterator[Step]:
    problem = problem.persist()
    before = int(log["epochs"][0]) - 1
    state = _start(log["w"][None], problem.positive_classes[k : k + 1], options, before, finds_cycles=False)
    while suited_to(state.W, _should_go_on)(state, before + skip):
        state, _ = _one_pass(rule, problem, state, before + skip)
    for epoch in log["epochs"][skip:].tolist():
        state, rows = _one_pass(rule, problem, state, epoch, lists_mistakes=True)
        yield Step(state.W[0], rows, suited_to(state.W, rate_at)(state.rate, state.decay, epoch))


def _start(W: Floats, positive_classes: Integers, options: BatchOptions, epochs: int, finds_cycles: bool) -> BatchState:
    return BatchState(
        W.copy(),
        positive_classes.copy(),
        sums=np.zeros(W.shape, W.dtype),
        erred=np.zeros(len(W), np.bool_),
        epochs=np.array([epochs]),
        updates=np.full(len(W), epochs),
        cycled=np.zeros(len(W), np.bool_),
        landmarks=W.copy() if finds_cycles else np.empty((0, 0)),
        rate=typed(options.learning_rate) if options.is_exact else float(options.learning_rate),
        decay=DECAY[options.schedule],
    )


def _one_pass(
    rule: RunEpochs, problem: TrainingSet, state: BatchState, until: int, lists_mistakes: bool = False
) -> tuple[BatchState, Integers]:
    """Visit every block once. Return a new state and, if `lists_mistakes`, the misclassified rows."""
    mistakes = []
    for at, first_row in enumerate(np.cumsum([0, *problem.sizes[:-1]]).tolist()):
        if at:
            poll()
        visit = partial(_visit_partition, rule, state, until, first_row, problem.n, lists_mistakes)
        state, rows = problem.on_partition(at, visit)
        mistakes.append(rows)
    return state, np.concatenate(mistakes)


def _visit_partition(
    rule: RunEpochs, state: BatchState, until: int, first_row: int, n: int, lists_mistakes: bool, part: Problem
) -> tuple[BatchState, Integers]:
    state = deepcopy(state)
    epoch = int(state.epochs[0])
    mistakes = []
    height = 1 + 2 * WORK_PER_CALL // (len(state.W) * part.row_cost)
    for start in range(0, part.n, height):
        if start:
            poll()
        rows = slice(start, min(start + height, part.n))
        block = part if height >= part.n else part.band(rows)
        # A block that holds all n rows is repeated for as many epochs as one call has time for.
        work = 4 * len(state.W) * (n * part.row_cost + part.d) * part.slowdown
        repeats = min(WORK_PER_CALL // work, until - epoch - 1) if block.n == n else 0
        growth = repeats * float(state.rate) * float(block.sample_weight.sum())
        data = block.data_for(state.W, growth)._replace(positive_classes=state.positive_classes)
        wrong = np.empty((len(state.W), block.n), np.bool_)
        rule(Block(data, wrong, first_row + rows.stop == n, epoch + 1 + repeats), state)
        mistakes.append(first_row + start + np.flatnonzero(wrong if lists_mistakes else []))
    return state, np.concatenate(mistakes)
