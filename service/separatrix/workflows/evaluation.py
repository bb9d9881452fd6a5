"""Evaluating a stored model on labelled data."""

from separatrix.model import evaluation
from separatrix.runtime.monitoring import PREDICTIONS
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.validation.figures import Metrics
from separatrix.workflows.dataset_reference import requested_dataset
from separatrix.workflows.uploads import LabelledData, Upload


class Evaluation(Metrics):
    model_id: str
    version: int


def evaluate(
    service: Service, model: StoredModel, request: LabelledData, upload: Upload | None, threshold: float | None = None
) -> Evaluation:
    dataset = requested_dataset(service, request, upload, model.preprocessor.expected)
    metrics = evaluation.evaluate(model, dataset.tables(), service.settings, request.target, threshold)
    PREDICTIONS.inc(metrics.rows)
    return Evaluation(**dict(metrics), model_id=model.id, version=model.version)
