"""Stacks many short columns into one long one, since a polars call costs the same for ten cells as for thousands."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator

from separatrix.tables.libraries import pl

_STACK_CELLS = 100_000


def text_stacks(
    columns: list[pl.Series], skipped: Container[str] = (), most_rows: int = _STACK_CELLS
) -> Iterator[list[int]]:
    """Yield the positions of the text columns, in groups to stack. All columns must have the same length.

    Work that looks at only `most_rows` cells of each column gets larger groups.
    """
    positions = [at for at, cells in enumerate(columns) if cells.dtype == pl.String and cells.name not in skipped]
    size = 1 + _STACK_CELLS // (1 + min(len(columns[0]), most_rows)) if columns else 1
    return (positions[start : start + size] for start in range(0, len(positions), size))


def stacked(columns: list[pl.Series]) -> pl.Series:
    return pl.concat(columns, rechunk=len(columns) > 1 and len(columns) * len(columns[0]) <= 2 * _STACK_CELLS)


def unstacked(cells: pl.Series, like: list[pl.Series]) -> list[pl.Series]:
    height = len(like[0])
    return [cells.slice(at * height, height).alias(column.name) for at, column in enumerate(like)]


def map_text(change: Callable[[pl.Series], pl.Series], columns: list[pl.Series]) -> list[pl.Series]:
    """Apply an element-wise `change` to the text columns, and return all the columns.

    >>> columns = [pl.Series(["a"]), pl.Series([1.0]), pl.Series(["b"])]
    >>> [cells[0] for cells in map_text(lambda cells: cells.str.to_uppercase(), columns)]
    ['A', 1.0, 'B']
    """
    changed: dict[int, pl.Series] = {}
    for positions in text_stacks(columns):
        group = [columns[at] for at in positions]
        stack = stacked(group)
        if (new := change(stack)) is not stack:
            changed.update(zip(positions, unstacked(new, group), strict=True))
    return [changed.get(at, cells) for at, cells in enumerate(columns)]
