"""A trace is a log of what caused each update, cut into chunks that each start from a checkpoint.

Reading a page replays the updates from there. Shuffled rows are stored in the order visited, so no trace depends on a
random generator. The batch form stores only checkpoints, and solvers store each iterate.
"""

from dataclasses import dataclass, field

import numpy as np

from separatrix.common.packing import Arrays, narrowed, pack, unpack
from separatrix.common.schema import Floats, Integers
from separatrix.learning.exact.numbers import read, written
from separatrix.learning.expansion import Expansion


@dataclass(frozen=True)
class Chunk:
    """A chunk holds consecutive updates of one hyperplane."""

    steps: int
    first_epoch: int
    last_epoch: int
    counts: bytes  # The number of updates in each epoch, stored apart so that a learning curve need not read the log.
    log: bytes  # The algorithm's `replay` reads this.

    @classmethod
    def of(cls, first_epoch: int, counts: Integers, log: Arrays) -> "Chunk":
        last_epoch = first_epoch + len(counts) - 1
        log = {name: written(array) for name, array in log.items()}
        return cls(int(counts.sum()), first_epoch, last_epoch, pack({"counts": narrowed(counts)}), pack(log))

    def open(self) -> Arrays:
        """Return the log, with the epoch of each update as `epochs`."""
        epochs = np.repeat(np.arange(self.first_epoch, self.last_epoch + 1), read_counts(self.counts))
        return {name: read(array) for name, array in unpack(self.log).items()} | {"epochs": epochs}


def read_counts(counts: bytes) -> Integers:
    return unpack(counts)["counts"].astype(np.int64)


@dataclass(frozen=True)
class Step:
    """One replayed update. If the rows were standardised, the weights are in standardised units."""

    w: Floats  # (d + 1,) These are the weights after the update.
    rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # These rows caused it.
    rate: float | None = None
    alpha: Floats | None = None
    margins: Floats | None = None  # (n,) Ho–Kashyap solved for these targets of y·g(x).
    errors: Floats | None = None  # (n,) Each is y·g(x) less its target.
    kept: Floats | None = None  # The model if training ended here, where that differs from `w`.
    expansion: Expansion | None = None  # A nonlinear kernel sets this. Only the bias in `w` then means anything.
    exact: "Step | None" = None  # In an exact run, this is the step before it was rounded.
