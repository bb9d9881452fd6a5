"""From a request to a stored model."""

from collections.abc import Callable

from pydantic import Field

from separatrix.learning.fit import Fit, fit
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

Report = Callable[[float], None]


class TrainRequest(Selection, LabelledData):
    name: Name | None = None
    """Works wherever the model's id does."""
    algorithm: AlgorithmOrAuto = "auto"
    options: TypedOptions = Field(default_factory=dict, validate_default=True)


def train(service: Service, request: TrainRequest, upload: Upload | None, report: Report) -> ModelView:
    """The dataset, the model and its trace are stored together, or not at all."""
    batch = _admit(service, request, upload)
    result, snapshot = _fit(service, request, batch, report)
    record = ModelRecord(new_id(), request.name, snapshot.version, batch.id, gist_of(snapshot))
    with service.database.write() as tx:
        batch.store(tx)
        models.add(tx, record)
        store_snapshot(tx, record.id, snapshot)
        store_segment(tx, record.id, snapshot.version, batch.id, result)
    return view(record, snapshot)


def _admit(service: Service, request: TrainRequest, upload: Upload | None) -> Batch:
    if request.name:  # Checked again when it is stored. This spares a long fit that is bound to be refused.
        with service.database.read() as tx:
            if models.find(tx, request.name):
                raise models.name_in_use(request.name)
    return Batch.of(service, request.sent(service, upload), request.dataset_id)


def _prepare(service: Service, request: TrainRequest, batch: Batch) -> Prepared:
    def encode() -> Prepared:
        return Prepared(*prepare(batch.load(service), request, service.settings))

    if batch.table is not None:
        return encode()
    return service.data.get((batch.id, request.model_dump_json(include=set(Selection.model_fields))), encode)


def _fit(service: Service, request: TrainRequest, batch: Batch, report: Report) -> tuple[Fit, Snapshot]:
    prepared, limits = _prepare(service, request, batch), service.settings
    budget = Budget(limits.max_fit_seconds, limits.max_trace_bytes, report)
    if request.algorithm == "dual_perceptron":
        limits.check("max_kernel_rows", prepared.problem.n, "Rows for the dual form", "Use perceptron, or fewer rows")
    if not isinstance(request.options, AutoOptions):
        result = fit(request.algorithm, request.options, prepared.problem, budget)
        return result, snapshot_of(result, prepared)
    choice = choose(batch.load(service), prepared, request.options, limits, budget.share(0, 0.7))
    result = fit(choice.winner.algorithm, choice.winner.options(), prepared.problem, budget.share(0.7, 1))
    snapshot = snapshot_of(result, prepared)
    warnings = snapshot.warnings if choice.validation else [*snapshot.warnings, TOO_FEW_ROWS]
    return result, snapshot.model_copy(
        update={"selection": choice.trials, "cross_validation": choice.validation, "warnings": warnings}
    )
