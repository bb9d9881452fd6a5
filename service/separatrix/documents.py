"""JSON from outside, parsed under a limit on nesting, with errors that say where."""

import re
from typing import Any

import numpy as np
import orjson

from separatrix.errors import Invalid
from separatrix.limits import Limits

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?|[\[\]{},]')
_LONGEST_PATH_SEARCH = 1 << 20


def parse_json(data: bytes, limits: Limits, what: str, first_line: int = 1) -> Any:
    if len(data) > 2 * limits.max_nesting:
        limits.check("max_nesting", _depth(data, limits.max_nesting), f"Levels of nesting in {what}", "Flatten it")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        path = _path(error.doc[: error.pos]) if error.pos < _LONGEST_PATH_SEARCH else ""
        raise Invalid(
            "invalid_json",
            f"Could not read {what} as JSON{path and f' at {path}'} (line {first_line + error.lineno - 1}, column "
            f"{error.colno}): {error.msg}. JSON must be UTF-8 text, and its numbers finite: no NaN or Infinity.",
        ) from None


def parsed_bytes(data: bytes) -> int:
    """About how much memory `parse_json` takes at its peak."""
    return 4 * len(data) + 70 * data.count(b",") + 90 * data.count(b"[") + 200 * data.count(b"{")


def _depth(data: bytes, harmless: int) -> int:
    """How deep the brackets go, or an upper bound if that is `harmless` or less."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(None, _NOT_STRUCTURE)
    if len(marks) <= harmless:
        return len(marks)
    codes = np.frombuffer(marks, np.uint8)
    outside = codes[~np.logical_xor.accumulate(codes == ord('"')) & (codes != ord('"'))]
    # Bit 1 is set in [ and {, and clear in ] and }.
    return int(np.cumsum((outside & 2).view(np.int8) - 1, dtype=np.int32).max(initial=0))


def _path(before: str) -> str:
    """
    >>> _path('{"dataset": {"y": [1], "x": [[1, 2], [3, ')
    'dataset.x[1][1]'
    """
    stack: list[int | str] = []
    for token in _TOKEN.finditer(before):
        if token[0] in "[{":
            stack.append(0 if token[0] == "[" else "")
        elif stack and token[0] in "]}":
            stack.pop()
        elif stack and token[2]:
            stack[-1] = token[1][:60]
        elif stack and token[0] == "," and isinstance(stack[-1], int):
            stack[-1] += 1
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in stack).strip(".")
