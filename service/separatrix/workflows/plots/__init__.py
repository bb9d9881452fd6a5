"""Figures for a report. Importing this package loads matplotlib, so it is imported on first use."""

import io
import warnings
from typing import Literal

from matplotlib.figure import Figure

from separatrix.learning.fit import overflow_refused
from separatrix.memory import check_cancelled, reserve
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.plots import boundary, learning, weights

_KINDS = {"boundary": boundary.draw, "learning": learning.draw, "weights": weights.draw}


@overflow_refused()
def plot(
    service: Service, model: StoredModel, kind: str, format: Literal["svg", "png"], k: int | None, step: int | None
) -> bytes:
    """`k` is the hyperplane that was asked for, if one was. Only one thread at a time may call it."""
    reserve("Drawing the plot", 60e6)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A PNG shows a box; an SVG leaves it to the viewer.
        figure = Figure((6.4, 4.4), dpi=200, layout="constrained")
        _KINDS[kind](figure.add_subplot(), service, model, k, step)
        check_cancelled()
        figure.savefig(file := io.BytesIO(), format=format, metadata={"Date": None} if format == "svg" else None)
    return file.getvalue()
