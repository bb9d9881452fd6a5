"""The log: a line of JSON for each event, on standard error. It never holds names, labels or values from users."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import orjson


def event(name: str, level: str = "info", **fields: object) -> None:
    write(line(name, level, **fields))


def line(name: str, level: str = "info", **fields: object) -> bytes:
    return orjson.dumps({"time": datetime.now(UTC), "level": level, "event": name, **fields}) + b"\n"


def write(lines: bytes) -> None:
    with suppress(OSError):  # A log on a full disk must not stop the service.
        sys.stderr.write(lines.decode())


def failure(name: str, error: BaseException, **fields: object) -> None:
    """Log the exception's type and stack. Its message may quote the data, and is left out."""
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    event(name, "error", error=type(error).__qualname__, stack=stack, **fields)


class Bridge(logging.Handler):
    """This handler writes the log records of libraries as our lines of JSON."""

    def emit(self, record: logging.LogRecord) -> None:
        event(record.name, record.levelname.lower(), message=record.getMessage())


CONFIGURATION = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"bridge": {"()": "separatrix.common.logs.Bridge"}},
    "root": {"handlers": ["bridge"], "level": "WARNING"},
    "loggers": {"uvicorn.error": {"level": "INFO"}},
}
