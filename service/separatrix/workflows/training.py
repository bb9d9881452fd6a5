"""Training a model while the client waits. `jobs.py` does the same in the background."""

from pydantic import Field

from separatrix.features.columns import Selection
from separatrix.learning.problem import Report
from separatrix.model import training
from separatrix.model.probabilities import check_threshold_applies
from separatrix.model.snapshot import AlgorithmOrAuto, TypedOptions
from separatrix.model.threshold import WantedThreshold
from separatrix.model.training import Trained
from separatrix.runtime.service import Service
from separatrix.store import models
from separatrix.workflows.dataset_reference import DatasetReference, requested_dataset
from separatrix.workflows.models import ModelView, Name, store_model, view
from separatrix.workflows.segments import NewSegment
from separatrix.workflows.uploads import LabelledData, Upload


class TrainRequest(Selection, LabelledData):
    name: Name | None = None
    """Works wherever the model's id does."""
    algorithm: AlgorithmOrAuto = "auto"
    options: TypedOptions = Field(default_factory=dict, validate_default=True)
    cross_validate: bool = False
    """Give a named algorithm the `cross_validation` that `auto` always has."""
    threshold: WantedThreshold | None = None
    """For a logistic model of two classes: a probability, or a goal such as `{"recall": 0.8}`."""


def train(service: Service, request: TrainRequest, upload: Upload | None, report: Report) -> ModelView:
    """The dataset, the model and its trace are stored together, or not at all."""
    dataset = admit(service, request, upload)
    trained = fitted(request, dataset, report)
    report(1.0)
    with service.database.write() as tx:
        dataset.store(tx)
        record = store_model(tx, trained.snapshot, NewSegment(trained, dataset.id), name=request.name)
    return view(record, trained.snapshot)


def admit(service: Service, request: TrainRequest, upload: Upload | None) -> DatasetReference:
    """The name is checked again when it is stored. Checking it now spares a long fit that is bound to be refused."""
    if request.threshold is not None:
        check_threshold_applies(request.algorithm)
    if request.name:
        with service.database.read() as tx:
            if models.find(tx, request.name):
                raise models.name_in_use(request.name)
    return requested_dataset(service, request, upload)


def fitted(request: TrainRequest, dataset: DatasetReference, report: Report) -> Trained:
    data = dataset.prepare(request, report)
    return training.train(
        data,
        dataset.tables(report),
        request.algorithm,
        request.options,
        dataset.executor,
        report,
        cross_validate=request.cross_validate,
        group_column=request.group_column,
        threshold=request.threshold,
    )
