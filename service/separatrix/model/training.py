"""Training from tables to a snapshot: `prepare` encodes the tables, and `train` fits and validates a model."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.selection import MOST_NUMBERS
from separatrix.common.memory import reserve, stage, validation_bytes
from separatrix.common.schema import Floats, Label, Notice
from separatrix.datasets.dataset import EncodedDataset, PartitionSizes, encode, problem_of
from separatrix.datasets.executor import LOCAL, Executor
from separatrix.datasets.overflow import blames_columns
from separatrix.datasets.parts import Parts
from separatrix.datasets.sample import Sample
from separatrix.features.columns import Selection
from separatrix.features.fitting import ColumnChoice
from separatrix.features.preprocessor import Examples
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.expansion import Boundary
from separatrix.learning.fit import Fit, fit
from separatrix.learning.options import AutoOptions, Options
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget, BudgetExhausted
from separatrix.limits import Limits
from separatrix.model.advice import NO_TIME_TO_CHOOSE, TOO_FEW_ROWS
from separatrix.model.auto import MOST_PAIRS, choose
from separatrix.model.exact_limit import within_exact_limit
from separatrix.model.measurement import gets_errors
from separatrix.model.results import snapshot_of, with_threshold
from separatrix.model.snapshot import Snapshot
from separatrix.model.term_options import most_pairs, resolved, training_rows, with_pairs, with_terms
from separatrix.tables.table import Table
from separatrix.validation.baseline import baseline_warnings
from separatrix.validation.checks import column_warnings
from separatrix.validation.cross_validation import OutOfFold, over_folds
from separatrix.validation.dispersion import dispersion
from separatrix.validation.folds import Folds, make_folds
from separatrix.validation.probabilities import check_threshold_applies, cutoff_of
from separatrix.validation.threshold import ThresholdGoal, check_positive_is_evident, settled
from separatrix.validation.timeline import moving_with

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
    held_out: OutOfFold | None = None  # Another threshold can be settled on these scores later.


def reads_dates_as_written(options: Options) -> bool:
    """Return whether the model may have calendar terms, which need the hour in the cell. Other models read UTC."""
    return isinstance(options, AutoOptions | LogisticOptions) and options.terms != "linear"


def prepare(
    tables: Parts[Table], selection: Selection, limits: Limits, dates_as_written: bool = False
) -> EncodedDataset:
    """Fit a preprocessor to the tables, encode them with it, and check their columns."""
    [choice] = tables.run({0: partial(ColumnChoice.of, selection)})
    statistics = tables.each(partial(choice.statistics, dates_as_written=dates_as_written))
    preprocessor = choice.preprocessor(reduce(add, statistics), limits)
    # Only a model that may have terms reads dates as written, and such a model needs only sums over its rows.
    data = replace(encode(tables, preprocessor, limits), is_summed=dates_as_written)
    return replace(data, warnings=choice.warnings + data.warnings + column_warnings(data))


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
    heeds_time: bool = True,
    positive_label: Label | None = None,
    threshold: float | ThresholdGoal | None = None,
) -> Trained:
    """Train a model on `data`. Its source `tables` hold the columns that say which rows go together."""
    if threshold is not None:
        check_threshold_applies(algorithm, len(data.preprocessor.classes))
    if isinstance(threshold, ThresholdGoal) and positive_label is None:
        check_positive_is_evident(data.preprocessor, data.problem.class_totals)
    options = within_exact_limit(options, data.problem, data.limits)
    budget = Budget(data.limits.max_fit_seconds, data.limits.max_trace_bytes, report)
    validates = isinstance(options, AutoOptions) or cross_validate or isinstance(threshold, ThresholdGoal)
    folds = _folds_for(data, tables, options, validates, group_column, heeds_time)
    moving = moving_with(folds.timeline, folds.sample) if folds and folds.timeline else []
    if isinstance(options, LogisticOptions) and options.terms != "linear" and options.trends is None and moving:
        options = options.replaced(trends=dict.fromkeys(moving, 0.0))
    if folds and isinstance(options, AutoOptions):
        with _memory_to_validate(data, folds, options):
            choice = choose(data, folds, moving, options, executor, budget.share(0, 0.7))
        encoded, trained = _train_named(data, folds, "logistic", choice.options, executor, budget.share(0.7, 1))
        trained = _changed(trained, selection=choice.trials)
        scores = choice.scores
        excuse = NO_TIME_TO_CHOOSE if folds.count else TOO_FEW_ROWS
    elif folds and validates:
        # The model may take all of the time, as it may without validation. The folds get what is left.
        first = replace(budget.share(0, 0.25), seconds=budget.seconds)
        encoded, trained = _train_named(data, folds, algorithm, options, executor, first)
        scores = None
        if folds.count:
            with _memory_to_validate(data, folds, options):
                scores = _score_folds(data, folds, algorithm, options, executor, budget.share(0.25, 1))
        excuse = _NO_TIME_TO_VALIDATE if folds.count else _TOO_FEW_TO_VALIDATE
    else:
        encoded, trained = _train_named(data, folds, algorithm, options, executor, budget)
        return _thresholded(_dated(trained, folds, moving), encoded, threshold, None)
    held_out = None if scores is None else OutOfFold.of(folds, ALGORITHMS[trained.snapshot.algorithm], scores)
    trained = _thresholded(_dated(trained, folds, moving), encoded, threshold, held_out)
    return _validated(trained, folds, held_out, excuse)


def _folds_for(
    data: EncodedDataset, tables: Parts[Table], options: Options, validates: bool, group: str | None, heeds_time: bool
) -> Folds | None:
    """Return folds if the model is validated, or if its intervals need to know how far the rows are independent."""
    if isinstance(options, AutoOptions):
        return make_folds(data, tables, options.folds, options.seed, group, heeds_time)
    if validates:
        return make_folds(data, tables, None, 0, group, heeds_time)
    if isinstance(options, LogisticOptions) and gets_errors(data.preprocessor.feature_map):
        return make_folds(data, tables, None, 0, group, heeds_time and options.terms != "linear")
    return None


@contextmanager
def _memory_to_validate(data: EncodedDataset, folds: Folds, options: Options) -> Iterator[None]:
    """Reserve for the largest design that may be tried. A curve adds a value to each row, and a pair adds four."""
    feature_map = data.preprocessor.feature_map
    rows = len(folds.sample)
    columns = len(feature_map.columns)
    has_terms = reads_dates_as_written(options) and not feature_map.came_sparse
    values = 0.0
    if not feature_map.is_identity or (has_terms and columns <= MOST_NUMBERS):
        values = data.sizes.values / data.problem.n
        if has_terms:
            values += min(columns, MOST_NUMBERS) + 4 * min(MOST_PAIRS, most_pairs(data, columns), columns**2 // 2)
    vectors = data.problem.K * (rows + feature_map.width)
    with stage():
        nbytes = validation_bytes(folds.count, folds.sample.cells.size, rows * values, vectors)
        reserve("Cross-validation", nbytes)
        yield


def _dated(trained: Trained, folds: Folds | None, moving: list[str]) -> Trained:
    """Record the time column, and expect later values in the columns that are `moving` with it."""
    preprocessor = trained.snapshot.preprocessor
    name = folds.timeline.reader.column if folds and folds.timeline else preprocessor.time_column
    return _changed(trained, preprocessor=preprocessor.with_time_column(name, [name, *moving])) if name else trained


def _thresholded(
    trained: Trained, data: EncodedDataset, wanted: float | ThresholdGoal | None, held_out: OutOfFold | None
) -> Trained:
    if wanted is None:
        return trained
    threshold = settled(wanted, data.preprocessor, trained.snapshot.options, held_out)
    snapshot = with_threshold(trained.snapshot, threshold, trained.fit.model, data.problem)
    return replace(trained, snapshot=snapshot)


def _validated(trained: Trained, folds: Folds, held_out: OutOfFold | None, excuse: Notice) -> Trained:
    """Add the cross-validated figures and warnings. If there are none, add `excuse`, or why there were no folds."""
    warnings = trained.snapshot.warnings
    if held_out is None:
        folds_say_why = folds.scheme != "random" and not folds.count
        return _changed(trained, warnings=warnings + (folds.warnings if folds_say_why else [excuse]))
    held_out = replace(held_out, cutoff=cutoff_of(trained.snapshot.threshold))
    validation = held_out.summary()
    warnings = warnings + folds.warnings + baseline_warnings(validation, held_out)
    takes_threshold = held_out.algorithm.probabilities and held_out.scores.shape[1] == 1
    trained = replace(trained, held_out=held_out if takes_threshold else None)
    return _changed(trained, cross_validation=validation, warnings=warnings)


def _changed(trained: Trained, **fields: object) -> Trained:
    return replace(trained, snapshot=trained.snapshot.model_copy(update=fields))


def _train_named(
    data: EncodedDataset, folds: Folds | None, algorithm: str, options: Options, executor: Executor, budget: Budget
) -> tuple[EncodedDataset, Trained]:
    """Return the rows as the model encodes them, and the model. The folds show how far the rows are independent."""
    if isinstance(options, LogisticOptions):
        data, options = with_terms(data, options)
    if ALGORITHMS[algorithm].uses_kernel:
        data.limits.check("max_kernel_rows", data.problem.n, "Rows for the dual form", "Use perceptron, or fewer rows")
    scale = dispersion(folds, options) if folds and isinstance(options, LogisticOptions) else 1.0
    if ALGORITHMS[algorithm].summable and data.parts.executor is executor:
        # The executor can reach the parts, so it forms the sums over them while the algorithm runs here.
        return data, _fit(data, algorithm, options, scale, budget)
    if error := data.memory_error(algorithm, executor.memory_limit(budget.report)):
        raise error
    [trained] = executor.run([partial(_fit_in_one_task, data.on(LOCAL), algorithm, options, scale)], budget)
    return data, trained


def _fit(data: EncodedDataset, algorithm: str, options: Options, scale: float, budget: Budget) -> Trained:
    result = fit(algorithm, options, data.problem, budget)
    snapshot = snapshot_of(result, data, scale)
    return Trained(snapshot, replace(result, run=replace(result.run, solution=None)), data.sizes)  # It holds the rows.


def _fit_in_one_task(data: EncodedDataset, algorithm: str, options: Options, scale: float, budget: Budget) -> Trained:
    return replace(_fit(data.collect(budget.report), algorithm, options, scale, budget), sizes=data.sizes)


@dataclass(frozen=True)
class _FoldModel:
    design: Design
    boundary: Boundary

    def scores(self, cells: Cells) -> Floats:
        return self.boundary.scores(self.design.expand(cells))


def _score_folds(
    data: EncodedDataset, folds: Folds, algorithm: str, options: Options, executor: Executor, budget: Budget
) -> Floats | None:
    """Train on each fold as the request's `options` ask, and score its held-out rows, unless the time runs out."""
    pairs = 0
    if isinstance(options, LogisticOptions):
        folds = replace(folds, sample=folds.sample.only(options.selected_columns))
        options = resolved(options, data)
        pairs = most_pairs(data, len(folds.sample.preprocessor.feature_map.columns))
    splits = list(map(folds.split, range(folds.count)))
    trainers = [partial(_fit_fold, training, algorithm, options, pairs) for training, _ in splits]
    with suppress(BudgetExhausted):
        return over_folds(trainers, [held_out.cells for _, held_out in splits], executor, budget)[1]
    return None


def _fit_fold(sample: Sample, algorithm: str, options: Options, pairs: int, budget: Budget) -> _FoldModel:
    if budget.seconds_left <= 0:
        raise BudgetExhausted("time_limit")
    rows = training_rows(sample, options)
    design = rows.placement.plain
    if isinstance(options, LogisticOptions):
        with budget.enforced():
            options = with_pairs(options, rows, pairs)
        design = rows.placement.design(options)
    preprocessor = sample.preprocessor.with_feature_map(sample.preprocessor.feature_map.with_terms(design.given))
    examples = Examples(design, sample.cells, sample.classes, sample.weights, sample.rows, [])
    result = fit(algorithm, options, problem_of(preprocessor, examples), budget)
    if "time_limit" in result.stops:
        raise BudgetExhausted("time_limit")
    return _FoldModel(design, result.model)
