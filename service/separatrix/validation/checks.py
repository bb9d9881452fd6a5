"""Checks a sample of the training rows for leaks and suspect values."""

from functools import partial

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.schema import Integers, Notice
from separatrix.datasets.dataset import EncodedDataset
from separatrix.features.preprocessor import Examples
from separatrix.features.ranges import MOST_RANGES
from separatrix.learning.compiled.rows import dense
from separatrix.validation.leaks import leak_warnings
from separatrix.validation.suspect_values import suspect_warnings

_MOST_ROWS = 5_000
_MOST_CELLS = 500_000
_MOST_PARTS = 8
_FEWEST_ROWS = 25


def column_warnings(data: EncodedDataset) -> list[Notice]:
    feature_map = data.preprocessor.feature_map
    width = len(feature_map.columns)
    if feature_map.came_sparse or width > MOST_RANGES or data.problem.n < _FEWEST_ROWS:
        return []
    part_count = len(data.part_sizes)
    parts = np.linspace(0, part_count - 1, min(part_count, _MOST_PARTS)).round().astype(int).tolist()
    draw = partial(_drawn_by_class, min(_MOST_ROWS, _MOST_CELLS // width) // len(parts))
    drawn, classes = zip(*data.parts.run(dict.fromkeys(parts, draw)), strict=True)
    cells = Cells.joined(drawn)
    cells = cells._replace(values=dense(cells.values))
    return leak_warnings(feature_map, cells, np.concatenate(classes)) + suspect_warnings(feature_map, cells.values)


def _drawn_by_class(most: int, examples: Examples) -> tuple[Cells, Integers]:
    """Return the cells and classes of about `most` examples. A rare class gets more than its share of them."""
    sizes = np.bincount(examples.classes)
    wanted = np.maximum(most * sizes / sizes.sum(), most / (5 * np.count_nonzero(sizes)))
    is_drawn = np.random.default_rng(0).random(len(examples.classes)) < (wanted / sizes.clip(1))[examples.classes]
    return examples.cells.at(np.flatnonzero(is_drawn)), examples.classes[is_drawn]
