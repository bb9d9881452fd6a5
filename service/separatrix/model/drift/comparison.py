"""The whole comparison of a batch with the training rows, as /drift gives it.

A two-sample G-test of the bins says whether a column has changed. To find how far that moves a score, each quantile of
a number goes to the same quantile of the batch, and rows go from the categories that shrank to those that grew. The
effect tables give the mean distance. The score's standard deviation is taken as if the columns were independent.
"""

import sys

import numpy as np

from separatrix.common.errors import Conflict, Invalid
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Label, Notice, Omissible, Schema
from separatrix.features.encoded import Encoded
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.drift.loops import BINS
from separatrix.model.drift.messages import Changes
from separatrix.model.drift.monitor import Counted, Monitor
from separatrix.model.drift.sampling import by_weight
from separatrix.model.model import Model

_BLOCK_ROWS = 8_192
_FEWEST_DRAWS = 100_000


class ColumnDrift(Schema):
    column: str
    drifted: bool
    """Whether the column has changed beyond chance, and by enough to move the scores."""
    psi: float
    """The population stability index against the training rows."""
    shift: float
    """The change in the column's mean effect, in units of the score. It has half of each of its pairs."""
    label: Omissible[Label] = None
    """With more than two classes, the one whose score `shift` is of. It is the one that shifts most."""
    movement: float
    """How far the change moves the average row's score, up or down, in standard deviations of the score."""
    message: str


class LabelShare(Schema):
    label: Label
    share: float
    """The share of these rows that is given the label."""
    training_share: float | None
    """The share of the training rows that is. It is null once /learn has changed the weights."""


class Drift(Schema):
    rows: int
    drifted: bool
    columns: list[ColumnDrift]
    """Worst first."""
    labels: list[LabelShare]
    warnings: list[Notice]


def monitor_of(model: Model) -> Monitor:
    if not isinstance(model.boundary, Hyperplanes):
        raise Invalid(
            "no_weights",
            "Drift is judged by each column's effect on the score, and a model with a nonlinear kernel has no effects. "
            "Train with the algorithm auto.",
        )
    if model.monitor is None:
        raise Conflict(
            "train_again",
            "This model's snapshot holds no summary of its training rows, and the rows are not here. "
            "Train it again to check for drift.",
        )
    return model.monitor


@np.errstate(over="ignore", invalid="ignore")
def drift_of(model: Model, encoded: Encoded) -> Drift:
    monitor = monitor_of(model)
    n = encoded.height
    stored = encoded.values.size if encoded.design is None else n * encoded.design.values_per_row
    stored += sum(len(bags.words) for bags in encoded.bags)
    reserve("Comparing the rows", 64 * max(n, _FEWEST_DRAWS) + 24 * _BLOCK_ROWS * stored // max(n, _BLOCK_ROWS))
    weights = np.ones(n) if encoded.weights is None else encoded.weights
    rows, effective_rows = by_weight(weights, max(n, _FEWEST_DRAWS))
    weights = weights / weights.sum()
    labels = _label_shares(model, monitor, encoded, weights)
    counted = Counted(monitor.count(encoded.cells, rows), effective_rows)
    verdict = monitor.verdict(counted)
    shares = counted.counts[:, :BINS] / len(rows)
    shifts = np.nan_to_num(_shifts(model, encoded, weights)[:, monitor.columns])
    changes = Changes(model, monitor, verdict, encoded, rows, shares)
    columns = []
    for at in verdict.worst_first.tolist():
        g = monitor.firsts[at]
        k = int(np.abs(shifts[:, at]).argmax())
        column = ColumnDrift(
            column=monitor.names[at],
            drifted=bool(verdict.is_drifted[at]),
            psi=_psi(monitor.shares[g], shares[g], min(effective_rows, monitor.summary.effective_rows)),
            shift=shifts[k, at],
            label=model.preprocessor.classes[k] if len(shifts) > 1 else None,
            movement=min(sys.float_info.max, verdict.moves[at]),
            message=changes.message(at),
        )
        columns.append(column)
    drifted = bool(verdict.is_drifted.any())
    return Drift(rows=n, drifted=drifted, columns=columns, labels=labels, warnings=encoded.warnings)


def _psi(before: Floats, after: Floats, rows: float) -> float:
    """Return the index. A bin that is empty on one side counts as half a row there, so that the index is finite."""
    before, after = (np.where(shares, shares, np.minimum(0.5 / rows, before + after)) for shares in (before, after))
    is_used = before > 0
    return float((after - before)[is_used] @ np.log(after[is_used] / before[is_used]))


def _shifts(model: Model, encoded: Encoded, weights: Floats) -> Floats:
    """Return the mean effect of each column, under each hyperplane. Over the training rows it is zero."""
    assert isinstance(model.boundary, Hyperplanes)
    if model.preprocessor.feature_map.is_identity:
        return np.asarray(model.boundary.W[:, :-1] * (weights @ encoded.X - model.feature_means))
    tables = model.effect_tables
    means = np.zeros(tables.design.width)
    for start in range(0, len(weights), _BLOCK_ROWS):
        poll()
        rows = slice(start, start + _BLOCK_ROWS)
        means += weights[rows] @ tables.design.expand(encoded.band(rows).cells)
    return np.asarray(tables.mean_effects(means) @ tables.column_shares)


def _label_shares(model: Model, monitor: Monitor, encoded: Encoded, weights: Floats) -> list[LabelShare]:
    classes = model.preprocessor.classes
    totals = np.bincount(model.predict(encoded).decisions.classes, weights, len(classes))
    before = monitor.summary.predicted_shares(model.cutoff, model.preprocessor.positive)
    return [
        LabelShare(label=label, share=totals[c] / totals.sum(), training_share=None if before is None else before[c])
        for c, label in enumerate(classes)
    ]
