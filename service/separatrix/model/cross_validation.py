"""Cross-validation for `auto`. Each fold fits its own encoding, so nothing leaks from the rows that it holds out."""

from dataclasses import dataclass, replace
from functools import partial, reduce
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
from separatrix.model.dataset import Prepared
from separatrix.model.snapshot import CrossValidation, Trial
from separatrix.runtime.service import Service
from separatrix.schema import Floats, Notice
from separatrix.tables.table import Table
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Divided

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
    """All that a fold needs."""

    plan: Plan
    preprocessor: Preprocessor
    tables: list[Table]  # One for each part.
    examples: Examples  # Without X.
    limits: Limits


def choose(service: Service, batch: Batch, data: Prepared | Divided, options: AutoOptions, budget: Budget) -> Choice:
    is_too_large = isinstance(data, Divided) and data.objection("auto", data.executor.room(budget.report))
    plan = model_selection.plan(data.problem, options, SUMMABLE if is_too_large else ALGORITHMS)
    if not plan.count:
        return _untried(plan.default, TOO_FEW_ROWS)
    examples = replace(data.at(plan.rows), X=None)
    if isinstance(data, Divided):
        tables = data.tables_at(examples.rows)
    else:
        tables = [batch.first_table(service).take(examples.rows)]
    sample = Sample(
        plan, data.preprocessor, [table for table in tables if len(table)], examples, service.settings.limits
    )
    # A fold has the sample encoded, stacked, and split in two.
    row_bytes = (12 if data.problem.is_sparse else 8) * data.problem.row_cost
    reserve("Cross-validation", 3 * min(CORES, plan.count) * len(plan.rows) * row_bytes)
    results = service.executor.run([partial(_try, sample, fold) for fold in range(plan.count)], budget)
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
    plan, tables, whole = sample.plan, sample.tables, sample.preprocessor.feature_map
    types, trains = {name: whole.type_of(name) for name in whole.columns}, plan.folds != fold
    shares = zip(tables, np.split(trains, np.cumsum([len(table) for table in tables[:-1]], dtype=int)), strict=True)
    feature_map = FeatureMap.fit(
        reduce(add, (ColumnStatistics.of(table.take(np.flatnonzero(used)), types) for table, used in shares))
    )
    if budget.spent(0.0):
        return None
    preprocessor = sample.preprocessor.model_copy(
        update={"feature_map": feature_map if feature_map.features else whole}
    )
    examples = replace(
        sample.examples, X=stacked([preprocessor.feature_map.encode(each, sample.limits).X for each in tables])
    )
    if budget.spent(0.0):
        return None
    training, held_out = (
        Prepared(preprocessor, examples.at(np.flatnonzero(rows))).problem for rows in (trains, ~trains)
    )
    return model_selection.try_fold(plan.candidates, training, held_out, budget)
