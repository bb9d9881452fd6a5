"""Pages of a trace, and of its learning curve."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats, Integers, Label, Schema, Vector
from separatrix.jit.interpreting import SLOWDOWN
from separatrix.learning.assessment import assess
from separatrix.learning.compiled.rows import dense
from separatrix.learning.exact.runs import ExactBoundary
from separatrix.learning.expansion import Boundary
from separatrix.learning.fit import overflow_refused
from separatrix.learning.trace.chunks import read_counts
from separatrix.model.model import EarlierHyperplanes
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.store import traces
from separatrix.workflows.segments import ShownStep, Update, check_has_trace, initial_step, total_steps, updates

Space = Literal["user", "training"]

# A page ends early once it holds this many numbers, or has cost this many multiply-adds.
PAGE_NUMBERS = 150_000
PAGE_WORK = 300_000_000


# These are TypedDicts, since building a pydantic model with lists for a step costs five times as much as replaying it.
class Weights(TypedDict):
    weights: Vector | None
    bias: float


class TraceStep(TypedDict):
    step: int
    version: int
    epoch: int
    rows: Annotated[list[int], Field(description="The dataset's rows that caused the update.")]
    x: NotRequired[Vector]
    y: NotRequired[int]
    margin: NotRequired[Annotated[float, Field(description="y·g(x) just before the update, with `handout`.")]]
    learning_rate: float | None
    weights: Vector | None
    bias: float
    alpha: NotRequired[Vector]
    margins: NotRequired[Annotated[Vector, Field(description="Of `ho_kashyap`: b, in the order of /rows.")]]
    errors: NotRequired[Annotated[Vector, Field(description="Of `ho_kashyap`: e = y·g(x) − b, after this step.")]]
    kept: NotRequired[Annotated[Weights, Field(description="What the model would be, had training ended here.")]]
    loss: NotRequired[float]
    mistakes: NotRequired[int]


class TracePage(TypedDict):
    label: Label
    total: int
    initial: Weights
    steps: list[TraceStep]
    final: Weights
    next: str | None


class EpochCount(Schema):
    epoch: int
    updates: int


class EpochPage(Schema):
    label: Label
    total: int
    epochs: list[EpochCount]
    next: str | None = None


@overflow_refused()
def trace_page(
    service: Service,
    model: StoredModel,
    k: int,
    offset: int,
    limit: int,
    space: Space,
    metrics: bool,
    margins: bool = False,
) -> TracePage:
    first = initial_step(service, model, k)
    initial = _weights(model, first.user_w if space == "user" else first.w)
    total = total_steps(service, model, k)
    plane = model.snapshot.hyperplanes[k]
    final = Weights(weights=plane.weights, bias=plane.bias)
    if space == "training" and model.scaling:
        last = step_at(service, model, k, total)
        ended = last.w if last.kept is None else model.scaling.to_training(plane.with_bias)
        final = _weights(model, ended)
    before = step_at(service, model, k, offset) if margins and offset < total else None
    steps = list(_within_budget(islice(updates(service, model, k, offset), limit), k, space, metrics, before))
    return TracePage(label=plane.label, total=total, initial=initial, steps=steps, final=final, next=None)


def step_at(service: Service, model: StoredModel, k: int, step: int) -> ShownStep:
    if step == 0:
        return initial_step(service, model, k)
    for update in updates(service, model, k, step - 1):
        return update.step
    check_has_trace(service, model)
    raise Invalid("invalid_step", f"There is no step {step}: the trace has {total_steps(service, model, k)}.")


@overflow_refused()
def boundary_at(service: Service, model: StoredModel, step: int) -> Boundary:
    if len(model.preprocessor.positive_classes) > 1:
        raise Invalid(
            "invalid_step",
            "step needs a model with one hyperplane, since each of several counts its own steps. "
            "Read their weights from /trace?label=.",
        )
    return boundary_of(model, step_at(service, model, 0, step))


def epoch_page(service: Service, model: StoredModel, k: int, offset: int, limit: int) -> EpochPage:
    plane = model.snapshot.hyperplanes[k]
    counts = epoch_counts(service, model, k, offset, limit).tolist()
    epochs = [EpochCount(epoch=epoch, updates=count) for epoch, count in enumerate(counts, offset + 1)]
    return EpochPage(label=plane.label, total=plane.epochs, epochs=epochs)


def epoch_counts(service: Service, model: StoredModel, k: int, offset: int, limit: int) -> Integers:
    check_has_trace(service, model)
    plane = model.snapshot.hyperplanes[k]
    counts = np.zeros(max(0, min(limit, plane.epochs - offset)), np.int64)
    with service.database.read() as tx:
        stored = traces.counts(tx, model.id, k, offset + 1, offset + len(counts))
    for first_epoch, packed in stored:
        start = first_epoch - 1 - offset
        part = read_counts(packed)[max(0, -start) : len(counts) - start]
        counts[max(0, start) :][: len(part)] += part
    return counts


def _within_budget(
    replayed: Iterator[Update], k: int, space: Space, metrics: bool, before: ShownStep | None
) -> Iterator[TraceStep]:
    """Yield steps until the page is large enough. They get margins if the step `before` the first is given."""
    numbers = work = 0
    for update in replayed:
        yield _step(update, k, space, metrics, before)
        step = update.step
        before = before and step
        problem = update.segment.problem
        width = len(step.w) - 1
        by_row = sum(each is not None for each in (step.alpha, step.margins, step.errors))
        numbers += 3 * width + 16 + len(step.rows) + by_row * problem.n
        passes = metrics * (step.expansion.support.shape[0] if step.expansion else 1)
        slowdown = SLOWDOWN // 5 if step.exact else 1  # An exact page may take a few times as long.
        work += slowdown * problem.n * problem.row_cost * (passes + (len(step.rows) > 1 or by_row > 0))
        if numbers >= PAGE_NUMBERS or work >= PAGE_WORK:
            return


def _step(update: Update, k: int, space: Space, metrics: bool, before: ShownStep | None) -> TraceStep:
    segment = update.segment
    step = update.step
    model = segment.model
    w, kept = (step.user_w, step.user_kept) if space == "user" else (step.w, step.kept)
    weights = _weights(model, w)
    example = segment.data.at(step.rows) if len(step.rows) == 1 else None
    shown = TraceStep(
        step=update.number,
        version=segment.version,
        epoch=update.epoch,
        rows=example.rows.tolist() if example else segment.data.rows_at(step.rows),
        learning_rate=step.rate,
        weights=weights["weights"],
        bias=weights["bias"],
    )
    if example:
        shown["x"] = dense(model.scaling.apply(example.X) if model.scaling and space == "training" else example.X)[0]
        shown["y"] = 1 if example.classes[0] == model.preprocessor.positive_classes[k] else -1
        if before:
            shown["margin"] = shown["y"] * float(_scorer(model, before).scores(example.X)[0, 0]) + 0.0
    if step.alpha is not None:
        shown["alpha"] = step.alpha
    if step.margins is not None and step.errors is not None:
        shown["margins"] = step.margins
        shown["errors"] = step.errors
    if kept is not None:
        shown["kept"] = _weights(model, kept)
    if metrics:
        assessment = assess(segment.data.problem, _scorer(model, step), model.algorithm, segment.settings.options, k=k)
        shown["loss"] = assessment.loss
        shown["mistakes"] = int(assessment.mistakes[0])
    return shown


def boundary_of(model: StoredModel, step: ShownStep) -> Boundary:
    return step.expansion or EarlierHyperplanes(step.user_w[None], step.vocabulary_sizes)


def _scorer(model: StoredModel, step: ShownStep) -> Boundary | ExactBoundary:
    """Return a step's boundary in the arithmetic of its run."""
    return ExactBoundary(step.exact.w[None], step.exact.expansion) if step.exact else boundary_of(model, step)


def _weights(model: StoredModel, w: Floats) -> Weights:
    return Weights(weights=None if model.snapshot.kernel_sum else w[:-1], bias=float(w[-1]))
