"""Scores for the rows that each fold holds out, and what they say about a model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from separatrix.common.schema import Flags, Floats
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.executor import Executor
from separatrix.datasets.sample import rows_of
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import fit, overflow_refused
from separatrix.learning.options import Options
from separatrix.learning.parallel import reserve_per_thread
from separatrix.learning.run import Algorithm, Budget, BudgetExhausted
from separatrix.model.snapshot import CrossValidation
from separatrix.model.term_selection import TrainingRows, pair_count, resolved
from separatrix.validation.figures import Outcomes, figures_of
from separatrix.validation.folds import Folds


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The scores and predictions of each fold's model for its held-out rows."""

    folds: Folds
    algorithm: Algorithm
    by_fold: list[Floats]  # Each fold has scores for its held-out rows.
    cutoff: float = 0.0

    @cached_property
    def scores(self) -> Floats:
        return np.vstack(self.by_fold)

    @cached_property
    def outcomes(self) -> Outcomes:
        sample = self.folds.sample
        classes = sample.examples.classes[self.folds.held_out]
        weights = sample.examples.weights[self.folds.held_out]
        return Outcomes.of(sample.preprocessor, self.algorithm, classes, weights, self.scores, self.cutoff)

    def summary(self) -> CrossValidation:
        """Return the cross-validated figures. A row that was never held out counts as wrong."""
        sample = self.folds.sample
        classes = sample.examples.classes
        weights = sample.examples.weights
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
    weights = folds.sample.examples.weights
    deviations = weights / weights.sum() * (is_right - np.average(is_right, weights=weights))
    variance = float(deviations @ (deviations / folds.copies))
    if folds.groups is not None:
        sums = np.bincount(folds.groups, deviations)
        variance = max(variance, float(sums @ sums) * len(sums) / (len(sums) - 1))
    return math.sqrt(variance)


def score_folds(
    data: EncodedDataset, folds: Folds, algorithm: str, options: Options, executor: Executor, budget: Budget
) -> list[Floats] | None:
    """Train on each fold as the request's `options` ask, and score its held-out rows, unless time runs out."""
    sample = folds.sample
    pairs = 0
    if isinstance(options, LogisticOptions):
        sample = sample.only(options.selected_columns)
        options = resolved(options, data)
        pairs = pair_count(data, len(sample.preprocessor.feature_map.columns))
    tasks = [
        partial(_score_fold, TrainingRows(sample, folds.of_rows != fold), algorithm, options, pairs)
        for fold in range(folds.count)
    ]
    finished = [scores for scores in executor.run(tasks, budget) if scores is not None]
    return finished if len(finished) == len(tasks) else None


def _score_fold(rows: TrainingRows, algorithm: str, options: Options, pairs: int, budget: Budget) -> Floats | None:
    if budget.seconds_left <= 0:
        return None
    reserve_per_thread("Cross-validation", 60 * rows.sample.cells.values.size + 1200 * len(rows.sample))
    try:
        with overflow_refused(), budget.enforced():
            options = rows.with_pairs(options, pairs) if isinstance(options, LogisticOptions) else options
    except BudgetExhausted:
        return None
    problem = rows.sample.problem(rows.feature_map(options if isinstance(options, LogisticOptions) else None))
    result = fit(algorithm, options, rows_of(problem, rows.is_training), budget)
    if "time_limit" in result.stops:
        return None
    return result.model.scores(rows_of(problem, ~rows.is_training).X)
