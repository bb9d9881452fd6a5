"""A stored model's effects, and the statistics that they and its reasons need."""

from contextlib import suppress
from dataclasses import replace

from separatrix.common.errors import Conflict
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.effects import MOST_TERMS, Effects, effects_of, needs_purifying
from separatrix.model.measurement import measure
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.segments import load_segment


def effects(
    service: Service, model: StoredModel, k: int, column: str | None = None, detailed: int = MOST_TERMS
) -> Effects:
    statistics = model.snapshot.statistics
    # `/learn` changes the weights, which decide the importances and which of a wide model's columns have statistics.
    # It also drops the errors, so a version that has them has the weights of the first.
    if (
        statistics is None
        or needs_purifying(model)
        or (model.version > 1 and statistics.errors is None and (statistics.importances or _lacks_spreads(model)))
    ):
        model = _measured(service, model)
    return effects_of(model, k, column, detailed)


def with_means(service: Service, model: StoredModel) -> StoredModel:
    """Return the model with the means that reasons need. An earlier release stored none, but it stored the rows."""
    return _measured(service, model) if model.feature_means is None else model


def with_summary(service: Service, model: StoredModel) -> StoredModel:
    """Return the model with the summary that drift is measured from. An earlier release stored none."""
    statistics = model.snapshot.statistics
    return model if statistics and statistics.summary else _measured(service, model)


def _lacks_spreads(model: StoredModel) -> bool:
    statistics = model.snapshot.statistics
    return statistics is None or len(statistics.spreads) < model.preprocessor.feature_map.is_measure.sum()


def _measured(service: Service, model: StoredModel) -> StoredModel:
    """Return the model with fresh statistics of its first training rows, or as it is if those are not stored."""
    boundary = model.boundary
    if not isinstance(boundary, Hyperplanes):
        return model

    def load() -> StoredModel:
        measured = model
        with suppress(Conflict):  # An imported model has no rows.
            statistics = measure(load_segment(service, model).data, boundary.W)
            measured = replace(model, snapshot=model.snapshot.replaced(statistics=statistics))
        return measured

    return service.data.get((model.id, "measured"), load, lambda cached: cached.version == model.version)
