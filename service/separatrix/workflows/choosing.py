"""Cross-validation for `auto`. Each fold fits its own encoding, so nothing leaks from the rows that it holds out."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.learning import selection
from separatrix.learning.parallel import in_parallel
from separatrix.learning.run import Budget
from separatrix.learning.selection import AutoOptions, Candidate, Plan
from separatrix.limits import Limits
from separatrix.schema import Floats
from separatrix.tables.encoding import Encoding
from separatrix.tables.recipe import Examples, Recipe
from separatrix.tables.table import Table
from separatrix.workflows.model import Prepared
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
    table: Table
    examples: Examples  # Without X.


def choose(table: Table, prepared: Prepared, options: AutoOptions, limits: Limits, budget: Budget) -> Choice:
    plan, examples = selection.plan(prepared.problem, options), prepared.examples
    if not plan.count:
        only = plan.candidates[0]
        return Choice(only, [Trial(algorithm=only.algorithm, options=only.settings, chosen=True)], None)
    sampled = Examples(None, examples.classes[plan.rows], examples.weights[plan.rows], examples.rows[plan.rows], [])
    sample = Sample(plan, prepared.recipe, table.take(sampled.rows), sampled)
    scores = selection.tally(plan, in_parallel(lambda fold: _try(sample, fold, limits, budget), range(plan.count)))
    chosen = selection.winner(scores)
    trials = [
        Trial(algorithm=candidate.algorithm, options=candidate.settings, accuracy=score.accuracy, chosen=at == chosen)
        for at, (candidate, score) in enumerate(zip(plan.candidates, scores, strict=True))
    ]
    accuracy, error = scores[chosen].accuracy, scores[chosen].standard_error
    validation = CrossValidation(accuracy=accuracy, standard_error=error, folds=plan.count, rows=len(plan.rows))
    return Choice(plan.candidates[chosen], trials, validation)


def _try(sample: Sample, fold: int, limits: Limits, budget: Budget) -> Floats:
    plan, examples, whole = sample.plan, sample.examples, sample.recipe.encoding
    training, held_out = np.flatnonzero(plan.folds != fold), np.flatnonzero(plan.folds == fold)
    encoding = Encoding.fit(sample.table.take(training), {name: whole.type_of(name) for name in whole.columns})
    recipe = sample.recipe.model_copy(update={"encoding": encoding if encoding.features else whole})
    X = recipe.encoding.encode(sample.table, limits).X
    problems = (
        Prepared(recipe, Examples(X[rows], examples.classes[rows], examples.weights[rows], rows, [])).problem
        for rows in (training, held_out)
    )
    share = replace(budget, report=lambda _: budget.report(fold / plan.count))
    return selection.try_fold(plan.candidates, next(problems), next(problems), share)
