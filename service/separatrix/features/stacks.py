"""Columns of one type, read end to end as one series.

A call to polars takes about as long for ten cells as for ten thousand, so a wide table is not read column by column.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from separatrix.features.words import words
from separatrix.memory import reserve
from separatrix.schema import Integers
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.dates import parse_dates
from separatrix.tables.parsing.numbers import is_gap
from separatrix.tables.table import ColumnType, DateOrder, Table

_STACK_CELLS = 100_000
_BAND_BYTES = 1 << 20


def stacks(table: Table, types: dict[str, ColumnType]) -> Iterator[tuple[ColumnType, list[str]]]:
    """The columns, in groups of one type. Those of a long table come one at a time."""
    by_type: dict[ColumnType, list[str]] = defaultdict(list)
    for name, kind in types.items():
        by_type[kind].append(name)
    size = max(1, _STACK_CELLS // max(1, len(table)))
    for kind, names in by_type.items():
        for start in range(0, len(names), size):
            yield kind, names[start : start + size]


def stacked_texts(table: Table, names: list[str]) -> pl.Series:
    return pl.concat([cells.texts(table, name) for name in names], rechunk=True)


def occurrences(texts: pl.Series, kind: ColumnType) -> Iterator[tuple[Integers, pl.Series]]:
    """The cell of each category or word in a stack, and the category or word itself.

    Words take many times the room of their text, so they come in bands of cells.
    """
    if kind == "category":
        reserve("Counting the categories", 100 * len(texts))
        yield np.flatnonzero(texts.is_not_null().to_numpy()).astype(np.int32), texts.drop_nulls()
        return
    sizes = texts.str.len_bytes().fill_null(0).to_numpy()
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BAND_BYTES)) + 1
    for start, stop in pairwise([0, *starts.tolist(), len(texts)]):
        reserve("Splitting the text into words", 100 * int(sizes[start:stop].sum()))
        found = words(texts[start:stop])
        yield found["row"].to_numpy().astype(np.int32) + start, found["word"]


def measures(table: Table, names: list[str], orders: dict[str, DateOrder | None]) -> list[pl.Series]:
    """The values of columns that are all numbers, or all dates. `orders` has the usual order of each date column."""
    are_dates = names[0] in orders
    written = [name for name in names if table.cells(name).dtype == pl.String]
    parsed = {}
    if len(written) > 1 and (values := _plain_values(table, written, are_dates)) is not None:
        parsed = {name: values.slice(at * len(table), len(table)) for at, name in enumerate(written)}
    for name in names:
        if name not in parsed:
            parsed[name] = cells.days(table, name, orders[name]) if are_dates else cells.numbers(table, name)
    return [parsed[name] for name in names]


def _plain_values(table: Table, names: list[str], are_dates: bool) -> pl.Series | None:
    """The values of a stack, or None if a cell is odd or its reading could depend on the rest of its column."""
    texts = stacked_texts(table, names)
    gaps = is_gap(texts)
    if are_dates:
        if not (texts.str.contains(r"^\d{4}") | gaps).all():
            return None
        values = parse_dates(texts, None).values
    elif table.reading.decimal == "," or (table.reading.delimiter == ";" and not table.reading.decimal):
        return None
    else:
        values = texts.cast(pl.Float64, strict=False).set(gaps, None)
    return values if (values.is_finite().fill_null(False) | gaps).all() else None
