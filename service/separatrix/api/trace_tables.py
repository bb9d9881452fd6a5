"""A page of a trace as a table. Plain CSV keeps every digit.

The tables that people read hide rounding residue, unless the run has none or the residue decided a mistake.
"""

from typing import Any, Literal

import numpy as np
from fastapi import Response

from separatrix.api.renderers import as_csv, as_latex, as_markdown, csv_notes, latex_notes, markdown_notes
from separatrix.common.schema import Floats
from separatrix.model.advice import ROUNDING_DECIDED
from separatrix.model.model import Model
from separatrix.workflows.exercise import Exercise
from separatrix.workflows.tracing import Space, TracePage, TraceStep, Weights

TableFormat = Literal["csv", "markdown", "latex"]
FORMATS = {
    "csv": (as_csv, "text/csv"),
    "markdown": (as_markdown, "text/markdown"),
    "latex": (as_latex, "text/x-tex"),
}
_NOTES = {"csv": csv_notes, "markdown": markdown_notes, "latex": latex_notes}
_RESIDUE = 1e-13  # A part of a score is shown as 0 if it is less than this share of the largest part on the page.


def trace_table(
    model: Model, page: TracePage, format: TableFormat, space: Space, is_handout: bool, exercise: Exercise | None
) -> Response:
    """A handout's first page has the `exercise`, and its steps begin with step 0, which has the initial weights."""
    features = model.preprocessor.feature_map.features
    steps: list[Any] = page["steps"]
    if exercise:
        steps = [{"step": 0, **page["initial"]}, *steps]
    residue_matters = any(each.code == ROUNDING_DECIDED for each in model.snapshot.warnings)
    is_rounded = (is_handout or format != "csv") and not (residue_matters or model.snapshot.options.is_exact)
    if is_rounded:
        steps = _without_residue(steps, page["final"], _magnitudes(model, space))
    rows = [_cells(step, features) for step in steps]
    header = list(max(rows, key=len, default=["step"]))
    write, media_type = FORMATS[format]
    text = write(header, ([_shown(row.get(name), format, is_rounded) for name in header] for row in rows))
    if exercise:
        notes = _NOTES[format](exercise.notes)
        points = write(exercise.header, ([_shown(cell, format, False) for cell in row] for row in exercise.points))
        # A CSV file begins with the header of its steps, where a program looks for it.
        text = "\r\n".join([text, notes, points]) if format == "csv" else "\n".join([notes, points, text])
    headers = {"Link": f'<{page["next"]}>; rel="next"'} if page["next"] else None
    return Response(text, headers=headers, media_type=media_type)


def _shown(cell: object, format: TableFormat, is_rounded: bool) -> object:
    """Return a number with ten digits or with all of them. In CSV it stays a number, since text is escaped there."""
    if not isinstance(cell, float):
        return cell
    if is_rounded:
        return float(f"{cell:.10g}")
    return cell if format == "csv" else repr(float(cell)).removesuffix(".0")


def _cells(step: TraceStep, features: list[str]) -> dict[str, object]:
    cells: dict[str, object] = {"step": step["step"]}
    if "epoch" in step:
        cells |= {"epoch": step["epoch"], "rows": " ".join(map(str, step["rows"]))}
    if "margin" in step:
        cells["y·g(x)"] = step["margin"]
    if step["weights"] is not None:
        cells |= {f"w({name})": weight for name, weight in zip(features, step["weights"].tolist(), strict=True)}
    cells["bias"] = step["bias"]
    if "kept" in step and (kept := step["kept"]["weights"]) is not None:
        cells |= {f"kept w({name})": weight for name, weight in zip(features, kept.tolist(), strict=True)}
        cells["kept bias"] = step["kept"]["bias"]
    if "errors" in step:
        cells |= {f"b({row})": margin for row, margin in enumerate(step["margins"].tolist())}
        cells |= {f"e({row})": error for row, error in enumerate(step["errors"].tolist())}
    if "alpha" in step:
        cells |= {f"alpha({row})": alpha for row, alpha in enumerate(step["alpha"].tolist())}
    return cells | {name: value for name, value in step.items() if name in ("loss", "mistakes")}


def _magnitudes(model: Model, space: Space) -> Floats:
    """Return how large each feature gets, since a tiny weight on a huge feature is no residue."""
    feature_map = model.preprocessor.feature_map
    statistics = model.snapshot.statistics
    if space == "training" and model.scaling:
        return np.ones(feature_map.width)
    by_column = np.maximum(1, np.abs(feature_map.design.fills))
    for j, name in enumerate(feature_map.columns):
        if statistics and (spread := statistics.spreads.get(name)):
            by_column[j] = max(abs(spread.low), abs(spread.high))
    return np.where(feature_map.is_measure, by_column[feature_map.design.feature_columns], 1.0)


def _without_residue(steps: list[Any], final: Weights, magnitudes: Floats) -> list[Any]:
    def parts(plane: Weights) -> Floats:
        with np.errstate(over="ignore"):
            products = np.empty(0) if plane["weights"] is None else plane["weights"] * magnitudes
        return np.asarray(np.abs(np.append(products, plane["bias"])))

    least = _RESIDUE * min(np.finfo(float).max, max(parts(plane).max() for plane in [final, *steps]))

    def cleaned(plane: Any) -> Any:
        changes = {name: 0.0 for name in ("bias", "margin", "loss") if abs(plane.get(name, np.inf)) <= least}
        if "errors" in plane:  # The margins are 1 or more, whatever the size of the weights.
            plane = plane | {"errors": np.where(np.abs(plane["errors"]) <= max(least, _RESIDUE), 0.0, plane["errors"])}
        if plane["weights"] is not None:
            plane = plane | {"weights": np.where(parts(plane)[:-1] <= least, 0.0, plane["weights"])}
        return plane | changes | ({"kept": cleaned(plane["kept"])} if "kept" in plane else {})

    return list(map(cleaned, steps))
