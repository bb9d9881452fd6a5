"""Figures for a report. Importing this package loads matplotlib, so it is imported on first use."""

import io
import warnings
from typing import Literal

from matplotlib.figure import Figure

from separatrix.common.errors import Invalid, listed
from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.learning.fit import overflow_refused
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.plots import boundary, effects, learning, validation, weights

_OF_TRAINING = {"boundary": boundary.draw, "learning": learning.draw, "weights": weights.draw}
_OF_VALIDATION = {
    "roc": validation.draw_roc,
    "precision_recall": validation.draw_precision_recall,
    "calibration": validation.draw_calibration,
}


@overflow_refused()
def plot(
    service: Service,
    model: StoredModel,
    kind: str,
    format: Literal["svg", "png"],
    k: int | None,
    step: int | None,
    column: str | None,
) -> bytes:
    """Render a plot as SVG or PNG. `k` is the requested hyperplane, if any. This is not thread-safe."""
    if step is not None and kind not in _OF_TRAINING:
        raise Invalid("invalid_request", f"step is only for the kinds {listed(_OF_TRAINING)}. Leave it out.")
    if column is not None and kind != "effects":
        raise Invalid("invalid_request", "column is only for the kind 'effects'. Add kind=effects, or leave it out.")
    reserve("Drawing the plot", 100e6 if kind == "effects" else 60e6)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A PNG shows a box; an SVG leaves it to the viewer.
        figure = Figure((6.4, 4.4), dpi=200, layout="constrained")
        if kind == "effects":
            effects.draw(figure, service, model, k or 0, column)
        elif kind in _OF_VALIDATION:
            _OF_VALIDATION[kind](figure.add_subplot(), model)
        else:
            _OF_TRAINING[kind](figure.add_subplot(), service, model, k, step)
        poll()
        figure.savefig(file := io.BytesIO(), format=format, metadata={"Date": None} if format == "svg" else None)
    return file.getvalue()
