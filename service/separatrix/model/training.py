"""From an encoded dataset to a trained model. `dataset.prepare` makes that dataset from tables."""

from dataclasses import dataclass, replace
from functools import partial

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, fit
from separatrix.learning.model_selection import AutoOptions
from separatrix.learning.options import Options
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget
from separatrix.model.cross_validation import choose
from separatrix.model.dataset import EncodedDataset, PartitionSizes
from separatrix.model.executor import LOCAL, Executor
from separatrix.model.parts import Parts
from separatrix.model.results import snapshot_of
from separatrix.model.snapshot import Snapshot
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
    """`tables` are those that `data` came from. Only `auto` reads them, since each of its folds encodes them anew."""
    budget = Budget(data.limits.max_fit_seconds, data.limits.max_trace_bytes, report)
    if not isinstance(options, AutoOptions):
        return _train(data, algorithm, options, executor, budget)
    choice = choose(data, tables, options, executor, budget.share(0, 0.7))
    trained = _train(data, choice.winner.algorithm, choice.winner.options(), executor, budget.share(0.7, 1))
    warnings = trained.snapshot.warnings + choice.warnings
    chosen = {"selection": choice.trials, "cross_validation": choice.validation, "warnings": warnings}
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
