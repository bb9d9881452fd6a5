"""A dataset as parts that are loaded when they are needed. One file is a dataset of one part.

Compared with one file of the same rows and types, `least_squares` is within 1e-9, and `logistic` within its tolerance.
`auto` has the same folds, though rounding may move a score. The other rules give the same bits, or are within 1e-9 if
standardised or filled with means.

Between passes, one process keeps up to `data_cache_bytes` of parts for each fit, and reads the rest again. Dask's
workers keep them all, and spill to their disks. With a store in memory, parts are trained on in the server.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Generic, Self, TypeVar

from separatrix.common.schema import Integers
from separatrix.datasets.executor import LOCAL, Executor, load_and_apply
from separatrix.learning.partitions import PartitionedProblem
from separatrix.learning.problem import Problem, Report, TrainingSet, ignore_progress

P = TypeVar("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Parts(Generic[P]):
    """An implementation of `Partitions`. Its loaders, and the functions that it applies, must pickle."""

    loaders: Sequence[Callable[[], P]]
    rows: Sequence[range]  # Each part covers these rows of the dataset.
    executor: Executor = LOCAL
    report: Report = ignore_progress
    persisted: Sequence[Any] | None = None

    @staticmethod
    def of(part: T, rows: int) -> "Parts[T]":
        """Wrap a single part that is already in memory."""
        return InMemory([lambda: part], [range(rows)])

    @property
    def nbytes(self) -> int:
        """Return 0, since the parts hold no memory between uses."""
        return 0

    def __iter__(self) -> Iterator[P]:
        """Load each part in turn into this process."""
        return (load() for load in self.loaders)

    def map(self, change: Callable[[P], T]) -> "Parts[T]":
        loaders = [partial(load_and_apply, change, load) for load in self.loaders]
        return Parts(loaders, self.rows, self.executor, self.report)

    def persist(self) -> Self:
        return replace(self, persisted=self.executor.persist(self.loaders, self.report))

    def run(self, work: Mapping[int, Callable[[P], T]]) -> Iterator[T]:
        parts = self.persisted or self.loaders
        return self.executor.apply([(function, parts[at]) for at, function in work.items()], self.report)

    def each(self, function: Callable[[P], T]) -> Iterator[T]:
        return self.run(dict.fromkeys(range(len(self.loaders)), function))

    def training_set(self: "Parts[Problem]", **shape: Any) -> TrainingSet:
        """Return the parts as a training set. `shape` has the other fields of a `PartitionedProblem`."""
        return PartitionedProblem(self, **shape)

    def only(self, kept: list[int]) -> Self:
        return replace(self, loaders=[self.loaders[at] for at in kept], rows=[self.rows[at] for at in kept])


class InMemory(Parts[P]):
    """A single part. It fits in memory, so a change to it is made once and kept, and not repeated on each use."""

    @property
    def nbytes(self: "InMemory[Any]") -> int:
        return sum(part.nbytes for part in self)

    def map(self, change: Callable[[P], T]) -> "Parts[T]":
        [changed] = map(change, self)
        return InMemory([lambda: changed], self.rows, self.executor, self.report)

    def run(self, work: Mapping[int, Callable[[P], T]]) -> Iterator[T]:
        return (function(self.loaders[at]()) for at, function in work.items())

    def training_set(self: "Parts[Problem]", **shape: Any) -> TrainingSet:
        return self.loaders[0]()


def by_part(indices: Integers, starts: Sequence[int]) -> Iterator[tuple[int, Integers]]:
    """Split ascending indices among parts that begin at `starts`. Yield each part's number and its local indices.

    >>> import numpy as np
    >>> [(at, local.tolist()) for at, local in by_part(np.array([1, 7, 9]), [0, 4, 6])]
    [(0, [1]), (2, [1, 3])]
    """
    for at, (first, last) in enumerate(pairwise([*indices.searchsorted(starts).tolist(), len(indices)])):
        if first < last:
            yield at, indices[first:last] - starts[at]
