"""A stored model's report."""

from separatrix.common.errors import Conflict
from separatrix.common.schema import Label
from separatrix.export.report.document import Identity, to_html
from separatrix.export.report.panels import MOST_CLASSES, terms_per_class
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.effects import Effects
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import models, traces
from separatrix.store.schema import created_at
from separatrix.workflows.explanations import effects


def report(service: Service, model: StoredModel, label: Label | None) -> str:
    """Return the report as HTML. With a `label`, only that class's effects are drawn, so more of them fit."""
    planes = range(len(model.snapshot.hyperplanes))[:MOST_CLASSES] if label is None else [model.plane(label)]
    with service.database.read() as tx:
        record = models.get(tx, model.id)
        is_imported = record.dataset_id is None
        has_learned = model.version > 1 and (is_imported or traces.has_learned(tx, model.id))
    identity = Identity(model.id, record.name, created_at(model.id), is_imported, has_learned)
    return to_html(model, identity, _effects(service, model, list(planes)))


def _effects(service: Service, model: StoredModel, planes: list[int]) -> list[Effects]:
    if not isinstance(model.boundary, Hyperplanes):
        return []
    try:
        return [effects(service, model, k, detailed=terms_per_class(len(planes))) for k in planes]
    except Conflict:  # The model has neither statistics nor rows, and the report says so.
        return []
