"""Some rows of a dataset, read once and kept in memory, on which terms are fitted and models are validated."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.schema import Flags, Floats, Integers
from separatrix.datasets.dataset import EncodedDataset, problem_of
from separatrix.datasets.parts import Parts, by_part
from separatrix.features.encoded import Cells
from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Examples, Preprocessor
from separatrix.learning.problem import Problem
from separatrix.tables.table import Table


@dataclass(frozen=True, eq=False)
class Sample:
    preprocessor: Preprocessor
    cells: Cells
    examples: Examples  # X is None here, since it depends on the choice of terms.

    @classmethod
    def read(cls, data: EncodedDataset, tables: Parts[Table], positions: Integers) -> Self:
        """Read the examples at these ascending positions, from only the parts that hold them."""
        examples = replace(data.at(positions), X=None)
        shares = by_part(examples.rows, [span.start for span in tables.rows])
        taken = tables.run({at: partial(Table.take, rows=rows) for at, rows in shares})
        cells = Cells.joined([data.preprocessor.feature_map.read(table, data.limits) for table in taken])
        reserve("Holding a sample of the rows", 12 * cells.values.size)
        return cls(data.preprocessor, cells, examples)

    def __len__(self) -> int:
        return len(self.examples.rows)

    def at(self, rows: Integers, weights: Floats) -> Self:
        """Return these rows, which may repeat, with these weights."""
        examples = self.examples
        examples = replace(examples, classes=examples.classes[rows], rows=examples.rows[rows], weights=weights)
        return replace(self, cells=self.cells.at(rows), examples=examples)

    def only(self, columns: list[str] | None) -> Self:
        """Return the sample with only these columns, or unchanged if `columns` is None."""
        if columns is None:
            return self
        cells = self.preprocessor.feature_map.cells_of(columns, self.cells)
        return replace(self, preprocessor=self.preprocessor.only(columns), cells=cells)

    def problem(self, feature_map: FeatureMap) -> Problem:
        """Return all the rows as a problem, encoded by a feature map over the same columns."""
        X = feature_map.expand(self.cells, warn=False).X
        return problem_of(self.preprocessor.with_feature_map(feature_map), replace(self.examples, X=X))


def rows_of(problem: Problem, chosen: Flags) -> Problem:
    """Return the problem with only the rows that the mask `chosen` marks."""
    if chosen.all():
        return problem
    rows = np.flatnonzero(chosen)
    return replace(problem, X=problem.X[rows], classes=problem.classes[rows], sample_weight=problem.sample_weight[rows])
