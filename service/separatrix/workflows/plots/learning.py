"""The learning curve: updates in each epoch for rules that act on mistakes, and otherwise the loss."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.plots.style import COLOURS, INK, caption
from separatrix.workflows.segments import total_steps
from separatrix.workflows.tracing import epoch_counts, step_at, trace_page

MOST_POINTS = 400
MOST_LOSSES = 60
MOST_EPOCHS_READ = 10_000


def draw(axes: Axes, service: Service, model: StoredModel, k: int | None, step: int | None) -> None:
    k = k or 0
    if by_mistakes := model.algorithm.learning_curve == "updates":
        epochs = model.snapshot.hyperplanes[k].epochs
        width = max(1, -(-epochs // MOST_POINTS))
        counts = [
            epoch_counts(service, model, k, start, min(width, MOST_EPOCHS_READ))
            for start in range(0, epochs or 1, width)
        ]
        curve = [(at * width + (len(part) + 1) / 2, float(part.mean())) for at, part in enumerate(counts) if len(part)]
        axes.set(xlabel="Epoch", ylabel="Updates" + (f" (mean of {len(counts[0]):,} epochs)" if width > 1 else ""))
    else:
        offsets = np.unique(np.linspace(0, total_steps(service, model, k) - 1, MOST_LOSSES).clip(min=0).astype(int))
        pages = [trace_page(service, model, k, offset, 1, "user", True) for offset in offsets.tolist()]
        curve = [(each["step"], each["loss"]) for page in pages for each in page["steps"]]
        axes.set(xlabel="Step", ylabel="Loss")
    axes.plot(*np.reshape(curve, (-1, 2)).T, color=COLOURS[0], marker="o" if len(curve) <= 40 else "", markersize=4)
    if step:
        step_at(service, model, k, step)
        epoch = trace_page(service, model, k, step - 1, 1, "user", False)["steps"][0]["epoch"]
        axes.axvline(epoch if by_mistakes else step, color=INK, linestyle="--", linewidth=1)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.grid(axis="y", alpha=0.25)
    axes.set_title(f"Learning curve of {model.snapshot.algorithm}, for {caption(model.snapshot.hyperplanes[k].label)}")
