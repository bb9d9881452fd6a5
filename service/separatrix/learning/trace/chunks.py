"""A trace is a log of what caused each update, cut into chunks that each start from a checkpoint."""

from dataclasses import dataclass, field

import numpy as np

from separatrix.learning.expansion import Expansion
from separatrix.packing import Arrays, narrowed, pack, unpack
from separatrix.schema import Floats, Integers


@dataclass(frozen=True)
class Chunk:
    """Consecutive updates of one hyperplane."""

    steps: int
    first_epoch: int
    last_epoch: int
    counts: bytes  # Updates in each epoch. Apart from the log, so that a learning curve reads little.
    log: bytes  # What the algorithm's `replay` needs.

    @classmethod
    def of(cls, first_epoch: int, counts: Integers, log: Arrays) -> "Chunk":
        last_epoch = first_epoch + len(counts) - 1
        return cls(int(counts.sum()), first_epoch, last_epoch, pack({"counts": narrowed(counts)}), pack(log))

    def open(self) -> Arrays:
        """The log, with the epoch of each update as `epochs`."""
        epochs = np.repeat(np.arange(self.first_epoch, self.last_epoch + 1), read_counts(self.counts))
        return unpack(self.log) | {"epochs": epochs}


def read_counts(counts: bytes) -> Integers:
    return unpack(counts)["counts"].astype(np.int64)


@dataclass(frozen=True)
class Step:
    """One update, in the units that the rule ran in."""

    w: Floats  # (d + 1,) after the update
    rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # The rows that caused it.
    rate: float | None = None
    alpha: Floats | None = None
    kept: Floats | None = None  # What the model would be if training ended here, where that is not `w`.
    expansion: Expansion | None = None  # With a nonlinear kernel. Only the bias in `w` then means anything.
