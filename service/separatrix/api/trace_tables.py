"""A page of a trace as a table. CSV keeps every digit, and the tables that people read hide rounding residue."""

from typing import Any, Literal

import numpy as np
from fastapi import Response

from separatrix.api.renderers import as_csv, as_latex, as_markdown
from separatrix.common.schema import Floats
from separatrix.model.model import Model
from separatrix.workflows.tracing import Space, TracePage, TraceStep, Weights

TableFormat = Literal["csv", "markdown", "latex"]
FORMATS = {
    "csv": (as_csv, "text/csv"),
    "markdown": (as_markdown, "text/markdown"),
    "latex": (as_latex, "text/x-tex"),
}
_RESIDUE = 1e-13  # A part of a score is shown as 0 if it is less than this share of the largest part on the page.


def trace_table(model: Model, page: TracePage, format: TableFormat, space: Space, with_start: bool) -> Response:
    """With `with_start`, the table begins with step 0, which has the initial weights."""
    features = model.preprocessor.feature_map.features
    steps: list[Any] = page["steps"]
    if with_start:
        steps = [{"step": 0, **page["initial"]}, *steps]
    if format != "csv":
        steps = _without_residue(steps, page["final"], _magnitudes(model, space))
    rows = [_cells(step, features) for step in steps]
    header = list(max(rows, key=len, default=["step"]))
    write, media_type = FORMATS[format]
    table = write(header, ([row.get(name) for name in header] for row in rows))
    headers = {"Link": f'<{page["next"]}>; rel="next"'} if page["next"] else None
    return Response(table, headers=headers, media_type=media_type)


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
