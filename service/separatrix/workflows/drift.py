"""Comparing new rows with a stored model's training rows."""

from separatrix.features.encoded import Encoded
from separatrix.model.drift.comparison import Drift, drift_of
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.explanations import with_summary


class ModelDrift(Drift):
    model_id: str
    version: int


def drift(service: Service, model: StoredModel, encoded: Encoded) -> ModelDrift:
    scores = encoded.height * model.scores_per_row
    service.settings.check("max_scores", scores, "Rows times classes", "Send fewer rows at a time")
    found = drift_of(with_summary(service, model), encoded)
    return ModelDrift(**dict(found), model_id=model.id, version=model.version)
