"""A dataset in parts as one recipe encodes it. It answers the calls of `Prepared`, and reads only the parts needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from separatrix.errors import TooLarge
from separatrix.features.preprocessor import Examples, Preprocessor
from separatrix.learning.compiled.rows import stacked
from separatrix.learning.partitions import PartitionedProblem, Partitions
from separatrix.learning.problem import Problem, Report, ignore_progress
from separatrix.limits import Limits
from separatrix.model.dataset import USE_PARTS, Prepared, labels_of, lack_of_room, roles_of
from separatrix.runtime.executor import Executor
from separatrix.schema import Integers, Notice, Schema
from separatrix.tables.table import Table
from separatrix.workflows.batch import StoredPart


class Census(Schema):
    """What is known of a dataset's examples without reading them."""

    sizes: list[int]
    """By part."""
    values: int
    is_sparse: bool


@dataclass(frozen=True, eq=False)
class Encoder:
    preprocessor: Preprocessor
    limits: Limits
    target: str | None = None

    def __call__(self, table: Table) -> Examples:
        return self.preprocessor.examples(table, self.limits, self.target)

    def problem(self, table: Table) -> Problem:
        return Prepared(self.preprocessor, self(table)).problem


@dataclass(frozen=True, eq=False)
class Divided:
    encoder: Encoder
    stored: list[StoredPart]
    census: Census
    warnings: list[Notice]
    executor: Executor
    report: Report = ignore_progress

    @property
    def preprocessor(self) -> Preprocessor:
        return self.encoder.preprocessor

    @cached_property
    def problem(self) -> PartitionedProblem:
        preprocessor, census, sizes = self.preprocessor, self.census, [size for _, size in self._used]
        partitions, row_cost = self._tables.map(self.encoder.problem), census.values // sum(sizes) + 16
        return PartitionedProblem(
            partitions,
            sizes,
            row_cost,
            census.is_sparse,
            preprocessor.positive_classes,
            labels_of(preprocessor),
            roles_of(preprocessor),
        )

    @property
    def nbytes(self) -> int:
        return 400 * len(self.preprocessor.feature_map.features) + 4096

    def whole(self, report: Report = ignore_progress) -> Prepared:
        if objection := self.objection("This", np.inf):
            raise objection
        examples = []
        for part, _ in self._used:
            report(0.0)
            examples.append(self.encoder(part()))
        return Prepared(self.preprocessor, replace(_joined(examples), warnings=self.warnings))

    def at(self, positions: Integers) -> Examples:
        wanted, order = np.unique(positions, return_inverse=True)
        work = {at: partial(Examples.at, positions=local) for at, local in self._by_part(wanted)}
        return _joined(list(self._tables.map(self.encoder).run(work))).at(order)

    def tables_at(self, rows: Integers) -> list[Table]:
        """These rows of the dataset, which ascend, as they were read."""
        shares = np.split(rows, np.searchsorted(rows, [part.place.first_row for part, _ in self._used[1:]]))
        work = {
            at: partial(Table.take, rows=share - part.place.first_row)
            for at, ((part, _), share) in enumerate(zip(self._used, shares, strict=True))
        }
        return list(self._tables.run(work))

    def rows_at(self, positions: Integers) -> Integers:
        """`positions` ascend."""
        return np.concatenate([positions[:0], *(self._rows(at)[local] for at, local in self._by_part(positions))])

    def positions_near(self, rows: Integers) -> Integers:
        holders = np.searchsorted([part.place.first_row for part, _ in self._used[1:]], rows, "right")
        positions = self._starts[holders]
        for at in np.unique(holders).tolist():
            positions[holders == at] += np.searchsorted(self._rows(at), rows[holders == at])
        return positions

    def objection(self, need: str, room: float) -> TooLarge | None:
        census, most, n = self.census, self.encoder.limits.max_cells, self.problem.n
        if (cells := max(census.values, n * self.problem.K)) > most:
            return TooLarge(
                "too_large",
                f"{need} needs all rows in one process, and their {cells:,} values are over the limit of {most:,} "
                f"(SEPARATRIX_MAX_CELLS). {USE_PARTS}.",
            )
        return lack_of_room(need, census.values * (12 if census.is_sparse else 8) + 32 * n, room)

    @cached_property
    def _used(self) -> list[tuple[StoredPart, int]]:
        """The parts that have examples, and how many."""
        return [(part, size) for part, size in zip(self.stored, self.census.sizes, strict=True) if size]

    @property
    def _tables(self) -> Partitions:
        return self.executor.partitions([part for part, _ in self._used], self.report)

    @property
    def _starts(self) -> Integers:
        return np.cumsum([0, *(size for _, size in self._used)])

    def _by_part(self, positions: Integers) -> Iterator[tuple[int, Integers]]:
        starts = self._starts
        for at, share in enumerate(np.split(positions, np.searchsorted(positions, starts[1:-1]))):
            if len(share):
                yield at, share - starts[at]

    def _rows(self, at: int) -> Integers:
        part, size = self._used[at]
        return part.place.first_row + np.arange(size) if size == part.rows else self.encoder(part()).rows


def _joined(examples: list[Examples]) -> Examples:
    columns = (np.concatenate([getattr(each, name) for each in examples]) for name in ("classes", "weights", "rows"))
    return Examples(stacked([each.X for each in examples]), next(columns), next(columns), next(columns), [])
