"""Estimates which pairs of columns, and which columns, would most improve a model, without fitting them.

For a direction z, let G = Σ z·r and H = Σ z²·h, where r is each row's residual and h its curvature. If the direction's
weight has the prior variance v, its log Bayes factor is about ½·(v·G² / (1 + v·H) − log(1 + v·H)). A term's evidence is
the sum over its directions.

Lou, Caruana, Gehrke and Hooker, Accurate intelligible models with pairwise interactions (2013), rank pairs likewise.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from separatrix.additive.placement import Placement
from separatrix.additive.terms import Term
from separatrix.common.interruption import poll
from separatrix.common.schema import Floats, Integers
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.solvers.prior import Basis

_LEADING_CONTRASTS = 4
_WORK = 1e9  # Screening takes about this many multiply-adds at most, unless that leaves too few rows.
_VARIANCES = np.array([0.01, 0.06, 0.4, 2.5], np.float32)  # A pair's evidence is that of the best of these.
_FEWEST_ROWS = 2_000


class Candidate(NamedTuple):
    columns: list[str]
    evidence: float
    variance: float


@dataclass(frozen=True)
class Contrasts:
    """The leading contrasts of every side, on some of the rows. A pair's directions are products of these."""

    columns: list[str]
    starts: list[int]  # Each column's contrasts start here.
    rows: Integers
    values: NDArray[np.float32]

    @classmethod
    def of(cls, placement: Placement, K: int) -> Self:
        design = replace(placement.plain, given=[Term.of(side) for side in placement.sides.values()])
        X = design.expand(placement.cells)
        means = placement.weights @ X / placement.weights.sum()
        blocks = []
        for term, span in zip(design.terms, design.spans, strict=True):
            block = np.zeros((span.stop - span.start, 0))
            if side := placement.sides.get(term.name):
                block = side.contrasts(means[span])[:, : _LEADING_CONTRASTS if side.reads == "numbers" else None]
                block = block if block.size else np.zeros((len(block), 1))  # A constant column has no contrast.
            blocks.append(block)
        *starts, size = np.cumsum([0, *(block.shape[1] for block in blocks if block.size)]).tolist()
        n = X.shape[0]
        rows = np.arange(0, n, min(1 + n // _FEWEST_ROWS, 1 + int(n * K * size**2 / _WORK)))
        reserve_per_thread("Screening the pairs", 24 * len(rows) * size + 80 * size**2)
        values = Basis.of(blocks).project(X, rows, np.arange(size), np.ones(size))
        return cls(list(placement.sides), starts, rows, values)


def evidence_of(G: Floats, H: Floats, variance: Any = 1.0) -> Floats:
    spread = 1 + variance * H
    return np.asarray((variance * G**2 / spread - np.log(spread)) / 2)


def ranked_pairs(contrasts: Contrasts, r: Floats, h: Floats, most: int) -> list[Candidate]:
    """Return the `most` pairs with the best evidence, best first. `r` and `h` have a column for each hyperplane."""
    names, starts, rows, Z = contrasts.columns, contrasts.starts, contrasts.rows, contrasts.values
    squares = Z**2
    evidence = np.zeros((len(_VARIANCES), Z.shape[1], Z.shape[1]), np.float32)
    for residuals, curvatures in zip(r[rows].T.astype(np.float32), h[rows].T.astype(np.float32), strict=True):
        poll()
        telling = np.flatnonzero(np.abs(residuals) + curvatures > 0.01 * curvatures.mean())
        some = Z[telling]
        rooted = squares[telling] * np.sqrt(curvatures[telling, None])
        evidence += evidence_of((some.T * residuals[telling]) @ some, rooted.T @ rooted, _VARIANCES[:, None, None])
    firsts, seconds = np.triu_indices(len(names), 1)
    by_pair = np.add.reduceat(np.add.reduceat(evidence, starts, axis=1), starts, axis=2)[:, firsts, seconds]
    best = by_pair.max(axis=0)
    return [
        Candidate([names[firsts[at]], names[seconds[at]]], float(best[at]), float(_VARIANCES[by_pair[:, at].argmax()]))
        for at in np.argsort(-best, kind="stable")[:most]
    ]
