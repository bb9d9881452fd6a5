"""A segment is one version's part of a trace: its data, its settings and its updates.

The first chunk of a `/learn` has no checkpoint, so replay starts from the previous version. A segment is replayed with
its own version's features, and then widened to the present ones. A change of threshold has no segment.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from separatrix.common.errors import Conflict, NotFound
from separatrix.common.interruption import poll
from separatrix.common.packing import pack, unpack
from separatrix.common.schema import Floats, Integers, Omissible, Schema
from separatrix.datasets.dataset import EncodedDataset, PartitionSizes
from separatrix.features.growth import Growth, widened
from separatrix.features.preprocessor import Examples
from separatrix.learning.exact.numbers import as_typed
from separatrix.learning.exact.runs import exact_problem, rounded_step
from separatrix.learning.fit import as_the_rule_sees
from separatrix.learning.problem import TrainingSet
from separatrix.learning.trace.chunks import Chunk, Step
from separatrix.model.difference import Difference, GrownModel
from separatrix.model.online import with_start, without
from separatrix.model.snapshot import AlgorithmName, TypedOptions
from separatrix.model.training import Trained
from separatrix.runtime.monitoring import FITS
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import models, traces, versions
from separatrix.workflows.dataset_reference import stored_dataset


class SegmentSettings(Schema, validate_by_name=True, serialize_by_alias=True):
    algorithm: AlgorithmName
    options: TypedOptions
    min_margin: float = Field(alias="slack")
    target: str | None = None
    sizes: Omissible[PartitionSizes] = Field(None, alias="census")


@dataclass(frozen=True, kw_only=True)
class ShownStep(Step):
    """A step whose weights are widened to the model's current features, and are also given in the user's units."""

    user_w: Floats
    user_kept: Floats | None
    vocabulary_sizes: list[int]  # This is the number of words that each text column had at this step.


@dataclass(frozen=True, eq=False)
class VersionFeatures:
    """The features that one version had, and their positions among the current model's features."""

    model: StoredModel
    start: GrownModel  # The version's training pass started from this model.

    @property
    def are_all(self) -> bool:
        return self.start.preprocessor.feature_map.width == self.model.preprocessor.feature_map.width

    @cached_property
    def positions(self) -> Integers:
        return np.searchsorted(self.model.preprocessor.feature_keys, self.start.preprocessor.feature_keys)

    def shown(self, step: Step) -> ShownStep:
        """Convert a step to the user's units and widen it to the current features.

        The units are converted first, since the added zeros would change how the bias is rounded.
        """
        w, user_w = self._in_both_units(step.w)
        kept, user_kept = (None, None) if step.kept is None else self._in_both_units(step.kept)
        sizes = [reader.width for reader in self.start.preprocessor.feature_map.text_readers.values()]
        fields: dict[str, Any] = vars(step) | {"w": w, "kept": kept}
        return ShownStep(**fields, user_w=user_w, user_kept=user_kept, vocabulary_sizes=sizes)

    def _in_both_units(self, w: Floats) -> tuple[Floats, Floats]:
        scaling = self.start.scaling
        wide = self._widened(w)
        return wide, self._widened(scaling.to_user(w)) if scaling else wide

    def _widened(self, w: Floats) -> Floats:
        if self.are_all:
            return w
        wide = np.zeros(self.model.preprocessor.feature_map.width + 1)
        wide[self.positions] = w[:-1]
        wide[-1] = w[-1]
        return wide


@dataclass(frozen=True, eq=False)
class Segment:
    features: VersionFeatures
    version: int
    settings: SegmentSettings
    own_data: EncodedDataset  # The rows are encoded with this version's features.
    difference: Difference | None

    @property
    def model(self) -> StoredModel:
        return self.features.model

    @cached_property
    def data(self) -> EncodedDataset:
        """Return the rows widened to the model's current features. Features that were added later are zero."""
        own = self.own_data
        if self.features.are_all:
            return own
        preprocessor = self.model.preprocessor
        parts = own.parts.map(partial(_widened_examples, self.features.positions, preprocessor.feature_map.width))
        return EncodedDataset(preprocessor, own.limits, parts, own.sizes.replaced(is_sparse=True), own.warnings)

    @cached_property
    def problem(self) -> TrainingSet:
        """Return the rows as the training algorithm saw them, with their class weights and scaling."""
        settings = self.settings
        return as_the_rule_sees(
            self.own_data.problem, settings.options, self.features.start.scaling, settings.min_margin
        )

    @cached_property
    def _exact_problem(self) -> TrainingSet:
        return exact_problem(self.own_data.problem, self.settings.options)

    def replay(self, chunk: Chunk, k: int, skip: int) -> Iterator[tuple[int, ShownStep]]:
        """Yield the epoch and the step of each update in a chunk, after the first `skip`."""
        log = chunk.open()
        if self.difference:
            log = with_start(log, self.features.start, self.difference, k)
        options = self.settings.options
        steps = self.model.algorithm.replay(
            self._exact_problem if options.is_exact else self.problem, options, k, log, skip
        )
        steps = map(rounded_step, steps) if options.is_exact else steps
        return zip(map(int, log["epochs"][skip:]), map(self.features.shown, steps), strict=False)

    @property
    def nbytes(self) -> int:
        copies = 1 + bool(self.model.scaling) + (not self.features.are_all)
        copies += 16 * self.settings.options.is_exact
        return self.own_data.nbytes * copies + self.model.nbytes * (1 if self.model.version == 1 else 2)


def _widened_examples(positions: Integers, width: int, examples: Examples) -> Examples:
    return replace(examples, features=widened(examples.X, positions, width))


@dataclass(frozen=True)
class Update:
    number: int
    epoch: int
    segment: Segment
    step: ShownStep


@dataclass(frozen=True)
class NewSegment:
    trained: Trained
    dataset_id: str
    target: str | None = None  # This is the column of labels, if the request named one.
    key: str | None = None  # This is the request's Idempotency-Key.
    digest: str | None = None  # This identifies the rows that the key came with.

    def append(self, tx: Connection, model_id: str) -> None:
        fit = self.trained.fit
        settings = SegmentSettings(
            algorithm=fit.algorithm,
            options=fit.options,
            min_margin=fit.min_margin,
            target=self.target,
            sizes=self.trained.sizes,
        ).model_dump_json()
        initial = pack({"initial": fit.run.initial}) if self.trained.snapshot.version == 1 else None
        record = traces.SegmentRecord(
            model_id, self.trained.snapshot.version, self.dataset_id, settings.encode(), initial, self.key, self.digest
        )
        traces.append(tx, record, (map(vars, trace) for trace in fit.run.traces))
        FITS.labels(fit.algorithm, fit.stop).observe(fit.seconds)


def load_segment(service: Service, model: StoredModel, version: int | None = None) -> Segment:
    """Load the segment of `version`, or by default the first segment."""
    record = _record(service, model, version)
    if record.version > model.version:  # Another process has just stored this version.
        model = service.models.get(model.id)

    def load() -> Segment:
        settings = SegmentSettings.model_validate_json(record.settings)
        start, difference = start_of(service, model, record.version)
        data = stored_dataset(service, record.dataset_id).encode(start.preprocessor, settings.target, settings.sizes)
        if difference:
            data = without(data.collect(), difference.left_out)
        elif not model.algorithm.summable:
            data = data.collect()
        return Segment(VersionFeatures(model, start), record.version, settings, data, difference)

    width = model.preprocessor.feature_map.width
    return service.data.get((model.id, record.version, width), load)


def model_at(service: Service, model: StoredModel, version: int) -> StoredModel:
    """Return the model at `version`. The last result is cached, since a trace reads versions in order."""
    if version > model.version:
        model = service.models.get(model.id)  # Another process may just have made that version.
    if version > model.version:
        raise NotFound("version_not_found", f"There is no version {version}. The latest is {model.version}.")
    if version == model.version:
        return model
    key = (model.id, "earlier")
    return service.data.get(
        key,
        lambda: service.models.read(model.id, version, service.data.peek(key)),
        lambda cached: cached.version == version,
    )


def start_of(service: Service, model: StoredModel, version: int) -> tuple[GrownModel, Difference | None]:
    """Return the model that a version's pass started from, and what the pass changed.

    A first fit has no difference, nor has a version that the first release learned. Their chunks hold whole
    checkpoints, and their features are those of the first snapshot that is kept.
    """
    if model.version == 1:
        return GrownModel(model, Growth()), None
    with service.database.read() as tx:
        stored = versions.differences(tx, model.id, version, version)
    if not stored:
        first = service.data.get((model.id, "first"), partial(service.models.read_whole, model.id))
        return GrownModel(first, Growth()), None
    difference = Difference.unpacked(stored[0])
    return GrownModel(model_at(service, model, version - 1), difference.growth), difference


def initial_step(service: Service, model: StoredModel, k: int) -> ShownStep:
    """Return the weights that hyperplane k began its trace with."""
    record = _record(service, model, None)
    start, _ = start_of(service, model, record.version)
    W = unpack(record.initial)["initial"] if record.initial else start.state["w"]
    step = rounded_step(Step(as_typed(W[k]))) if model.snapshot.options.is_exact else Step(W[k])
    return VersionFeatures(model, start).shown(step)


def check_has_trace(service: Service, model: StoredModel) -> None:
    _record(service, model, None)


def total_steps(service: Service, model: StoredModel, k: int) -> int:
    with service.database.read() as tx:
        return traces.total(tx, model.id, k, model.version)


def updates(service: Service, model: StoredModel, k: int, offset: int) -> Iterator[Update]:
    """Replay hyperplane k from just after step `offset` to the model's version."""
    while True:
        poll()
        with service.database.read() as tx:
            record = traces.chunk_with(tx, model.id, k, offset + 1)
        if record is None or record.version > model.version:
            return
        segment = load_segment(service, model, record.version)
        skip = offset - (record.last_step - record.steps)
        chunk = Chunk(record.steps, record.first_epoch, record.last_epoch, record.counts, record.log)
        for number, (epoch, step) in enumerate(segment.replay(chunk, k, skip), offset + 1):
            yield Update(number, epoch, segment, step)
        offset = record.last_step


def _record(service: Service, model: StoredModel, version: int | None) -> traces.SegmentRecord:
    with service.database.read() as tx:
        if record := traces.segment(tx, model.id, version):
            return record
        models.get(tx, model.id)
        if version is not None and traces.segment(tx, model.id):
            raise NotFound("version_not_found", f"No rows belong to version {version}. The latest is {model.version}.")
    raise Conflict(
        "no_trace",
        "This model was imported from a snapshot, so it has no trace and no training rows. "
        "Train it here from its data to get them.",
    )
