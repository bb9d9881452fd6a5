"""Which rows are cross-validated, and in which folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from separatrix.common.schema import Floats, Integers, Notice
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.parts import Parts
from separatrix.datasets.sample import Sample
from separatrix.tables.table import Table
from separatrix.validation.groups import Grouping, can_be_held_out, find_groups
from separatrix.validation.repeats import are_counts

# A pass over the sample takes about this many multiply-adds, within these bounds on its rows.
WORK = 20_000_000
FEWEST_ROWS = 2_000
MOST_ROWS = 20_000
_ROWS_OF_A_RARE_CLASS = 1_000  # A sample keeps this many rows of a class, if it has room for four times as many.
_MANY_ROWS = 500  # With at least this many rows, four folds are as accurate as five.
_FEW_GROUPS = 10  # Figures from fewer groups than this come with a warning.


@dataclass(frozen=True, eq=False)
class Folds:
    sample: Sample
    of_rows: Integers  # Each sample row's fold, or -1 if its class has no other row or group to learn from.
    copies: Floats  # Each sample row stands for this many independent rows. It is 1 except in a table of counts.
    factors: Floats  # Each row's weight was multiplied by this, to stand for the rows that the sample left out.
    groups: Integers | None = None  # If rows were kept together, each has its group.
    warnings: list[Notice] = field(default_factory=list)

    @property
    def count(self) -> int:
        """Return the number of folds, which is zero if there are too few rows or groups to validate."""
        return int(self.of_rows.max()) + 1

    @cached_property
    def held_out(self) -> Integers:
        """Return the held-out rows' positions in the sample, fold by fold."""
        return np.concatenate([np.flatnonzero(self.of_rows == fold) for fold in range(self.count)])

    def split(self, fold: int) -> tuple[Sample, Sample]:
        """Return the rows that a fold trains on, and those that it holds out."""
        return self.sample.at(np.flatnonzero(self.of_rows != fold)), self.sample.at(
            np.flatnonzero(self.of_rows == fold)
        )


def make_folds(
    data: EncodedDataset, tables: Parts[Table], count: int | None, seed: int, group_column: str | None = None
) -> Folds:
    problem = data.problem
    classes = np.concatenate(problem.total(lambda block: [block.classes]))
    most = min(MOST_ROWS, max(FEWEST_ROWS, WORK // ((problem.row_cost + 64) * problem.K)))
    count = count or (4 if max(problem.n, problem.class_totals.sum()) >= _MANY_ROWS else 5)
    rng = np.random.default_rng(seed)
    positions, factors = _stratified_sample(classes, most, count, rng)
    sample = Sample.read(data, positions)
    weights = sample.weights
    classes = classes[positions]
    groups, warnings = find_groups(sample, tables, group_column)
    if groups is None and are_counts(weights):
        return _spread_counts(sample, factors, count, rng)
    sample = replace(sample, weights=weights * factors)
    copies = np.ones(len(sample))
    of_rows = np.arange(len(sample)) if groups is None else groups.of_rows
    held_out = can_be_held_out(of_rows, classes)
    folds = np.full(len(sample), -1)
    if len(np.unique(classes[held_out])) > 1:
        folds[held_out] = _deal_groups(of_rows[held_out], classes[held_out], weights[held_out], count, rng)
    if groups is None or (groups.count == len(sample) and not group_column):
        return Folds(sample, folds, copies, factors, warnings=warnings)
    if folds.max() < 0:
        consequence = "Validation needs two groups with each class, so the accuracy on new groups is unknown."
        warnings = [_too_few(groups, consequence)]
    elif groups.count < _FEW_GROUPS:
        warnings.append(_too_few(groups, "The cross-validated figures rest on so few, and are rough."))
    return Folds(sample, folds, copies, factors, groups.of_rows, warnings)


def _too_few(groups: Grouping, consequence: str) -> Notice:
    message = f"Rows that {groups.description} form too few groups: {groups.count:,}. {consequence} Add more groups."
    return Notice(code="too_few_groups", message=message)


def _spread_counts(sample: Sample, factors: Floats, count: int, rng: np.random.Generator) -> Folds:
    """Deal out the rows that a table of counts stands for. Each row is copied to the folds that get some of them."""
    counts = rng.multinomial(sample.weights.astype(np.int64), np.full(count, 1 / count))
    rows, folds = counts.nonzero()
    copies = counts[rows, folds].astype(float)
    sample = replace(sample.at(rows), weights=copies * factors[rows])
    classes = sample.classes
    held_out = can_be_held_out(folds, classes)
    of_rows = np.full(len(sample), -1)
    if len(np.unique(classes[held_out])) > 1:
        of_rows[held_out] = np.unique(folds[held_out], return_inverse=True)[1]
    return Folds(sample, of_rows, copies, factors[rows])


def _deal_groups(
    groups: Integers, classes: Integers, weights: Floats, count: int, rng: np.random.Generator
) -> Integers:
    """Return each row's fold. Groups are dealt out in turn, by their rarest class and then by their weight."""
    _, groups = np.unique(groups, return_inverse=True)
    sizes = np.bincount(groups, weights)
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[classes])
    order = np.lexsort((rng.permutation(len(sizes)), -sizes, rarest))
    folds: Integers = np.argsort(order)[groups] % count
    return folds


def _stratified_sample(classes: Integers, most: int, count: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Return the positions of a sample of about `most` rows, and a factor for the weight of each.

    Every class gives the same share of its rows, unless that would leave too few of a rare one. Each class then gives
    one row in so many, and that number is the factor, so that the sample still stands for the whole.
    """
    sizes = np.bincount(classes)
    kept = np.minimum(sizes, sizes * most // len(classes))
    fewest = max(count, min(_ROWS_OF_A_RARE_CLASS, most // (4 * len(sizes))))
    strides = np.ones(len(sizes))
    if (kept < np.minimum(sizes, fewest)).any():
        strides = np.clip(sizes // fewest, 1, len(classes) // most + 1).astype(float)
        kept = np.round(sizes / strides)
    shuffled = rng.permutation(len(classes))
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    positions = np.sort(order[ranks < kept[classes[order]]])
    return positions, strides[classes[positions]]
