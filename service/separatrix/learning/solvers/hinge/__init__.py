"""Two solvers that minimise ½‖w‖² + Σ cᵢ·max(0, 1 − yᵢ·g(xᵢ)) with the bias free, and the dual bound they share.

Each row has a dual coefficient α in [0, cᵢ]. At the minimum w = Σ α·y·x and Σ α·y = 0. Any α with Σ α·y = 0 gives
a value of the dual, Σ α − ½‖Σ α·y·x‖², which is a lower bound on the objective.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.common.schema import Floats, Matrix


@dataclass(frozen=True)
class Iterate:
    w: Floats  # (d + 1,)
    alpha: Floats  # (n,)
    objective: float
    bound: float  # This is the dual's value.
    gradient: Floats  # (d + 1,) w − Σ α·y·x, followed by −Σ α·y.


def assess(X: Matrix, y: Floats, c: Floats, w: Floats, slack: Floats, alpha: Floats) -> Iterate:
    """Return the iterate at w and α, with its objective, dual bound and gradient. `slack` is 1 − y·g(x)."""
    positive = alpha * (y > 0)
    sides = np.array([positive, alpha - positive])
    up, down = sides @ X
    ups, downs = sides.sum(axis=1)
    bound = 0.0
    if balanced := min(ups, downs):  # Scale down the side with the larger Σ α, so that Σ α·y = 0.
        bound = 2 * balanced - np.square(up * (balanced / ups) - down * (balanced / downs)).sum() / 2
    objective = w[:-1] @ w[:-1] / 2 + c @ slack.clip(min=0)
    return Iterate(w, alpha, float(objective), float(bound), np.append(w[:-1] - up + down, downs - ups))
