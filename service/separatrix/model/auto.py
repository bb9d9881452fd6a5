"""`auto` chooses the options of a logistic model: its terms, and a variance for each.

Every fold runs the whole procedure, one stage at a time. The first stage learns a variance for each column's term. The
later stages add pairs, drop terms and scale the variances, and the held-out rows decide which are kept. The stages
that were kept then run on the whole sample. The work is bounded by counts, so a seed always gives one model.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import entr

from separatrix.additive.axes import Calendar, Empty
from separatrix.additive.cells import Cells
from separatrix.additive.selection import Selection, TrainingRows, best_columns
from separatrix.common.schema import Floats, Integers
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.executor import Executor
from separatrix.datasets.sample import Sample
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import decide
from separatrix.learning.options import AutoOptions, Kind
from separatrix.learning.parallel import in_parallel, on_one_thread
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget, BudgetExhausted
from separatrix.learning.solvers.loss import row_losses
from separatrix.learning.solvers.prior import without_outliers
from separatrix.model.snapshot import Trial
from separatrix.model.term_options import check_monotone, most_pairs, resolved, room_after_curves, training_rows
from separatrix.validation.cross_validation import over_folds
from separatrix.validation.dispersion import dispersion
from separatrix.validation.folds import Folds

_PAIRS_IN_A_ROUND = 15
MOST_PAIRS = 30
_LEAST_GAIN = 0.002  # A stage must lower the loss by this share of a constant model's.
_GAIN_FOR_MORE = 0.03  # Another round of pairs is tried after one that lowered the loss by this share.
_MOST_SCALINGS = 5
_REACH = 0.5  # A trend that lasts goes on for this share of the training span.
_LASTING = 2  # It lasts if its gain is this many times the standard error over the spans.
_MOST_CLASSES = 40  # With more classes, there are no curves and no pairs.
_MOST_CURVE_VALUES = 200_000_000  # Curves double the values in each row.
_COARSE_KNOTS = 6
_WORTH_THREADS = 70_000  # With fewer multiply-adds in a pass, the folds would mostly wait for the interpreter.
_TOLERANCE = 3e-3
_LEAST_VARIANCE = 1e-12

# A stage turns the selection so far into the next one.
Stage = Callable[[Any, TrainingRows], Selection]


@dataclass(frozen=True)
class Choice:
    options: LogisticOptions
    trials: list[Trial]
    scores: Floats | None  # These are the scores of the held-out rows, unless nothing could be validated.


@dataclass(frozen=True, eq=False)
class Candidate:
    stages: list[Stage]
    summary: dict[str, Any]
    selections: list[Selection]  # Each fold has one. They hold the folds' features, so only the best keeps them.
    scores: Floats
    held_out: Problem  # It has the classes of the scored rows, and weights that sum to 1.
    copies: Floats
    folds: Integers  # Each scored row has the fold that held it out.

    @cached_property
    def losses(self) -> Floats:
        return self._losses(self.scores)

    @property
    def loss(self) -> float:
        return float(self.losses @ self.held_out.sample_weight)

    @property
    def least_gain(self) -> float:
        """Return the smallest gain in loss that is worth a stage."""
        return float(_LEAST_GAIN * entr(self.held_out.class_totals).sum())

    def gain_over(self, other: "Candidate") -> tuple[float, float]:
        """Return how much lower its loss is, and the standard error of that."""
        gain = other.loss - self.loss
        deviations = (other.losses - self.losses - gain) * self.held_out.sample_weight
        return gain, float(np.sqrt((deviations**2 / self.copies).sum()))

    def lasts_over(self, other: "Candidate") -> bool:
        """Return whether its loss is lower in span after span, and not just through the luck of one."""
        weights = self.held_out.sample_weight
        gains = np.bincount(self.folds, (other.losses - self.losses) * weights) / np.bincount(self.folds, weights)
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else self.gain_over(other)[1]
        return bool(gains.mean() > max(_LASTING * error, self.least_gain / 4))

    def prefers(self, temperature: float) -> bool:
        """Return whether the loss would be lower with the scores spread out by this factor."""
        mean = self.held_out.sample_weight @ self.scores
        return bool(
            self._losses(mean + temperature * (self.scores - mean)) @ self.held_out.sample_weight
            < self.loss - self.least_gain / 4
        )

    def _losses(self, scores: Floats) -> Floats:
        return row_losses(scores, self.held_out.classes, self.held_out.positive_classes)[0]


def choose(
    data: EncodedDataset, folds: Folds, moving: list[str], options: AutoOptions, executor: Executor, budget: Budget
) -> Choice:
    """Choose the options. The columns that are `moving` with time get trends, and no curves."""
    check_monotone(options.monotone, data.preprocessor)
    search = _Search(data, folds, moving, options.balanced(data.problem), executor, budget)
    is_small = len(folds.sample) * data.problem.row_cost * data.problem.K < _WORTH_THREADS
    with overflow_refused(), on_one_thread() if is_small else nullcontext():
        columns, rows = search.rows_of(folds.sample)
        with suppress(BudgetExhausted), budget.enforced():
            if folds.count:
                search.run()
        chosen = search.base.model_copy(update={"selected_columns": columns})
        scale = dispersion(folds, search.options)
        if (best := search.best) is None:
            chosen = _with_lines(chosen, folds.count > 0, c=_rounded((1 if folds.count else 10) / scale))
            chosen = chosen.replaced(trends={name: 0.0 for name in moving if name in (columns or moving)} or None)
            return Choice(chosen, [Trial(algorithm="logistic", options={"terms": "linear"}, chosen=True)], None)
        selection = best.selections[0]  # If the time runs out, a fold's choice has to do.
        with suppress(BudgetExhausted), budget.enforced():
            selection = _run(best.stages, None, rows, budget)
    if columns is not None:
        chosen = chosen.model_copy(update={"selected_columns": list(selection.design.columns)})
    chosen = _with_selection(chosen, selection, scale)
    trials = [search.trial(each) for each in search.tried]
    trials = [each.replaced(options=each.options | {"terms": chosen.terms}) if each.chosen else each for each in trials]
    return Choice(chosen, trials, best.scores)


@dataclass(eq=False)
class _Search:
    data: EncodedDataset
    folds: Folds
    moving: list[str]
    options: AutoOptions
    executor: Executor
    budget: Budget
    tried: list[Candidate] = field(default_factory=list)
    best: Candidate | None = None  # It is updated after each stage, in case the time runs out in the next.

    def run(self) -> None:
        self.best = self._try(None, partial(_first, self.base), terms=self.base.terms)
        if self.folds.timeline:
            self.best = self._with_lasting_trend(self.best)
            self.best = self._with_helpful_calendar(self.best)
        if self.options.terms == "pairs" and self.base.knots:
            self.best = self._with_pairs(self.best)
        self.best = self._pruned(self.best)
        self.best = self._scaled(self.best)

    def _with_lasting_trend(self, going_on: Candidate) -> Candidate:
        """Choose among a trend that goes on, one that stops where training ends, and none."""
        if not self.base.trends:
            return going_on
        held = self._try(going_on, Selection.held, trend="held")
        flat = self._try(held, partial(Selection.without, names=self.moving), trend="none")
        if going_on.lasts_over(flat) and going_on.loss < held.loss + held.least_gain:
            return going_on
        return held if held.lasts_over(flat) else flat

    def _with_helpful_calendar(self, best: Candidate) -> Candidate:
        """Drop each calendar term that does not help on later rows. A few odd days can look like a cycle."""
        dropped: list[str] = []
        for term in best.selections[-1].design.given:
            if isinstance(term.axes[0], Calendar):
                candidate = self._try(
                    best, partial(Selection.without, names=[term.name]), without=[*dropped, term.name]
                )
                if candidate.loss <= best.loss:
                    self.best = best = candidate
                    dropped.append(term.name)
        return best

    def _with_pairs(self, best: Candidate) -> Candidate:
        room = most_pairs(self.data, self._column_count)
        first_folds = zip(best.selections[:2], self._splits, strict=False)
        if not room or not any(selection.has_evident_pair(rows) for selection, (rows, _) in first_folds):
            return best
        for allowed in range(0, min(room, MOST_PAIRS), _PAIRS_IN_A_ROUND):
            count = min(_PAIRS_IN_A_ROUND, room - allowed)
            paired = self._try(
                best, partial(Selection.with_pairs, count=count), terms="pairs", most_pairs=allowed + count
            )
            if paired.loss > best.loss - best.least_gain and paired.prefers(1 / 1.1):
                paired = self._try(paired, partial(Selection.scaled, factor=0.3, kind="pair"), pair_scale=0.3)
            gain = best.loss - paired.loss
            if gain > best.least_gain / 2:  # Pairs gain more on all the rows than on a fold's share of them.
                self.best = best = paired
            if gain <= max(best.least_gain, _GAIN_FOR_MORE * best.loss):
                break
        return best

    def _pruned(self, best: Candidate) -> Candidate:
        """Drop terms, unless that is clearly worse. Weak pairs often help as a whole, so then the others are tried."""
        for keeps_pairs in (False, True) if "most_pairs" in best.summary else (False,):
            stage = partial(Selection.pruned, keeps_pairs=keeps_pairs)
            candidate = self._try(best, stage, dropped="weak terms but pairs" if keeps_pairs else "weak terms")
            gain, standard_error = candidate.gain_over(best)
            if gain >= -max(standard_error, best.least_gain):
                return candidate
        return best

    def _scaled(self, best: Candidate) -> Candidate:
        """Scale the variances while the held-out scores are too timid or too bold, as they tend to be for text."""
        sign = 1 if best.prefers(1.15) else -1
        scale = 1.0
        for _ in range(_MOST_SCALINGS):
            if not best.prefers(1.15**sign):
                break
            factor = (16.0 if best.prefers(2.0**sign) else 4.0) ** sign
            scale *= factor
            candidate = self._try(best, partial(Selection.scaled, factor=factor), variance_scale=scale)
            if best.loss - candidate.loss <= best.least_gain:
                break
            self.best = best = candidate
        return best

    @cached_property
    def base(self) -> LogisticOptions:
        """Return the options of the first stage: curves if they are allowed, or else clipped or plain lines."""
        problem = self.data.problem
        shared = self.options.model_dump(include={"standardize", "class_weight", "monotone"})
        ranges = self.data.preprocessor.feature_map.ranges
        trends = {
            name: _rounded(_REACH * (ranges[name].high - ranges[name].low)) for name in self.moving if name in ranges
        }
        options = LogisticOptions.model_validate(shared | {"tolerance": _TOLERANCE, "trends": trends or None})
        if self.options.terms == "linear":
            return options
        options = resolved(options.model_copy(update={"terms": "curves", "clip": True}), self.data)
        has_room = room_after_curves(self.data, self._column_count) >= 0
        if (
            has_room
            and problem.K <= _MOST_CLASSES
            and 2 * max(self.data.part_sizes) * problem.row_cost <= _MOST_CURVE_VALUES
        ):
            return options.model_copy(update={"curve_variance": None})
        return resolved(_with_lines(options, clips=True), self.data)

    def rows_of(self, sample: Sample) -> tuple[list[str] | None, TrainingRows]:
        """Return the columns to use, if `max_columns` leaves some out, and the rows with just those."""
        columns = None
        if self._column_count < len(sample.preprocessor.feature_map.columns):
            coarse = self.base.model_copy(update={"knots": self.base.knots and _COARSE_KNOTS})
            columns = best_columns(training_rows(sample, coarse, self._dispersion), coarse, self._column_count)
        return columns, training_rows(sample.only(columns), self.base, self._dispersion)

    def trial(self, candidate: Candidate) -> Trial:
        labels = candidate.held_out
        is_right = decide(candidate.scores, labels.positive_classes).classes == labels.classes
        return Trial(
            algorithm="logistic",
            options=candidate.summary,
            accuracy=float(np.average(is_right, weights=self.folds.sample.weights[self.folds.held_out])),
            log_loss=candidate.loss,
            chosen=candidate is self.best,
        )

    @cached_property
    def _column_count(self) -> int:
        columns = len(self.data.preprocessor.feature_map.columns)
        return min(columns, self.options.max_columns or columns)

    @cached_property
    def _dispersion(self) -> float:
        return dispersion(self.folds, self.options, of_sample=True)

    @cached_property
    def _splits(self) -> list[tuple[TrainingRows, Cells]]:
        def split(fold: int) -> tuple[TrainingRows, Cells]:
            training, held_out = self.folds.split(fold)
            columns, rows = self.rows_of(training)
            return rows, held_out.only(columns).cells

        return in_parallel(split, range(self.folds.count))

    def _try(self, start: Candidate | None, stage: Stage, **summary: object) -> Candidate:
        """Run one more stage in every fold."""
        progress = self.budget.progress = len(self.tried) / (len(self.tried) + 2)
        budget = replace(self.budget, report=lambda _: self.budget.report(progress))
        for each in self.tried:
            if each not in (start, self.best):
                each.selections.clear()
        starts = start.selections if start else [None] * self.folds.count
        trainers = [partial(_run, [stage], own, rows) for own, (rows, _) in zip(starts, self._splits, strict=True)]
        selections, scores = over_folds(trainers, [cells for _, cells in self._splits], self.executor, budget)
        rows = self.folds.held_out
        labels = self.options.weigh(self.folds.sample.labels)
        weights = labels.sample_weight[rows]
        held_out = replace(labels, classes=labels.classes[rows], sample_weight=weights / weights.sum())
        stages, summary = ([*start.stages, stage], start.summary | summary) if start else ([stage], summary)
        copies = self.folds.copies[rows]
        self.tried.append(Candidate(stages, summary, selections, scores, held_out, copies, self.folds.of_rows[rows]))
        return self.tried[-1]


def _first(options: LogisticOptions, _: None, rows: TrainingRows) -> Selection:
    return Selection.first(rows, options)


def _run(stages: list[Stage], selection: Selection | None, rows: TrainingRows, budget: Budget) -> Selection:
    with budget.enforced():
        for stage in stages:
            selection = stage(selection, rows)
    assert selection
    return selection


def _with_selection(options: LogisticOptions, selection: Selection, scale: float) -> LogisticOptions:
    """Return the options that give the selection's terms and variances, for weights of this dispersion."""
    variances: dict[Kind, dict[str, float]] = {}
    for (kind, name, _), variance in zip(selection.components, selection.variances.tolist(), strict=True):
        if variance or kind != "pair":
            variances.setdefault(kind, {})[name] = _rounded(variance / scale)
    design = selection.design
    options = options.replaced(trends={name: axis.reach for name, axis in design.trends.items()} or None)
    if (shared := variances.get("line", {}).get("")) is not None:
        return options.model_copy(update={"c": max(shared, _LEAST_VARIANCE)})
    # `/learn` gives a new word or category the variance c.
    c = max(variances.get("words", {}).values(), default=0) or _rounded(1 / scale)
    options = options.model_copy(update={"c": c, "variances": variances})
    if selection.pairs:
        return options.model_copy(update={"terms": "pairs", "pairs": selection.pairs})
    has_outliers = any((without_outliers(knots) != knots).any() for knots in design.curves.values())
    has_empties = any(isinstance(term.axes[0], Empty) for term in design.given)
    if options.knots and not (any(variances.get("curve", {}).values()) or has_outliers or has_empties):
        variances.pop("curve", None)
        return _with_lines(options, clips=bool(design.curves))
    return options


def _with_lines(options: LogisticOptions, clips: bool, **changes: float) -> LogisticOptions:
    """Return the options with straight lines in place of curves."""
    clip = (clips and bool(options.knots or options.clip)) or None
    return options.model_copy(update={"terms": "linear", "knots": None, "clip": clip} | changes)


def _rounded(value: float) -> float:
    """Round a variance or a reach to three digits, within the bounds of a variance. Zero stays zero."""
    return value and float(f"{np.clip(value, _LEAST_VARIANCE, 1e12):.3g}")
