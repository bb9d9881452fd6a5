"""Teaching a stored model new rows. Each call makes a new version, and adds a segment to the trace."""

import hashlib

import numpy as np
from sqlalchemy import Connection

from separatrix.errors import Invalid
from separatrix.learning.problem import Problem, Report
from separatrix.model.online import one_more_pass, online_state
from separatrix.model.training import Trained
from separatrix.runtime.locks import KeyedLocks
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import models, traces
from separatrix.workflows.dataset_reference import requested_dataset
from separatrix.workflows.models import ModelView, store_model, view
from separatrix.workflows.segments import NewSegment
from separatrix.workflows.uploads import LabelledData, Upload

# Calls in this process take turns. A call starts again if another process has stored a newer version meanwhile.
_turns = KeyedLocks()


def learn(
    service: Service, model: StoredModel, request: LabelledData, upload: Upload | None, key: str | None, report: Report
) -> ModelView:
    online_state(model)  # This refuses a model that cannot learn, before the data is read.
    dataset = requested_dataset(service, request, upload, model.preprocessor.expected)
    data = dataset.encode(model.preprocessor, request.target, None)
    collected = data.collect(report)
    digest = _digest(collected.problem.collect()) if key else None
    with _turns.hold(model.id):
        while True:
            with service.database.read() as tx:
                record = models.get(tx, model.id)
                is_repeat = _is_repeat(tx, model.id, key, digest)
            current = service.models.load(record)
            if is_repeat:
                return view(record, current.snapshot)
            snapshot, fit = one_more_pass(current, collected, report)
            segment = NewSegment(Trained(snapshot, fit, data.sizes), dataset.id, request.target, key, digest)
            with service.database.write(small=dataset.is_small) as tx:
                record = models.get(tx, model.id, lock=True)
                if record.version != current.version or _is_repeat(tx, model.id, key, digest):
                    continue
                dataset.store(tx)
                store_model(tx, snapshot, segment, previous=record)
            service.models.changed(model.id)
            return view(record, snapshot)


def _digest(problem: Problem) -> str:
    X = problem.X
    values = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
    digest = hashlib.sha256()
    for array in problem.classes, problem.sample_weight, *values:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _is_repeat(tx: Connection, id: str, key: str | None, digest: str | None) -> bool:
    earlier = traces.digest_of(tx, id, key) if key else None
    if earlier not in (None, digest):
        message = "This Idempotency-Key was used for other rows. Give each batch its own."
        raise Invalid("idempotency_key_reused", message)
    return earlier is not None
