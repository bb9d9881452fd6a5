"""A segment is one version's part of a trace: its data, its settings and its updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from pydantic import Field
from sqlalchemy import Connection

from separatrix.errors import Conflict, NotFound
from separatrix.learning.fit import as_the_rule_sees
from separatrix.learning.problem import TrainingSet
from separatrix.learning.trace.chunks import Chunk, Step
from separatrix.memory import check_cancelled
from separatrix.model.dataset import EncodedDataset, PartitionSizes
from separatrix.model.snapshot import AlgorithmName, TypedOptions
from separatrix.model.training import Trained
from separatrix.monitoring import FITS
from separatrix.packing import pack, unpack
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.schema import Floats, Omissible, Schema
from separatrix.store import models, traces
from separatrix.workflows.dataset_reference import stored_dataset


class SegmentSettings(Schema, validate_by_name=True, serialize_by_alias=True):
    algorithm: AlgorithmName
    options: TypedOptions
    min_margin: float = Field(alias="slack")
    target: str | None = None
    sizes: Omissible[PartitionSizes] = Field(None, alias="census")


@dataclass(frozen=True, eq=False)
class Segment:
    model: StoredModel
    version: int
    settings: SegmentSettings
    data: EncodedDataset

    @cached_property
    def problem(self) -> TrainingSet:
        """Return the rows as the rule saw them, with their class weights and scaling."""
        return as_the_rule_sees(self.data.problem, self.settings.options, self.model.scaling, self.settings.min_margin)

    @property
    def nbytes(self) -> int:
        return self.data.nbytes * (2 if self.model.scaling else 1) + self.model.nbytes


@dataclass(frozen=True)
class Update:
    number: int
    epoch: int
    segment: Segment
    step: Step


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
        initial = None if traces.segment(tx, model_id) else pack({"initial": fit.run.initial})
        record = traces.SegmentRecord(
            model_id, self.trained.snapshot.version, self.dataset_id, settings.encode(), initial, self.key, self.digest
        )
        traces.append(tx, record, (map(vars, trace) for trace in fit.run.traces))
        FITS.labels(fit.algorithm, fit.stop).observe(fit.seconds)


def load_segment(service: Service, model: StoredModel, version: int | None = None) -> Segment:
    """Without a `version`, it loads the first segment."""
    record = _record(service, model, version)

    def load() -> Segment:
        settings = SegmentSettings.model_validate_json(record.settings)
        data = stored_dataset(service, record.dataset_id).encode(model.preprocessor, settings.target, settings.sizes)
        return Segment(model, record.version, settings, data if model.algorithm.summable else data.collect())

    return service.data.get((model.id, record.version), load)


def initial_weights(service: Service, model: StoredModel) -> Floats:
    """Return the weights that training began with, of shape (K, d + 1) and in the units that the rule ran in."""
    return unpack(_record(service, model, None).initial or b"")["initial"]


def total_steps(service: Service, model: StoredModel, k: int) -> int:
    with service.database.read() as tx:
        return traces.total(tx, model.id, k, model.version)


def updates(service: Service, model: StoredModel, k: int, offset: int) -> Iterator[Update]:
    """Replay hyperplane k from just after step `offset` to the model's version."""
    while True:
        check_cancelled()
        with service.database.read() as tx:
            record = traces.chunk_with(tx, model.id, k, offset + 1)
        if record is None or record.version > model.version:
            return
        segment = load_segment(service, model, record.version)
        skip = offset - (record.last_step - record.steps)
        log = Chunk(record.steps, record.first_epoch, record.last_epoch, record.counts, record.log).open()
        steps = model.algorithm.replay(segment.problem, segment.settings.options, k, log, skip)
        for at, step in zip(count(skip), steps):
            yield Update(offset + 1 + at - skip, int(log["epochs"][at]), segment, step)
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
