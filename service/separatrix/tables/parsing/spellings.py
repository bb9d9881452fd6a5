"""The distinct cells of a column of categories or labels: counting them, and giving each a code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.schema import Integers
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import key

_SHORT = 4_000  # Up to this length, a Python loop over a column is no slower than one polars query.


def counted(cells: pl.Series) -> Counter[Any]:
    """Count how often each non-empty cell occurs."""
    if len(cells) <= _SHORT:
        short = Counter(cells.to_list())
        del short[None]
        return short
    values, counts = cells.drop_nulls().alias("value").value_counts()
    reserve("Counting the values", 150 * len(values))
    return Counter(dict(zip(values.to_list(), counts.to_list(), strict=True)))


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return the most common spelling for each key. Ties do not depend on the order of the rows."""
    return {key(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}


def coded(cells: pl.Series, codes: Mapping[Any, int]) -> Integers:
    """Return the code of each cell, or -1."""
    if len(cells) <= _SHORT:
        return np.fromiter(map(codes.get, cells.to_list(), repeat(-1)), np.int32, len(cells))
    old, new = pl.Series(list(codes), dtype=cells.dtype), pl.Series(list(codes.values()), dtype=pl.Int32)
    return np.array(cells.replace_strict(old, new, default=-1, return_dtype=pl.Int32).fill_null(-1), np.int32)
