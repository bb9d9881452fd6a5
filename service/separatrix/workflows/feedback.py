"""Teaching a stored model new rows. Each call makes a new version, and adds a segment to the trace."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.schema import Notice, Schema
from separatrix.learning.problem import Problem, Report
from separatrix.limits import MB
from separatrix.model.online import add_features, batch_of, check_online, one_more_pass
from separatrix.model.snapshot import Snapshot
from separatrix.model.training import Trained
from separatrix.runtime.locks import KeyedLocks
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import models, traces
from separatrix.store.models import ModelRecord
from separatrix.workflows.dataset_reference import DatasetReference, requested_dataset
from separatrix.workflows.models import ModelView, store_model, view
from separatrix.workflows.segments import NewSegment, start_of
from separatrix.workflows.uploads import LabelledData, Upload

# Calls in this process take turns. A call starts again if another process has stored a newer version meanwhile.
_turns = KeyedLocks()


class MinimalAnswer(Schema):
    id: str
    version: int
    warnings: list[Notice]


@dataclass(frozen=True)
class Outcome:
    record: ModelRecord
    snapshot: Snapshot

    def whole(self) -> ModelView:
        return view(self.record, self.snapshot)

    def minimal(self) -> MinimalAnswer:
        return MinimalAnswer(id=self.record.id, version=self.snapshot.version, warnings=self.snapshot.warnings)


def learn(
    service: Service, reference: str, request: LabelledData, upload: Upload | None, key: str | None, report: Report
) -> Outcome:
    with service.database.read() as tx:
        record = models.get(tx, reference)
    model = service.models.load(record)
    check_online(model)
    dataset = requested_dataset(service, request, upload, model.preprocessor.expected).start_packing()
    tables = replace(dataset.tables(), executor=service.local)
    with _turns.hold(record.id):
        while True:
            current = service.models.load(record)  # This is a later version if the process has learned one meanwhile.
            if key and (earlier := _learned_under(service, record.id, key)):
                current = service.models.get(record.id)
                _check_repeat(service, current, earlier, dataset, request.target)
                return Outcome(record, current.snapshot)
            batch = batch_of(current, tables, request.target, service.settings.limits, report)
            if batch.is_blank:
                return Outcome(record, current.snapshot.replaced(warnings=batch.warnings))
            learned = one_more_pass(batch, report)
            latest, version = current.followed_by(learned.model, learned.difference)
            digest = _digest(batch.data.problem.collect()) if key else None
            trained = Trained(latest.snapshot, learned.fit, batch.sizes)
            segment = NewSegment(trained, dataset.id, request.target, key, digest)
            is_small = dataset.is_small and len(version.difference) + len(version.snapshot) <= MB
            with service.database.write(small=is_small) as tx:
                record = models.get(tx, record.id, lock=True)
                if record.version != current.version:
                    continue
                dataset.store(tx)
                record = store_model(tx, latest.snapshot, segment, previous=record, version=version)
            service.models.keep(latest)
            return Outcome(record, latest.snapshot)


def _learned_under(service: Service, id: str, key: str) -> traces.SegmentRecord | None:
    with service.database.read() as tx:
        return traces.learned_under(tx, id, key)


def _digest(problem: Problem) -> str:
    X = problem.X
    values = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
    digest = hashlib.sha256()
    for array in problem.classes, problem.sample_weight, *values:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _check_repeat(
    service: Service, model: StoredModel, earlier: traces.SegmentRecord, dataset: DatasetReference, target: str | None
) -> None:
    """Refuse a reused Idempotency-Key unless the rows are the same as in the earlier call.

    The digest covers encoded rows, so the new rows are encoded as the earlier ones were. Encoding drops unknown words,
    so the rows must also add the same features.
    """
    start, difference = start_of(service, model, earlier.version)
    is_same = _digest(dataset.encode(start.preprocessor, target, None).collect().problem.collect()) == earlier.digest
    if is_same and difference:
        novelty, _, _ = add_features(start.before, dataset.tables(), target, service.settings.limits)
        is_same = (novelty.growth.values, novelty.growth.indices) == (start.growth.values, start.growth.indices)
    if not is_same:
        message = "This Idempotency-Key was used for other rows. Give each batch its own."
        raise Invalid("idempotency_key_reused", message)
