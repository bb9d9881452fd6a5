"""The class probabilities of one row, at a point on a line search."""

import math

from separatrix.common.schema import Floats
from separatrix.jit import inline


@inline
def softmax(scores: Floats, length: float, moves: Floats, chances: Floats) -> None:
    """Fill `chances` with the softmax of scores + length·moves."""
    highest = -math.inf
    for k in range(len(scores)):
        chances[k] = scores[k] + length * moves[k]
        highest = max(highest, chances[k])
    total = 0.0
    for k in range(len(scores)):
        chances[k] = math.exp(chances[k] - highest)
        total += chances[k]
    for k in range(len(scores)):
        chances[k] /= total
