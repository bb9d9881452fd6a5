"""Comparing a model's predictions with known labels."""

from collections.abc import Iterable, Iterator

from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.datasets.overflow import column_blamed
from separatrix.features.preprocessor import Examples, no_rows
from separatrix.learning.compiled.rows import band
from separatrix.limits import Limits
from separatrix.model.model import Model
from separatrix.tables.appending import of_parts
from separatrix.tables.table import Table
from separatrix.validation.figures import Metrics, Outcomes, figures_of


def evaluate(
    model: Model, tables: Iterable[Table], limits: Limits, target: str | None = None, threshold: float | None = None
) -> Metrics:
    """Compare the predictions with the labels of a dataset's parts, which are encoded one at a time."""
    cutoff = model.cutoff_for(threshold)
    blocks: list[Outcomes] = []
    warnings = []
    for table in tables:
        examples = model.preprocessor.examples(model.preprocessor.labelled(table, target), limits, quote=True)
        with column_blamed(model.preprocessor.feature_map, [examples]):
            blocks += _outcomes(model, examples, cutoff)
        warnings.append(examples.warnings)
    if not blocks:
        raise no_rows(model.preprocessor.target)
    figures = figures_of(model.preprocessor, Outcomes.joined(blocks))
    threshold = model.snapshot.threshold if threshold is None else threshold
    return Metrics(**dict(figures), threshold=threshold, warnings=of_parts(warnings))


def _outcomes(model: Model, examples: Examples, cutoff: float) -> Iterator[Outcomes]:
    n = len(examples.classes)
    height = model.block_height
    reserve("Scoring the rows", 96 * n + 32 * min(n, height) * model.scores_per_row)
    for start in range(0, n, height):
        poll()
        rows = slice(start, min(n, start + height))
        scores = model.boundary.scores(band(examples.X, rows))
        classes = examples.classes[rows]
        weights = examples.weights[rows]
        yield Outcomes.of(model.preprocessor, model.algorithm, classes, weights, scores, cutoff, examples.rows[rows])
