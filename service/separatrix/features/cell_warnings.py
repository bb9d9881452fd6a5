"""Warnings about the cells of some rows: empty ones, unknown categories, and values far outside the training range."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from separatrix.errors import listed, quoted
from separatrix.features.design_matrix import UNKNOWN
from separatrix.features.ranges import Range
from separatrix.features.terms import Term
from separatrix.schema import Flags, Floats, Integers, Matrix, Notice

_MOST_NAMED_RANGES = 5
_BLOCK_ROWS = 1024


def gap_warnings(values: Matrix, names: list[str], is_category: Flags) -> Iterator[Notice]:
    def described(columns: Integers) -> str:
        return f"{len(columns)}, in {listed(names[j] for j in np.unique(columns))}"

    is_sparse = sparse.issparse(values)
    empty = values.indices[np.isnan(values.data)] if is_sparse else np.isnan(values).nonzero()[1]
    if len(empty):
        effect = "A number or date takes its training mean; other cells add nothing."
        yield Notice(code="missing_values", message=f"Empty cells: {described(empty)}. {effect}")
    if is_category.any() and len(unknown := ((values == UNKNOWN) & is_category).nonzero()[1]):
        message = f"Categories that the model does not know: {described(unknown)}. They add nothing to the score."
        yield Notice(code="unseen_categories", message=message)


def out_of_range(
    values: Matrix, terms: list[Term], ranges: dict[str, Range], floors: Floats, ceilings: Floats
) -> tuple[int, list[Notice]]:
    """Return how many rows have a value beyond its column's floor or ceiling, and a warning if any has."""
    rows = 0
    is_affected = np.zeros(len(terms), bool)
    for start in range(0, values.shape[0], _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        block = block.toarray() if sparse.issparse(block) else block
        is_outside = (block < floors) | (block > ceilings)
        rows += int(is_outside.any(axis=1).sum())
        is_affected |= is_outside.any(axis=0)
    affected = [terms[j] for j in np.flatnonzero(is_affected)]
    named = "; ".join(_described(term, ranges[term.column]) for term in affected[:_MOST_NAMED_RANGES])
    message = (
        f"Rows with a value far outside the training range: {rows}. In training, {named}"
        f"{'; …' if len(affected) > _MOST_NAMED_RANGES else '.'} Check the units, or train on rows like these."
    )
    return rows, [Notice(code="out_of_range", message=message)] if rows else []


def _described(term: Term, extent: Range) -> str:
    return f"{quoted(term.column)} ran from {term.describe(extent.low)} to {term.describe(extent.high)}"
