"""Cross-validation for `auto`. Each fold fits its own encoding, so nothing leaks from the rows that it holds out."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from operator import add

import numpy as np

from separatrix.features.feature_map import FeatureMap
from separatrix.features.preprocessor import Examples, Preprocessor
from separatrix.features.statistics import ColumnStatistics
from separatrix.learning import model_selection
from separatrix.learning.algorithms import ALGORITHMS, SUMMABLE
from separatrix.learning.compiled.rows import stacked
from separatrix.learning.model_selection import AutoOptions, Candidate, Plan
from separatrix.learning.parallel import CORES
from separatrix.learning.run import Budget
from separatrix.limits import Limits
from separatrix.memory import reserve
from separatrix.model.advice import TOO_FEW_ROWS
from separatrix.model.dataset import EncodedDataset, problem_of
from separatrix.model.executor import Executor
from separatrix.model.parts import Parts, by_part
from separatrix.model.snapshot import CrossValidation, Trial
from separatrix.schema import Floats, Notice
from separatrix.tables.table import Table

NO_TIME_TO_CHOOSE = Notice(
    code="not_converged",
    message="There was no time to cross-validate, so this is a logistic model with a moderate penalty, and its "
    "accuracy on new rows is unknown. Use fewer rows, or raise SEPARATRIX_MAX_FIT_SECONDS on the server.",
)


@dataclass(frozen=True)
class Choice:
    winner: Candidate
    trials: list[Trial]
    validation: CrossValidation | None
    warnings: list[Notice]


@dataclass(frozen=True)
class Sample:
    """The rows that are cross-validated, with all else that a fold needs."""

    plan: Plan
    preprocessor: Preprocessor
    tables: list[Table]  # There is one for each part that has rows in the sample.
    examples: Examples  # Their X is left out, since each fold encodes its own.
    limits: Limits


def choose(
    data: EncodedDataset, tables: Parts[Table], options: AutoOptions, executor: Executor, budget: Budget
) -> Choice:
    is_too_large = data.memory_error("auto", executor.memory_limit(budget.report))
    plan = model_selection.plan(data.problem, options, SUMMABLE if is_too_large else ALGORITHMS)
    if not plan.count:
        return _untried(plan.default, TOO_FEW_ROWS)
    examples = replace(data.at(plan.rows), X=None)
    shares = by_part(examples.rows, [span.start for span in tables.rows])
    taken = tables.run({at: partial(Table.take, rows=rows) for at, rows in shares})
    sample = Sample(plan, data.preprocessor, list(taken), examples, data.limits)
    # A fold has the sample encoded, stacked, and split in two.
    row_bytes = (12 if data.problem.is_sparse else 8) * data.problem.row_cost
    reserve("Cross-validation", 3 * min(CORES, plan.count) * len(plan.rows) * row_bytes)
    results = executor.run([partial(_try, sample, fold) for fold in range(plan.count)], budget)
    finished = {fold: result for fold, result in enumerate(results) if result is not None}
    if not finished:
        return _untried(plan.default, NO_TIME_TO_CHOOSE)
    if len(finished) < plan.count:
        plan = plan.only(list(finished))
    scores = model_selection.tally(plan, list(finished.values()))
    chosen = model_selection.winner(scores)
    trials = [
        Trial(algorithm=candidate.algorithm, options=candidate.settings, accuracy=score.accuracy, chosen=at == chosen)
        for at, (candidate, score) in enumerate(zip(plan.candidates, scores, strict=True))
    ]
    accuracy, error = scores[chosen].accuracy, scores[chosen].standard_error
    validation = CrossValidation(accuracy=accuracy, standard_error=error, folds=len(finished), rows=len(plan.rows))
    return Choice(plan.candidates[chosen], trials, validation, [])


def _untried(candidate: Candidate, warning: Notice) -> Choice:
    trial = Trial(algorithm=candidate.algorithm, options=candidate.settings, chosen=True)
    return Choice(candidate, [trial], None, [warning])


def _try(sample: Sample, fold: int, budget: Budget) -> Floats | None:
    if budget.spent(0.0):
        return None
    whole = sample.preprocessor.feature_map
    types = {name: whole.type_of(name) for name in whole.columns}
    trains = sample.plan.folds != fold
    starts = list(accumulate(map(len, sample.tables[:-1]), initial=0))
    shares = (sample.tables[at].take(rows) for at, rows in by_part(np.flatnonzero(trains), starts))
    statistics = (ColumnStatistics.of(table.under(whole.conventions), types, whole.special) for table in shares)
    fitted = FeatureMap.fit(reduce(add, statistics))
    if budget.spent(0.0):
        return None
    feature_map = fitted if fitted.features else whole
    preprocessor = sample.preprocessor.model_copy(update={"feature_map": feature_map})
    examples = replace(
        sample.examples, X=stacked([feature_map.encode(each, sample.limits).X for each in sample.tables])
    )
    if budget.spent(0.0):
        return None
    training, held_out = (problem_of(preprocessor, examples.at(np.flatnonzero(rows))) for rows in (trains, ~trains))
    return model_selection.try_fold(sample.plan.candidates, training, held_out, budget)
