"""The one loop over the folds, and what the scores of the held-out rows say about a model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol, TypeVar

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.schema import Flags, Floats
from separatrix.datasets.executor import Executor
from separatrix.learning.fit import overflow_refused
from separatrix.learning.run import Algorithm, Budget
from separatrix.validation.figures import CrossValidation, Outcomes, figures_of
from separatrix.validation.folds import Folds


class Scorer(Protocol):
    def scores(self, cells: Cells) -> Floats: ...


M = TypeVar("M", bound=Scorer)


def over_folds(
    trainers: Sequence[Callable[[Budget], M]], held_out: Sequence[Cells], executor: Executor, budget: Budget
) -> tuple[list[M], Floats]:
    """Train each fold's model. Return the models, and their scores of the rows that they held out, fold by fold.

    It raises BudgetExhausted if the time runs out.
    """
    tasks = [partial(_one_fold, trainer, cells) for trainer, cells in zip(trainers, held_out, strict=True)]
    models, scores = zip(*executor.run(tasks, budget), strict=True)
    return list(models), np.vstack(scores)


def _one_fold(trainer: Callable[[Budget], M], held_out: Cells, budget: Budget) -> tuple[M, Floats]:
    with overflow_refused():
        model = trainer(budget)
        return model, model.scores(held_out)


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The scores and predictions of each fold's model for its held-out rows."""

    folds: Folds
    algorithm: Algorithm
    scores: Floats  # The rows are in the order of `folds.held_out`.
    cutoff: float = 0.0

    @cached_property
    def outcomes(self) -> Outcomes:
        sample = self.folds.sample
        classes = sample.classes[self.folds.held_out]
        weights = sample.weights[self.folds.held_out]
        return Outcomes.of(sample.preprocessor, self.algorithm, classes, weights, self.scores, self.cutoff)

    def summary(self) -> CrossValidation:
        """Return the cross-validated figures. A row that was never held out counts as wrong."""
        sample = self.folds.sample
        classes = sample.classes
        weights = sample.weights
        predictions = np.full(len(sample), np.bincount(self.outcomes.classes, self.outcomes.weights).argmax())
        predictions[self.folds.held_out] = self.outcomes.predictions
        order = np.concatenate([self.folds.held_out, np.flatnonzero(self.folds.of_rows < 0)])
        outcomes = replace(
            self.outcomes, classes=classes[order], weights=weights[order], predictions=predictions[order]
        )
        groups = self.folds.groups
        return CrossValidation(
            **dict(figures_of(sample.preprocessor, outcomes)) | {"rows": (weights / self.folds.factors).sum()},
            standard_error=_standard_error(predictions == classes, self.folds),
            folds=self.folds.count,
            groups=None if groups is None else int(groups.max()) + 1,
        )


def _standard_error(is_right: Flags, folds: Folds) -> float:
    """Return the accuracy's standard error, allowing for rows of a group being right or wrong together."""
    weights = folds.sample.weights
    deviations = weights / weights.sum() * (is_right - np.average(is_right, weights=weights))
    variance = float(deviations @ (deviations / folds.copies))
    if folds.groups is not None:
        sums = np.bincount(folds.groups, deviations)
        variance = max(variance, float(sums @ sums) * len(sums) / (len(sums) - 1))
    return math.sqrt(variance)
