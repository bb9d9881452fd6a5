"""Comparing a model's predictions with known labels."""

from collections.abc import Iterator

from separatrix.common.interruption import poll
from separatrix.common.memory import evaluation_bytes, reserve
from separatrix.common.schema import Notice, Omissible
from separatrix.datasets.appending import of_parts
from separatrix.datasets.overflow import column_blamed
from separatrix.datasets.parts import Parts
from separatrix.features.preprocessor import Examples, Preprocessor, no_rows
from separatrix.learning.compiled.rows import band
from separatrix.limits import Limits
from separatrix.model.drift.monitor import FEWEST_ROWS, pooled
from separatrix.model.model import Model
from separatrix.model.rival import Rival, rival_blamed
from separatrix.tables.table import Table
from separatrix.validation.comparison import Comparison, compared, restated
from separatrix.validation.figures import Metrics, Outcomes, figures_of
from separatrix.validation.intervals import Interval, accuracy_interval
from separatrix.validation.sampling import SamplingEvidence
from separatrix.validation.slice_column import SliceColumn
from separatrix.validation.slices import Slice, slices_of


class RivalMetrics(Comparison, Metrics):
    """The other model's figures on the same rows, for this model's classes and positive class.

    Both use the labels and weights that this model reads. Rows without a header are in the order of this model's
    columns. The `group_column` is this model's, or else the other's.
    """


class Review(Metrics):
    accuracy_interval: Omissible[Interval] = None
    """With `by` or `against`."""
    groups: Omissible[int] = None
    """If the intervals allow for rows that belong together, the number of their groups."""
    against: Omissible[RivalMetrics] = None
    by: Omissible[str] = None
    """The column that gave the slices."""
    slices: Omissible[list[Slice]] = None
    """Every row is in exactly one."""


def evaluate(
    model: Model,
    tables: Parts[Table],
    limits: Limits,
    target: str | None = None,
    threshold: float | None = None,
    by: str | None = None,
    rival: Rival | None = None,
) -> Review:
    """Compare the predictions with the labels of a dataset's parts, which are encoded one at a time."""
    preprocessor = model.preprocessor
    cutoff = model.cutoff_for(threshold)
    column = None if by is None else SliceColumn(preprocessor, by)
    evidence = None
    if column or rival:
        evidence = SamplingEvidence(preprocessor, _group_columns(model, rival), sum(map(len, tables.rows)))
    blocks: list[Outcomes] = []
    rival_blocks: list[Outcomes] = []
    warnings = []
    monitor = model.monitor if sum(map(len, tables.rows)) >= FEWEST_ROWS else None
    samples = []
    rival_warnings: list[list[Notice]] = []
    for table in tables:
        labelled = preprocessor.labelled(table, target)
        examples = preprocessor.examples(labelled, limits, quote=True)
        warnings.append(examples.warnings)
        rival_warnings.append([])
        if not len(examples.rows):
            continue
        blocks += _outcomes(model, examples, cutoff)
        if monitor:
            samples.append((monitor.sampled(examples.cells, examples.weights), examples.weights.sum()))
        if column:
            column.add(labelled, examples)
        if evidence:
            evidence.add(labelled, examples)
        if rival:
            with rival_blamed():
                theirs = rival.examples(table, labelled, examples, limits)
                rival_blocks += _outcomes(rival.model, theirs, rival.model.cutoff)
            rival_warnings[-1] = theirs.warnings
    if not blocks:
        raise no_rows(preprocessor.target)
    outcomes = Outcomes.joined(blocks)
    threshold = model.snapshot.threshold if threshold is None else threshold
    review = Review(**dict(figures_of(preprocessor, outcomes)), threshold=threshold, warnings=of_parts(warnings))
    if monitor and len(outcomes.classes) >= FEWEST_ROWS:
        review = review.replaced(warnings=review.warnings + monitor.warnings(pooled(samples)))
    if evidence:
        sampling = evidence.sampling(outcomes)
        groups = None if sampling.groups is None else int(sampling.groups.max()) + 1
        review = review.replaced(accuracy_interval=accuracy_interval(outcomes.is_right, sampling), groups=groups)
        other = None
        if rival:
            other, metrics = _restated(preprocessor, rival, Outcomes.joined(rival_blocks), of_parts(rival_warnings))
            review = review.replaced(against=RivalMetrics(**dict(metrics), **dict(compared(outcomes, other, sampling))))
        if column:
            slices = slices_of(preprocessor, column.cut(outcomes), sampling, outcomes, other)
            review = review.replaced(by=column.name, slices=slices)
    return review


def _group_columns(model: Model, rival: Rival | None) -> list[str]:
    requests = [each.snapshot.request for each in ([model, rival.model] if rival else [model])]
    return [request["group_column"] for request in requests if request and request.get("group_column")]


def _restated(
    preprocessor: Preprocessor, rival: Rival, outcomes: Outcomes, warnings: list[Notice]
) -> tuple[Outcomes, Metrics]:
    """Return the other model's outcomes and figures, for the classes and the positive class of `preprocessor`."""
    positive = int(rival.positions[rival.model.preprocessor.positive])
    is_reversed = len(preprocessor.classes) == 2 and positive != preprocessor.positive
    outcomes = restated(outcomes, rival.positions, is_reversed)
    threshold = rival.model.snapshot.threshold
    if is_reversed and threshold is not None:
        threshold = 1 - threshold
    return outcomes, Metrics(**dict(figures_of(preprocessor, outcomes)), threshold=threshold, warnings=warnings)


def _outcomes(model: Model, examples: Examples, cutoff: float) -> Iterator[Outcomes]:
    n = len(examples.classes)
    height = model.block_height
    reserve("Scoring the rows", evaluation_bytes(n, min(n, height) * model.scores_per_row))
    with column_blamed(model.preprocessor.feature_map, [examples]):
        for start in range(0, n, height):
            poll()
            rows = slice(start, min(n, start + height))
            scores = model.boundary.scores(band(examples.X, rows))
            classes = examples.classes[rows]
            weights = examples.weights[rows]
            yield Outcomes.of(
                model.preprocessor, model.algorithm, classes, weights, scores, cutoff, examples.rows[rows]
            )
