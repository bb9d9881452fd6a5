"""Builds the snapshot that records a fit."""

from functools import partial
from itertools import pairwise

import numpy as np

from separatrix.common.memory import reserve, snapshot_bytes
from separatrix.common.schema import Floats
from separatrix.datasets.dataset import EncodedDataset
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.expansion import Boundary, Expansion
from separatrix.learning.fit import Fit
from separatrix.learning.hyperplanes import distance
from separatrix.learning.problem import Problem, TrainingSet
from separatrix.model.advice import advise, never_predicted, rounding_warnings
from separatrix.model.drift.summarising import sampled_values
from separatrix.model.measurement import measure, with_errors
from separatrix.model.snapshot import FeatureScaling, Hyperplane, KernelSum, Snapshot, State, Training
from separatrix.validation.probabilities import cutoff_of, decide_at


def snapshot_of(fit: Fit, data: EncodedDataset, dispersion: float) -> Snapshot:
    """Record a first fit, with the statistics of its rows."""
    snapshot = _snapshot(fit, data)
    if isinstance(fit.model, Expansion):
        return snapshot
    statistics = measure(data, fit.model.W)
    return snapshot.replaced(statistics=with_errors(statistics, data.preprocessor.feature_map, fit, dispersion))


def training_of(fit: Fit, rows: int) -> Training:
    return Training(
        rows=rows,
        converged=fit.stop in ("separated", "solved"),
        stop_reason=fit.stop,
        epochs=max(fit.run.epochs),
        updates=fit.run.updates,
        accuracy=fit.accuracy,
        loss=fit.loss,
        seconds=fit.seconds,
        rank=fit.run.rank,
        objective=fit.run.objective,
    )


def _snapshot(fit: Fit, data: EncodedDataset) -> Snapshot:
    run = fit.run
    arrays = [run.W, *run.state.values(), *(run.support or []), *([] if run.alpha is None else run.alpha)]
    if run.expansion:
        arrays += [run.expansion.C, run.expansion.support]
    numbers = sum(array.size for array in arrays)
    reserve("Describing the model", snapshot_bytes(numbers, data.problem.d, sampled_values(data)))
    scaling = fit.scaling
    preprocessor = data.preprocessor
    return Snapshot(
        algorithm=fit.algorithm,
        options=fit.options,
        preprocessor=preprocessor,
        scaling=FeatureScaling(mean=scaling.mean.tolist(), scale=scaling.scale.tolist()) if scaling else None,
        hyperplanes=[_hyperplane(fit, k, data) for k in range(len(preprocessor.positive_classes))],
        training=training_of(fit, data.problem.n),
        warnings=advise(fit, preprocessor, data.warnings + rounding_warnings(fit, data.problem)),
        kernel_sum=_kernel_sum(run.expansion) if run.expansion else None,
        state=_state(fit) if ALGORITHMS[fit.algorithm].online else None,
    )


def _state(fit: Fit) -> State:
    arrays = dict(fit.run.state)
    if not fit.scaling and np.array_equal(arrays["w"], fit.run.W):
        del arrays["w"]
    return State(**{name: array.tolist() for name, array in arrays.items()})


def _hyperplane(fit: Fit, k: int, data: EncodedDataset) -> Hyperplane:
    run = fit.run
    model = fit.model
    norm = model.norms[k]
    weights, bias = (None, run.W[k, -1]) if isinstance(model, Expansion) else (model.W[k, :-1], model.W[k, -1])
    hyperplane = Hyperplane(
        label=data.preprocessor.classes[data.preprocessor.positive_classes[k]],
        weights=None,
        bias=bias,
        origin_distance=None if weights is None else distance(float(bias), norm),
        stop_reason=fit.stops[k],
        epochs=run.epochs[k],
        alpha=None if run.alpha is None else run.alpha[k].tolist(),
        margin=distance(1.0, norm) if run.support else None,
        support=data.rows_at(run.support[k]) if run.support else None,
    )
    return hyperplane if weights is None else hyperplane.replaced(weights=weights.copy())  # `fit` has checked them.


def _kernel_sum(expansion: Expansion) -> KernelSum:
    X = expansion.support
    if isinstance(X, np.ndarray):
        values, columns = X.ravel(), None
    else:
        values, columns = X.data, [X.indices[a:b].tolist() for a, b in pairwise(X.indptr)]
    coefficients = expansion.C[:, :-1].tolist()
    return KernelSum(values=values.tolist(), columns=columns, coefficients=coefficients, norms=expansion.norms)


def with_threshold(snapshot: Snapshot, threshold: float | None, boundary: Boundary, rows: TrainingSet) -> Snapshot:
    """Return the snapshot with this threshold, and with the accuracy and warnings that it gives on these rows."""
    confusion = rows.total(partial(_confusion, boundary, cutoff_of(threshold)), width=1)
    warnings = [warning for warning in snapshot.warnings if warning.code != "class_never_predicted"]
    predicted = np.flatnonzero(confusion.sum(axis=0))
    return snapshot.replaced(
        threshold=threshold,
        training=snapshot.training.replaced(accuracy=float(confusion.trace() / confusion.sum())),
        warnings=warnings + never_predicted(ALGORITHMS[snapshot.algorithm], snapshot.preprocessor, predicted),
    )


def _confusion(boundary: Boundary, cutoff: float, block: Problem) -> Floats:
    predictions = decide_at(cutoff, boundary.scores(block.X), block.positive_classes).classes
    return np.bincount(2 * block.classes + predictions, block.sample_weight, 4).reshape(2, 2).astype(float)
