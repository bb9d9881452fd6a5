"""How a boundary does on the training rows, by the very sums that a prediction makes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import decide
from separatrix.learning.joint import leads
from separatrix.learning.options import Options
from separatrix.learning.parts import AnyProblem
from separatrix.learning.problem import Problem
from separatrix.learning.run import Algorithm, perceptron_loss
from separatrix.schema import Integers


@dataclass(frozen=True)
class Assessment:
    """Those of two sets of rows add up to that of both."""

    mistakes: Integers  # By hyperplane, or one count if they are judged together.
    predicted: Integers  # How many rows each class gets.
    right: int
    largest_score: float
    losses: float
    weight: float  # What `losses` is divided by. Zero for a loss that is a sum.

    def __add__(self, other: "Assessment") -> "Assessment":
        return Assessment(
            self.mistakes + other.mistakes,
            self.predicted + other.predicted,
            self.right + other.right,
            max(self.largest_score, other.largest_score),
            self.losses + other.losses,
            self.weight + other.weight,
        )

    @property
    def loss(self) -> float:
        if not np.isfinite(loss := self.losses / (self.weight or 1)):
            raise FloatingPointError
        return loss


def assess(
    given: AnyProblem,
    model: Boundary,
    algorithm: Algorithm,
    options: Options,
    joint: bool = False,
    k: int | None = None,
) -> Assessment:
    """`given` is in the user's units, and `options` are resolved. With `k`, the model is just that hyperplane."""
    return given.total(
        partial(_assess, model, algorithm, options, joint, slice(None) if k is None else slice(k, k + 1))
    )


def _assess(
    model: Boundary, algorithm: Algorithm, options: Options, joint: bool, planes: slice, block: Problem
) -> Assessment:
    scores, weights = model.scores(block.X), options.weigh(block).weights
    if not np.isfinite(largest := np.abs(scores).max()):
        raise FloatingPointError
    margins = leads(scores, block.classes) if joint else scores * block.signs[:, planes]
    if joint and algorithm.separates:
        margins = margins.min(axis=1, keepdims=True)
    predictions = decide(scores, block.owners).classes
    weight = 0.0 if algorithm.loss is perceptron_loss else float(weights.sum())
    return Assessment(
        mistakes=(margins <= 0).sum(axis=0),
        predicted=np.bincount(predictions, minlength=len(block.labels)),
        right=int((predictions == block.classes).sum()),
        largest_score=float(largest),
        losses=algorithm.loss(margins, weights) * (weight or 1),
        weight=weight,
    )
