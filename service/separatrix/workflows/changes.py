"""Changing a stored model's name, its threshold, or both at once."""

from contextlib import suppress
from typing import Self

from pydantic import model_validator
from sqlalchemy import Connection

from separatrix.common.errors import Refusal
from separatrix.common.schema import Flag, Schema
from separatrix.model.model import Model
from separatrix.runtime.registry import StoredModel, not_ready
from separatrix.runtime.service import Service
from separatrix.store import models
from separatrix.store.models import ModelRecord
from separatrix.store.versions import VersionRecord
from separatrix.validation.threshold import WantedThreshold
from separatrix.workflows.models import ModelSummary, ModelView, Name, show, store_model
from separatrix.workflows.prediction_metrics import forget_names
from separatrix.workflows.replacement import differences
from separatrix.workflows.thresholds import at_threshold


class ModelChange(Schema):
    """A field that is left out stays as it is.

    A name and a threshold in one request change together or not at all.
    """

    name: Name | None = None
    """null removes the name."""
    replace: Flag = False
    """Take the name from the model that has it.

    The answer warns of `columns_changed` if columns are added, dropped, reordered or of other types, of
    `classes_changed` for other classes or another positive class, and of `threshold_changed`. A model without a
    threshold counts as having 0.5.
    """
    threshold: WantedThreshold | None = None
    """A probability, a goal such as `{"recall": 0.8}`, or null for the default. It makes a new version.

    A model that was cross-validated here gets the figures that training with this threshold gives. For one that was
    imported, or trained by an earlier release, a goal is settled on `cross_validation.thresholds`. Its figures are then
    stated at the nearest hundredth, without `spans` and with the warning `validation_not_exact`, and are left out below
    0.01 and above 0.99. An import keeps its `training.accuracy`, with the warning `training_not_restated`.
    """

    @property
    def has_name(self) -> bool:
        return "name" in self.model_fields_set

    @property
    def has_threshold(self) -> bool:
        return "threshold" in self.model_fields_set

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.has_name or self.has_threshold):
            raise ValueError("give name, threshold or both")
        return self


def change_model(service: Service, reference: str, change: ModelChange) -> ModelView | ModelSummary:
    """Make the change in one transaction, so that a request by name always finds the old model or the new."""
    while True:
        latest, version = _next_version(service, reference, change) if change.has_threshold else (None, None)
        with service.database.write() as tx:
            models.hold_names(tx)
            record = models.get(tx, reference, lock=True)
            if latest and (record.id, record.version) != (latest.id, latest.version - 1):
                continue  # Meanwhile the name has moved, or another call has made a version.
            replaced = _rename(tx, record, change) if change.has_name else None
            if latest:
                store_model(tx, latest.snapshot, None, previous=record, version=version)
        break
    service.models.changed(record.id)
    forget_names()
    shown = show(service, record.id)
    if replaced and isinstance(shown, ModelView):
        with suppress(Refusal):  # The name has moved, even if the old model is unfinished or has just been deleted.
            found = differences(service.models.load(replaced).snapshot, service.models.load(record).snapshot)
            return shown.replaced(warnings=[*shown.warnings, *found])
    return shown


def _next_version(service: Service, reference: str, change: ModelChange) -> tuple[StoredModel, VersionRecord]:
    with service.database.read() as tx:
        record = models.get(tx, reference)
    model = service.models.load(record)
    return model.followed_by_whole(Model(at_threshold(service, record, model, change.threshold)))


def _rename(tx: Connection, record: ModelRecord, change: ModelChange) -> ModelRecord | None:
    """Give the model its name, and return the model that it was taken from."""
    holder = models.find(tx, change.name, lock=True) if change.name and change.replace else None
    replaced = holder if holder and holder.id != record.id else None
    if replaced:
        if record.status != "ready":
            raise not_ready(record)
        models.rename(tx, replaced.id, None, replaced.replaced_id)
    if change.name != record.name:
        models.rename(tx, record.id, change.name, replaced.id if replaced else None)
    return replaced
