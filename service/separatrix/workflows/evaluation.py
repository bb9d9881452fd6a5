"""Evaluating a stored model on labelled data."""

from separatrix.common.schema import Omissible
from separatrix.model import evaluation
from separatrix.model.evaluation import Review, RivalMetrics
from separatrix.model.rival import Rival, rival_blamed
from separatrix.runtime.monitoring import PREDICTIONS
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.validation.comparison import matched_classes
from separatrix.workflows.dataset_reference import requested_dataset
from separatrix.workflows.uploads import LabelledData, Upload


class Against(RivalMetrics):
    """The other model's figures on the same rows, for this model's classes and positive class."""

    id: str
    version: int


class Evaluation(Review):
    against: Omissible[Against] = None
    model_id: str
    version: int


def evaluate(
    service: Service,
    model: StoredModel,
    request: LabelledData,
    upload: Upload | None,
    threshold: float | None = None,
    by: str | None = None,
    against: str | None = None,
) -> Evaluation:
    other = None if against is None else service.models.get(against)
    dataset = requested_dataset(service, request, upload, model.preprocessor.expected)
    rival = _rival(service, model, other, request, upload) if other else None
    review = evaluation.evaluate(model, dataset.tables(), service.settings, request.target, threshold, by, rival)
    PREDICTIONS.inc(review.rows)
    fields = dict(review)
    if other and review.against:
        fields["against"] = Against(**dict(review.against), id=other.id, version=other.version)
    return Evaluation(**fields, model_id=model.id, version=model.version)


def _rival(
    service: Service, model: StoredModel, other: StoredModel, request: LabelledData, upload: Upload | None
) -> Rival:
    """Read a file again for the other model, which may keep as text what this one takes for a number or a gap."""
    positions = matched_classes(model.preprocessor, other.preprocessor)
    expected = other.preprocessor.expected
    inline = request.dataset
    # Lists without names are in the order of this model's columns, so the other one must not name them anew.
    is_named = upload or (inline and (inline.feature_names or all(type(row) is dict for row in inline.x)))
    if not is_named or expected == model.preprocessor.expected:
        return Rival(other, positions)
    with rival_blamed():
        return Rival(other, positions, request.sent(service.settings, upload, expected))
