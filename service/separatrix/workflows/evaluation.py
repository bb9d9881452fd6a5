"""A model's predictions against known labels."""

import numpy as np

from separatrix.features.feature_map import Encoded
from separatrix.features.preprocessor import no_rows
from separatrix.learning.metrics import confusion, roc_auc
from separatrix.model.model import Model
from separatrix.runtime.service import Service
from separatrix.schema import Label, Notice, Schema
from separatrix.tables.appending import of_parts
from separatrix.workflows.batch import Batch
from separatrix.workflows.prediction import score
from separatrix.workflows.uploads import LabelledData, Upload


class ClassReport(Schema):
    label: Label
    rows: int
    precision: float | None
    """Null if the class was never predicted."""
    recall: float | None
    """Null if the data has no row of the class."""
    f1: float | None


class Evaluation(Schema):
    model_id: str
    version: int
    rows: int
    accuracy: float
    baseline: float
    """The accuracy of always answering this data's most common class."""
    roc_auc: float | None
    """For two classes, if both are in the data."""
    classes: list[Label]
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted one."""
    per_class: list[ClassReport]
    warnings: list[Notice]


def evaluate(service: Service, model: Model, request: LabelledData, upload: Upload | None) -> Evaluation:
    preprocessor = model.preprocessor
    batch = Batch.of(service, request.sent(service, upload, preprocessor.expected), request.dataset_id)
    by_part, warnings = [], []
    for table in batch.tables(service):
        examples = preprocessor.examples(table, service.settings, request.target, weighted=False)
        decisions = score(model, Encoded(examples.X, [])).decisions
        by_part.append((examples.classes, decisions.classes, decisions.scores))
        warnings.append(examples.warnings)
    classes, predictions, scores = map(np.concatenate, zip(*by_part, strict=True))
    if not len(classes):
        raise no_rows(preprocessor.target)
    counts = confusion(classes, predictions, len(preprocessor.classes))
    right, actual, predicted = counts.diagonal().tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist()
    return Evaluation(
        model_id=model.id,
        version=model.version,
        rows=sum(actual),
        accuracy=sum(right) / sum(actual),
        baseline=max(actual) / sum(actual),
        roc_auc=roc_auc(classes == preprocessor.positive, scores) if len(right) == 2 else None,
        classes=preprocessor.classes,
        confusion=counts.tolist(),
        per_class=[
            ClassReport(label=label, rows=a, precision=_share(r, p), recall=_share(r, a), f1=_share(2 * r, a + p))
            for label, r, a, p in zip(preprocessor.classes, right, actual, predicted, strict=True)
        ],
        warnings=of_parts(warnings) if batch.parts else warnings[0],
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
