"""Measures a model's mistakes and loss on the training rows, with exactly the arithmetic that prediction uses."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.learning.compiled.rows import WORK_PER_CALL
from separatrix.learning.exact.runs import ExactBoundary, exact_rows
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes, decide
from separatrix.learning.options import Options
from separatrix.learning.parallel import available_cores
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.learning.run import Algorithm

_WORK_PER_SCORE = 100  # Assessing one score takes as long as this many multiply-adds.


@dataclass(frozen=True)
class Assessment:
    """A model's mistakes and loss on some rows. Adding two assessments gives the assessment of all their rows."""

    mistakes: Integers  # One count per hyperplane, or a single count for the joint perceptron.
    predicted: Integers  # The number of rows predicted as each class.
    right: float  # The weight of the rows that are predicted correctly.
    total: float  # The weight of all the rows. Neither sum includes the class weights.
    largest_score: float
    losses: float
    weight: float  # The divisor of `losses`, or zero if the loss is a sum and not a mean.

    def __add__(self, other: "Assessment") -> "Assessment":
        return Assessment(
            self.mistakes + other.mistakes,
            self.predicted + other.predicted,
            self.right + other.right,
            self.total + other.total,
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
    given: TrainingSet,
    model: Boundary | ExactBoundary,
    algorithm: Algorithm,
    options: Options,
    joint: bool = False,
    k: int | None = None,
) -> Assessment:
    """Assess `model` on rows in the user's units, with resolved `options`. With `k`, `model` is only hyperplane k."""
    return given.total(
        partial(_assess, model, algorithm, options, joint, slice(None) if k is None else slice(k, k + 1)),
        width=given.K if k is None else 1,
    )


def seconds_to_assess(given: TrainingSet, algorithm: Algorithm, options: Options) -> float:
    """Estimate the time that `assess` takes from a few rows. It is zero where the time is too short to matter."""
    work = given.n * given.K * (given.row_cost + _WORK_PER_SCORE)
    if work < 5 * WORK_PER_CALL:
        return 0.0
    rows = 1 + given.n * WORK_PER_CALL // (2 * work)
    return given.n * given.on_partition(0, partial(_seconds_per_row, algorithm, options, rows))


def _seconds_per_row(algorithm: Algorithm, options: Options, rows: int, part: Problem) -> float:
    sample = part.band(slice(0, min(part.n, rows)))
    model = Hyperplanes(np.zeros((part.K, part.d + 1)))
    model.W[:, -1] = np.linspace(-1, 1, part.K)  # Equal scores would make the loss unrealistically fast to compute.
    model.scores(sample.X)  # The first call loads compiled code.
    started = time.perf_counter()
    _assess(model, algorithm, options, False, slice(None), sample)
    return (time.perf_counter() - started) / sample.n / available_cores()


def margins_of(scores: Floats, block: Problem, joint: bool, planes: slice = slice(None)) -> Floats:
    """Return y·g(x) or, if `joint`, how far each row's own class is ahead of each class. Both have shape (n, K)."""
    if not joint:
        return np.where(block.classes[:, None] == block.positive_classes[planes], scores, -scores)
    own = np.arange(block.n), block.classes
    margins: Floats = scores[own][:, None] - scores
    margins[own] = np.inf
    return margins


def _standings(scores: Floats) -> Floats:
    """Return floats that choose the same classes as these exact scores: 0 where a hyperplane wins, and otherwise -1."""
    return np.where(scores >= (scores.max(axis=1, keepdims=True) if scores.shape[1] > 1 else 0), 0.0, -1.0)


def _assess(
    model: Boundary | ExactBoundary, algorithm: Algorithm, options: Options, joint: bool, planes: slice, block: Problem
) -> Assessment:
    scores = model.scores(block.X)
    is_exact = isinstance(model, ExactBoundary)
    weights = options.weigh(exact_rows(block) if is_exact else block).sample_weight
    if not np.isfinite(largest := float(np.abs(scores).max())):
        raise FloatingPointError
    margins = margins_of(scores, block, joint, planes)
    if joint and algorithm.separates:
        margins = margins.min(axis=1, keepdims=True)
    if options.mistake_margin:
        margins = margins - options.mistake_margin
    predictions = decide(_standings(scores) if is_exact else scores, block.positive_classes).classes
    weight = 0.0 if algorithm.loss_is_sum else float(weights.sum())
    return Assessment(
        mistakes=(margins <= 0).sum(axis=0),
        predicted=np.bincount(predictions, minlength=len(block.labels)),
        right=float((block.sample_weight * (predictions == block.classes)).sum()),
        total=float(block.sample_weight.sum()),
        largest_score=largest,
        losses=algorithm.loss(margins, weights) * (weight or 1),
        weight=weight,
    )
