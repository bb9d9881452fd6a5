"""Which rows are cross-validated, and in which folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.learning.problem import Problem
from separatrix.model.dataset import EncodedDataset, problem_of
from separatrix.model.parts import Parts
from separatrix.model.sample import Sample
from separatrix.schema import Integers
from separatrix.tables.table import Table

# A pass over the sample takes about this many multiply-adds, within these bounds on its rows.
WORK = 4_000_000
FEWEST_ROWS = 2_000
MOST_ROWS = 20_000
_MANY_ROWS = 3_000  # From here on, fewer folds measure as well.


@dataclass(frozen=True, eq=False)
class Folds:
    sample: Sample
    of_rows: Integers  # Each row of the sample has a fold. The only row of a class has -1, and is never held out.

    @property
    def count(self) -> int:
        """It is zero if there are too few rows to validate."""
        return int(self.of_rows.max()) + 1

    @cached_property
    def labels(self) -> Problem:
        """The classes and weights of the sample, without its features."""
        return problem_of(self.sample.preprocessor, self.sample.examples)


def make_folds(data: EncodedDataset, tables: Parts[Table], count: int | None, seed: int) -> Folds:
    problem = data.problem
    classes = np.concatenate(problem.total(lambda block: [block.classes]))
    most = min(MOST_ROWS, max(FEWEST_ROWS, WORK // ((problem.row_cost + 64) * problem.K)))
    positions, folds = _stratify(classes, most, count or (4 if problem.n >= _MANY_ROWS else 5), seed)
    if len(np.unique(classes[positions[folds >= 0]])) < 2:
        folds[:] = -1
    return Folds(Sample.read(data, tables, positions), folds)


def _stratify(classes: Integers, most: int, count: int, seed: int) -> tuple[Integers, Integers]:
    """Each class keeps its share of the sample, but no fewer rows than there are folds. They are dealt out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    sizes = np.bincount(classes)
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    order = order[ranks < np.maximum(count, sizes * most // len(classes))[classes[order]]]
    held_out = sizes[classes[order]] > 1
    folds = np.where(held_out, (np.cumsum(held_out) - 1) % count, -1)
    return np.sort(order), folds[np.argsort(order)]
