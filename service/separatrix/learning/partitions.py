"""A problem whose rows are in parts, which no process need hold together. It offers sums over them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from separatrix.learning.compiled.rows import BLOCK_CELLS
from separatrix.learning.interruption import poll
from separatrix.learning.problem import Problem, Report, ignore_progress
from separatrix.learning.scaling import Moments, Scaling
from separatrix.schema import Floats, Integers

T = TypeVar("T")


class Partitions(Protocol):
    """Where parts are: in a store, or on a cluster. The functions that it is given must pickle."""

    def map(self, change: Callable[[Any], Any]) -> "Shelf":
        """The parts as `change` leaves them. Nothing is done until they are used."""

    def persist(self) -> "Shelf":
        """The same parts, kept ready between uses as far as there is room."""

    def run(self, work: Mapping[int, Callable[[Any], T]]) -> Iterator[T]:
        """Apply each function to the part at its position. The results come in the same order."""


@dataclass(frozen=True, eq=False)
class PartitionedProblem:
    """Its members mean what they do in a Problem."""

    partitions: Partitions  # Of problems.
    sizes: list[int]  # The rows in each.
    row_cost: int
    is_sparse: bool
    positive_classes: Integers
    labels: list[str]
    roles: Integers
    scaling: Scaling | None = None
    min_margin: float = 0.0
    resume: None = None

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @property
    def d(self) -> int:
        return len(self.roles)

    @property
    def K(self) -> int:
        return len(self.positive_classes)

    @cached_property
    def moments(self) -> Moments:
        return self._sum(lambda part: part.moments)

    @cached_property
    def class_totals(self) -> Floats:
        return self._sum(lambda part: part.class_totals)

    @property
    def typical_row(self) -> Floats:
        return self.of_part(int(np.argmax(self.sizes)), lambda part: part.typical_row)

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
                report(done / len(work))
                poll()
                yield term

        return reduce(add, terms())

    def persist(self) -> Self:
        return replace(self, partitions=self.partitions.persist())

    def of_part(self, at: int, function: Callable[[Problem], T]) -> T:
        [result] = self.partitions.run({at: function})
        return result

    def _sum(self, function: Callable[[Problem], T]) -> T:
        return reduce(add, self.partitions.run(dict.fromkeys(range(len(self.sizes)), function)))


TrainingSet = Problem | PartitionedProblem
