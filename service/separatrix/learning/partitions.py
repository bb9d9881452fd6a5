"""A problem whose rows are in partitions, so that no process needs to hold them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Integers
from separatrix.learning.compiled.rows import BLOCK_CELLS, stacked
from separatrix.learning.problem import Dimensions, PriorSource, Problem, Report, ignore_progress
from separatrix.learning.scaling import Moments, Scaling
from separatrix.learning.solvers.bounds import Bound

T = TypeVar("T")


class Partitions(Protocol):
    """Values that are in memory, in a store or on a cluster. The functions that are applied to them must pickle."""

    def map(self, change: Callable[[Any], Any]) -> "Partitions":
        """Apply `change` to each partition. The work may be deferred, and repeated each time a partition is used."""

    def persist(self) -> "Partitions":
        """Keep the partitions ready between uses, as far as there is memory."""

    def run(self, work: Mapping[int, Callable[[Any], T]]) -> Iterator[T]:
        """Apply each function to the partition at its position. The results come in the same order."""


@dataclass(frozen=True, eq=False)
class PartitionedProblem(Dimensions):
    """A training set in partitions, each of which is a `Problem` with at least one row."""

    partitions: Partitions
    sizes: list[int]
    row_cost: int
    is_sparse: bool
    positive_classes: Integers
    labels: list[str]
    roles: Integers
    curves: dict[int, Floats] = field(default_factory=dict)
    bounds: Sequence[Bound] = ()
    prior_of: PriorSource | None = None
    scaling: Scaling | None = None
    resume: None = None

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @cached_property
    def moments(self) -> Moments:
        return reduce(add, self._each(lambda part: part.moments))

    @cached_property
    def class_totals(self) -> Floats:
        return reduce(add, self._each(lambda part: part.class_totals))

    def total(
        self,
        function: Callable[..., T],
        report: Report = ignore_progress,
        cells: int = BLOCK_CELLS,
        along: Floats | None = None,
        width: int = 0,
    ) -> T:
        shares = [None] * len(self.sizes) if along is None else np.split(along, np.cumsum(self.sizes)[:-1])
        work = {
            at: partial(Problem.total, function=function, cells=cells, along=each, width=width)
            for at, each in enumerate(shares)
        }

        def terms() -> Iterator[T]:
            for done, term in enumerate(self.partitions.run(work), 1):
                yield term
                if done < len(work):
                    report(done / len(work))
                    poll()

        return reduce(add, terms())

    def on_partition(self, at: int, function: Callable[[Problem], T]) -> T:
        [result] = self.partitions.run({at: function})
        return result

    def map(self, change: Callable[[Problem], Problem], scaling: Scaling | None) -> Self:
        return replace(self, partitions=self.partitions.map(change), scaling=scaling)

    def persist(self) -> Self:
        return replace(self, partitions=self.partitions.persist())

    def collect(self) -> Problem:
        parts = list(self._each(lambda part: part))
        if len(parts) == 1:
            return parts[0]
        return replace(
            parts[0],
            X=stacked([part.X for part in parts]),
            classes=np.concatenate([part.classes for part in parts]),
            sample_weight=np.concatenate([part.sample_weight for part in parts]),
        )

    def _each(self, function: Callable[[Problem], T]) -> Iterator[T]:
        return self.partitions.run(dict.fromkeys(range(len(self.sizes)), function))
