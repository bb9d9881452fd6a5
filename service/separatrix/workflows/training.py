"""Training a model while the client waits. `jobs.py` does the same in the background."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from separatrix.common.errors import Invalid, quoted
from separatrix.learning.problem import Report
from separatrix.model import training
from separatrix.model.request import as_sent, with_request
from separatrix.model.snapshot import AlgorithmOrAuto, TypedOptions
from separatrix.model.training import Trained
from separatrix.runtime.service import Service
from separatrix.store import models
from separatrix.tables.table import ReadOptions
from separatrix.validation.probabilities import check_threshold_applies
from separatrix.validation.threshold import WantedThreshold
from separatrix.workflows.dataset_reference import DatasetReference, requested_dataset
from separatrix.workflows.idempotency import TrainingKey
from separatrix.workflows.like import Like
from separatrix.workflows.models import ModelSummary, Name, show, store_model, view
from separatrix.workflows.segments import NewSegment
from separatrix.workflows.uploads import TrainingData, Upload


class TrainRequest(ReadOptions, TrainingData):
    """What to train. Without a file, options for reading one must be those that the dataset was read with."""

    name: Name | None = None
    """Works wherever the model's id does."""
    like: Like = None
    algorithm: AlgorithmOrAuto = "auto"
    options: TypedOptions = Field(default_factory=dict, validate_default=True)
    cross_validate: bool = False
    """Give a named algorithm the `cross_validation` that `auto` always has."""
    threshold: WantedThreshold | None = None
    """For a logistic model of two classes: a probability, or a goal such as `{"recall": 0.8}`."""

    def kept(self, upload: Upload | None) -> dict[str, Any]:
        """Return the fields that the model keeps as its `request`."""
        names = self.model_fields_set - {"dataset", "dataset_id", "name"}
        if self.dataset and self.dataset.matrix is None:
            names.discard("target")  # Validation has made up a name for the labels.
        fields = {name: value for name, value in self if name in names}
        return as_sent(**fields | dict(upload.options if upload else {}))


def train(
    service: Service, request: TrainRequest, upload: Upload | None, key: TrainingKey, report: Report
) -> ModelSummary:
    """Train a model. It enters the store with its dataset and its trace in one transaction."""
    if earlier := earlier_model(service, request, key):
        return show(service, earlier)
    with admit(service, request, upload).storing() as dataset:
        if upload:
            upload.file.close()  # The table has been read, and the fit can use the memory.
        trained = fitted(request, request.kept(upload), dataset, report)
        dataset.wait()
        report(1.0)
        with service.database.write() as tx:
            earlier = key.earlier(tx, lock=True)
            if not earlier:
                dataset.store(tx)
                record = store_model(tx, trained.snapshot, NewSegment(trained, dataset.id), name=request.name)
                key.store(tx, record.id)
    return show(service, earlier) if earlier else view(record, trained.snapshot)


def earlier_model(service: Service, request: TrainRequest, key: TrainingKey) -> str | None:
    """Return the id of the model that this request has made already, or else check that its name is free.

    Both are checked again when the model is stored. Checking now spares a long fit that would be thrown away.
    """
    if not (request.name or key.key):
        return None
    with service.database.read() as tx:
        # The name is read first. If a duplicate of this request has just taken the name, its key is then found too.
        holder = models.find(tx, request.name) if request.name else None
        earlier = key.earlier(tx)
    if holder and not earlier:
        raise models.name_in_use(request.name)
    return earlier


def admit(service: Service, request: TrainRequest, upload: Upload | None) -> DatasetReference:
    if request.threshold is not None:
        check_threshold_applies(request.algorithm)
    dataset = requested_dataset(service, request, upload)
    _check_reading(request, dataset)
    return dataset


def _check_reading(request: ReadOptions, dataset: DatasetReference) -> None:
    """Let a model's `request` be sent again with its dataset, but refuse an option that would have no effect."""
    options = request.model_dump(include=set(ReadOptions.model_fields), exclude_none=True)
    if not options:
        return
    table = next(iter(dataset.tables()))
    for name, value in options.items():
        if value not in (getattr(table.overrides, name), getattr(table.reading, name)):
            message = f"The dataset was not read with {name} {quoted(value)}. Send the file with it, or leave it out."
            raise Invalid("invalid_request", message)


def fitted(request: TrainRequest, kept: dict[str, Any] | None, dataset: DatasetReference, report: Report) -> Trained:
    """Train a model, which keeps `kept` as its request."""
    data = dataset.prepare(request, training.reads_dates_as_written(request.options), report)
    trained = training.train(
        data,
        dataset.tables(report),
        request.algorithm,
        request.options,
        dataset.executor,
        report,
        cross_validate=request.cross_validate,
        group_column=request.group_column,
        heeds_time=request.time_column is not False,
        positive_label=request.positive_label,
        threshold=request.threshold,
    )
    return trained if kept is None else replace(trained, snapshot=with_request(trained.snapshot, kept))
