"""One more pass of an online algorithm, over a new batch. Nothing here reads the model's history."""

import hashlib
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from separatrix.errors import Invalid, TooLarge, listed
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, fit
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget
from separatrix.model.dataset import Prepared
from separatrix.model.model import Model
from separatrix.model.results import snapshot_of
from separatrix.model.snapshot import Snapshot
from separatrix.runtime.locks import KeyedLocks
from separatrix.runtime.service import Service
from separatrix.store import models, traces
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Divided
from separatrix.workflows.models import ModelView, gist_of, view
from separatrix.workflows.preparation import encode
from separatrix.workflows.segments import Origin, Trained
from separatrix.workflows.uploads import LabelledData, Upload

# Calls in this process take turns. Between processes, one that finds a newer version starts again.
_turns = KeyedLocks()


def learn(
    service: Service, model: Model, request: LabelledData, upload: Upload | None, key: str | None, report: Report
) -> ModelView:
    if not model.snapshot.state:
        online = listed(name for name, algorithm in ALGORITHMS.items() if algorithm.online)
        raise Invalid("not_online", f"{model.snapshot.algorithm} cannot go on with new rows. These can: {online}.")
    batch = Batch.of(service, request.sent(service, upload, model.preprocessor.expected), request.dataset_id)
    data = encode(service, batch, model.preprocessor, request.target)
    prepared, census = data.whole(report), data.census if isinstance(data, Divided) else None
    origin = Origin(request.target, key, _digest(prepared) if key else None, census)
    with _turns.hold(model.id):
        while True:
            with service.database.read() as tx:
                record, repeated = models.get(tx, model.id), _is_repeat(tx, model.id, origin)
            current = service.models.load(record)
            if repeated:
                return view(record, current.snapshot)
            result, snapshot = _go_on(service, current, prepared, report)
            with service.database.write(small=batch.is_small) as tx:
                if models.get(tx, model.id, lock=True).version != current.version or _is_repeat(tx, model.id, origin):
                    continue
                batch.store(tx)
                models.change(tx, model.id, version=snapshot.version, summary=gist_of(snapshot))
                Trained(result, snapshot, origin).store(tx, model.id, batch.id)
            service.models.changed(model.id)
            return view(record, snapshot)


def _digest(prepared: Prepared) -> str:
    examples, digest = prepared.examples, hashlib.sha256()
    X = examples.X
    for array in (
        examples.classes,
        examples.weights,
        *([X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]),
    ):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _is_repeat(tx: Connection, id: str, origin: Origin) -> bool:
    earlier = traces.digest_of(tx, id, origin.key) if origin.key else None
    if earlier not in (None, origin.digest):
        raise Invalid(
            "idempotency_key_reused", "This Idempotency-Key was used for other rows. Give each batch its own."
        )
    return earlier is not None


def _go_on(service: Service, model: Model, prepared: Prepared, report: Report) -> tuple[Fit, Snapshot]:
    before, limits = model.snapshot, service.settings
    assert before.state
    assert isinstance(model.boundary, Hyperplanes)
    W = model.scaling.to_training(model.boundary.W) if model.scaling else model.boundary.W
    resume = {"w": W} | {name: np.array(value) for name, value in before.state if value is not None}
    one_pass, budget = (
        before.options.model_copy(update={"max_epochs": 1}),
        Budget(limits.max_fit_seconds, limits.max_trace_bytes, report),
    )
    result = fit(before.algorithm, one_pass, replace(prepared.problem, resume=resume), budget, model.scaling)
    if {"time_limit", "trace_limit"} & set(result.run.stops):
        raise TooLarge(
            "too_large", f"The pass reached its {result.stop}, so nothing was learned. Send smaller batches."
        )
    report(1.0)
    after, epochs = snapshot_of(result, prepared), before.state.epochs + 1
    totals = {"epochs": epochs, "updates": before.training.updates + after.training.updates}
    changes = {
        "version": before.version + 1,
        "options": result.options.model_copy(update=before.options.model_dump(include={"max_epochs"})),
        "hyperplanes": [plane.model_copy(update={"epochs": epochs}) for plane in after.hyperplanes],
        "training": after.training.model_copy(update=totals),
        "warnings": [*prepared.examples.warnings, *(each for each in after.warnings if each.code == "diverged")],
    }
    return result, after.model_copy(update=changes)
