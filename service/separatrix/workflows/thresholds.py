"""Giving a stored model another threshold, with the figures that training would have given it.

They come from the held-out scores, which are stored beside the first snapshot and are in no answer or export.
"""

from sqlalchemy import Connection

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Notice
from separatrix.model.request import as_sent
from separatrix.model.results import with_threshold
from separatrix.model.snapshot import Snapshot
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import pieces, traces
from separatrix.store.models import ModelRecord
from separatrix.validation.cross_validation import OutOfFold
from separatrix.validation.probabilities import check_threshold_applies
from separatrix.validation.restating import held_out_from_table, restated, restated_from_table
from separatrix.validation.threshold import ThresholdGoal, check_positive_is_evident, settled
from separatrix.workflows.segments import load_segment

_NO_TRAINING_ROWS = Notice(
    code="training_not_restated",
    message="An imported model has no training rows, so training.accuracy is still that at its earlier threshold. "
    "Evaluate the model on labelled rows to see what this one does.",
)
_STATED_AT_A_THRESHOLD = {"no_better_than_baseline", "validation_not_exact"}


def at_threshold(
    service: Service, record: ModelRecord, model: StoredModel, wanted: float | ThresholdGoal | None
) -> Snapshot:
    """Return the snapshot of the model's next version, which has this threshold or else the default."""
    check_threshold_applies(model.snapshot.algorithm, len(model.preprocessor.classes))
    with service.database.read() as tx:
        has_learned = traces.has_learned(tx, model.id)
        held_out = None if has_learned else _stored_held_out(tx, model)
    # Figures are restated from the first version, so that a rough one never becomes the source of the next.
    first = model.snapshot if has_learned or model.version == 1 else service.models.read_whole(model.id).snapshot
    from_table = None if held_out else held_out_from_table(first.cross_validation, model.preprocessor, model.algorithm)
    if isinstance(wanted, ThresholdGoal):
        _check_goal(service, record, model, wanted, held_out or from_table)
    threshold = None if wanted is None else settled(wanted, model.preprocessor, first.options, held_out or from_table)
    if from_table and isinstance(wanted, ThresholdGoal) and not wanted.costs and threshold is not None:
        threshold = round(threshold, 2)
    snapshot = first.replaced(threshold=threshold)
    if threshold != first.threshold and not has_learned:  # The figures of a `/learn` do not depend on the threshold.
        snapshot = _with_validation(_with_training(service, record, model, snapshot), held_out, from_table)
    request = first.request and {name: value for name, value in first.request.items() if name != "threshold"}
    return snapshot.replaced(
        version=model.version + 1, request=None if request is None else request | as_sent(threshold=wanted)
    )


def _stored_held_out(tx: Connection, model: StoredModel) -> OutOfFold | None:
    packed = b"".join(pieces.get(tx, model.id, "held_out"))
    return OutOfFold.unpacked(packed, model.preprocessor, model.algorithm) if packed else None


def _check_goal(
    service: Service, record: ModelRecord, model: StoredModel, goal: ThresholdGoal, held_out: OutOfFold | None
) -> None:
    if held_out is None and not goal.costs:
        raise Invalid(
            "invalid_threshold",
            "A recall or a precision is settled by cross-validation, and this model has no such figures: it was "
            "trained without them, or has learned since. Send threshold as a probability or as costs, or train "
            "again with like and this goal.",
        )
    if "positive_label" in (model.snapshot.request or {}) or not model.preprocessor.positive:
        return
    totals: Floats | None = held_out.class_totals if held_out else None
    if record.dataset_id:
        totals = load_segment(service, model).data.problem.class_totals
    if totals is not None:
        check_positive_is_evident(model.preprocessor, totals, "Send a probability, or train again with like, and say")


def _with_training(service: Service, record: ModelRecord, model: StoredModel, snapshot: Snapshot) -> Snapshot:
    if record.dataset_id:
        return with_threshold(snapshot, snapshot.threshold, model.boundary, load_segment(service, model).data.problem)
    kept = [each for each in snapshot.warnings if each.code not in ("class_never_predicted", _NO_TRAINING_ROWS.code)]
    return snapshot.replaced(warnings=[*kept, _NO_TRAINING_ROWS])


def _with_validation(snapshot: Snapshot, held_out: OutOfFold | None, from_table: OutOfFold | None) -> Snapshot:
    if snapshot.cross_validation is None:
        return snapshot
    if held_out:
        validation, warnings = restated(snapshot.cross_validation, held_out, snapshot.threshold)
    else:
        validation, warnings = restated_from_table(snapshot.cross_validation, from_table, snapshot.threshold)
    kept = [each for each in snapshot.warnings if each.code not in _STATED_AT_A_THRESHOLD]
    return snapshot.replaced(cross_validation=validation, warnings=kept + warnings)
