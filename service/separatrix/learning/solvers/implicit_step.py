"""The length of an implicit gradient step for one row of logistic regression."""

from separatrix.common.schema import Floats
from separatrix.jit import compiled
from separatrix.learning.compiled.softmax import softmax

_MOST_SEARCH_STEPS = 1200  # Bisection alone could cross the whole range of float64 in this many steps.


@compiled
def find_errors(scores: Floats, moves: Floats, length: float, own: int, errors: Floats) -> None:
    """Fill `errors` with y − p for each class, where p is the softmax of scores + length·moves."""
    softmax(scores, length, moves, errors)
    others = 0.0  # Summing the other classes' probabilities keeps the digits that 1 − p would lose.
    for k in range(len(scores)):
        errors[k] = -errors[k]
        others -= errors[k] * (k != own)
    errors[own] = others


@compiled
def step_length(scores: Floats, moves: Floats, errors: Floats, own: int, weight: float, left: Floats) -> float:
    """Return the t for which factors of t·errors minimise the row's loss plus ½·Σ λⱼ·Δwⱼ².

    `moves` is each score's change for t = 1, and `left` receives the remaining errors. The search is Newton's method,
    with bisection whenever a step would leave the bracket.
    """
    stiffness = 0.0
    for k in range(len(scores)):
        stiffness += moves[k] * errors[k]
    low = 0.0
    high = weight
    length = 0.0
    for _ in range(_MOST_SEARCH_STEPS):
        find_errors(scores, moves, length, own, left)
        pull = 0.0
        for k in range(len(scores)):
            pull += moves[k] * left[k]
        spread = 0.0  # This is the variance of the moves under p, whose mean is moves[own] − pull.
        for k in range(len(scores)):
            spread += ((k == own) - left[k]) * (moves[k] - moves[own] + pull) ** 2
        slope = length * stiffness - weight * pull
        if abs(slope) <= 1e-10 * length * stiffness or high - low <= 1e-14 * high:
            break
        if slope < 0:
            low = length
        else:
            high = length
        newton = length - slope / (stiffness + weight * spread + 1e-300)
        length = newton if low < newton < high else (low + high) / 2
    return length
