"""Answers as text for a terminal. Results go to standard output, and everything else to standard error."""

from separatrix.cli.display.figures import evaluation
from separatrix.cli.display.rows import predictions, trace
from separatrix.cli.display.terminal import LONGEST_VECTOR, complain, document, progress, raw, warn
from separatrix.cli.display.terms import effects, shapes
from separatrix.cli.display.trained import learned, model, models, rolled_back

__all__ = [
    "LONGEST_VECTOR",
    "complain",
    "document",
    "effects",
    "evaluation",
    "learned",
    "model",
    "models",
    "predictions",
    "progress",
    "raw",
    "rolled_back",
    "shapes",
    "trace",
    "warn",
]
