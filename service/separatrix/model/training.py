"""Trains a model on an encoded dataset. `dataset.prepare` makes that dataset from tables."""

from dataclasses import dataclass, replace
from functools import partial

from separatrix.common.schema import Label, Notice
from separatrix.datasets.dataset import EncodedDataset, PartitionSizes
from separatrix.datasets.executor import LOCAL, Executor
from separatrix.datasets.overflow import blames_columns
from separatrix.datasets.parts import Parts
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import Fit, fit
from separatrix.learning.options import AutoOptions, Options
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget
from separatrix.model.advice import NO_TIME_TO_CHOOSE, TOO_FEW_ROWS
from separatrix.model.auto import choose
from separatrix.model.results import snapshot_of
from separatrix.model.snapshot import Snapshot
from separatrix.model.term_selection import with_terms
from separatrix.tables.table import Table
from separatrix.validation.baseline import baseline_warnings
from separatrix.validation.cross_validation import OutOfFold, score_folds
from separatrix.validation.folds import Folds, make_folds
from separatrix.validation.probabilities import check_threshold_applies, cutoff_of
from separatrix.validation.threshold import ThresholdGoal, check_positive_is_evident, settled, with_threshold

_TOO_FEW_TO_VALIDATE = Notice(
    code="too_few_rows",
    message="There are too few rows to cross-validate, so the accuracy on new rows is unknown. "
    "Send at least two rows of each class.",
)
_NO_TIME_TO_VALIDATE = Notice(
    code="not_validated",
    message="There was no time to cross-validate, so the accuracy on new rows is unknown. "
    "Use fewer rows or epochs, or raise SEPARATRIX_MAX_FIT_SECONDS on the server.",
)


@dataclass(frozen=True)
class Trained:
    """A model's snapshot, with what is needed to replay its training."""

    snapshot: Snapshot
    fit: Fit
    sizes: PartitionSizes


@blames_columns
def train(
    data: EncodedDataset,
    tables: Parts[Table],
    algorithm: str,
    options: Options,
    executor: Executor = LOCAL,
    report: Report = ignore_progress,
    *,
    cross_validate: bool = False,
    group_column: str | None = None,
    positive_label: Label | None = None,
    threshold: float | ThresholdGoal | None = None,
) -> Trained:
    """Train a model on `data`. Its source `tables` are encoded again if the model has curves or other derived terms."""
    if threshold is not None:
        check_threshold_applies(algorithm, len(data.preprocessor.classes))
    if isinstance(threshold, ThresholdGoal) and positive_label is None:
        check_positive_is_evident(data.preprocessor, data.problem.class_totals)
    budget = Budget(data.limits.max_fit_seconds, data.limits.max_trace_bytes, report)
    if isinstance(options, AutoOptions):
        folds = make_folds(data, tables, options.folds, options.seed, group_column)
        choice = choose(data, folds, options, executor, budget.share(0, 0.7))
        encoded, winner = with_terms(data, tables, choice.options, folds.sample)
        trained = _train(encoded, "logistic", winner, executor, budget.share(0.7, 1))
        trained = _changed(trained, selection=choice.trials)
        scores = choice.scores
        excuse = NO_TIME_TO_CHOOSE if folds.count else TOO_FEW_ROWS
    elif cross_validate or isinstance(threshold, ThresholdGoal):
        folds = make_folds(data, tables, None, 0, group_column)
        # The model may take all of the time, as it may without validation. The folds get what is left.
        first = replace(budget.share(0, 0.25), seconds=budget.seconds)
        encoded, trained = _train_named(data, tables, algorithm, options, executor, first)
        scores = score_folds(data, folds, algorithm, options, executor, budget.share(0.25, 1)) if folds.count else None
        excuse = _NO_TIME_TO_VALIDATE if folds.count else _TOO_FEW_TO_VALIDATE
    else:
        encoded, trained = _train_named(data, tables, algorithm, options, executor, budget)
        return _thresholded(trained, encoded, threshold, None)
    held_out = OutOfFold(folds, ALGORITHMS[trained.snapshot.algorithm], scores) if scores else None
    return _validated(_thresholded(trained, encoded, threshold, held_out), folds, held_out, excuse)


def _thresholded(
    trained: Trained, data: EncodedDataset, wanted: float | ThresholdGoal | None, held_out: OutOfFold | None
) -> Trained:
    if wanted is None:
        return trained
    threshold = settled(wanted, trained.snapshot, held_out)
    snapshot = with_threshold(trained.snapshot, threshold, trained.fit.model, data.problem)
    return replace(trained, snapshot=snapshot)


def _validated(trained: Trained, folds: Folds, held_out: OutOfFold | None, excuse: Notice) -> Trained:
    """Add the cross-validated figures and warnings. If there are none, add `excuse`, or the too-few-groups warning."""
    warnings = trained.snapshot.warnings
    if held_out is None:
        lacks_groups = folds.groups is not None and not folds.count
        return _changed(trained, warnings=warnings + (folds.warnings if lacks_groups else [excuse]))
    held_out = replace(held_out, cutoff=cutoff_of(trained.snapshot.threshold))
    validation = held_out.summary()
    warnings = warnings + folds.warnings + baseline_warnings(validation, held_out)
    return _changed(trained, cross_validation=validation, warnings=warnings)


def _changed(trained: Trained, **fields: object) -> Trained:
    return replace(trained, snapshot=trained.snapshot.model_copy(update=fields))


def _train_named(
    data: EncodedDataset, tables: Parts[Table], algorithm: str, options: Options, executor: Executor, budget: Budget
) -> tuple[EncodedDataset, Trained]:
    """Return the rows as the model encodes them, and the model."""
    if isinstance(options, LogisticOptions):
        data, options = with_terms(data, tables, options)
    return data, _train(data, algorithm, options, executor, budget)


def _train(data: EncodedDataset, algorithm: str, options: Options, executor: Executor, budget: Budget) -> Trained:
    if ALGORITHMS[algorithm].uses_kernel:
        data.limits.check("max_kernel_rows", data.problem.n, "Rows for the dual form", "Use perceptron, or fewer rows")
    if ALGORITHMS[algorithm].summable and data.parts.executor is executor:
        # The executor can reach the parts, so it forms the sums over them while the algorithm runs here.
        result = fit(algorithm, options, data.problem, budget)
        return Trained(snapshot_of(result, data), result, data.sizes)
    if error := data.memory_error(algorithm, executor.memory_limit(budget.report)):
        raise error
    [trained] = executor.run([partial(_train_in_one_task, data.on(LOCAL), algorithm, options)], budget)
    return trained


def _train_in_one_task(data: EncodedDataset, algorithm: str, options: Options, budget: Budget) -> Trained:
    collected = data.collect(budget.report)
    result = fit(algorithm, options, collected.problem, budget)
    return Trained(snapshot_of(result, collected), result, data.sizes)
