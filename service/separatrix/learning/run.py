"""The shape that all algorithms share: what they return, and the budget that they run under."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from separatrix.learning.options import Options
from separatrix.learning.problem import Problem
from separatrix.learning.trace import Chunk, Step
from separatrix.packing import Arrays
from separatrix.schema import Floats

# From best to worst. A model's reason is that of its worst hyperplane.
Stop = Literal["separated", "solved", "cycle", "max_epochs", "time_limit", "trace_limit"]


@dataclass
class Budget:
    """The time and trace that a run may use. `report` hears its progress, and cancels it by raising."""

    seconds: float = math.inf
    trace_bytes: float = math.inf
    report: Callable[[float], None] = lambda progress: None
    started: float = field(default_factory=time.monotonic)

    def keep(self, chunk: Chunk) -> Chunk:
        self.trace_bytes -= len(chunk.log) + len(chunk.counts)
        return chunk

    def spent(self, progress: float) -> Stop | None:
        """Why the run must stop now, if it must."""
        self.report(progress)
        if time.monotonic() - self.started > self.seconds:
            return "time_limit"
        return "trace_limit" if self.trace_bytes < 0 else None


@dataclass(frozen=True)
class Run:
    """What training gave, in the units that the rule ran in."""

    initial: Floats  # (K, d + 1)
    W: Floats  # (K, d + 1)
    traces: list[list[Chunk]]  # By hyperplane.
    stops: list[Stop]
    epochs: list[int]
    state: Arrays = field(default_factory=dict)  # What an online algorithm needs to go on.
    alpha: Floats | None = None  # (K, n)
    rank: int | None = None

    @property
    def updates(self) -> int:
        return sum(chunk.steps for trace in self.traces for chunk in trace)


def perceptron_loss(margins: Floats, weights: Floats) -> float:
    """−Σ y·g(x) over the mistakes. `margins` is y·g(x), of shape (n, K)."""
    return abs(float((np.minimum(margins, 0) * weights[:, None]).sum()))


def squared_loss(margins: Floats, weights: Floats) -> float:
    """The mean of (y − g(x))², which is (1 − y·g(x))² since y = ±1."""
    return float(np.average(((1 - margins) ** 2).mean(axis=1), weights=weights))


@dataclass(frozen=True)
class Algorithm:
    options: type[Options]
    train: Callable[[Problem, Any, Budget], Run]
    # (problem, options, hyperplane, opened chunk, steps to skip) → the chunk's remaining steps
    replay: Callable[[Problem, Any, int, Arrays, int], Iterator[Step]]
    loss: Callable[[Floats, Floats], float] = perceptron_loss
    separates: bool = True  # Whether it aims at making no mistake, or at the minimum of an objective.
