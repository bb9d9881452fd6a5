"""A snapshot from elsewhere becomes a model here."""

from separatrix.model.snapshot import Snapshot
from separatrix.runtime.service import Service
from separatrix.store import models
from separatrix.store.models import ModelRecord
from separatrix.store.schema import new_id
from separatrix.workflows.models import ModelView, gist_of, store_snapshot, view


def import_model(service: Service, snapshot: Snapshot, name: str | None) -> ModelView:
    service.settings.check("max_classes", len(snapshot.preprocessor.classes), "Classes in the snapshot")
    snapshot.preprocessor.check_size(service.settings)
    record = ModelRecord(new_id(), name, snapshot.version, None, gist_of(snapshot))
    with service.database.write() as tx:
        models.add(tx, record)
        store_snapshot(tx, record.id, snapshot)
    return view(record, snapshot)
