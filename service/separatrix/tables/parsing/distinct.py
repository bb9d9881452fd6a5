"""A column as its distinct cells and a code for each row, so that work is done once for each distinct cell."""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Integers
from separatrix.jit import compiled
from separatrix.tables.libraries import pl


class Distinct(NamedTuple):
    """
    >>> distinct = Distinct.of(pl.Series(["b", None, "a", "b"]))
    >>> distinct.counted(), distinct.coded({"b": 7}).tolist()
    (Counter({'b': 2, 'a': 1}), [7, -1, -1, 7])
    """

    values: pl.Series  # They are in order of appearance, and null is one of them if any cell is empty.
    codes: Integers  # (n,) into `values`
    counts: Integers  # Each value is in this many rows.

    @classmethod
    def of(cls, cells: pl.Series) -> Distinct:
        while True:  # The cells are told apart by their hashes. If two collide, another seed separates them.
            codes, firsts, counts = (np.empty(len(cells), np.uint32) for _ in range(3))
            slots = np.zeros(2 << len(cells).bit_length(), np.uint32)
            hashes = cells.hash(secrets.randbits(63)).to_numpy().view(np.int64)
            hashes.flags.writeable = False
            found = _number(hashes, slots, codes, firsts, counts)
            values = cells.gather(firsts[:found].copy())
            if found == len(cells) or values.gather(codes).equals(cells):
                return cls(values, codes, counts[:found].copy())

    def counted(self) -> Counter[Any]:
        """Count how often each non-empty cell occurs."""
        reserve("Counting the values", object_bytes(3 * len(self.values)))
        counts = Counter(dict(zip(self.values.to_list(), self.counts.tolist(), strict=True)))
        del counts[None]
        return counts

    def coded(self, codes: Mapping[Any, int]) -> Integers:
        """Return the code of each cell, or -1."""
        return np.array([codes.get(value, -1) for value in self.values.to_list()], np.int32).take(self.codes)


def warm_numbering() -> None:
    _number(np.frombuffer(b"", np.int64), *np.empty((4, 0), np.uint32))


@compiled
def _number(hashes: Integers, slots: Integers, codes: Integers, firsts: Integers, counts: Integers) -> int:
    """Number the distinct hashes, note the first row and the count of each, and return how many there are."""
    found = 0
    for row, hashed in enumerate(hashes):
        slot = hashed & (len(slots) - 1)
        while slots[slot] and hashes[firsts[slots[slot] - 1]] != hashed:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[found] = row
            counts[found] = 0
            found += 1
            slots[slot] = found
        codes[row] = slots[slot] - 1
        counts[codes[row]] += 1
    return found
