"""/algorithms: what can be trained, with the schemas that a form can be built from."""

from typing import Any

from fastapi import APIRouter

from separatrix.common.schema import Schema
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.model.snapshot import OPTIONS

router = APIRouter(tags=["Models"])

_AUTO = "Logistic regression, with the curves and pairs of columns that cross-validation supports."


class AlgorithmInfo(Schema):
    name: str
    summary: str
    online: bool
    """Whether it takes /learn."""
    options: dict[str, Any]
    """A JSON Schema."""


@router.get("/algorithms", summary="List the algorithms and their options")
def list_algorithms() -> list[AlgorithmInfo]:
    return [
        AlgorithmInfo(
            name=name,
            summary=ALGORITHMS[name].summary if name in ALGORITHMS else _AUTO,
            online=name not in ALGORITHMS or ALGORITHMS[name].online,
            options=options.model_json_schema(),
        )
        for name, options in OPTIONS.items()
    ]
