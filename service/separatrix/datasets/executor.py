"""Where training runs. By default that is in this process, and the service may offer a cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from separatrix.common.memory import reserve
from separatrix.learning.parallel import in_parallel
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget

T = TypeVar("T")
Loader = Callable[[], Any]  # Loads one part of a dataset.


class Executor(Protocol):
    """Runs training work. Each method calls its `report` often, so that `report` can cancel the work by raising."""

    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        """Run the tasks in parallel, each within the budget."""

    def apply(self, work: Iterable[tuple[Callable[[Any], T], Any]], report: Report) -> Iterator[T]:
        """Apply each function to its part, which is given as a loader or as `persist` returned it."""

    def persist(self, loaders: Sequence[Loader], report: Report) -> Sequence[Any]:
        """Keep the parts ready between uses, as far as there is memory."""

    def memory_limit(self, report: Report) -> float:
        """Return how many bytes one task may use."""


@dataclass(frozen=True)
class Local:
    """An executor that runs tasks on this process's cores, and loads one part at a time."""

    persisted_bytes: float = math.inf

    def run(self, tasks: Sequence[Callable[[Budget], T]], budget: Budget) -> list[T]:
        def one(at: int) -> T:
            return tasks[at](replace(budget, report=lambda done: budget.report((at + done) / len(tasks))))

        return in_parallel(one, range(len(tasks)))

    def apply(self, work: Iterable[tuple[Callable[[Any], T], Loader]], report: Report) -> Iterator[T]:
        for function, load in work:
            report(0.0)
            yield function(load())

    def persist(self, loaders: Sequence[Loader], report: Report) -> Sequence[Loader]:
        """Keep the first parts that fit. Every pass has the same order, so an LRU cache would evict the next part."""
        kept: dict[int, Any] = {}

        def load(at: int) -> Any:
            part = kept.get(at) or loaders[at]()
            nbytes = part.nbytes + sum(each.nbytes for each in kept.values())
            if at not in kept and nbytes <= self.persisted_bytes:
                reserve("Keeping parts between passes", nbytes)
                kept[at] = part
            return part

        return [partial(load, at) for at in range(len(loaders))]

    def memory_limit(self, report: Report) -> float:
        return math.inf  # In this process, SEPARATRIX_MAX_CELLS limits a task instead.


LOCAL = Local()


def load_and_apply(function: Callable[[Any], T], load: Loader) -> T:
    return function(load())
