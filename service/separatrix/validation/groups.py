"""Which rows must share a fold: those with one value of `group_column` or of an id, and repeats of one row."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse

from separatrix.common.errors import quoted
from separatrix.common.schema import Flags, Integers, Notice
from separatrix.datasets.parts import Parts, by_part
from separatrix.datasets.sample import Sample
from separatrix.features.columns import are_codes, is_named_as_id
from separatrix.features.preprocessor import Preprocessor
from separatrix.features.sparse_matching import including
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.numbers import is_gap
from separatrix.tables.table import Conventions, Table
from separatrix.validation.repeats import repeated_rows

_LARGEST_SHARE = 0.8  # An id column is not used for grouping if one group would exceed this share of the rows.
_MOST_LOST_SHARE = 0.1  # Nor is it used if more than this share of the rows have a class that is in only one group.
_A_FLOOR = (
    "are a floor. Each row was predicted without any of its repeats, and a fold that holds out a much repeated row "
    "has few examples of its class left"
)


@dataclass(frozen=True)
class Grouping:
    of_rows: Integers  # Each sample row's group. Groups are numbered from 0, without gaps.
    description: str  # The text that completes "Rows that …" in a warning.

    @property
    def count(self) -> int:
        return int(self.of_rows.max()) + 1


def find_groups(sample: Sample, tables: Parts[Table], group_column: str | None) -> tuple[Grouping | None, list[Notice]]:
    """Return the groups of rows that must share a fold, if any, and warnings about them."""
    names = [group_column] if group_column else left_out_ids(sample.preprocessor)
    columns = dict(zip(names, _by_columns(sample, tables, names), strict=True))
    return combined(repeated_rows(sample.cells, sample.weights), columns, group_column, sample.classes)


def combined(
    repeated: Integers | None, columns: dict[str, Integers], group_column: str | None, classes: Integers
) -> tuple[Grouping | None, list[Notice]]:
    """Group rows by the numbers that they have as repeats and in `columns`, which are the group column or the ids.

    Rows are always grouped by `group_column`, or without it by repeats. Further groupings (repeats in the first case,
    id columns in the second) are merged in only if they leave enough groups to validate on.
    """
    repeats = [] if repeated is None else [Grouping(repeated, "repeat each other")]
    named = {name: Grouping(numbers, f"share a value of {quoted(name)}") for name, numbers in columns.items()}
    if group_column:
        return _extended(named[group_column], repeats, classes, [])
    n = len(classes)
    ids = [each for name, each in named.items() if 1 < each.count < n and not are_codes(name, n, each.count)]
    ids.sort(key=lambda each: -each.count)
    warnings = [_kept_together(each, _A_FLOOR) for each in repeats if each.count < n]
    return _extended(repeats[0] if repeats else None, ids, classes, warnings)


def can_be_held_out(groups: Integers, classes: Integers) -> Flags:
    """Mark the rows whose class is in another group too, from which a fold can learn it."""
    count = int(groups.max()) + 1
    classes_of_pairs = np.unique(classes.astype(np.int64) * count + groups) // count
    marked: Flags = np.bincount(classes_of_pairs)[classes] > 1
    return marked


def _extended(
    groups: Grouping | None, others: list[Grouping], classes: Integers, warnings: list[Notice]
) -> tuple[Grouping | None, list[Notice]]:
    for other in others:
        merged = _merged(groups, other) if groups else other
        if groups and merged.count == groups.count:
            continue
        if leaves_enough(merged.of_rows, classes):
            groups = merged
            warnings = [*warnings, _kept_together(other)]
        else:
            message = (
                f"Rows that {other.description} could not be kept together in validation, since that leaves too few "
                "groups. The cross-validated figures hold only for more rows of the same groups, and may be far too "
                "high for new ones."
            )
            warnings = [*warnings, Notice(code="too_few_groups", message=message)]
    return groups, warnings


def _kept_together(groups: Grouping, meaning: str = "are those to expect on new groups") -> Notice:
    message = (
        f"Rows that {groups.description} were kept together in validation: {len(groups.of_rows):,} rows form "
        f"{groups.count:,} groups. The cross-validated figures {meaning}."
    )
    return Notice(code="grouped_folds", message=message)


def leaves_enough(groups: Integers, classes: Integers) -> bool:
    held_out = can_be_held_out(groups, classes)
    lost = ~held_out & (np.bincount(classes)[classes] > 1)
    is_spread = np.bincount(groups).max() <= _LARGEST_SHARE * len(groups)
    return bool(is_spread and lost.mean() <= _MOST_LOST_SHARE and len(np.unique(classes[held_out])) > 1)


def _merged(a: Grouping, b: Grouping) -> Grouping:
    """Merge two groupings, so that rows share a group if a chain of groups from either one links them."""
    size = a.count + b.count
    links = sparse.coo_array((np.ones(len(a.of_rows)), (a.of_rows, a.count + b.of_rows)), shape=(size, size))
    _, components = sparse.csgraph.connected_components(links, directed=False)
    return Grouping(components[a.of_rows], f"{a.description} or {b.description}")


def left_out_ids(preprocessor: Preprocessor) -> list[str]:
    used = {*preprocessor.feature_map.columns, preprocessor.target, preprocessor.weight_column}
    return [name for name in preprocessor.file_columns if name not in used and is_named_as_id(name)]


def _by_columns(sample: Sample, tables: Parts[Table], names: list[str]) -> list[Integers]:
    if not names:
        return []
    read = partial(_texts, names, sample.preprocessor.feature_map.conventions)
    shares = by_part(sample.rows, [span.start for span in tables.rows])
    parts = list(tables.run({at: partial(read, rows) for at, rows in shares}))
    return [_numbered(list(chain.from_iterable(texts))) for texts in zip(*parts, strict=True)]


def _texts(names: list[str], conventions: Conventions | None, rows: Integers, table: Table) -> list[list[str | None]]:
    table = including(table.take(rows), names).under(conventions)
    columns = [cells.texts(table, table.require(name, "group_column")) for name in names]
    return [texts.set(is_gap(texts), None).to_list() for texts in columns]


def _numbered(texts: list[str | None]) -> Integers:
    """Number the distinct texts in order of appearance. Each empty cell gets a number of its own.

    >>> _numbered(["a", None, "b", "a", None]).tolist()
    [0, 1, 2, 0, 3]
    """
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(text or row, len(numbers)) for row, text in enumerate(texts)])
