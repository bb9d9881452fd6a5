"""A dataset as one preprocessor encodes it: its labelled rows, which are called examples, in one part or many."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.terms import Term
from separatrix.common.errors import TooLarge
from separatrix.common.schema import Integers, Notice, Schema
from separatrix.datasets.appending import of_parts
from separatrix.datasets.executor import LOCAL, Executor
from separatrix.datasets.parts import InMemory, Parts, by_part
from separatrix.datasets.totals import FeatureMatrix
from separatrix.features.cell_warnings import restated
from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Examples, Labelled, Preprocessor, no_rows
from separatrix.learning.algorithms import SUMMABLE
from separatrix.learning.compiled.rows import band, stacked
from separatrix.learning.problem import Problem, Report, TrainingSet, ignore_progress
from separatrix.learning.scaling import Role
from separatrix.limits import Limits
from separatrix.tables.table import Table

T = TypeVar("T")

_USE_PARTS = f"{', '.join(SUMMABLE[:-1])} and {SUMMABLE[-1]} can train on a dataset part by part."

MOST_WHOLE_VALUES = 16_000_000  # A larger matrix is made a block at a time, if the model needs only sums over it.
BLOCK_VALUES = 2_000_000


class PartitionSizes(Schema):
    """What is known of a dataset's examples without reading them."""

    sizes: list[int]
    """The number of examples in each part."""
    values: int
    is_sparse: bool

    @classmethod
    def of(cls, examples: Examples) -> Self:
        if design := _large_design(examples):  # An upper bound spares making the matrix.
            return cls(
                sizes=[len(examples.rows)], values=design.most_values(examples.cells), is_sparse=design.is_sparse
            )
        return cls(sizes=[len(examples.rows)], values=examples.X.size, is_sparse=not isinstance(examples.X, np.ndarray))

    def __add__(self, other: Self) -> Self:
        is_sparse = self.is_sparse or other.is_sparse
        return type(self)(sizes=self.sizes + other.sizes, values=self.values + other.values, is_sparse=is_sparse)


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """An encoded dataset. A "position" indexes its examples from 0, and a "row" indexes all rows, labelled or not."""

    preprocessor: Preprocessor
    limits: Limits
    parts: Parts[Examples]  # The parts without any example are left out.
    sizes: PartitionSizes
    warnings: list[Notice]
    shared_matrix: FeatureMatrix | None = None  # `on` sets this, so that all fits on rows in memory share their sums.
    is_summed: bool = False  # Whether its model needs only sums over the rows, and never the whole matrix.

    @classmethod
    def of(cls, preprocessor: Preprocessor, limits: Limits, examples: Examples) -> Self:
        parts = Parts.of(examples, int(examples.rows[-1]) + 1)
        return cls(preprocessor, limits, parts, PartitionSizes.of(examples), examples.warnings)

    @cached_property
    def matrix(self) -> FeatureMatrix:
        if self.shared_matrix:
            return self.shared_matrix
        parts = self._blocks or self.parts
        sizes = [len(rows) for rows in parts.rows] if self._blocks else self.part_sizes
        problem = parts.map(partial(problem_of, self.preprocessor)).training_set(
            sizes=sizes,
            row_cost=self.sizes.values // sum(sizes) + 16,
            is_sparse=self.sizes.is_sparse,
            **_about_features(self.preprocessor),
        )
        return FeatureMatrix(problem, self.preprocessor.feature_map.design)

    @cached_property
    def _blocks(self) -> Parts[Examples] | None:
        """Return the examples in memory as blocks, if their matrix is large.

        A block's features are made anew at each use. A fit keeps only its standardised blocks, and only as many as
        the executor has room for.
        """
        if not (self.is_summed and self.is_in_memory and _large_design(examples := self.parts.loaders[0]())):
            return None
        n = len(examples.rows)
        height = math.ceil(n * BLOCK_VALUES / self.sizes.values)
        spans = [range(start, min(n, start + height)) for start in range(0, n, height)]
        return Parts(
            [partial(_band, examples, slice(span.start, span.stop)) for span in spans], spans, self.parts.executor
        )

    @cached_property
    def part_sizes(self) -> list[int]:
        """Return the number of examples in each of `parts`."""
        return [size for size in self.sizes.sizes if size]

    @property
    def problem(self) -> TrainingSet:
        return self.matrix.problem

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.parts, InMemory)

    @property
    def nbytes(self) -> int:
        feature_map = self.preprocessor.feature_map
        cells = 0 if feature_map.is_identity else 8 * self.problem.n * len(feature_map.columns)
        if self._blocks:
            held = 12 * self.parts.loaders[0]().cells.size + 32 * self.problem.n
        else:
            held = self.problem.collect().nbytes + cells if self.is_in_memory else 0
        return held + 400 * feature_map.width + 4096

    def on(self, executor: Executor, report: Report = ignore_progress) -> Self:
        """Return the same dataset, with its parts read by this executor."""
        parts = replace(self.parts, executor=executor, report=report)
        return replace(self, parts=parts, shared_matrix=self.matrix if self.is_in_memory else None)

    def with_terms(self, columns: list[str] | None, terms: Sequence[Term]) -> Self:
        """Return the same examples with only these columns, if any are named, and with the features of these terms."""
        before = self.preprocessor
        preprocessor = before if columns is None else before.only(columns)
        preprocessor = preprocessor.with_feature_map(preprocessor.feature_map.with_terms(terms))
        preprocessor.check_size(self.limits)
        parts = self.parts.map(partial(_expanded, before.feature_map, preprocessor.feature_map, self.limits))
        sizes = reduce(add, parts.each(PartitionSizes.of)).replaced(sizes=self.sizes.sizes)
        warnings = restated(self.warnings, preprocessor.feature_map.learned_empties)
        return type(self)(preprocessor, self.limits, parts, sizes, warnings, is_summed=self.is_summed)

    def collect(self, report: Report = ignore_progress) -> Self:
        """Return the same dataset, as one part in this process's memory."""
        if error := self.memory_error("This", math.inf):
            raise error
        if self.is_in_memory:
            return self.on(LOCAL)
        examples = _joined(list(replace(self.parts, report=report).each(lambda part: part)))
        return replace(self.of(self.preprocessor, self.limits, examples), warnings=self.warnings)

    def memory_error(self, need: str, memory_limit: float) -> TooLarge | None:
        """Return an error if all the examples would exceed `max_cells` or `memory_limit` bytes in one process."""
        n = self.problem.n
        cells = max(self.sizes.values, n * self.problem.K)
        if cells > self.limits.max_cells:
            return TooLarge(
                "too_large",
                f"{need} needs all rows in one process, and their {cells:,} values are over the limit of "
                f"{self.limits.max_cells:,} (SEPARATRIX_MAX_CELLS). {_USE_PARTS}",
            )
        # Joining or standardising holds two copies of the rows, and the libraries take about 300 MB.
        needed = 2 * (self.sizes.values * (12 if self.sizes.is_sparse else 8) + 32 * n) + 300e6
        if needed > memory_limit:
            return TooLarge(
                "too_large",
                f"{need} needs all rows on one worker, which takes about {needed / 1e6:,.0f} MB, and a worker has "
                f"{memory_limit / 1e6:,.0f} MB. {_USE_PARTS}",
            )
        return None

    def at(self, positions: Integers) -> Examples:
        """Return the examples at these ascending positions. Only the parts that hold them are read."""
        return _joined(list(self.by_part(Examples.at, positions)))

    def by_part(self, function: Callable[..., T], positions: Integers) -> Iterator[T]:
        """Call a function with each part that holds some of these ascending positions, and with its own among them."""
        return self.parts.run({at: partial(function, positions=own) for at, own in by_part(positions, self._starts)})

    def rows_at(self, positions: Integers) -> list[int]:
        """Return the rows of the examples at these ascending positions."""
        return [row for at, local in by_part(positions, self._starts) for row in self._rows(at, local).tolist()]

    def positions_of(self, rows: list[int]) -> dict[int, int]:
        """Return the position of each of these rows that is an example."""
        found: dict[int, int] = {}
        for at, _ in by_part(np.unique(rows), [span.start for span in self.parts.rows]):
            part_rows = self._rows(at, np.arange(self.part_sizes[at]))
            local = np.flatnonzero(np.isin(part_rows, rows))
            found.update(zip(part_rows[local].tolist(), (self._starts[at] + local).tolist(), strict=True))
        return found

    @cached_property
    def _starts(self) -> list[int]:
        """Return the position of each part's first example."""
        return list(accumulate(self.part_sizes[:-1], initial=0))

    def _rows(self, at: int, local: Integers) -> Integers:
        """Return the rows of some of a part's examples. The part is read only if it has rows that are not examples."""
        span = self.parts.rows[at]
        return span.start + local if len(span) == self.part_sizes[at] else self.parts.loaders[at]().rows[local]


def encode(
    tables: Parts[Table],
    preprocessor: Preprocessor,
    limits: Limits,
    target: str | None = None,
    sizes: PartitionSizes | None = None,
) -> EncodedDataset:
    """Encode the tables. They are read now to count and check their examples, unless `sizes` is already known."""
    return encode_labelled(tables.map(partial(preprocessor.labelled, target=target)), preprocessor, limits, sizes)


def encode_labelled(
    labelled: Parts[Labelled], preprocessor: Preprocessor, limits: Limits, sizes: PartitionSizes | None = None
) -> EncodedDataset:
    parts = labelled.map(partial(preprocessor.examples, limits=limits))
    warnings: list[Notice] = []
    if sizes is None:
        counted = list(parts.each(lambda examples: (PartitionSizes.of(examples), examples.warnings)))
        sizes = reduce(add, (each for each, _ in counted))
        warnings = of_parts([each for _, each in counted])
    if not any(sizes.sizes):
        raise no_rows(preprocessor.target)
    return EncodedDataset(preprocessor, limits, parts.only(np.flatnonzero(sizes.sizes).tolist()), sizes, warnings)


def problem_of(preprocessor: Preprocessor, examples: Examples) -> Problem:
    return Problem(examples.X, examples.classes, sample_weight=examples.weights, **_about_features(preprocessor))


def _about_features(preprocessor: Preprocessor) -> dict[str, Any]:
    """Return the fields of a problem that are the same in every part."""
    return {
        "positive_classes": preprocessor.positive_classes,
        "labels": preprocessor.class_names,
        "roles": _roles(preprocessor.feature_map),
        "curves": preprocessor.feature_map.design.curves,
        "bounds": preprocessor.feature_map.design.bounds,
        "prior_of": preprocessor.feature_map.design.prior,
    }


def _roles(feature_map: FeatureMap) -> Integers:
    of_measures = Role.SCALE if feature_map.came_sparse else Role.CENTRE_AND_SCALE
    return np.where(feature_map.is_measure, of_measures, Role.LEAVE)


def _large_design(examples: Examples) -> Design | None:
    """Return the design of the examples, if it has yet to make their matrix and that would be large."""
    design = examples.features
    if isinstance(design, Design) and not design.is_identity and design.most_values(examples.cells) > MOST_WHOLE_VALUES:
        return design
    return None


def _band(examples: Examples, rows: slice) -> Examples:
    cells = Cells(band(examples.cells.values, rows), [bags.band(rows) for bags in examples.cells.bags])
    return Examples(examples.features, cells, examples.classes[rows], examples.weights[rows], examples.rows[rows], [])


def _joined(parts: list[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]
    arrays = {name: np.concatenate([getattr(each, name) for each in parts]) for name in ("classes", "weights", "rows")}
    if all(isinstance(each.features, Design) for each in parts):
        return Examples(parts[0].features, Cells.joined([each.cells for each in parts]), **arrays, warnings=[])
    X = stacked([each.X for each in parts])
    are_features = all(each.cells.values is each.X for each in parts)
    return Examples(
        X, Cells(X) if are_features else Cells.joined([each.cells for each in parts]), **arrays, warnings=[]
    )


def _expanded(before: FeatureMap, after: FeatureMap, limits: Limits, examples: Examples) -> Examples:
    cells = examples.cells if after.columns == before.columns else before.cells_of(after.columns, examples.cells)
    if not after.is_identity:
        after.admit(len(examples.rows), limits)
    return replace(examples, features=after.design, cells=cells)
