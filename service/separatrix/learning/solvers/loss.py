"""The logistic loss, Σ weight·−log P(y | x), with its gradient and its Hessian. Every logistic fit uses these.

With two classes there is one score, and P(+1 | x) = 1 / (1 + exp(−g(x))). With more, P(k | x) is proportional to
exp(gₖ(x)). Each function takes a block of rows, and its results add up over the blocks.
"""

import math
from dataclasses import dataclass

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled
from separatrix.learning.compiled.products import gram_times, scores_of, weighted_sums
from separatrix.learning.problem import Problem, finite


@dataclass(frozen=True)
class Loss:
    value: float
    gradient: Floats  # (K, d + 1)
    chances: list[Floats]  # If they were kept, each block has the probabilities of its rows.

    def __add__(self, other: "Loss") -> "Loss":
        return Loss(self.value + other.value, self.gradient + other.gradient, self.chances + other.chances)


def loss_of(block: Problem, W: Floats, keeps_chances: bool = False) -> Loss:
    losses, chances = row_losses(scores_of(block.X, W), block.classes, block.positive_classes)
    gradient = weighted_sums(block, -residuals(block, chances))
    return Loss(float(losses @ block.sample_weight), gradient, [chances] if keeps_chances else [])


def row_losses(scores: Floats, classes: Integers, positive_classes: Integers) -> tuple[Floats, Floats]:
    """Return each row's −log P(y | x), and its probability of each hyperplane's own class."""
    losses = np.empty(len(scores))
    chances = np.empty_like(scores)
    _losses(scores, classes, int(positive_classes[0]), losses, chances)
    return losses, chances


def chances_of(block: Problem, W: Floats) -> Floats:
    return row_losses(scores_of(block.X, W), block.classes, block.positive_classes)[1]


def residuals(block: Problem, chances: Floats) -> Floats:
    """Return weight·(y − p), with a column for each hyperplane."""
    return np.asarray(((block.classes[:, None] == block.positive_classes) - chances) * block.sample_weight[:, None])


def curvatures(block: Problem, chances: Floats) -> Floats:
    """Return weight·p·(1 − p), the second derivative with respect to each score."""
    return chances * (1 - chances) * block.sample_weight[:, None]


def hessian_times(block: Problem, chances: Floats, V: Floats) -> Floats:
    if len(V) == 1:
        return gram_times(block.X, curvatures(block, chances).ravel(), V[0])[None]
    moves = scores_of(block.X, V)
    _weigh_moves(chances, block.sample_weight, moves)
    return weighted_sums(block, moves)


@compiled
def _losses(scores: Floats, classes: Integers, positive: int, losses: Floats, chances: Floats) -> None:
    n, K = scores.shape
    for i in range(n):
        highest = 0.0 if K == 1 else -math.inf  # Of two classes, the negative one has the score 0.
        for k in range(K):
            highest = max(highest, finite(scores[i, k]))
        total = math.exp(-highest) if K == 1 else 0.0
        for k in range(K):
            chances[i, k] = math.exp(scores[i, k] - highest)
            total += chances[i, k]
        for k in range(K):
            chances[i, k] /= total
        own = scores[i, classes[i]] if K > 1 else scores[i, 0] * (classes[i] == positive)
        losses[i] = math.log(total) + (highest - own)


@compiled
def _weigh_moves(chances: Floats, weights: Floats, moves: Floats) -> None:
    """Multiply each row's change of scores by weight·(diag(p) − p·pᵀ), the Hessian with respect to those scores."""
    for i in range(len(moves)):
        mean = 0.0
        for k in range(moves.shape[1]):
            mean += chances[i, k] * moves[i, k]
        for k in range(moves.shape[1]):
            moves[i, k] = weights[i] * chances[i, k] * (moves[i, k] - mean)
