"""`auto` chooses the options of a logistic model by cross-validated log loss: lines, then curves, then pairs.

Each stage has one penalty to choose. It walks along that penalty's grid, starting each fit from the weights
of the last, until the loss stops falling. The work is bounded by counts, so the same data and seed give the same model.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from separatrix.common.memory import reserve
from separatrix.common.schema import Floats
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.executor import Executor
from separatrix.learning.algorithms.logistic import LogisticOptions, rarity
from separatrix.learning.assessment import margins_of
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes, decide
from separatrix.learning.options import AutoOptions
from separatrix.learning.parallel import in_parallel
from separatrix.learning.run import Budget, BudgetExhausted
from separatrix.model.snapshot import Trial
from separatrix.model.term_selection import Split, TrainingRows, pair_count, resolved, room_after_curves
from separatrix.validation.folds import Folds

# Each option's grid of values, and the index at which its search starts.
_GRIDS = {
    "c": (10.0 ** np.arange(-3, 5), 3),
    "curve_variance": (4 * 6.0 ** np.arange(-3, 4), 3),
    "pair_variance": (8.0 ** np.arange(-2, 3), 0),
}
_LEAST_STEP_GAIN = 5e-4  # A walk ends once a step lowers the loss by less than this.
_LEAST_STAGE_GAIN = 1e-3  # More terms must lower the loss by this much.
_MOST_CLASSES = {"curves": 40, "pairs": 12}
_MOST_CURVE_VALUES = 200_000_000  # Curves double the values in each row.
_TOLERANCE = 1e-3

Starts = Sequence[Floats | None]  # Each fold's fit starts from these weights, or from zero.


@dataclass(frozen=True, eq=False)
class Candidate:
    options: LogisticOptions
    weights: list[Floats]  # The fitted weights of each fold.
    scores: Floats  # (held-out rows, K) The rows are ordered by fold, as they are in `losses` and `shares`.
    losses: Floats
    shares: Floats  # Each row has this share of the total weight.
    accuracy: float
    rarity: float  # Gains in the loss are judged on this scale.

    @property
    def loss(self) -> float:
        return float(self.losses @ self.shares)

    def beats(self, simpler: "Candidate", standard_errors: float) -> bool:
        gains = simpler.losses - self.losses
        gain = float(gains @ self.shares)
        standard_error = float(np.linalg.norm((gains - gain) * self.shares))
        return gain > max(standard_errors * standard_error, _LEAST_STAGE_GAIN * self.rarity)


@dataclass(frozen=True)
class Choice:
    options: LogisticOptions
    trials: list[Trial]
    scores: list[Floats] | None  # Each fold's scores of its held-out rows, unless nothing could be validated.


def choose(data: EncodedDataset, folds: Folds, options: AutoOptions, executor: Executor, budget: Budget) -> Choice:
    options = options.balanced(data.problem)
    search = _Search(data, folds, options, executor, budget)
    with suppress(BudgetExhausted), overflow_refused(), budget.enforced():
        if folds.count:
            search.run()
    best = search.best or min(search.tried, key=lambda each: each.loss, default=None)
    chosen = best.options if best else search.lines.model_copy(update={"c": search.penalty(1 if folds.count else 10)})
    if search.column_count:
        everything = TrainingRows(folds.sample, np.ones(len(folds.sample), bool))
        chosen = chosen.model_copy(
            update={"selected_columns": everything.best_columns(search.curves, search.column_count)}
        )
    if best is None:
        return Choice(chosen, [Trial(algorithm="logistic", options=_summary(chosen), chosen=True)], None)
    trials = [
        Trial(
            algorithm="logistic",
            options=_summary(each.options),
            accuracy=each.accuracy,
            log_loss=each.loss,
            chosen=each is best,
        )
        for each in search.tried
    ]
    sizes = [int((folds.of_rows == fold).sum()) for fold in range(folds.count)]
    return Choice(chosen, trials, np.split(best.scores, np.cumsum(sizes[:-1])))


def _summary(options: LogisticOptions) -> dict[str, Any]:
    return options.model_dump(exclude={"max_epochs", "tolerance"})


@dataclass(eq=False)
class _Search:
    data: EncodedDataset
    folds: Folds
    options: AutoOptions
    executor: Executor
    budget: Budget
    tried: list[Candidate] = field(default_factory=list)
    best: Candidate | None = None  # Updated after each stage, in case time runs out in the next.

    def run(self) -> None:
        sample = self.folds.sample
        rows = [TrainingRows(sample, self.folds.of_rows != fold) for fold in range(self.folds.count)]
        if self.column_count:
            columns = in_parallel(lambda each: each.best_columns(self.curves, self.column_count), rows)
            rows = [replace(each, sample=sample.only(names)) for each, names in zip(rows, columns, strict=True)]
        splits = self._splits(lambda fold: rows[fold].split(self.lines))
        self.best = lines = self._walk("c", self.lines, splits, [None] * len(splits))
        if not self._allows("curves"):
            return
        options = self.curves.model_copy(update={"c": lines.options.c})
        curves = replace(lines, options=options)
        if self.data.preprocessor.feature_map.is_measure.any():
            splits = self._splits(lambda fold: rows[fold].split(options))
            curves = self._walk("curve_variance", options, splits, [None] * len(splits))
            if curves.beats(lines, standard_errors=0.25):
                self.best = curves
        count = pair_count(self.data, len(rows[0].sample.preprocessor.feature_map.columns))
        if not self._allows("pairs"):
            return
        pairs = in_parallel(
            lambda at: rows[at].best_pairs(splits[at].training.problem, curves.weights[at], count), range(len(rows))
        )
        if any(pairs):
            options = curves.options.model_copy(update={"terms": "pairs"})
            by_fold = [options.model_copy(update={"pairs": each}) for each in pairs]
            with_pairs = self._splits(lambda fold: rows[fold].split(by_fold[fold], splits[fold]))
            paired = self._walk("pair_variance", options, with_pairs, curves.weights, to_beat=curves.loss)
            if paired.beats(curves, standard_errors=1) and paired.beats(self.best, standard_errors=1):
                self.best = paired

    @property
    def column_count(self) -> int:
        """Return how many columns to choose, or 0 if every column is used."""
        most = self.options.max_columns
        return most if most and most < len(self.data.preprocessor.feature_map.columns) else 0

    @property
    def lines(self) -> LogisticOptions:
        """Return the options of the linear stage. Numbers are clipped to their training range unless `terms` is linear.

        Nor are they clipped if the rows are too few to validate: such rows show no real range, and may start a stream.
        """
        feature_map = self.data.preprocessor.feature_map
        is_plain = self.options.terms == "linear"
        clip = not is_plain and self.folds.count > 0 and bool(feature_map.is_measure.any())
        return self._resolved(clip=clip, tf_idf=(not is_plain and bool(feature_map.text_readers)) or None)

    @property
    def curves(self) -> LogisticOptions:
        return self._resolved(terms="curves") if self.options.terms != "linear" else self.lines

    def penalty(self, value: float) -> float:
        """Return a grid value divided by a typical row's weight, as heavier rows act like a larger prior variance."""
        labels = self.options.weigh(self.folds.labels)
        groups = self.folds.groups
        copies = self.folds.copies if groups is None else 1 / np.bincount(groups)[groups]
        rows = np.bincount(labels.classes, copies, len(labels.labels))
        mean_weight = (labels.class_totals[rows > 0] / rows[rows > 0]).min()
        return float(f"{np.clip(value / mean_weight, 1e-12, 1e12):.4g}")

    def _resolved(self, **settings: Any) -> LogisticOptions:
        shared = {"standardize": self.options.standardize, "class_weight": self.options.class_weight}
        return resolved(LogisticOptions.model_validate(shared | settings | {"tolerance": _TOLERANCE}), self.data)

    def _allows(self, terms: str) -> bool:
        problem = self.data.problem
        is_asked = self.options.terms in (terms, "pairs") and self.curves.terms != "linear"
        values = 2 * max(problem.sizes) * problem.row_cost
        columns = self.column_count or len(self.data.preprocessor.feature_map.columns)
        has_room = room_after_curves(self.data, columns) >= 0
        return is_asked and has_room and _MOST_CLASSES[terms] >= problem.K and values <= _MOST_CURVE_VALUES

    def _splits(self, split_of: Callable[[int], Split]) -> list[Split]:
        count = self.folds.count
        reserve("Cross-validation", 40 * (count + 2) * len(self.folds.sample) * (self.data.problem.row_cost + 40))
        return in_parallel(split_of, range(count))

    def _walk(
        self, name: str, options: LogisticOptions, splits: list[Split], starts: Starts, to_beat: float = math.inf
    ) -> Candidate:
        """Search the grid of `name` and return the best candidate, or the first if its loss exceeds `to_beat`."""
        grid, middle = _GRIDS[name]

        def attempt(at: int, starts: Starts) -> Candidate:
            return self._try(options.model_copy(update={name: self.penalty(grid[at])}), splits, starts)

        best = first = attempt(middle, starts)
        least_gain = _LEAST_STEP_GAIN * first.rarity
        if first.loss > to_beat:
            return first
        # A stronger penalty wins a tie: it shares an effect among correlated columns, where a weak one sets them
        # against each other.
        for at in range(middle - 1, -1, -1):
            candidate = attempt(at, best.weights)
            if candidate.loss > best.loss + least_gain:
                break
            is_tie = candidate.loss > best.loss - least_gain
            best = candidate
            if is_tie:
                break
        if best is first:
            for at in range(middle + 1, len(grid)):
                candidate = attempt(at, best.weights)
                if candidate.loss > best.loss - least_gain:
                    break
                best = candidate
        return best

    def _try(self, options: LogisticOptions, splits: list[Split], starts: Starts) -> Candidate:
        progress = self.budget.progress = len(self.tried) / (len(self.tried) + 6)
        budget = replace(self.budget, report=lambda _: self.budget.report(progress))
        tasks = [partial(_refit, split, options, start) for split, start in zip(splits, starts, strict=True)]
        weights = self.executor.run(tasks, budget)
        held_out = [split.held_out for split in splits if split.held_out]
        by_fold = [Hyperplanes(W).scores(each.X) for each, W in zip(held_out, weights, strict=True)]
        margins = np.vstack([margins_of(s, each, each.K > 1) for s, each in zip(by_fold, held_out, strict=True)])
        scores = np.vstack(by_fold)
        shares = np.concatenate([each.sample_weight for each in held_out])
        shares /= shares.sum()
        is_right = decide(scores, held_out[0].positive_classes).classes == np.concatenate([e.classes for e in held_out])
        accuracy = float(np.average(is_right, weights=self.folds.sample.examples.weights[self.folds.held_out]))
        losses = np.logaddexp.reduce(-margins, axis=1, initial=0.0)
        scale = rarity(options.weigh(self.folds.labels).class_totals)
        self.tried.append(Candidate(options, weights, scores, losses, shares, accuracy, scale))
        return self.tried[-1]


def _refit(split: Split, options: LogisticOptions, start: Floats | None, budget: Budget) -> Floats:
    with budget.enforced():
        return split.training.fit(options, start)
