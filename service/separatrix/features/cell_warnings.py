"""Warnings about the cells of some rows: empty ones, unknown categories and words, and values far out of range."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
from scipy import sparse

from separatrix.additive.cells import Bags
from separatrix.additive.positions import UNKNOWN
from separatrix.common.errors import listed, quoted
from separatrix.common.schema import Flags, Floats, Integers, Matrix, Notice
from separatrix.features.ranges import Range
from separatrix.features.readers import Reader
from separatrix.jit import compiled

_MOST_NAMED_RANGES = 5
_BLOCK_ROWS = 1024
_MOST_NAMED_COLUMNS = 30
_MOST_QUOTED_VALUES = 3
_MOST_QUOTED_ROWS = 1_000
_TAKES_THE_MEAN = "A number or date takes its training mean; other cells add nothing."
_ELSEWHERE = "Any other number or date takes its training mean; other cells add nothing."

# Returns some rows of the column at a position, as they were sent.
Texts = Callable[[int, slice], list[str | None]]


def gap_warnings(
    values: Matrix, names: list[str], is_category: Flags, learned_empties: Collection[str], texts: Texts | None
) -> Iterator[Notice]:
    """Warn about empty cells and unknown categories. The categories are quoted if there are `texts`."""
    empty = values.indices[np.isnan(values.data)] if sparse.issparse(values) else np.isnan(values).nonzero()[1]
    if len(empty):
        columns = [names[j] for j in np.unique(empty)]
        learned = [name for name in columns if name in learned_empties]
        effects = [_own_effect(learned)] if learned else []
        if len(learned) < len(columns):
            effects.append(_ELSEWHERE if learned else _TAKES_THE_MEAN)
        message = f"Empty cells: {len(empty)}, in {listed(columns)}. {' '.join(effects)}"
        yield Notice(code="missing_values", message=message)
    if is_category.any() and (is_unknown := (values == UNKNOWN) & is_category).any():
        rows = {int(j): np.flatnonzero(is_unknown[:, j]) for j in np.flatnonzero(is_unknown.any(axis=0))}
        message = (
            f"Categories that the model does not know: {_counted(rows, names, texts)}. They add nothing to the score."
        )
        yield Notice(code="unseen_categories", message=message)


def restated(warnings: list[Notice], learned_empties: Collection[str]) -> list[Notice]:
    """Correct the warning about empty training cells, which was written before the model's terms were chosen."""
    if not learned_empties:
        return warnings
    effect = f"{_own_effect(sorted(learned_empties))} {_ELSEWHERE}"
    return [each.model_copy(update={"message": each.message.replace(_TAKES_THE_MEAN, effect)}) for each in warnings]


def _own_effect(columns: list[str]) -> str:
    return f"In {listed(columns)}, being empty has an effect of its own, learned from the empty cells in training."


def word_warnings(values: Floats, names: list[str], bags: Mapping[int, Bags], texts: Texts) -> list[Notice]:
    """Warn about unknown choices, and texts without any known word. `bags` is keyed by the position of each column."""
    wordless = {}
    unknown = {}
    for j, (ends, _, _) in bags.items():
        [blank] = (ends[1:] == ends[:-1]).nonzero()
        if len(blank) and len(written := blank[values[blank, j] == 0]):
            wordless[j] = written
        if len(lacking := (values[:, j] == UNKNOWN).nonzero()[0]):
            unknown[j] = lacking
    warnings = []
    if wordless:
        found = _counted(wordless, names, texts)
        message = f"Texts with no word that the model knows: {found}. They add nothing to the score."
        warnings.append(Notice(code="unseen_words", message=message))
    if unknown:
        found = _counted(unknown, names, texts)
        message = f"Cells with a choice that the model does not know: {found}. Only their other choices count."
        warnings.append(Notice(code="unseen_choices", message=message))
    return warnings


def _counted(rows: Mapping[int, Integers], names: list[str], texts: Texts | None) -> str:
    """Count the cells in these rows of each column, and name the columns with the first of their values."""
    places = []
    for j in list(rows)[:_MOST_NAMED_COLUMNS]:
        place = quoted(names[j])
        if texts:
            first = int(rows[j][0])
            offsets = rows[j][rows[j] < first + _MOST_QUOTED_ROWS] - first
            sent = texts(j, slice(first, first + int(offsets[-1]) + 1))
            place += f" (such as {listed(dict.fromkeys(sent[at] for at in offsets), _MOST_QUOTED_VALUES)})"
        places.append(place)
    more = ", …" if len(rows) > _MOST_NAMED_COLUMNS else ""
    return f"{sum(map(len, rows.values()))}, in {', '.join(places)}{more}"


def out_of_range(
    values: Matrix, readers: list[Reader], ranges: dict[str, Range], floors: Floats, ceilings: Floats
) -> tuple[int, list[Notice]]:
    """Return how many rows have a value beyond its column's floor or ceiling, and a warning if any has."""
    rows = 0
    is_affected = np.zeros(len(readers), bool)
    for start in range(0, values.shape[0], _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        block = block.toarray() if sparse.issparse(block) else block
        is_outside = (block < floors) | (block > ceilings)
        rows += int(is_outside.any(axis=1).sum())
        is_affected |= is_outside.any(axis=0)
    affected = [readers[j] for j in np.flatnonzero(is_affected)]
    named = "; ".join(_described(reader, ranges[reader.column]) for reader in affected[:_MOST_NAMED_RANGES])
    message = (
        f"Rows with a value far outside the training range: {rows}. In training, {named}"
        f"{'; …' if len(affected) > _MOST_NAMED_RANGES else '.'} Check the units, or train on rows like these."
    )
    return rows, [Notice(code="out_of_range", message=message)] if rows else []


def _described(reader: Reader, extent: Range) -> str:
    return f"{quoted(reader.column)} ran from {reader.describe(extent.low)} to {reader.describe(extent.high)}"


@compiled
def check_cells(values: Floats, floors: Floats, ceilings: Floats) -> tuple[bool, bool]:
    """Return whether any value is beyond its column's bounds, and whether any cell is empty."""
    is_outside = False
    has_gaps = False
    for i in range(len(values)):
        for j in range(len(floors)):
            is_outside |= (values[i, j] < floors[j]) | (values[i, j] > ceilings[j])
            has_gaps |= np.isnan(values[i, j])
    return is_outside, has_gaps
