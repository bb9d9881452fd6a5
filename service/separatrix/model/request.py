"""The training fields that a model keeps, so that it can be trained again as it was."""

from typing import Any

from separatrix.common.schema import Label, Schema
from separatrix.features.labels import positions_in
from separatrix.model.snapshot import Snapshot


def as_sent(**fields: Any) -> dict[str, Any]:
    """Return validated fields as JSON values, without the defaults that validation filled in.

    >>> from separatrix.learning.options import AutoOptions
    >>> as_sent(options=AutoOptions(seed=0), threshold=None)
    {'options': {'seed': 0}}
    """
    return {
        name: value.model_dump(mode="json", exclude_unset=True) if isinstance(value, Schema) else value
        for name, value in fields.items()
        if value is not None
    }


def with_request(snapshot: Snapshot, fields: dict[str, Any]) -> Snapshot:
    """Return the snapshot with this request. Its labels are spelt as the classes are, since a form has only text."""
    classes = snapshot.preprocessor.classes
    request = dict(fields)
    if "classes" in fields:
        request["classes"] = _spelt_as(classes, fields["classes"])
    if "positive_label" in fields:
        [request["positive_label"]] = _spelt_as(classes, [fields["positive_label"]])
    return snapshot.replaced(request=request)


def _spelt_as(classes: list[Label], labels: list[Label]) -> list[Label]:
    return [label if at < 0 else classes[at] for label, at in zip(labels, positions_in(classes, labels), strict=True)]
