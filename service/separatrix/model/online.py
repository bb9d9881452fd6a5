"""One more pass of an online algorithm, over new rows. It needs the model, and none of the model's history.

An update touches only its row's features and the bias. So the rule is given just the features that the rows have, and
neither its work nor its trace depends on how many more the model has.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from separatrix.common.errors import Invalid, TooLarge, listed
from separatrix.common.packing import Arrays
from separatrix.common.schema import Integers, Notice
from separatrix.datasets.dataset import EncodedDataset, PartitionSizes, encode_labelled
from separatrix.datasets.overflow import column_blamed
from separatrix.datasets.parts import Parts
from separatrix.features.growth import Novelty, blank_rows
from separatrix.features.preprocessor import Labelled
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, fit, overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes, distance
from separatrix.learning.problem import Problem, Report
from separatrix.learning.run import Budget
from separatrix.learning.scaling import Role, Scaling
from separatrix.limits import Limits
from separatrix.model.advice import advise
from separatrix.model.difference import Difference, GrownModel, VersionFigures
from separatrix.model.model import Model
from separatrix.model.results import training_of
from separatrix.model.snapshot import State
from separatrix.tables.table import Table


@dataclass(frozen=True)
class Batch:
    """New rows, as a model encodes them once it has taken in their new features."""

    model: GrownModel
    data: EncodedDataset  # Held in memory as a single part.
    sizes: PartitionSizes
    left_out: Integers  # The positions of the examples that have none of the model's features.
    warnings: list[Notice]

    @property
    def is_blank(self) -> bool:
        return len(self.left_out) == self.data.problem.n


@dataclass(frozen=True)
class Learned:
    model: Model
    difference: Difference
    fit: Fit  # The fit covers only the features that the rows touched.


def check_online(model: Model) -> None:
    if not model.algorithm.online:
        online = listed(name for name, algorithm in ALGORITHMS.items() if algorithm.online)
        raise Invalid("not_online", f"{model.snapshot.algorithm} cannot go on with new rows. These can: {online}.")
    if model.snapshot.options.is_exact:
        raise Invalid(
            "not_online",
            "An exact model cannot go on with new rows, since it keeps its weights as floats. "
            'Train it again on all the rows, or with options.arithmetic "float64".',
        )


def add_features(
    model: Model, tables: Parts[Table], target: str | None, limits: Limits
) -> tuple[Novelty, GrownModel, Parts[Labelled]]:
    """Return the tables' new features, the model with those features, and the tables' labelled rows."""
    preprocessor = model.preprocessor
    if preprocessor.takes_new_indices:  # Labelling aligns a sparse table, which would drop its new columns.
        novelty = Novelty.of_indices(preprocessor, tables, target, limits)
        grown = GrownModel(model, novelty.growth)
        return novelty, grown, tables.map(partial(grown.preprocessor.labelled, target=target))
    labelled = tables.map(partial(preprocessor.labelled, target=target))
    rows = (model.snapshot.statistics or model.snapshot.training).rows
    novelty = Novelty.of_values(preprocessor, labelled, limits, max(1, rows))
    return novelty, GrownModel(model, novelty.growth), labelled


def batch_of(model: Model, tables: Parts[Table], target: str | None, limits: Limits, report: Report) -> Batch:
    novelty, grown, labelled = add_features(model, tables, target, limits)
    encoded = encode_labelled(labelled, grown.preprocessor, limits)
    data = encoded.collect(report)
    warnings = data.warnings + novelty.warnings
    left_out: Integers = np.empty(0, np.int64)
    if novelty.is_full:
        left_out = blank_rows(grown.preprocessor.feature_map, data.problem.collect().X)
    if len(left_out):
        message = (
            f"Rows of which the model can see nothing were left out: {len(left_out)}. The first is row "
            f"{data.rows_at(left_out[:1])[0]}, counting from 0. They would move only the bias, since the model has no "
            "room for more features. Train a new model to learn from them."
        )
        warnings.append(Notice(code="unseen_rows", message=message))
    return Batch(grown, data, encoded.sizes, left_out, warnings)


def without(data: EncodedDataset, positions: Integers) -> EncodedDataset:
    """Return a dataset that is in memory, less the examples at these positions."""
    if not len(positions):
        return data
    kept = data.at(np.delete(np.arange(data.problem.n), positions))
    return EncodedDataset.of(data.preprocessor, data.limits, kept)


@overflow_refused()
def one_more_pass(batch: Batch, report: Report) -> Learned:
    """Return the model's next version."""
    grown = batch.model
    before = grown.before.snapshot
    whole = without(batch.data, batch.left_out).problem.collect()
    features = _touched(whole, grown.scaling)
    with column_blamed(grown.preprocessor.feature_map, batch.data.parts):
        result = _fit(grown, whole, features, batch.data.limits, report)
    keys = grown.preprocessor.feature_keys[features]
    arrays = {name: array for name, array in result.run.state.items() if array.ndim}
    scalars = State(**{name: array.item() for name, array in result.run.state.items() if not array.ndim})
    state = grown.changed_state([(keys, arrays)], scalars)
    boundary = Hyperplanes(grown.weights(state))
    epochs = int(grown.state["epochs"]) + 1
    planes = zip(before.hyperplanes, boundary.W[:, -1].tolist(), boundary.norms, result.stops, strict=True)
    training = training_of(result, whole.n)
    # Widen the ranges to cover rows that the model has now learned from, so that such rows no longer cause warnings.
    is_out_of_range = any(warning.code == "out_of_range" for warning in batch.warnings)
    figures = VersionFigures(
        version=before.version + 1,
        algorithm=before.algorithm,
        options=result.options.model_copy(update=before.options.model_dump(include={"max_epochs"})),
        hyperplanes=[
            plane.replaced(
                weights=None, bias=bias, origin_distance=distance(bias, norm), stop_reason=stop, epochs=epochs
            )
            for plane, bias, norm, stop in planes
        ],
        training=training.replaced(epochs=epochs, updates=before.training.updates + training.updates),
        warnings=batch.warnings + [each for each in advise(result, grown.preprocessor, []) if each.code == "diverged"],
        state=scalars,
        ranges=grown.preprocessor.feature_map.ranges_over(whole.X) if is_out_of_range else None,
    )
    difference = Difference(figures, grown.growth, keys, arrays, batch.left_out)
    return Learned(grown.finished(figures, state), difference, result)


def with_start(log: Arrays, grown: GrownModel, difference: Difference, k: int) -> Arrays:
    """Return an opened chunk of hyperplane k, with a whole checkpoint to replay from."""
    start = {name: grown.array(name)[k].copy() for name in difference.state}
    for name in start.keys() & log.keys():
        start[name][grown.columns(difference.keys)] = log[name]
    return log | start


def _touched(problem: Problem, scaling: Scaling | None) -> Integers:
    """Return the features that a pass can change: centred numbers, curves, bounded pairs, and those that the rows have.

    Feature 0 is always included, so that the result is never empty.
    """
    if not problem.is_sparse:
        return np.arange(problem.d)
    is_touched = (problem.roles == Role.CENTRE_AND_SCALE) | (scaling.mean != 0 if scaling else False)
    for first, knots in problem.curves.items():
        is_touched[first : first + len(knots)] = True
    for bound in problem.bounds:
        is_touched[bound.every_feature] = True
    is_touched[problem.X.indices] = True
    is_touched[0] = True
    return np.flatnonzero(is_touched)


def _fit(grown: GrownModel, whole: Problem, features: Integers, limits: Limits, report: Report) -> Fit:
    snapshot = grown.before.snapshot
    X = whole.X
    if whole.is_sparse:
        positions = np.empty(whole.d, X.indices.dtype)
        positions[features] = np.arange(len(features))
        X = sparse.csr_array((X.data, positions[X.indices], X.indptr), (whole.n, len(features)))
    columns = np.append(features, whole.d)
    resume = {name: array.take(columns, axis=1) if array.ndim else array for name, array in grown.state.items()}
    curves = {int(features.searchsorted(first)): knots for first, knots in whole.curves.items()}
    # A trace replays from the previous version, unless its state was only assumed and so is not stored.
    first_checkpoint = snapshot.state is None
    bounds = [bound.among(features) for bound in whole.bounds]
    problem = replace(whole, X=X, roles=whole.roles[features], curves=curves, bounds=bounds)
    problem = replace(problem, resume=resume, first_checkpoint=first_checkpoint)
    scaling = grown.scaling and Scaling(grown.scaling.mean[features], grown.scaling.scale[features])
    options = snapshot.options.model_copy(update={"max_epochs": 1})
    budget = Budget(limits.max_fit_seconds, limits.max_trace_bytes, report)
    result = fit(snapshot.algorithm, options, problem, budget, scaling)
    if {"time_limit", "trace_limit"} & set(result.run.stops):
        message = f"The pass reached its {result.stop}, so nothing was learned. Send smaller batches."
        raise TooLarge("too_large", message)
    report(1.0)
    return result
