"""The one loop over the folds, and what the scores of the held-out rows say about a model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from separatrix.additive.cells import Cells
from separatrix.common.packing import pack, unpack
from separatrix.common.schema import Floats, Integers, Schema
from separatrix.datasets.executor import Executor
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.fit import overflow_refused
from separatrix.learning.run import Algorithm, Budget
from separatrix.validation.figures import CrossValidation, Outcomes, Scheme, Span, figures_of, log_loss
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


class _Layout(Schema):
    scheme: Scheme = "random"
    groups: int | None = None
    spans: list[tuple[float | str, float | str]] | None = None
    """The first and last time that each forward fold held out."""


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The scores of each fold's model for its held-out rows. It holds no cells, so that it can be stored.

    The arrays have the rows that count in the figures, as `Folds.counted` orders them. Those that were not held out
    come last, and are missing from `scores` and `folds`.
    """

    preprocessor: Preprocessor
    algorithm: Algorithm
    scores: Floats
    classes: Integers
    weights: Floats
    copies: Floats
    factors: Floats
    folds: Integers
    groups: Integers | None = None
    layout: _Layout = field(default_factory=_Layout)
    cutoff: float = 0.0

    @classmethod
    def of(cls, folds: Folds, algorithm: Algorithm, scores: Floats) -> Self:
        """Take the `scores` of the rows `folds.held_out`."""
        rows = folds.counted
        sample = folds.sample
        spans = None
        if timeline := folds.timeline:
            times = (timeline.times[folds.of_rows == fold] for fold in range(folds.count))
            shown = timeline.reader.shown
            spans = [(shown(float(each.min())), shown(float(each.max()))) for each in times]
        groups = None if folds.groups is None or folds.scheme == "blocks" else int(folds.groups.max()) + 1
        return cls(
            sample.preprocessor,
            algorithm,
            scores,
            sample.classes[rows],
            sample.weights[rows],
            folds.copies[rows],
            folds.factors[rows],
            folds.of_rows[folds.held_out],
            None if folds.groups is None else folds.groups[rows],
            _Layout(scheme=folds.scheme, groups=groups, spans=spans),
        )

    def packed(self) -> bytes:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return pack(arrays | {"layout": np.frombuffer(self.layout.model_dump_json().encode(), np.uint8)})

    @classmethod
    def unpacked(cls, data: bytes, preprocessor: Preprocessor, algorithm: Algorithm) -> Self:
        arrays: dict[str, Any] = unpack(data)
        layout = _Layout.model_validate_json(arrays.pop("layout").tobytes())
        return cls(preprocessor, algorithm, layout=layout, **arrays)

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def class_totals(self) -> Floats:
        return np.bincount(self.classes, self.weights, len(self.preprocessor.classes)).astype(float)

    @cached_property
    def outcomes(self) -> Outcomes:
        """Return the outcomes of the rows that were held out."""
        n = len(self.scores)
        classes = self.classes[:n]
        return Outcomes.of(self.preprocessor, self.algorithm, classes, self.weights[:n], self.scores, self.cutoff)

    def summary(self) -> CrossValidation:
        """Return the cross-validated figures."""
        outcomes = self._counted
        spans = self.layout.spans
        return CrossValidation(
            **dict(figures_of(self.preprocessor, outcomes)) | {"rows": (self.weights / self.factors).sum()},
            standard_error=self._standard_error(1.0 * (outcomes.predictions == outcomes.classes)),
            folds=self.fold_count,
            scheme=self.layout.scheme,
            groups=self.layout.groups,
            spans=[self._span(fold, *ends) for fold, ends in enumerate(spans)] if spans else None,
        )

    def error_of_gain(self) -> float:
        """Return the standard error of the accuracy less the baseline. What changes both from span to span cancels."""
        is_commonest = self.classes == self.class_totals.argmax()
        return self._standard_error(1.0 * (self._counted.predictions == self.classes) - is_commonest)

    @cached_property
    def _counted(self) -> Outcomes:
        """Return the outcomes of all the rows that count. A row that was not held out gets the commonest class."""
        predictions = np.full(len(self.classes), np.bincount(self.outcomes.classes, self.outcomes.weights).argmax())
        predictions[: len(self.scores)] = self.outcomes.predictions
        return replace(self.outcomes, classes=self.classes, weights=self.weights, predictions=predictions)

    def _span(self, fold: int, start: float | str, end: float | str) -> Span:
        rows = np.flatnonzero(self.folds == fold)
        outcomes = self.outcomes
        weights = self.weights[rows]
        probabilities = outcomes.true_probabilities
        return Span(
            start=start,
            end=end,
            rows=(weights / self.factors[rows]).sum(),
            accuracy=np.average((outcomes.predictions == outcomes.classes)[rows], weights=weights),
            baseline=np.bincount(self.classes[rows], weights).max() / weights.sum(),
            log_loss=log_loss(probabilities[rows], weights) if len(probabilities) else None,
        )

    def _standard_error(self, values: Floats) -> float:
        """Return the standard error of the mean of the rows' values, allowing for groups whose rows are alike.

        Forward folds promise a figure for one more span, so there it also has the spread between spans.
        """
        weights = self.weights
        deviations = weights / weights.sum() * (values - np.average(values, weights=weights))
        variance = float(deviations @ (deviations / self.copies))
        if self.groups is not None:
            sums = np.bincount(np.unique(self.groups, return_inverse=True)[1], deviations)
            variance = max(variance, float(sums @ sums) * len(sums) / max(1, len(sums) - 1))
        if self.layout.spans and self.fold_count > 1:
            spans = self.folds
            means = np.bincount(spans, (weights * values)[: len(spans)]) / np.bincount(spans, weights[: len(spans)])
            beyond_chance = max(0.0, float(means.var(ddof=1)) - self.fold_count * variance)
            variance += beyond_chance * (1 + 1 / self.fold_count)
        return math.sqrt(variance)
