"""A segment is one version's part of a trace: its data, its settings and its updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from sqlalchemy import Connection

from separatrix.errors import Conflict, NotFound
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, as_the_rule_sees
from separatrix.learning.problem import TrainingSet
from separatrix.learning.trace.chunks import Chunk, Step
from separatrix.memory import check_cancelled, reserve
from separatrix.model.dataset import Prepared
from separatrix.model.model import Model
from separatrix.model.snapshot import AlgorithmName, Snapshot, TypedOptions
from separatrix.monitoring import FITS
from separatrix.packing import pack, unpack
from separatrix.runtime.service import Service
from separatrix.schema import Floats, Omissible, Schema
from separatrix.store import models, traces
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Census, Divided
from separatrix.workflows.models import store_snapshot
from separatrix.workflows.preparation import encode


class SegmentSettings(Schema):
    algorithm: AlgorithmName
    options: TypedOptions
    slack: float
    target: str | None = None
    census: Omissible[Census] = None


@dataclass(frozen=True, eq=False)
class Segment:
    model: Model
    version: int
    settings: SegmentSettings
    prepared: Prepared | Divided

    @cached_property
    def problem(self) -> TrainingSet:
        """As the rule saw it."""
        if self.model.scaling:
            reserve("Standardising the rows", self.prepared.nbytes)
        return as_the_rule_sees(self.prepared.problem, self.settings.options, self.model.scaling, self.settings.slack)

    @property
    def nbytes(self) -> int:
        return self.prepared.nbytes * (2 if self.model.scaling else 1) + self.model.nbytes


@dataclass(frozen=True)
class Update:
    number: int
    epoch: int
    segment: Segment
    step: Step


@dataclass(frozen=True)
class Origin:
    """What is known of a batch, and of the request that it came in."""

    target: str | None = None
    key: str | None = None
    digest: str | None = None
    census: Census | None = None


@dataclass(frozen=True)
class Trained:
    """A version of a model, ready to be stored."""

    fit: Fit
    snapshot: Snapshot
    origin: Origin

    def store(self, tx: Connection, model_id: str, dataset_id: str) -> None:
        fit, origin = self.fit, self.origin
        store_snapshot(tx, model_id, self.snapshot)
        settings = SegmentSettings(
            algorithm=fit.algorithm,
            options=fit.options,
            slack=fit.min_margin,
            target=origin.target,
            census=origin.census,
        ).model_dump_json()
        initial = None if traces.segment(tx, model_id) else pack({"initial": fit.run.initial})
        record = traces.SegmentRecord(
            model_id, self.snapshot.version, dataset_id, settings.encode(), initial, origin.key, origin.digest
        )
        traces.append(tx, record, (map(vars, trace) for trace in fit.run.traces))
        FITS.labels(fit.algorithm, fit.stop).observe(fit.seconds)


def load_segment(service: Service, model: Model, version: int | None = None) -> Segment:
    """By default the first."""
    record = _record(service, model, version)

    def load() -> Segment:
        settings, batch = (
            SegmentSettings.model_validate_json(record.settings),
            Batch.of(service, None, record.dataset_id),
        )
        prepared = encode(service, batch, model.preprocessor, settings.target, settings.census)
        is_summable = ALGORITHMS[settings.algorithm].summable
        return Segment(model, record.version, settings, prepared if is_summable else prepared.whole())

    return service.data.get((model.id, record.version), load)


def initial_weights(service: Service, model: Model) -> Floats:
    """(K, d + 1), in the units that the rule ran in."""
    return unpack(_record(service, model, None).initial or b"")["initial"]


def total_steps(service: Service, model: Model, k: int) -> int:
    with service.database.read() as tx:
        return traces.total(tx, model.id, k, model.version)


def updates(service: Service, model: Model, k: int, offset: int) -> Iterator[Update]:
    """Replay hyperplane k from just after step `offset` to the model's version."""
    while True:
        check_cancelled()
        with service.database.read() as tx:
            record = traces.chunk_with(tx, model.id, k, offset + 1)
        if record is None or record.version > model.version:
            return
        segment, skip = (
            load_segment(service, model, record.version),
            offset - (record.last_step - record.steps),
        )
        log = Chunk(record.steps, record.first_epoch, record.last_epoch, record.counts, record.log).open()
        steps = ALGORITHMS[segment.settings.algorithm].replay(segment.problem, segment.settings.options, k, log, skip)
        for at, step in zip(count(skip), steps):
            yield Update(offset + 1 + at - skip, int(log["epochs"][at]), segment, step)
        offset = record.last_step


def _record(service: Service, model: Model, version: int | None) -> traces.SegmentRecord:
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
