"""Where training runs. By default that is here, on this process's cores."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from separatrix.learning.parallel import in_parallel
from separatrix.learning.partitions import Partitions
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget
from separatrix.memory import reserve

T = TypeVar("T")
Loader = Callable[[], Any]


class Executor(Protocol):
    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        """Side by side, each within the budget."""

    def partitions(self, loaders: Sequence[Loader], report: Report) -> Partitions:
        """`report` hears no progress, but is called often enough to cancel the work."""

    def room(self, report: Report) -> float:
        """The bytes that one task may use."""

    def close(self) -> None: ...


def after(function: Callable[[Any], T], load: Loader) -> T:
    return function(load())


@dataclass(frozen=True)
class Local:
    held_bytes: int

    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        def one(at: int) -> T:
            return tasks[at](replace(budget, report=lambda done: budget.report((at + done) / len(tasks))))

        return in_parallel(one, range(len(tasks)))

    def partitions(self, loaders: Sequence[Loader], report: Report) -> Partitions:
        return LocalPartitions(loaders, report, self.held_bytes)

    def room(self, report: Report) -> float:
        return math.inf  # The limit on cells stands in for it.

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class LocalPartitions:
    """Loads one part at a time."""

    loaders: Sequence[Loader]
    report: Report
    held_bytes: int
    kept: dict[int, Any] | None = field(default=None, repr=False)

    def map(self, change: Callable[[Any], Any]) -> Partitions:
        return replace(self, loaders=[partial(after, change, load) for load in self.loaders], kept=None)

    def persist(self) -> Partitions:
        return replace(self, kept={})

    def run(self, work: Mapping[int, Callable[[Any], T]]) -> Iterator[T]:
        for at, function in work.items():
            self.report(0.0)
            yield function(self._part(at))

    def _part(self, at: int) -> Any:
        """Keeps the first parts that fit. Passes go round, so the least recently used part is the next needed."""
        if self.kept is None:
            return self.loaders[at]()
        part = self.kept.get(at) or self.loaders[at]()
        if part.nbytes + sum(each.nbytes for each in self.kept.values()) <= self.held_bytes:
            self.kept[at] = part
            reserve("Keeping parts between passes", sum(each.nbytes for each in self.kept.values()))
        return part
