"""A kernel K(x, z) is an inner product between rows. Its values are computed on demand and cached under a cap."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from separatrix.common.schema import Floats, Integers, Matrix, Number, Schema, Whole
from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import Rows, add_to_weights, as_rows, score, squared_gap
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import finite

CACHE_BYTES = 384 << 20


class Formula(NamedTuple):
    """The kernel is exp(−gamma·‖x − z‖²) if gamma is set, and otherwise (x·z + offset)^degree."""

    degree: int = 1
    offset: float = 0.0
    gamma: float = 0.0


class Linear(Schema):
    """K(x, z) = x·z"""

    name: Literal["linear"] = "linear"


class Polynomial(Schema):
    """K(x, z) = (x·z + offset)^degree"""

    name: Literal["polynomial"]
    degree: Annotated[Whole, Field(ge=1, le=100)] = 2
    offset: Annotated[Number, Field(ge=0)] = 1.0


class Rbf(Schema):
    """K(x, z) = exp(−gamma·‖x − z‖²)"""

    name: Literal["rbf"]
    gamma: Annotated[Number, Field(gt=0)] | None = None
    """By default 1 over the sum of the features' variances."""


Kernel = Annotated[Linear | Polynomial | Rbf, Field(discriminator="name")]


def formula_of(K: Kernel) -> Formula:
    return Formula(**K.model_dump(exclude={"name"}))


@inline
def products(formula: Formula, X: Rows, i: int, others: Rows, z: Floats, out: Floats) -> None:
    """Fill `out` with K(xᵢ, xⱼ) for every row j of `others`. `z` is scratch space of d + 1 zeros, left zeroed."""
    add_to_weights(X, i, 1.0, z)
    if formula.gamma:
        zz = score(X, i, z)
        for j in range(len(out)):
            out[j] = math.exp(-formula.gamma * squared_gap(others, j, z, zz))
    else:
        for j in range(len(out)):
            out[j] = base = score(others, j, z) + formula.offset
            for _ in range(formula.degree - 1):
                out[j] *= base
    add_to_weights(X, i, -1.0, z)


class Gram(NamedTuple):
    formula: Formula
    X: Rows
    cached: Floats  # (slots, n) Rows of the Gram matrix are kept here. Untouched slots take no memory.
    slots: Integers  # (n + 1,) Each row's slot, or -1. The last entry counts the slots in use.
    z: Floats


def gram_cache(X: Matrix, K: Kernel) -> Gram:
    n, d = X.shape
    slots = min(n, CACHE_BYTES // (8 * n)) + 1
    reserve_per_thread("Caching the Gram matrix", 8 * slots * n)
    cached = np.empty((slots, n), X.dtype)
    return Gram(formula_of(K), as_rows(X), cached, np.append(np.full(n, -1), 0), np.zeros(d + 1, X.dtype))


@inline
def add_gram_row(gram: Gram, i: int, factor: float, sums: Floats) -> None:
    """Add factor·K(xᵢ, xⱼ) to sums[j] for every row j.

    A full cache evicts nothing, and further rows share its last slot. Rows are visited cyclically, so evicting
    the oldest would always evict the next one needed.
    """
    slot = gram.slots[i]
    if slot < 0:
        slot = gram.slots[-1]
        products(gram.formula, gram.X, i, gram.X, gram.z, gram.cached[slot])
        if slot < len(gram.cached) - 1:
            gram.slots[i] = slot
            gram.slots[-1] += 1
    row = gram.cached[slot]
    for j in range(len(row)):
        sums[j] += factor * row[j]


def gram_matrix(X: Matrix, K: Kernel) -> Floats:
    """Return the whole Gram matrix, with exactly the values that training uses."""
    G = np.empty((X.shape[0],) * 2)
    _fill(formula_of(K), as_rows(X), np.zeros(X.shape[1] + 1), G)
    return G


@compiled
def _fill(formula: Formula, X: Rows, z: Floats, G: Floats) -> None:
    for i in range(len(G)):
        products(formula, X, i, X, z, G[i])
        for j in range(len(G)):
            finite(G[i, j])
