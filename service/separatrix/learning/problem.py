"""What an algorithm is given to learn from, and what counts as a mistake."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from itertools import chain
from operator import add
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from separatrix.common.interruption import poll
from separatrix.common.packing import Arrays
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.jit import inline
from separatrix.jit.interpreting import SLOWDOWN
from separatrix.learning.compiled.rows import BLOCK_CELLS, Rows, as_rows, band, blocks, estimated_score, score
from separatrix.learning.exact.numbers import is_exact
from separatrix.learning.parallel import CORES, in_parallel
from separatrix.learning.scaling import Moments, Role, Scaling, moments
from separatrix.learning.solvers.bounds import Bound
from separatrix.learning.solvers.prior import Prior

T = TypeVar("T")
Report = Callable[[float], None]  # Called with the fraction of work done. It may raise to cancel the work.

MOST_RESULTS = 1 << 22  # Rows are taken in blocks if an array of rows by classes would be larger than this.


def ignore_progress(progress: float) -> None:
    pass


class Data(NamedTuple):
    """Compiled functions see a problem in this form."""

    X: Rows
    d: int
    classes: Integers
    positive_classes: Integers
    sample_weight: Floats
    min_margin: float
    error_bound: float = np.inf  # `quick_score` is never further than this from `score`.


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
    """Labelled rows in one partition or many. `Problem` implements this protocol and documents each member."""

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
    def curves(self) -> dict[int, Floats]: ...
    @property
    def bounds(self) -> Sequence[Bound]: ...
    @property
    def prior_of(self) -> "PriorSource | None": ...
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


# Called with the rows as the algorithm sees them, and the options.
PriorSource = Callable[[TrainingSet, Any], Prior]


@dataclass(frozen=True, eq=False)
class Problem(Dimensions):
    """Labelled rows in memory, as a training set with a single partition."""

    X: Matrix  # (n, d)
    classes: Integers  # (n,) Each row's class, as int32.
    positive_classes: Integers  # (K,) The class that each hyperplane labels +1, as int32.
    labels: list[str]  # The class names, as options such as class_weight refer to them.
    sample_weight: Floats  # (n,) Each row's weight, which is more than zero.
    roles: Integers  # (d,) Each feature has a scaling.Role.
    curves: dict[int, Floats] = field(default_factory=dict)  # Maps each curve's first feature to its knots.
    bounds: Sequence[Bound] = ()  # They keep a logistic model monotone in some columns.
    prior_of: PriorSource | None = None  # Terms such as curves give logistic regression their own prior.
    scaling: Scaling | None = None  # The scaling that was applied, if X has been standardised.
    min_margin: float = 0.0  # Margins up to this are mistakes: the option `margin`, plus a guard against rounding.
    resume: Arrays | None = None  # The `state` of an earlier run, from which training resumes.
    first_checkpoint: bool = True  # If false, the trace omits its first checkpoint, which the caller has stored.

    @classmethod
    def of(cls, X: Matrix, y: ArrayLike) -> Self:
        """Make a problem of numeric rows with equal weights. Of two labels, the greater is positive."""
        labels, classes = np.unique(y, return_inverse=True)
        positive_classes = np.array([1] if len(labels) == 2 else range(len(labels)), np.int32)
        roles = np.full(X.shape[1], Role.CENTRE_AND_SCALE)
        return cls(X, classes.astype(np.int32), positive_classes, list(map(str, labels)), np.ones(len(classes)), roles)

    @property
    def n(self) -> int:
        return len(self.classes)

    @property
    def sizes(self) -> list[int]:
        """Return the number of rows in each partition."""
        return [self.n]

    @property
    def row_cost(self) -> int:
        """Return the cost of scoring one row in multiply-adds, including the loop's overhead."""
        return int(self.X.size // self.n) + 16

    @property
    def nbytes(self) -> int:
        return int(self.X.size * (8 if isinstance(self.X, np.ndarray) else 12) + 32 * self.n)

    @cached_property
    def data(self) -> Data:
        return Data(as_rows(self.X), self.d, self.classes, self.positive_classes, self.sample_weight, self.min_margin)

    @cached_property
    def transposed(self) -> Matrix:
        """Return a view of Xᵀ. scipy takes as long to make one as to multiply by it."""
        return self.X.T

    @cached_property
    def peak(self) -> float:
        """Return the largest magnitude in any row, counting the 1 that the bias multiplies."""
        values = self.X if isinstance(self.X, np.ndarray) else self.X.data
        return float(max(values.max(initial=1), -values.min(initial=0)))

    @cached_property
    def moments(self) -> Moments:
        return moments(self.X, self.sample_weight)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def is_exact(self) -> bool:
        """Return whether the rows and their weights are exact numbers, on which the rules are interpreted."""
        return is_exact(self.sample_weight)

    @property
    def slowdown(self) -> int:
        return SLOWDOWN if self.is_exact else 1

    @property
    def class_totals(self) -> Floats:
        """Return the weight of each class's rows."""
        return np.bincount(self.classes, self.sample_weight, len(self.labels))  # type: ignore[return-value]

    def total(
        self,
        function: Callable[..., T],
        report: Report = ignore_progress,
        cells: int = BLOCK_CELLS,
        along: Floats | None = None,
        width: int = 0,
    ) -> T:
        """Return the sum of `function` over blocks of rows, computed in parallel.

        `along` has an entry for each row. A block's entries are the function's second argument. `width` is how many
        numbers the function makes for each row.
        """
        if self.X.size < cells and self.n * width <= MOST_RESULTS:
            return function(self) if along is None else function(self, along)

        def term(rows: slice, block: Problem) -> T:
            report(rows.start / self.n)
            poll()
            return function(block) if along is None else function(block, along[rows])

        # Each block's result may be as large as the weights, so only `count` results are held before they are added.
        every = self.blocks(cells, width)
        count = max(CORES, MOST_RESULTS // (self.K * (self.d + self.K)))
        waves = (in_parallel(lambda each: term(*each), every[at : at + count]) for at in range(0, len(every), count))
        return reduce(add, chain.from_iterable(waves))

    def blocks(self, cells: int, width: int) -> list[tuple[slice, Self]]:
        """Split the rows into blocks of about `cells` values, or fewer if `width` results per row are too many."""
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
        """Return the size of the rows, from which a Dask worker decides what to spill to disk."""
        return self.nbytes

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties, which would be pickled as copies of X."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def signs_of(self, rows: Integers | slice, k: int) -> Floats:
        return np.where(self.classes[rows] == self.positive_classes[k], 1.0, -1.0)

    def data_for(self, W: Floats, growth: float) -> Data:
        """Return `data` with an error bound that holds while W gains rows whose factors total at most `growth`.

        `score` and `quick_score` each err by at most (d + 1)·ε/2·Σ|wⱼ·xⱼ|, and Σ|wⱼ·xⱼ| ≤ ‖w‖₁·peak. The last
        term covers underflow. If the sums could overflow, the bound is infinite and `quick_score` is never trusted.
        """
        if self.is_exact:
            return self.data._replace(error_bound=0.0)
        with np.errstate(over="ignore"):
            length = np.abs(W).sum(axis=1).max() + growth * (self.d + 1) * self.peak
            return self.data._replace(error_bound=float(4 * length * self.peak * ((self.d + 2) * 2.0**-53) + 1e-300))


@inline
def sign(data: Data, i: int, k: int) -> float:
    return 2.0 * bool(data.classes[i] == data.positive_classes[k]) - 1.0  # A branch would often be mispredicted.


@inline
def finite(value: float) -> float:
    # NaN <= 0 is false, so without this an overflow would pass for a clean epoch.
    if not math.isfinite(value):
        raise FloatingPointError
    return value


@inline
def checked(data: Data, score: float) -> float:
    """Refuse a score that has overflowed, and count one that is within `min_margin` of the boundary as zero."""
    return score if abs(finite(score)) > data.min_margin else 0.0


@inline
def g(data: Data, i: int, w: Floats) -> float:
    """Return w·xᵢ + b with the same sign as `score`, which is computed only if its estimate is near zero.

    A score within `min_margin` of zero is returned as zero. So y·g ≤ 0 is also the margin perceptron's test.
    """
    estimate = estimated_score(data.X, i, w)
    if abs(estimate) > data.min_margin + data.error_bound:
        return estimate
    return checked(data, score(data.X, i, w))
