"""Cross-validation for `auto`. Each fold fits its own encoding, so nothing leaks from the rows that it holds out."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from separatrix.learning import selection
from separatrix.learning.algorithms import ALGORITHMS, SUMMABLE
from separatrix.learning.rows import stacked
from separatrix.learning.run import Budget
from separatrix.learning.selection import AutoOptions, Candidate, Plan
from separatrix.limits import Limits
from separatrix.schema import Floats
from separatrix.tables.encoding import Encoding
from separatrix.tables.recipe import Examples, Recipe
from separatrix.tables.table import Table
from separatrix.tables.tally import Tally
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Divided
from separatrix.workflows.prepared import Prepared
from separatrix.workflows.service import Service
from separatrix.workflows.snapshot import CrossValidation, Trial


@dataclass(frozen=True)
class Choice:
    winner: Candidate
    trials: list[Trial]
    validation: CrossValidation | None


@dataclass(frozen=True)
class Sample:
    """All that a fold needs."""

    plan: Plan
    recipe: Recipe
    tables: list[Table]  # One for each part.
    examples: Examples  # Without X.
    limits: Limits


def choose(service: Service, batch: Batch, data: Prepared | Divided, options: AutoOptions, budget: Budget) -> Choice:
    is_too_large = isinstance(data, Divided) and data.objection("auto", data.executor.room(budget.report))
    plan = selection.plan(data.problem, options, SUMMABLE if is_too_large else ALGORITHMS)
    if not plan.count:
        only = plan.candidates[0]
        return Choice(only, [Trial(algorithm=only.algorithm, options=only.settings, chosen=True)], None)
    examples = replace(data.at(plan.rows), X=None)
    if isinstance(data, Divided):
        tables = data.tables_at(examples.rows)
    else:
        tables = [batch.first_table(service).take(examples.rows)]
    sample = Sample(plan, data.recipe, [table for table in tables if len(table)], examples, service.settings.limits)
    results = service.executor.run([partial(_try, sample, fold) for fold in range(plan.count)], budget)
    scores = selection.tally(plan, results)
    chosen = selection.winner(scores)
    trials = [
        Trial(algorithm=candidate.algorithm, options=candidate.settings, accuracy=score.accuracy, chosen=at == chosen)
        for at, (candidate, score) in enumerate(zip(plan.candidates, scores, strict=True))
    ]
    accuracy, error = scores[chosen].accuracy, scores[chosen].standard_error
    validation = CrossValidation(accuracy=accuracy, standard_error=error, folds=plan.count, rows=len(plan.rows))
    return Choice(plan.candidates[chosen], trials, validation)


def _try(sample: Sample, fold: int, budget: Budget) -> Floats:
    plan, tables, whole = sample.plan, sample.tables, sample.recipe.encoding
    types, trains = {name: whole.type_of(name) for name in whole.columns}, plan.folds != fold
    shares = zip(tables, np.split(trains, np.cumsum([len(table) for table in tables[:-1]], dtype=int)), strict=True)
    encoding = Encoding.fit(reduce(add, (Tally.of(table.take(np.flatnonzero(used)), types) for table, used in shares)))
    recipe = sample.recipe.model_copy(update={"encoding": encoding if encoding.features else whole})
    examples = replace(sample.examples, X=stacked([recipe.encoding.encode(each, sample.limits).X for each in tables]))
    training, held_out = (Prepared(recipe, examples.at(np.flatnonzero(rows))).problem for rows in (trains, ~trains))
    return selection.try_fold(plan.candidates, training, held_out, budget)
