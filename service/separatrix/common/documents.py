"""Parsing of untrusted JSON, with a limit on nesting and errors that give the location."""

import gc
from typing import Any

import orjson
from pydantic_core import from_json

from separatrix.common.errors import Invalid
from separatrix.limits import Limits

_LONGEST_PATH_SEARCH = 1 << 20
_PARSER_DEPTH = 1024  # orjson refuses to parse deeper than this.


def parse_json(data: bytes, limits: Limits, what: str, first_line: int = 1) -> Any:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg:
            _check_nesting(_PARSER_DEPTH, limits, what)
        path = _path(error.doc[: error.pos]) if error.pos < _LONGEST_PATH_SEARCH else ""
        raise Invalid(
            "invalid_json",
            f"Could not read {what} as JSON{path and f' at {path}'} (line {first_line + error.lineno - 1}, column "
            f"{error.colno}): {error.msg}. JSON must be UTF-8 text, and its numbers finite: no NaN or Infinity.",
        ) from None
    return within_nesting(document, len(data), limits, what)


def within_nesting(document: Any, nbytes: int, limits: Limits, what: str) -> Any:
    """Return a document that was parsed from `nbytes` of JSON, unless it is nested too deeply."""
    if nbytes > 2 * limits.max_nesting:
        _check_nesting(_depth(document), limits, what)
    return document


def parsed_bytes(data: bytes) -> int:
    """Estimate how much memory `parse_json` takes at its peak."""
    return 4 * len(data) + 70 * data.count(b",") + 90 * data.count(b"[") + 200 * data.count(b"{")


def _check_nesting(depth: int, limits: Limits, what: str) -> None:
    limits.check("max_nesting", depth, f"Levels of nesting in {what}", "Flatten it")


def _depth(document: Any) -> int:
    """Return how many lists and objects enclose the deepest value.

    >>> _depth(1), _depth({"x": [[1, 2], [3]]})
    (0, 3)
    """
    depth = 0
    level = [document]
    while level := gc.get_referents(*level):  # This lists what the containers hold, far faster than a loop.
        depth += 1
    return depth


def _path(before: str) -> str:
    """Return the path of the value that comes next after `before`, which is the start of a document.

    >>> _path('{"dataset": {"y": [1], "x": [[1, 2], [3, ')
    'dataset.x[1][1]'
    """
    try:
        value = from_json(before + "null", allow_partial="trailing-strings")
    except ValueError:
        return ""
    path = ""
    while value and isinstance(value, list | dict):
        last = len(value) - 1 if isinstance(value, list) else next(reversed(value))
        path += f"[{last}]" if isinstance(last, int) else f".{last[:60]}"
        value = value[last]
    return path.strip(".")
