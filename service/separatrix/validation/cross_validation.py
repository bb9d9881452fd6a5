"""The one loop over the folds, and what the scores of the held-out rows say about a model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol, TypeVar

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.schema import Floats
from separatrix.datasets.executor import Executor
from separatrix.learning.fit import overflow_refused
from separatrix.learning.run import Algorithm, Budget
from separatrix.validation.figures import CrossValidation, Outcomes, Span, figures_of, log_loss
from separatrix.validation.folds import Folds
from separatrix.validation.timeline import Timeline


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
        """Return the cross-validated figures."""
        folds = self.folds
        outcomes = self._counted
        rows = (outcomes.weights / folds.factors[folds.counted]).sum()
        return CrossValidation(
            **dict(figures_of(folds.sample.preprocessor, outcomes)) | {"rows": rows},
            standard_error=_standard_error(1.0 * (outcomes.predictions == outcomes.classes), folds),
            folds=folds.count,
            scheme=folds.scheme,
            groups=None if folds.groups is None or folds.scheme == "blocks" else int(folds.groups.max()) + 1,
            spans=[self._span(folds.timeline, fold) for fold in range(folds.count)] if folds.timeline else None,
        )

    def error_of_gain(self) -> float:
        """Return the standard error of the accuracy less the baseline. What changes both from span to span cancels."""
        outcomes = self._counted
        is_commonest = outcomes.classes == np.bincount(outcomes.classes, outcomes.weights).argmax()
        return _standard_error(1.0 * (outcomes.predictions == outcomes.classes) - is_commonest, self.folds)

    @cached_property
    def _counted(self) -> Outcomes:
        """Return the outcomes of all the rows that count. A row that was not held out gets the commonest class."""
        rows = self.folds.counted
        predictions = np.full(len(rows), np.bincount(self.outcomes.classes, self.outcomes.weights).argmax())
        predictions[: len(self.scores)] = self.outcomes.predictions
        sample = self.folds.sample
        return replace(
            self.outcomes, classes=sample.classes[rows], weights=sample.weights[rows], predictions=predictions
        )

    def _span(self, timeline: Timeline, fold: int) -> Span:
        is_own = self.folds.of_rows[self.folds.held_out] == fold
        rows = self.folds.held_out[is_own]
        outcomes = self.outcomes
        weights = outcomes.weights[is_own]
        probabilities = outcomes.true_probabilities
        return Span(
            start=timeline.reader.shown(float(timeline.times[rows].min())),
            end=timeline.reader.shown(float(timeline.times[rows].max())),
            rows=(weights / self.folds.factors[rows]).sum(),
            accuracy=np.average((outcomes.predictions == outcomes.classes)[is_own], weights=weights),
            baseline=np.bincount(outcomes.classes[is_own], weights).max() / weights.sum(),
            log_loss=log_loss(probabilities[is_own], weights) if len(probabilities) else None,
        )


def _standard_error(values: Floats, folds: Folds) -> float:
    """Return the standard error of the mean of the counted rows' values, allowing for groups whose rows are alike.

    Forward folds promise a figure for one more span, so there it also has the spread between spans.
    """
    rows = folds.counted
    weights = folds.sample.weights[rows]
    deviations = weights / weights.sum() * (values - np.average(values, weights=weights))
    variance = float(deviations @ (deviations / folds.copies[rows]))
    if folds.groups is not None:
        sums = np.bincount(np.unique(folds.groups[rows], return_inverse=True)[1], deviations)
        variance = max(variance, float(sums @ sums) * len(sums) / max(1, len(sums) - 1))
    if folds.timeline and folds.count > 1:
        spans = folds.of_rows[folds.held_out]
        means = np.bincount(spans, (weights * values)[: len(spans)]) / np.bincount(spans, weights[: len(spans)])
        beyond_chance = max(0.0, float(means.var(ddof=1)) - folds.count * variance)
        variance += beyond_chance * (1 + 1 / folds.count)
    return math.sqrt(variance)
