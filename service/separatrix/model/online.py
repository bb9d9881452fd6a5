"""One more pass of an online algorithm, over new rows. It needs the model, and none of the model's history."""

from dataclasses import replace

import numpy as np

from separatrix.errors import Invalid, TooLarge, listed
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, fit
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget
from separatrix.model.assumed_state import assumed_state
from separatrix.model.dataset import EncodedDataset
from separatrix.model.model import Model
from separatrix.model.results import snapshot_of_pass
from separatrix.model.snapshot import Snapshot, State


def online_state(model: Model) -> State:
    if not model.algorithm.online:
        online = listed(name for name, algorithm in ALGORITHMS.items() if algorithm.online)
        raise Invalid("not_online", f"{model.snapshot.algorithm} cannot go on with new rows. These can: {online}.")
    return model.snapshot.state or assumed_state(model.snapshot)


def one_more_pass(model: Model, data: EncodedDataset, report: Report) -> tuple[Snapshot, Fit]:
    """Return the model's next version. `data` was encoded by the model's preprocessor."""
    before = model.snapshot
    state = online_state(model)
    assert isinstance(model.boundary, Hyperplanes)
    W = model.scaling.to_training(model.boundary.W) if model.scaling else model.boundary.W
    resume = {"w": W} | {name: np.array(value) for name, value in state if value is not None}
    options = before.options.model_copy(update={"max_epochs": 1})
    budget = Budget(data.limits.max_fit_seconds, data.limits.max_trace_bytes, report)
    result = fit(before.algorithm, options, replace(data.problem.collect(), resume=resume), budget, model.scaling)
    if {"time_limit", "trace_limit"} & set(result.run.stops):
        message = f"The pass reached its {result.stop}, so nothing was learned. Send smaller batches."
        raise TooLarge("too_large", message)
    report(1.0)
    after = snapshot_of_pass(result, data)
    epochs = state.epochs + 1
    totals = {"epochs": epochs, "updates": before.training.updates + after.training.updates}
    changes = {
        "version": before.version + 1,
        "options": result.options.model_copy(update=before.options.model_dump(include={"max_epochs"})),
        "hyperplanes": [plane.model_copy(update={"epochs": epochs}) for plane in after.hyperplanes],
        "training": after.training.model_copy(update=totals),
        "statistics": before.statistics,
        "threshold": before.threshold,
        "warnings": [*data.warnings, *(each for each in after.warnings if each.code == "diverged")],
    }
    return after.model_copy(update=changes), result
