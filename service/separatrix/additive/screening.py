"""Estimates which pairs of columns, and which columns, would most improve a model, without fitting them.

For a direction z, let G = Σ z·r and H = Σ z²·h, where r is each row's residual and h its curvature. If the direction's
weight has the prior variance v, its log Bayes factor is about ½·(v·G² / (1 + v·H) − log(1 + v·H)). A term's evidence is
the sum over its directions.

Lou, Caruana, Gehrke and Hooker, Accurate intelligible models with pairwise interactions (2013), rank pairs likewise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from separatrix.additive.placement import Placement
from separatrix.additive.terms import Term
from separatrix.common.interruption import poll
from separatrix.common.schema import Floats
from separatrix.learning.compiled.rows import as_csr
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.solvers.prior import Basis

T = dict(pen=1.0, modes=4, work=1e9)
_VARIANCES = np.array([0.01, 0.06, 0.4, 2.5], np.float32)  # A pair's evidence is that of the best of these.
_FEWEST_ROWS = 2_000


class Candidate(NamedTuple):
    columns: list[str]
    evidence: float
    variance: float


def evidence_of(G: Floats, H: Floats, variance: Floats | float = 1.0) -> Floats:
    spread = 1 + variance * H
    return np.asarray((variance * G**2 / spread - T['pen'] * np.log(spread)) / 2)


def ranked_pairs(placement: Placement, r: Floats, h: Floats, most: int) -> list[Candidate]:
    """Return the `most` pairs with the best evidence, best first. `r` and `h` have a column for each hyperplane."""
    names = list(placement.sides)
    if len(names) < 2:
        return []
    Z, starts, rows = _contrasts(placement, h)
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


def _contrasts(placement: Placement, h: Floats) -> tuple[Floats, list[int], Floats]:
    """Return the leading contrasts of every side on some rows, where each side's contrasts start, and those rows."""
    design = replace(placement.plain, given=[Term.of(side) for side in placement.sides.values()])
    X, _ = design.expand(placement.cells)
    means = placement.weights @ X / placement.weights.sum()
    blocks = []
    for name, span in zip(design.columns, design.spans, strict=True):
        block = np.zeros((span.stop - span.start, 0))
        if side := placement.sides.get(name):
            block = side.contrasts(means[span])[:, : T["modes"] if side.reads == "numbers" else None]
            block = block if block.size else np.zeros((len(block), 1))
        blocks.append(block)
    *starts, size = np.cumsum([0, *(block.shape[1] for block in blocks if block.size)]).tolist()
    rows = np.arange(0, len(h), min(1 + len(h) // _FEWEST_ROWS, 1 + int(h.size * size**2 / T["work"])))
    reserve_per_thread("Screening the pairs", 24 * len(rows) * size + 80 * size**2)
    return Basis.of(blocks).project(as_csr(X), rows, np.arange(size), np.ones(size)), starts, rows
