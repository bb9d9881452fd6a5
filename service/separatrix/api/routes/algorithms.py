"""/algorithms: what can be trained, with the schemas that a form can be built from."""

from typing import Any

from fastapi import APIRouter

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.model.snapshot import OPTIONS
from separatrix.schema import Schema

router = APIRouter(tags=["Models"])

_AUTO = "Cross-validates the algorithms for noisy data, and keeps the best."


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
            online=name in ALGORITHMS and ALGORITHMS[name].online,
            options=options.model_json_schema(),
        )
        for name, options in OPTIONS.items()
    ]
