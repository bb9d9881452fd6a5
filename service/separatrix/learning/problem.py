"""What an algorithm is given to learn from, and what counts as a mistake."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from itertools import chain
from operator import add
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from separatrix.jit import inline
from separatrix.learning.compiled.rows import BLOCK_CELLS, Rows, as_rows, band, blocks, quick_score, score
from separatrix.learning.interruption import poll
from separatrix.learning.parallel import CORES, in_parallel
from separatrix.learning.scaling import Moments, Scaling, moments
from separatrix.packing import Arrays
from separatrix.schema import Floats, Integers, Matrix

T = TypeVar("T")
Report = Callable[[float], None]  # Hears the share of some work that is done. It stops the work by raising.

MOST_RESULTS = 1 << 22  # Numbers in an array of rows by classes, beyond which the rows are taken in blocks.


def ignore_progress(progress: float) -> None:
    pass


class Data(NamedTuple):
    """A problem as kernels see it."""

    X: Rows
    classes: Integers
    positive_classes: Integers
    sample_weight: Floats
    min_margin: float


class Dimensions:
    """The numbers of features and hyperplanes, which whole and partitioned problems derive alike."""

    positive_classes: Integers
    roles: Integers

    @property
    def d(self) -> int:
        return len(self.roles)

    @property
    def K(self) -> int:
        return len(self.positive_classes)


class TrainingSet(Protocol):
    """Labelled rows in one partition or many. `Problem` meets this and describes each member."""

    @property
    def n(self) -> int: ...
    @property
    def d(self) -> int: ...
    @property
    def K(self) -> int: ...
    @property
    def sizes(self) -> list[int]: ...
    @property
    def row_cost(self) -> int: ...
    @property
    def is_sparse(self) -> bool: ...
    @property
    def positive_classes(self) -> Integers: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def roles(self) -> Integers: ...
    @property
    def scaling(self) -> Scaling | None: ...
    @property
    def resume(self) -> Arrays | None: ...
    @property
    def moments(self) -> Moments: ...
    @property
    def class_totals(self) -> Floats: ...

    def total(
        self,
        function: Callable[..., T],
        report: Report = ...,
        cells: int = ...,
        along: Floats | None = ...,
        width: int = ...,
    ) -> T: ...
    def on_partition(self, at: int, function: Callable[["Problem"], T]) -> T: ...
    def map(self, change: Callable[["Problem"], "Problem"], scaling: Scaling | None) -> "TrainingSet": ...
    def persist(self) -> "TrainingSet": ...
    def collect(self) -> "Problem": ...


@dataclass(frozen=True, eq=False)
class Problem(Dimensions):
    """Labelled rows in memory. It is its own only partition."""

    X: Matrix  # (n, d)
    classes: Integers  # (n,) int32: the class of each row
    positive_classes: Integers  # (K,) int32: the class that is +1 for each hyperplane
    labels: list[str]  # Each class as options name it.
    sample_weight: Floats  # (n,) positive: how much each row counts
    roles: Integers  # (d,) a scaling.Role for each feature
    scaling: Scaling | None = None  # Set once X has been standardised.
    min_margin: float = 0.0  # Margins up to this are mistakes. Zero, but for fit's guard against rounding.
    resume: Arrays | None = None  # The `state` of an earlier run to go on from.

    @property
    def n(self) -> int:
        return len(self.classes)

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each partition."""
        return [self.n]

    @property
    def row_cost(self) -> int:
        """Multiply-adds to score one row, with a few more for the loop around them."""
        return int(self.X.size // self.n) + 16

    @property
    def nbytes(self) -> int:
        return int(self.X.size * (8 if isinstance(self.X, np.ndarray) else 12) + 32 * self.n)

    @cached_property
    def data(self) -> Data:
        return Data(as_rows(self.X), self.classes, self.positive_classes, self.sample_weight, self.min_margin)

    @cached_property
    def peak(self) -> float:
        """The largest magnitude in any row, counting the 1 that the bias multiplies."""
        values = self.X if isinstance(self.X, np.ndarray) else self.X.data
        return float(max(values.max(initial=1), -values.min(initial=0)))

    @cached_property
    def moments(self) -> Moments:
        return moments(self.X)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def class_totals(self) -> Floats:
        """The weight of each class's rows."""
        return np.bincount(self.classes, self.sample_weight, len(self.labels))  # type: ignore[return-value]

    def total(
        self,
        function: Callable[..., T],
        report: Report = ignore_progress,
        cells: int = BLOCK_CELLS,
        along: Floats | None = None,
        width: int = 0,
    ) -> T:
        """The sum of `function` over blocks of rows, which the cores share out.

        `along` has an entry for each row. A block's entries are the function's second argument. `width` is how many
        numbers the function makes for each row.
        """
        if self.X.size < cells and self.n * width <= MOST_RESULTS:
            return function(self) if along is None else function(self, along)

        def term(rows: slice, block: Problem) -> T:
            report(rows.start / self.n)
            poll()
            return function(block) if along is None else function(block, along[rows])

        # A term may be as large as the weights, so only so many are held before they are added.
        every = self.blocks(cells, width)
        count = max(CORES, MOST_RESULTS // (self.K * (self.d + self.K)))
        waves = (in_parallel(lambda each: term(*each), every[at : at + count]) for at in range(0, len(every), count))
        return reduce(add, chain.from_iterable(waves))

    def blocks(self, cells: int, width: int) -> list[tuple[slice, Self]]:
        """Runs of rows that store about `cells` values, and are shorter where `width` numbers a row would be many."""
        if (cells, width) not in self._blocks:
            runs: list[slice] = []
            for rows in blocks(self.X, cells):
                height = rows.stop - rows.start
                if height * width > MOST_RESULTS:
                    height = 1 + MOST_RESULTS // (4 * width)
                runs += [slice(at, min(at + height, rows.stop)) for at in range(rows.start, rows.stop, height)]
            self._blocks[cells, width] = [(rows, self.band(rows)) for rows in runs]
        return self._blocks[cells, width]

    def on_partition(self, at: int, function: Callable[["Problem"], T]) -> T:
        """Call `function` with one partition, in the process that holds it."""
        return function(self)

    def map(self, change: Callable[["Problem"], "Problem"], scaling: Scaling | None) -> "Problem":
        """Change the values in each partition, but not its shape. `change` leaves the rows scaled by `scaling`."""
        return change(self)

    def persist(self) -> Self:
        """Keep the rows ready for many passes."""
        return self

    def collect(self) -> Self:
        """Bring all the rows into this process."""
        return self

    @cached_property
    def _blocks(self) -> dict[tuple[int, int], list[tuple[slice, Self]]]:
        return {}

    def band(self, rows: slice) -> Self:
        return replace(self, X=band(self.X, rows), classes=self.classes[rows], sample_weight=self.sample_weight[rows])

    def __sizeof__(self) -> int:
        """A cluster's worker decides by this what to move to its disk."""
        return self.nbytes

    def __getstate__(self) -> dict[str, Any]:
        """What is cached would travel to a cluster as copies of X."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def signs(self) -> Floats:
        """y = ±1 of every row for every hyperplane, of shape (n, K)."""
        return np.where(self.classes[:, None] == self.positive_classes, 1.0, -1.0)

    def signs_of(self, rows: Integers | slice, k: int) -> Floats:
        return np.where(self.classes[rows] == self.positive_classes[k], 1.0, -1.0)

    def error_bound(self, W: Floats, growth: float) -> float:
        """How far `quick_score` can be from `score` while rows are added to W with factors up to `growth` in all.

        Either sum is within (d + 1)·ε/2·Σ|wⱼ·xⱼ| of the true value, and Σ|wⱼ·xⱼ| ≤ ‖w‖₁·peak. The last
        term covers underflow. If the sums could overflow the result is infinite, and nothing is trusted.
        """
        with np.errstate(over="ignore"):
            length = np.abs(W).sum(axis=1).max() + growth * (self.d + 1) * self.peak
            return float(4 * length * self.peak * ((self.d + 2) * 2.0**-53) + 1e-300)


@inline
def sign(data: Data, i: int, k: int) -> float:
    return 2.0 * bool(data.classes[i] == data.positive_classes[k]) - 1.0  # Arithmetic: a branch would be a coin toss.


@inline
def finite(value: float) -> float:
    # NaN <= 0 is false, so without this an overflow would pass for a clean epoch.
    if not np.isfinite(value):
        raise FloatingPointError
    return value


@inline
def is_mistake(data: Data, i: int, y: float, w: Floats, error_bound: float) -> bool:
    """Whether y·g(xᵢ) ≤ 0 by the textbook's sum, which is only worked out when the quick one is too close."""
    margin = y * quick_score(data.X, i, w) - data.min_margin
    if margin > error_bound:
        return False
    if margin < -error_bound:
        return True
    return y * finite(score(data.X, i, w)) <= data.min_margin
