"""`auto`: which candidates to try, on which folds, and which one wins. Work is bounded by counts, not by time."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.logistic import log_loss
from separatrix.learning.assessment import margins_of
from separatrix.learning.fit import fit, overflow_refused
from separatrix.learning.hyperplanes import decide
from separatrix.learning.options import Options, Seed, Standardize
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.learning.run import Budget
from separatrix.schema import Floats, Integers, Whole

# A pass over the sample takes this many multiply-adds. If the fewest rows cost more, only logistic models are tried.
WORK = 4_000_000
FEWEST_ROWS, MOST_ROWS = 2_000, 20_000
# Accuracy settles long before the objective does.
_ROUGHLY = {"logistic": {"tolerance": 1e-4, "max_epochs": 100}, "svm": {"tolerance": 1e-2, "max_epochs": 30}}


class AutoOptions(Options):
    standardize: Standardize = True
    folds: Annotated[Whole, Field(ge=2, le=20)] = 5
    seed: Seed = 0
    """Decides the folds, and the sample of a large table."""


@dataclass(frozen=True)
class Candidate:
    algorithm: str
    settings: dict[str, Any]

    def options(self, **more: Any) -> Options:
        return ALGORITHMS[self.algorithm].options.model_validate(self.settings | more)


@dataclass(frozen=True)
class Plan:
    candidates: list[Candidate]
    rows: Integers  # These are the sample, in ascending order.
    folds: Integers  # Each has a fold. The only row of a class has -1, and is never held out.
    weights: Floats  # Each has a weight, which includes its class weight.

    @property
    def count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def default(self) -> Candidate:
        """If no candidate could be tried, train the logistic model with the middle penalty."""
        logistic = [candidate for candidate in self.candidates if ALGORITHMS[candidate.algorithm].probabilities]
        return logistic[len(logistic) // 2]

    def only(self, folds: list[int]) -> "Plan":
        """Return the part of the sample that these folds hold out."""
        kept = np.isin(self.folds, folds)
        return replace(self, rows=self.rows[kept], folds=self.folds[kept], weights=self.weights[kept])


@dataclass(frozen=True)
class Score:
    accuracy: float
    standard_error: float
    log_loss: float  # It is infinite unless the candidate gives probabilities.


def plan(problem: TrainingSet, options: AutoOptions, algorithms: Collection[str]) -> Plan:
    options, cost = options.balanced(problem), problem.row_cost * problem.K
    by_block = problem.total(lambda block: [(block.classes, options.weigh(block).sample_weight)])
    classes, weights = map(np.concatenate, zip(*by_block, strict=True))
    rows, folds = _stratify(classes, min(MOST_ROWS, max(FEWEST_ROWS, WORK // cost)), options)
    weights = weights[rows]

    def penalty(c: float) -> float:
        """Heavier rows have the effect of a larger c."""
        return float(f"{np.clip(c / weights.mean(), 1e-12, 1e12):.2g}")

    grid: list[tuple[str, dict[str, Any]]]
    if len(np.unique(classes[rows[folds >= 0]])) < 2:
        grid, folds = [("logistic", {"c": penalty(10)})], np.full(len(rows), -1)
    elif len(rows) * cost > WORK:
        grid = [("logistic", {"c": penalty(c)}) for c in (0.01, 0.1, 1, 10)]
    else:
        grid = [
            *(("logistic", {"c": penalty(c)}) for c in (0.001, 0.01, 0.1, 1, 10, 100, 1000)),
            *(("svm", {"c": penalty(c)}) for c in (0.01, 0.1, 1, 10)),
            *([("least_squares", {"ridge": 1 / penalty(1)})] if problem.d <= 1_000 else []),
            ("averaged_perceptron", {"max_epochs": 20, "multiclass": "joint", "seed": options.seed}),
            ("pocket", {"max_epochs": 20, "order": "shuffled", "check": "epoch", "seed": options.seed}),
            ("lms", {"max_epochs": 20, "order": "shuffled", "seed": options.seed}),
        ]
    shared = {"standardize": options.standardize, "class_weight": options.class_weight}
    return Plan(
        [Candidate(name, shared | settings) for name, settings in grid if name in algorithms], rows, folds, weights
    )


def _stratify(classes: Integers, most: int, options: AutoOptions) -> tuple[Integers, Integers]:
    """Each class keeps its share of the sample, but no fewer rows than there are folds. They are dealt out in turn."""
    shuffled, sizes = np.random.default_rng(options.seed).permutation(len(classes)), np.bincount(classes)
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    order = order[ranks < np.maximum(options.folds, sizes * most // len(classes))[classes[order]]]
    held_out = sizes[classes[order]] > 1
    folds = np.where(held_out, (np.cumsum(held_out) - 1) % options.folds, -1)
    return np.sort(order), folds[np.argsort(order)]


@overflow_refused()
def try_fold(candidates: list[Candidate], training: Problem, held_out: Problem, budget: Budget) -> Floats | None:
    """Return for each candidate the weight of the held-out rows that it gets right, and their summed log loss.

    Return None if time runs out, since candidates that were cut short cannot be compared.
    """
    results, weights = np.full((len(candidates), 2), np.inf), candidates[0].options().weigh(held_out).sample_weight
    for at, (result, candidate) in enumerate(zip(results, candidates, strict=True)):
        share = replace(budget.share(at / len(candidates), (at + 1) / len(candidates)), seconds=budget.seconds)
        options = candidate.options(**_ROUGHLY.get(candidate.algorithm, {}))
        fitted = fit(candidate.algorithm, options, training, share)
        if "time_limit" in fitted.stops or budget.seconds_left < 0:
            return None
        scores = fitted.model.scores(held_out.X)
        result[0] = weights @ (decide(scores, held_out.positive_classes).classes == held_out.classes)
        if ALGORITHMS[candidate.algorithm].probabilities:
            margins = margins_of(scores, held_out, joint=held_out.K > 1)
            result[1] = log_loss(margins, weights) * weights.sum()
    return results


def tally(plan: Plan, results: list[Floats]) -> list[Score]:
    """A row that was never held out counts as missed: without it, its class would be unknown."""
    shares = plan.weights / plan.weights.sum()
    return [
        Score(accuracy := min(1.0, right), float(np.sqrt(accuracy * (1 - accuracy) * (shares @ shares))), loss)
        for right, loss in (np.sum(results, axis=0) / plan.weights.sum()).tolist()
    ]


def winner(scores: list[Score]) -> int:
    """Of the candidates within a standard error of the most accurate, choose the one whose probabilities are best.

    >>> [winner([Score(accuracy, 0.02, 0.3), Score(0.9, 0.02, np.inf)]) for accuracy in (0.89, 0.8)]
    [0, 1]
    """
    best = max(scores, key=lambda score: score.accuracy)
    close = [
        at
        for at, score in enumerate(scores)
        if best.accuracy - score.accuracy <= np.hypot(best.standard_error, score.standard_error)
    ]
    return min(close, key=lambda at: (scores[at].log_loss, -scores[at].accuracy))
