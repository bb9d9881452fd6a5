"""Storing, importing, showing, listing and deleting models."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from separatrix.common.errors import StorageFull
from separatrix.common.schema import Label, Notice, Omissible, Schema
from separatrix.features.readers.base import Input
from separatrix.model.snapshot import (
    AlgorithmOrAuto,
    FeatureScaling,
    Hyperplane,
    Snapshot,
    Training,
    Trial,
    TypedOptions,
)
from separatrix.runtime.service import Service
from separatrix.store import models, pieces, versions
from separatrix.store.database import Database
from separatrix.store.models import ModelRecord, Status
from separatrix.store.schema import created_at, new_id
from separatrix.validation.figures import CrossValidation, CrossValidationSummary
from separatrix.workflows.segments import NewSegment

_IMPORTED = Notice(
    code="imported", message="This model came from a snapshot, which holds no trace and no training rows."
)


def _unlike_an_id(name: str) -> str:
    if name == "import" or (len(name) == 32 and not name.strip("0123456789abcdef")):
        raise ValueError("a name may not be 'import', nor look like an id")
    return name


Name = Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$"), AfterValidator(_unlike_an_id)]


class Failure(Schema):
    code: str
    detail: str


class Summary(Schema):
    """What a list shows of a model, stored apart so that listing reads no weights."""

    algorithm: AlgorithmOrAuto
    target: str | None = None
    cross_validation: Omissible[CrossValidationSummary] = None
    """The accuracy to expect on new rows. That in `training` is for rows that the model has seen."""
    training: Training | None = None
    learned: Omissible[bool] = None
    """From version 2 on: whether `/learn` made any version, and not only changes of threshold."""
    error: Omissible[Failure] = None

    def stored(self) -> bytes:
        return self.model_dump_json().encode()


class ModelSummary(Summary):
    id: str
    name: str | None
    version: int
    status: Status
    progress: float
    """From 0 to 1, as a share of the most that the fit may do. It can end sooner."""
    created_at: datetime
    dataset_id: str | None
    replaced_id: str | None = None
    """The model that this one took its name from. Renaming this one clears it."""


class ModelView(ModelSummary):
    long_fields = ("columns", "features")

    options: TypedOptions
    """Every option, as resolved."""
    request: dict[str, Any] | None
    """The fields of `POST /models` as they were sent, without the data and the name. Null if they were not stored.

    They include options for reading, and nothing that was chosen automatically. Send them with the same data to get the
    same model. Snapshots and later versions keep them.
    """
    time_column: str | None
    """The column that says when each row arose, as named or as found.

    It is looked for if the model is validated or has curves, and has 100 rows or more. A date must be 95% filled, and
    may be an ignored column. A date of birth is never taken.
    """
    classes: list[Label]
    columns: list[Input]
    """The values that a prediction needs, in order."""
    features: list[str]
    """The names of the weights."""
    scaling: FeatureScaling | None
    hyperplanes: list[Hyperplane]
    threshold: Omissible[float] = None
    """A row gets the positive class if that has at least this probability."""
    selection: Omissible[list[Trial]] = None
    """The candidates, if `auto` chose the algorithm."""
    cross_validation: Omissible[CrossValidation] = None
    """What to expect on new rows. `auto` always gives it, and other algorithms do with `cross_validate`."""
    warnings: list[Notice]


def store_model(
    tx: Connection,
    snapshot: Snapshot,
    segment: NewSegment | None,
    *,
    name: str | None = None,
    previous: ModelRecord | None = None,
    version: versions.VersionRecord | None = None,
) -> ModelRecord:
    """Store a new model under this `name`, or else the version that follows `previous`. An import has no segment.

    If `version` is given, as it is for every later version, that record is stored instead of the whole snapshot.
    """
    learned = None
    if snapshot.version > 1:
        learned = not previous or bool(segment or summary(previous).learned)
    brief = Summary(
        algorithm=snapshot.algorithm,
        target=snapshot.preprocessor.target,
        cross_validation=snapshot.cross_validation,
        training=snapshot.training,
        learned=learned,
    )
    changes: dict[str, Any] = {"version": snapshot.version, "summary": brief.stored(), "status": "ready", "progress": 1}
    if previous:
        record = replace(previous, **changes)
        models.change(tx, record.id, **changes)
    else:
        record = ModelRecord(new_id(), name, dataset_id=segment.dataset_id if segment else None, **changes)
        models.add(tx, record)
    if version:
        versions.add(tx, record.id, version)
    else:
        pieces.put(tx, record.id, "snapshot", pieces.split(snapshot.json_bytes()))
    if segment:
        segment.append(tx, record.id)
        if segment.trained.held_out:
            pieces.put(tx, record.id, "held_out", pieces.split(segment.trained.held_out.packed()))
    return record


def mark_failed(tx: Connection, record: ModelRecord, failure: Failure, **changes: object) -> None:
    brief = Summary.model_validate_json(record.summary).model_copy(update={"error": failure})
    models.change(tx, record.id, status="failed", summary=brief.stored(), **changes)


def import_model(service: Service, snapshot: Snapshot, name: str | None) -> ModelView:
    service.settings.check("max_classes", len(snapshot.preprocessor.classes), "Classes in the snapshot")
    snapshot.preprocessor.check_size(service.settings)
    with service.database.write() as tx:
        record = store_model(tx, snapshot, None, name=name)
    return view(record, snapshot)


def summary(record: ModelRecord) -> ModelSummary:
    brief = dict(Summary.model_validate_json(record.summary))
    if brief["learned"] is None and record.version > 1:  # An earlier release made versions only by learning.
        brief["learned"] = True
    return ModelSummary(
        **brief,
        id=record.id,
        name=record.name,
        version=record.version,
        status=record.status,
        progress=record.progress,
        created_at=created_at(record.id),
        dataset_id=record.dataset_id,
        replaced_id=record.replaced_id,
    )


def view(record: ModelRecord, snapshot: Snapshot) -> ModelView:
    feature_map = snapshot.preprocessor.feature_map
    fields: dict[str, Any] = dict(summary(record)) | {
        "version": snapshot.version,
        "training": snapshot.training,
        "cross_validation": snapshot.cross_validation,
    }
    return ModelView.model_construct(  # The fields are already validated, and may have a million entries.
        **fields,
        options=snapshot.options,
        request=snapshot.request,
        time_column=snapshot.preprocessor.time_column,
        classes=snapshot.preprocessor.classes,
        columns=feature_map.inputs,
        features=feature_map.features,
        scaling=snapshot.scaling,
        hyperplanes=snapshot.hyperplanes,
        threshold=snapshot.threshold,
        selection=snapshot.selection,
        warnings=snapshot.warnings if record.dataset_id else [*snapshot.warnings, _IMPORTED],
    )


def show(service: Service, reference: str) -> ModelView | ModelSummary:
    with service.database.read() as tx:
        record = models.get(tx, reference)
    return view(record, service.models.load(record).snapshot) if record.status == "ready" else summary(record)


def summaries(database: Database, after: str | None, limit: int) -> list[ModelSummary]:
    with database.read() as tx:
        return [summary(record) for record in models.page(tx, after, limit)]


def delete(service: Service, reference: str) -> None:
    try:
        _delete_at_once(service, reference)
    except StorageFull:
        _delete_in_steps(service, reference)


def _delete_at_once(service: Service, reference: str) -> None:
    with service.database.write(deleting=True) as tx:
        gone = models.remove(tx, reference)
    service.models.changed(gone[0])
    service.data.forget(gone)
    service.job_news.set()


def _delete_in_steps(service: Service, reference: str) -> None:
    """Delete a model in small transactions, for a disk too full for one. Meanwhile its status is `failed`."""
    with service.database.write(deleting=True) as tx:
        record = models.get(tx, reference, lock=True)
        failure = Failure(code="partly_deleted", detail="Deleting this model has begun. Delete it again to finish.")
        # The new version stops a `/learn` that is under way from adding to it.
        mark_failed(tx, record, failure, version=record.version + 1)
    service.models.changed(record.id)
    gone: list[str] | None = []
    while gone is not None:
        service.data.forget(gone)
        with service.database.write(deleting=True) as tx:
            gone = models.remove_some(tx, record.id, rows=16)
    _delete_at_once(service, record.id)
