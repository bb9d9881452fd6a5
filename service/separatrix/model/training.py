"""From an encoded dataset to a trained model. `dataset.prepare` makes that dataset from tables."""

from dataclasses import dataclass, replace
from functools import partial

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import Fit, fit
from separatrix.learning.options import AutoOptions, Options
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget
from separatrix.model.advice import NO_TIME_TO_CHOOSE, TOO_FEW_ROWS
from separatrix.model.auto import choose
from separatrix.model.cross_validation import summarise
from separatrix.model.dataset import EncodedDataset, PartitionSizes
from separatrix.model.executor import LOCAL, Executor
from separatrix.model.folds import make_folds
from separatrix.model.parts import Parts
from separatrix.model.results import snapshot_of
from separatrix.model.snapshot import Snapshot
from separatrix.model.term_selection import with_terms
from separatrix.tables.table import Table


@dataclass(frozen=True)
class Trained:
    """A model's snapshot, with what is needed to replay its training."""

    snapshot: Snapshot
    fit: Fit
    sizes: PartitionSizes


def train(
    data: EncodedDataset,
    tables: Parts[Table],
    algorithm: str,
    options: Options,
    executor: Executor = LOCAL,
    report: Report = ignore_progress,
) -> Trained:
    """`tables` are those that `data` came from. They are encoded again if the model has curves or other such terms."""
    budget = Budget(data.limits.max_fit_seconds, data.limits.max_trace_bytes, report)
    if not isinstance(options, AutoOptions):
        if isinstance(options, LogisticOptions):
            data, options = with_terms(data, tables, options)
        return _train(data, algorithm, options, executor, budget)
    folds = make_folds(data, tables, options.folds, options.seed)
    choice = choose(data, folds, options, executor, budget.share(0, 0.7))
    data, winner = with_terms(data, tables, choice.options, folds.sample)
    trained = _train(data, "logistic", winner, executor, budget.share(0.7, 1))
    validation = summarise(folds, choice.scores, winner) if choice.scores else None
    warnings = trained.snapshot.warnings + ([] if validation else [NO_TIME_TO_CHOOSE if folds.count else TOO_FEW_ROWS])
    chosen = {"selection": choice.trials, "cross_validation": validation, "warnings": warnings}
    return replace(trained, snapshot=trained.snapshot.model_copy(update=chosen))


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
