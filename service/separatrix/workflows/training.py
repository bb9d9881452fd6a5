"""From a request to a stored model."""

from pydantic import Field

from separatrix.learning.fit import Fit, fit
from separatrix.learning.problem import Report
from separatrix.learning.run import Budget
from separatrix.learning.selection import AutoOptions
from separatrix.store import models
from separatrix.store.models import ModelRecord
from separatrix.store.schema import new_id
from separatrix.tables.recipe import prepare
from separatrix.tables.selection import Selection
from separatrix.workflows.advice import TOO_FEW_ROWS
from separatrix.workflows.choosing import choose
from separatrix.workflows.datasets import Batch
from separatrix.workflows.intake import LabelledData, Upload
from separatrix.workflows.model import Prepared
from separatrix.workflows.models import ModelView, Name, gist_of, store_snapshot, view
from separatrix.workflows.results import snapshot_of
from separatrix.workflows.segments import store_segment
from separatrix.workflows.service import Service
from separatrix.workflows.snapshot import AlgorithmOrAuto, Snapshot, TypedOptions


class TrainRequest(Selection, LabelledData):
    name: Name | None = None
    """Works wherever the model's id does."""
    algorithm: AlgorithmOrAuto = "auto"
    options: TypedOptions = Field(default_factory=dict, validate_default=True)


def train(service: Service, request: TrainRequest, upload: Upload | None, report: Report) -> ModelView:
    """The dataset, the model and its trace are stored together, or not at all."""
    batch = admit(service, request, upload)
    result, snapshot = fitted(service, request, batch, report)
    report(1.0)
    record = ModelRecord(new_id(), request.name, snapshot.version, batch.id, gist_of(snapshot))
    with service.database.write() as tx:
        batch.store(tx)
        models.add(tx, record)
        store_snapshot(tx, record.id, snapshot)
        store_segment(tx, record.id, snapshot.version, batch.id, result)
    return view(record, snapshot)


def admit(service: Service, request: TrainRequest, upload: Upload | None) -> Batch:
    if request.name:  # Checked again when it is stored. This spares a long fit that is bound to be refused.
        with service.database.read() as tx:
            if models.find(tx, request.name):
                raise models.name_in_use(request.name)
    return Batch.of(service, request.sent(service, upload), request.dataset_id)


def prepared(service: Service, request: TrainRequest, batch: Batch) -> Prepared:
    def encode() -> Prepared:
        return Prepared(*prepare(batch.load(service), request, service.settings))

    if batch.table is not None:
        return encode()
    return service.data.get((batch.id, request.model_dump_json(include=set(Selection.model_fields))), encode)


def fitted(service: Service, request: TrainRequest, batch: Batch, report: Report) -> tuple[Fit, Snapshot]:
    data, limits = prepared(service, request, batch), service.settings
    budget = Budget(limits.max_fit_seconds, limits.max_trace_bytes, report)
    if request.algorithm == "dual_perceptron":
        limits.check("max_kernel_rows", data.problem.n, "Rows for the dual form", "Use perceptron, or fewer rows")
    if not isinstance(request.options, AutoOptions):
        result = fit(request.algorithm, request.options, data.problem, budget)
        return result, snapshot_of(result, data)
    choice = choose(batch.load(service), data, request.options, limits, budget.share(0, 0.7))
    result = fit(choice.winner.algorithm, choice.winner.options(), data.problem, budget.share(0.7, 1))
    snapshot = snapshot_of(result, data)
    warnings = snapshot.warnings if choice.validation else [*snapshot.warnings, TOO_FEW_ROWS]
    return result, snapshot.model_copy(
        update={"selection": choice.trials, "cross_validation": choice.validation, "warnings": warnings}
    )
