"""Inner products between rows, computed on demand and cached under a memory cap."""

from typing import Literal, NamedTuple

import numpy as np

from separatrix.learning.problem import finite
from separatrix.learning.rows import Rows, add, as_rows, inline, kernel, score
from separatrix.schema import Floats, Integers, Matrix, Schema

CACHE_BYTES = 384 << 20


class Linear(Schema):
    """K(x, z) = x·z"""

    name: Literal["linear"] = "linear"


Kernel = Linear


class Gram(NamedTuple):
    cached: Floats  # (slots, n) rows of the Gram matrix. Untouched slots take no memory.
    slots: Integers  # (n + 1,) where each row is cached, or -1; last, how many are
    z: Floats  # (d + 1,) zeros, between uses


def gram_cache(X: Matrix) -> Gram:
    n, d = X.shape
    slots = min(n, CACHE_BYTES // (8 * n)) + 1
    return Gram(np.empty((slots, n)), np.append(np.full(n, -1), 0), np.zeros(d + 1))


@inline
def gram_slot(gram: Gram, X: Rows, i: int) -> int:
    """The row of `gram.cached` that holds K(xᵢ, xⱼ) for every j.

    A full cache keeps what it has, and later rows share its last slot. Rows come round in turn, so evicting
    the oldest would always evict the next one needed.
    """
    if gram.slots[i] >= 0:
        return int(gram.slots[i])
    used = gram.slots[-1]
    products = gram.cached[used]
    if used < len(gram.cached) - 1:
        gram.slots[i], gram.slots[-1] = used, used + 1
    add(X, i, 1.0, gram.z)
    gram.z[-1] = 0.0
    for j in range(len(products)):
        products[j] = score(X, j, gram.z)
    add(X, i, -1.0, gram.z)
    return int(used)


def gram_matrix(X: Matrix) -> Floats:
    """All of it, with the bits that training sees."""
    gram, G = gram_cache(X), np.empty((X.shape[0],) * 2)
    _fill(gram, as_rows(X), G)
    return G


@kernel
def _fill(gram: Gram, X: Rows, G: Floats) -> None:
    for i in range(len(G)):
        slot = gram_slot(gram, X, i)
        for j in range(len(G)):
            G[i, j] = finite(gram.cached[slot, j])
