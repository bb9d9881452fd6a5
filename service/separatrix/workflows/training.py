"""From a request to a stored model."""

from dataclasses import replace
from functools import partial

from pydantic import Field

from separatrix.features.columns import Selection
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.fit import Fit, fit
from separatrix.learning.model_selection import AutoOptions
from separatrix.learning.options import Options
from separatrix.learning.problem import Report, ignore_progress
from separatrix.learning.run import Budget
from separatrix.memory import reserve
from separatrix.model.cross_validation import choose
from separatrix.model.dataset import Prepared
from separatrix.model.results import snapshot_of
from separatrix.model.snapshot import AlgorithmOrAuto, Snapshot, TypedOptions
from separatrix.runtime.service import Service
from separatrix.store import models
from separatrix.store.models import ModelRecord
from separatrix.store.schema import new_id
from separatrix.workflows.batch import Batch
from separatrix.workflows.divided import Divided
from separatrix.workflows.models import ModelView, Name, gist_of, view
from separatrix.workflows.preparation import prepare
from separatrix.workflows.segments import Origin, Trained
from separatrix.workflows.uploads import LabelledData, Upload


class TrainRequest(Selection, LabelledData):
    name: Name | None = None
    """Works wherever the model's id does."""
    algorithm: AlgorithmOrAuto = "auto"
    options: TypedOptions = Field(default_factory=dict, validate_default=True)


def train(service: Service, request: TrainRequest, upload: Upload | None, report: Report) -> ModelView:
    """The dataset, the model and its trace are stored together, or not at all."""
    batch = admit(service, request, upload)
    trained = fitted(service, request, batch, report)
    report(1.0)
    snapshot = trained.snapshot
    record = ModelRecord(new_id(), request.name, snapshot.version, batch.id, gist_of(snapshot))
    with service.database.write() as tx:
        batch.store(tx)
        models.add(tx, record)
        trained.store(tx, record.id, batch.id)
    return view(record, snapshot)


def admit(service: Service, request: TrainRequest, upload: Upload | None) -> Batch:
    if request.name:  # Checked again when it is stored. This spares a long fit that is bound to be refused.
        with service.database.read() as tx:
            if models.find(tx, request.name):
                raise models.name_in_use(request.name)
    return Batch.of(service, request.sent(service, upload), request.dataset_id)


def fitted(service: Service, request: TrainRequest, batch: Batch, report: Report) -> Trained:
    limits = service.settings
    data = prepare(service, batch, request, report)
    budget = Budget(limits.max_fit_seconds, limits.max_trace_bytes, report)
    if not isinstance(request.options, AutoOptions):
        return _fitted(service, request.algorithm, request.options, data, budget)
    choice = choose(service, batch, data, request.options, budget.share(0, 0.7))
    trained = _fitted(service, choice.winner.algorithm, choice.winner.options(), data, budget.share(0.7, 1))
    warnings = trained.snapshot.warnings + choice.warnings
    chosen = {"selection": choice.trials, "cross_validation": choice.validation, "warnings": warnings}
    return replace(trained, snapshot=trained.snapshot.model_copy(update=chosen))


def _fitted(service: Service, algorithm: str, options: Options, data: Prepared | Divided, budget: Budget) -> Trained:
    if ALGORITHMS[algorithm].uses_kernel:
        service.settings.check(
            "max_kernel_rows", data.problem.n, "Rows for the dual form", "Use perceptron, or fewer rows"
        )
    if isinstance(data, Prepared):
        executor, origin = service.executor, Origin()
    else:
        executor, origin = data.executor, Origin(census=data.census)
        if ALGORITHMS[algorithm].summable:
            result = fit(algorithm, options, data.problem, budget)
            return Trained(result, _snapshot(result, data), origin)
        data = replace(data, executor=service.local, report=ignore_progress)  # These cannot travel.
    if objection := data.objection(algorithm, executor.room(budget.report)):
        raise objection
    [(result, snapshot)] = executor.run([partial(_fit_whole, algorithm, options, data)], budget)
    return Trained(result, snapshot, origin)


def _fit_whole(algorithm: str, options: Options, data: Prepared | Divided, budget: Budget) -> tuple[Fit, Snapshot]:
    whole = data.whole(budget.report)
    result = fit(algorithm, options, whole.problem, budget)
    return result, _snapshot(result, whole)


def _snapshot(result: Fit, data: Prepared | Divided) -> Snapshot:
    run = result.run
    arrays = [run.W, run.alpha, *run.state.values(), *(run.support or [])]
    if run.expansion:
        arrays += [run.expansion.C, run.expansion.support]
    # Each number becomes a Python object, and then text to store and to send.
    reserve("Describing the model", 100 * sum(array.size for array in arrays if array is not None))
    return snapshot_of(result, data)
