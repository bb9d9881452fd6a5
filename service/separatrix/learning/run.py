"""The interface that all algorithms share: what they return, and the budget that they run under."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from separatrix.common.interruption import watched_by
from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Integers
from separatrix.learning.expansion import Expansion
from separatrix.learning.options import Options
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.solvers.newton import Iterate
from separatrix.learning.trace.chunks import Chunk, Step

# The reasons to stop, from best to worst. A model reports the reason of its worst hyperplane.
Stop = Literal["separated", "solved", "not_separable", "cycle", "max_epochs", "time_limit", "trace_limit"]


class BudgetExhausted(Exception):
    """A budget has run out. The solver catches this, and returns what it has so far."""

    def __init__(self, reason: Stop) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass
class Budget:
    """A run's limits on time and trace size. `report` receives its progress, and may raise to cancel it."""

    seconds: float = math.inf
    trace_bytes: float = math.inf
    report: Report = ignore_progress
    started: float = field(default_factory=time.monotonic)
    progress: float = 0.0  # The last progress that was passed to `report`.
    kept: int = 0  # The trace has this many bytes so far.

    def share(self, start: float, end: float) -> "Budget":
        """Return a budget for the part of the work between these two points of its progress."""
        return replace(self, seconds=end * self.seconds, report=lambda done: self.report(start + done * (end - start)))

    def keep(self, chunk: Chunk) -> Chunk:
        size = len(chunk.log) + len(chunk.counts)
        self.trace_bytes -= size
        self.kept += size
        reserve_per_thread("Keeping the trace", self.kept)
        return chunk

    @property
    def seconds_left(self) -> float:
        return self.seconds - (time.monotonic() - self.started)

    def cancellable(self) -> AbstractContextManager[None]:
        """Within this block, `poll` calls `report`, so that it can cancel the work."""
        return watched_by(lambda: self.report(self.progress))

    def enforced(self) -> AbstractContextManager[None]:
        """Within this block, `poll` also raises BudgetExhausted once the time is up."""

        def check() -> None:
            if self.spent(self.progress) == "time_limit":
                raise BudgetExhausted("time_limit")

        return watched_by(check)

    def spent(self, progress: float) -> Stop | None:
        """Return why the run must stop now, if it must."""
        self.progress = progress
        self.report(progress)
        if self.seconds_left < 0:
            return "time_limit"
        return "trace_limit" if self.trace_bytes < 0 else None


@dataclass(frozen=True)
class Run:
    """The result of training. If the rows were standardised, the weights are in standardised units."""

    initial: Floats  # (K, d + 1)
    W: Floats  # (K, d + 1)
    traces: list[list[Chunk]]  # One trace per hyperplane.
    stops: list[Stop]
    epochs: list[int]
    state: Arrays = field(default_factory=dict)  # What an online algorithm needs to resume training.
    alpha: list[Floats] | Floats | None = None  # By hyperplane, for each row of `support`, or else for every row.
    expansion: Expansion | None = None  # A nonlinear kernel sets this. Only the biases in W then mean anything.
    support: list[Integers] | None = None  # The positions of each hyperplane's support vectors.
    rank: int | None = None
    objective: float | None = None
    joint: bool = False  # Whether the classes were trained jointly, so that only differences of scores matter.
    solution: Iterate | None = None  # Newton's method ended here, and the weights' covariance follows from it.
    steps_per_update: int = 1  # An update of the joint rule is a step in the traces of two hyperplanes.

    @property
    def updates(self) -> int:
        return sum(chunk.steps for trace in self.traces for chunk in trace) // self.steps_per_update


def perceptron_loss(margins: Floats, weights: Floats) -> float:
    """Return −Σ y·g(x) over the mistakes. `margins` is y·g(x), of shape (n, K)."""
    return abs(float((np.minimum(margins, 0) * weights[:, None]).sum()))


DIVERGED_SQUARED_LOSS = 2.0  # Weights of zero have a squared loss of 1.


def squared_loss(margins: Floats, weights: Floats) -> float:
    """Return the mean of (y − g(x))², which is (1 − y·g(x))² since y = ±1."""
    return float(np.average(((1 - margins) ** 2).mean(axis=1), weights=weights))


@dataclass(frozen=True)
class Algorithm:
    """An algorithm declares here what it can do, so that no other code needs to know its name."""

    summary: str
    options: type[Options]
    train: Callable[[Any, Any, Budget], Run]  # Called with a problem, the options and a budget.
    # Called with a problem, the options, a hyperplane's index, an opened chunk, and the number of steps to skip.
    replay: Callable[[Any, Any, int, Arrays, int], Iterator[Step]]
    loss: Callable[[Floats, Floats], float] = perceptron_loss
    # Given the options and the number of hyperplanes, states the rule for a handout, which otherwise has the summary.
    rule: Callable[[Any, int], str] | None = None
    separates: bool = True  # Whether it aims to make no mistakes, and not to minimise an objective.
    converges: bool = True  # Whether it should stop by itself, so that reaching max_epochs deserves a warning.
    online: bool = False  # Whether it can resume from its `state` with new rows.
    # Given the options, returns the initial value in each (K, d + 1) array of `state` for a feature added later.
    new_feature: Callable[[Any], dict[str, float]] = lambda options: {"w": 0.0, "u": 0.0}
    summable: bool = False  # Whether it needs only sums over rows, and so takes any TrainingSet, not just a Problem.
    # Maps (n, K) scores to (n, classes) probabilities. If K is 1, the columns are the negative class and then the
    # positive class, so the caller must reverse them when the positive class is class 0.
    probabilities: Callable[[Floats], Floats] | None = None
    matrix: Literal["gram", "correlation", "scatter"] | None = None  # The textbook forms this matrix from the rows.
    uses_kernel: bool = False  # Whether it compares every row with every other, so that MAX_KERNEL_ROWS applies.
    learning_curve: Literal["updates", "loss"] = "updates"  # Its curve shows updates by epoch, or the loss by step.
    diverged_above: float = math.inf  # A loss above this means that the learning rate was too high.

    @property
    def loss_is_sum(self) -> bool:
        """Return whether the loss is a sum over the rows, as the perceptron's is. Every other loss is a mean."""
        return self.loss is perceptron_loss
