"""Classes that are trained against each other: a row is right when its own class outscores every other."""

import numpy as np

from separatrix.jit import inline
from separatrix.learning.compiled.rows import quick_score, score
from separatrix.learning.problem import Data, finite
from separatrix.schema import Floats, Integers


def leads(scores: Floats, classes: Integers) -> Floats:
    """How far each row's own class is ahead of each class, of shape (n, K). Infinite against itself."""
    rows = np.arange(len(classes))
    ahead = scores[rows, classes][:, None] - scores
    ahead[rows, classes] = np.inf
    return np.asarray(ahead)


@inline
def rival(data: Data, i: int, W: Floats, error_bound: float) -> int:
    """The first best other class if it scores at least as high as the true one, else -1."""
    own, contested = data.classes[i], False
    safe = quick_score(data.X, i, W[own]) - data.min_margin - 2 * error_bound
    for k in range(len(W)):
        contested |= k != own and not quick_score(data.X, i, W[k]) < safe
    if not contested:
        return -1
    best, highest, true = -1, -np.inf, 0.0
    for k in range(len(W)):
        g = finite(score(data.X, i, W[k]))
        if k == own:
            true = g
        elif g > highest:
            best, highest = k, g
    return best if true - highest <= data.min_margin else -1


@inline
def both(data: Data, i: int, other: int) -> tuple[int, int]:
    """The classes that a mistake changes."""
    return np.int64(data.classes[i]), other  # type: ignore[return-value]
