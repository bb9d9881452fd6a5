"""Answers as text for a terminal. Results go to standard output, and everything else to standard error."""

from separatrix.cli.display.drifting import drift
from separatrix.cli.display.figures import evaluation
from separatrix.cli.display.rows import predictions, trace
from separatrix.cli.display.terminal import LONGEST_VECTOR, complain, document, indented, progress, raw, warn
from separatrix.cli.display.terms import effects, shapes
from separatrix.cli.display.trained import learned, model, models, new_threshold, renamed

__all__ = [
    "LONGEST_VECTOR",
    "complain",
    "document",
    "drift",
    "effects",
    "evaluation",
    "indented",
    "learned",
    "model",
    "models",
    "new_threshold",
    "predictions",
    "progress",
    "raw",
    "renamed",
    "shapes",
    "trace",
    "warn",
]
