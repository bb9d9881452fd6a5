"""Some rows of a dataset, kept in memory, on which terms are placed and models are validated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.memory import matrix_bytes, reserve
from separatrix.common.schema import Floats, Integers
from separatrix.datasets.dataset import EncodedDataset
from separatrix.features.preprocessor import Examples, Preprocessor
from separatrix.learning.problem import Problem


@dataclass(frozen=True, eq=False)
class Sample:
    preprocessor: Preprocessor
    cells: Cells
    classes: Integers
    weights: Floats
    rows: Integers  # These are the rows' numbers in the dataset.

    @classmethod
    def read(cls, data: EncodedDataset, positions: Integers) -> Self:
        """Read the examples at these ascending positions, from only the parts that hold them."""
        cells, *arrays = zip(*data.by_part(_taken, positions), strict=True)
        sample = cls(data.preprocessor, Cells.joined(cells), *map(np.concatenate, arrays))
        reserve("Holding a sample of the rows", matrix_bytes(sample.cells.size, is_sparse=True))
        return sample

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, positions: Integers) -> Self:
        """Return the rows at these positions, which may repeat."""
        return type(self)(self.preprocessor, *_taken(self, positions))

    def only(self, columns: list[str] | None) -> Self:
        """Return the sample with only these columns, or unchanged if `columns` is None."""
        if columns is None:
            return self
        cells = self.preprocessor.feature_map.cells_of(columns, self.cells)
        return replace(self, preprocessor=self.preprocessor.only(columns), cells=cells)

    @cached_property
    def labels(self) -> Problem:
        """Return a problem with the classes and weights of the rows, but no features."""
        names = self.preprocessor.class_names
        nothing = np.empty((len(self), 0))
        return Problem(nothing, self.classes, self.preprocessor.positive_classes, names, self.weights, np.empty(0, int))


def _taken(rows: Examples | Sample, positions: Integers) -> tuple[Cells, Integers, Floats, Integers]:
    return rows.cells.at(positions), rows.classes[positions], rows.weights[positions], rows.rows[positions]
