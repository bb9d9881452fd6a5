"""Kernels in the mathematical sense: inner products between rows, computed on demand and cached under a cap."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from separatrix.jit import compiled, inline
from separatrix.learning.compiled.rows import Rows, add, as_rows, score, squared_gap
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.problem import finite
from separatrix.schema import Floats, Integers, Matrix, Number, Schema, Whole

CACHE_BYTES = 384 << 20


class Formula(NamedTuple):
    """exp(−gamma·‖x − z‖²) if gamma is set, and otherwise (x·z + offset)^degree."""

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
    """K(xᵢ, xⱼ) for every row j of `others`. `z` holds d + 1 zeros, before and after."""
    add(X, i, 1.0, z)
    z[-1] = 0.0
    if formula.gamma:
        zz = score(X, i, z)
        for j in range(len(out)):
            out[j] = math.exp(-formula.gamma * squared_gap(others, j, z, zz))
    else:
        for j in range(len(out)):
            out[j] = base = score(others, j, z) + formula.offset
            for _ in range(formula.degree - 1):
                out[j] *= base
    add(X, i, -1.0, z)


class Gram(NamedTuple):
    formula: Formula
    cached: Floats  # (slots, n) rows of the Gram matrix. Untouched slots take no memory.
    slots: Integers  # (n + 1,) where each row is cached, or -1; last, how many are
    z: Floats


def gram_cache(X: Matrix, K: Kernel) -> Gram:
    n, d = X.shape
    slots = min(n, CACHE_BYTES // (8 * n)) + 1
    reserve_per_thread("Caching the Gram matrix", 8 * slots * n)
    return Gram(formula_of(K), np.empty((slots, n)), np.append(np.full(n, -1), 0), np.zeros(d + 1))


@inline
def gram_slot(gram: Gram, X: Rows, i: int) -> int:
    """The row of `gram.cached` that holds K(xᵢ, xⱼ) for every j.

    A full cache keeps what it has, and later rows share its last slot. Rows come round in turn, so evicting
    the oldest would always evict the next one needed.
    """
    if gram.slots[i] >= 0:
        return int(gram.slots[i])
    used = gram.slots[-1]
    if used < len(gram.cached) - 1:
        gram.slots[i], gram.slots[-1] = used, used + 1
    products(gram.formula, X, i, X, gram.z, gram.cached[used])
    return int(used)


def gram_matrix(X: Matrix, K: Kernel) -> Floats:
    """All of it, with the bits that training sees."""
    G = np.empty((X.shape[0],) * 2)
    _fill(formula_of(K), as_rows(X), np.zeros(X.shape[1] + 1), G)
    return G


@compiled
def _fill(formula: Formula, X: Rows, z: Floats, G: Floats) -> None:
    for i in range(len(G)):
        products(formula, X, i, X, z, G[i])
        for j in range(len(G)):
            finite(G[i, j])
