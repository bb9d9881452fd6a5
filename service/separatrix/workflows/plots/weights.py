"""The largest weights of one hyperplane."""

import numpy as np
from matplotlib.axes import Axes

from separatrix.common.errors import Invalid
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.plots.style import COLOURS, INK, caption
from separatrix.workflows.tracing import boundary_of, step_at

MOST_BARS = 20


def draw(axes: Axes, service: Service, model: StoredModel, k: int | None, step: int | None) -> None:
    k = k or 0
    features = model.preprocessor.feature_map.features
    boundary = model.boundary if step is None else boundary_of(model, step_at(service, model, k, step))
    if not isinstance(boundary, Hyperplanes):
        raise Invalid("no_weights", "A model with a nonlinear kernel has no weights. Plot its boundary.")
    w = boundary.W[k if step is None else 0, :-1] * (model.scaling.scale if model.scaling else 1)
    largest = np.argsort(-np.abs(w), kind="stable")[:MOST_BARS][::-1]
    bars = axes.barh(range(len(largest)), w[largest], 0.7, color=np.where(w[largest] < 0, COLOURS[1], COLOURS[0]))
    axes.bar_label(bars, fmt="{:.3g}", padding=3, fontsize=8)
    axes.set_yticks(range(len(largest)), [_name(features[j]) for j in largest])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.12, y=0.02)
    if model.preprocessor.feature_map.design.curves:
        axes.set_xlabel("Weight: what the score gains at that value")
    else:
        axes.set_xlabel("Weight, on standardised features" if model.scaling else "Weight")
    title = "Weights" if len(features) <= MOST_BARS else f"The largest {MOST_BARS} of {len(features):,} weights"
    after = "" if step is None else f" after step {step:,}"
    axes.set_title(f"{title} for {caption(model.snapshot.hyperplanes[k].label)}{after}")


def _name(feature: str) -> str:
    """Shorten a feature's name. The two sides of a pair are shortened separately, so that both stay visible."""
    return " × ".join(map(caption, feature.split(" × ", 1)))
