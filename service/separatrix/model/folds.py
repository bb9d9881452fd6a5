"""Which rows are cross-validated, and in which folds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from separatrix.learning.problem import Problem
from separatrix.model.dataset import EncodedDataset, problem_of
from separatrix.model.groups import Grouping, can_be_held_out, find_groups
from separatrix.model.parts import Parts
from separatrix.model.sample import Sample
from separatrix.schema import Integers, Notice
from separatrix.tables.table import Table

# A pass over the sample takes about this many multiply-adds, within these bounds on its rows.
WORK = 4_000_000
FEWEST_ROWS = 2_000
MOST_ROWS = 20_000
_MANY_ROWS = 500  # With at least this many rows, four folds are as accurate as five.
_FEW_GROUPS = 10  # Figures from fewer groups than this come with a warning.


@dataclass(frozen=True, eq=False)
class Folds:
    sample: Sample
    of_rows: Integers  # Each sample row's fold, or -1 if its class has no other row or group to learn from.
    groups: Integers | None = None  # If rows were kept together, each has its group.
    warnings: list[Notice] = field(default_factory=list)

    @property
    def count(self) -> int:
        """Return the number of folds, which is zero if there are too few rows or groups to validate."""
        return int(self.of_rows.max()) + 1

    @cached_property
    def labels(self) -> Problem:
        """Return a problem with the classes and weights of the sample, but no features."""
        return problem_of(self.sample.preprocessor, self.sample.examples)


def make_folds(
    data: EncodedDataset, tables: Parts[Table], count: int | None, seed: int, group_column: str | None = None
) -> Folds:
    problem = data.problem
    classes = np.concatenate(problem.total(lambda block: [block.classes]))
    most = min(MOST_ROWS, max(FEWEST_ROWS, WORK // ((problem.row_cost + 64) * problem.K)))
    count = count or (4 if problem.n >= _MANY_ROWS else 5)
    positions, folds = _stratify(classes, most, count, seed)
    sample = Sample.read(data, tables, positions)
    classes = classes[positions]
    unvalidated = np.full(len(sample), -1)
    if len(np.unique(classes[folds >= 0])) < 2:
        return Folds(sample, unvalidated)
    groups, warnings = find_groups(sample, tables, group_column)
    if groups is None:
        return Folds(sample, folds, warnings=warnings)
    held_out = can_be_held_out(groups.of_rows, classes)
    if len(np.unique(classes[held_out])) < 2:
        consequence = "Validation needs two groups with each class, so the accuracy on new groups is unknown."
        return Folds(sample, unvalidated, groups.of_rows, [_too_few(groups, consequence)])
    folds = unvalidated.copy()
    folds[held_out] = _deal_groups(groups.of_rows[held_out], classes[held_out], count, seed)
    if groups.count < _FEW_GROUPS:
        warnings.append(_too_few(groups, "The cross-validated figures rest on so few, and are rough."))
    return Folds(sample, folds, groups.of_rows, warnings)


def _too_few(groups: Grouping, consequence: str) -> Notice:
    message = f"Rows that {groups.description} form too few groups: {groups.count:,}. {consequence} Add more groups."
    return Notice(code="too_few_groups", message=message)


def _deal_groups(groups: Integers, classes: Integers, count: int, seed: int) -> Integers:
    """Return each row's fold. Groups are dealt out in turn, by their rarest class and then by their size."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[classes])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, rarest))
    folds: Integers = np.argsort(order)[groups] % count
    return folds


def _stratify(classes: Integers, most: int, count: int, seed: int) -> tuple[Integers, Integers]:
    """Return the positions of a stratified sample of about `most` rows, and each row's fold.

    A class keeps at least one row per fold, if it has that many. Its rows are assigned to the folds in turn.
    """
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    sizes = np.bincount(classes)
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    order = order[ranks < np.maximum(count, sizes * most // len(classes))[classes[order]]]
    held_out = sizes[classes[order]] > 1
    folds = np.where(held_out, (np.cumsum(held_out) - 1) % count, -1)
    return np.sort(order), folds[np.argsort(order)]
