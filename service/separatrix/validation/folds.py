"""Which rows are cross-validated, and in which folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from separatrix.common.errors import quoted
from separatrix.common.schema import Floats, Integers, Notice
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.parts import Parts
from separatrix.datasets.sample import Sample
from separatrix.tables.table import Table
from separatrix.validation.blocks import find_blocks
from separatrix.validation.figures import Scheme
from separatrix.validation.forward import forward_splits
from separatrix.validation.groups import Grouping, can_be_held_out, find_groups, leaves_enough
from separatrix.validation.repeats import are_counts
from separatrix.validation.timeline import Timeline, find_timeline

# A pass over the sample takes about this many multiply-adds, within these bounds on its rows.
WORK = 20_000_000
FEWEST_ROWS = 2_000
MOST_ROWS = 20_000
_ROWS_OF_A_RARE_CLASS = 1_000  # A sample keeps this many rows of a class, if it has room for four times as many.
_MANY_ROWS = 500  # With at least this many rows, four folds are as accurate as five.
_FEW_GROUPS = 10  # Figures from fewer groups than this come with a warning.
_BLOCKED = Notice(
    code="blocked_folds",
    message="Neighbouring rows are near copies, as in a log, so they were validated in blocks. The cross-validated "
    "figures are those to expect on another stretch of the log. For random folds, set time_column to false.",
)
_UNLEARNABLE = -1  # This is the fold of a row whose class no fold can learn. It counts as a constant's answer.
_UNSCORED = -2  # This is the fold of a row that no forward fold holds out.


@dataclass(frozen=True, eq=False)
class Folds:
    sample: Sample
    of_rows: Integers  # Each sample row has the fold that holds it out, or a negative number.
    copies: Floats  # Each sample row stands for this many independent rows. It is 1 except in a table of counts.
    factors: Floats  # Each row's weight was multiplied by this, to stand for the rows that the sample left out.
    groups: Integers | None = None  # If rows were kept together, each has its group or its block.
    warnings: list[Notice] = field(default_factory=list)
    scheme: Scheme = "random"
    timeline: Timeline | None = None
    pasts: Sequence[Integers] = ()  # A forward fold trains on these rows. Any other trains on all that it can.

    @property
    def count(self) -> int:
        """Return the number of folds, which is zero if there are too few rows or groups to validate."""
        return max(0, int(self.of_rows.max()) + 1)

    @cached_property
    def held_out(self) -> Integers:
        """Return the held-out rows' positions in the sample, fold by fold."""
        return np.concatenate([np.flatnonzero(self.of_rows == fold) for fold in range(self.count)])

    @cached_property
    def counted(self) -> Integers:
        """Return the rows that count in the figures: those held out, and then those that no fold could get right."""
        return np.append(self.held_out, np.flatnonzero(self.of_rows == _UNLEARNABLE))

    def split(self, fold: int) -> tuple[Sample, Sample]:
        """Return the rows that a fold trains on, and those that it holds out."""
        training = self.pasts[fold] if self.pasts else np.flatnonzero(self.of_rows != fold)
        return self.sample.at(training), self.sample.at(np.flatnonzero(self.of_rows == fold))


def make_folds(
    data: EncodedDataset,
    tables: Parts[Table],
    count: int | None,
    seed: int,
    group_column: str | None = None,
    heeds_time: bool = True,
) -> Folds:
    """Make the folds that suit the data. Unless it `heeds_time`, dates and the order of the rows are ignored."""
    problem = data.problem
    classes = np.concatenate(problem.total(lambda block: [block.classes]))
    most = min(MOST_ROWS, max(FEWEST_ROWS, WORK // ((problem.row_cost + 64) * problem.K)))
    count = count or (4 if max(problem.n, problem.class_totals.sum()) >= _MANY_ROWS else 5)
    rng = np.random.default_rng(seed)
    positions, factors = _stratified_sample(classes, most, count, rng)
    sample = Sample.read(data, positions)
    groups, warnings = find_groups(sample, tables, group_column)
    numbers = groups.of_rows if groups and (groups.count < len(sample) or group_column) else None
    is_counts = groups is None and are_counts(sample.weights)
    copies = sample.weights if is_counts else np.ones(len(sample))
    weighted = replace(sample, weights=sample.weights * factors)
    undealt = Folds(weighted, np.full(len(sample), _UNLEARNABLE), copies, factors, numbers, warnings)
    if heeds_time and (timeline := find_timeline(weighted, tables, numbers)):
        forward = _forward(undealt, timeline, count, rng)
        if forward.count > 1 or not timeline.evidence:
            return forward
    if is_counts:
        return _spread_counts(sample, factors, count, rng)
    blocks = find_blocks(sample, numbers, count) if heeds_time and not group_column else None
    if blocks is not None and leaves_enough(blocks, sample.classes):
        return _dealt(replace(undealt, groups=blocks, scheme="blocks", warnings=[*warnings, _BLOCKED]), count, rng)
    folds = _dealt(undealt, count, rng)
    if groups is None or numbers is None:
        return folds
    if not folds.count:
        consequence = "Validation needs two groups with each class, so the accuracy on new groups is unknown."
        warnings = [_too_few(groups, consequence)]
    elif groups.count < _FEW_GROUPS:
        warnings.append(_too_few(groups, "The cross-validated figures rest on so few, and are rough."))
    return replace(folds, scheme="groups", warnings=warnings)


def _dealt(undealt: Folds, count: int, rng: np.random.Generator) -> Folds:
    classes = undealt.sample.classes
    groups = np.arange(len(classes)) if undealt.groups is None else undealt.groups
    weights = undealt.sample.weights / undealt.factors
    held_out = can_be_held_out(groups, classes)
    of_rows = undealt.of_rows.copy()
    if len(np.unique(classes[held_out])) > 1:
        of_rows[held_out] = _deal_groups(groups[held_out], classes[held_out], weights[held_out], count, rng)
    return replace(undealt, of_rows=of_rows)


def _forward(undealt: Folds, timeline: Timeline, count: int, rng: np.random.Generator) -> Folds:
    classes = undealt.sample.classes
    splits = forward_splits(undealt.sample, timeline.times, undealt.groups, count, rng)
    of_rows = np.full(len(classes), _UNSCORED)
    for fold, (past, span) in enumerate(splits):
        of_rows[span] = np.where(np.isin(classes[span], classes[past]), fold, _UNLEARNABLE)
    warnings = list(undealt.warnings)
    if not splits:
        message = (
            f"No span of {quoted(timeline.reader.column)} has earlier rows of two classes to learn from, so the "
            "accuracy on later rows is unknown. Add rows from other times, or leave out time_column."
        )
        warnings = [Notice(code="too_few_rows", message=message)]
    elif timeline.evidence:
        message = (
            f"{quoted(timeline.reader.column)} was taken as the time of each row, since {timeline.evidence}. Each fold "
            "trained on the past and was tested on what came next, so the cross-validated figures are those to expect "
            "on later rows. For random folds, set time_column to false."
        )
        warnings.append(Notice(code="forward_folds", message=message))
    pasts = [past for past, _ in splits]
    return replace(undealt, of_rows=of_rows, warnings=warnings, scheme="forward", timeline=timeline, pasts=pasts)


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
    of_rows = np.full(len(sample), _UNLEARNABLE)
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
