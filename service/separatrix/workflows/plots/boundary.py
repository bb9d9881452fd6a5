"""Plots the training rows and the boundary: directly for rows of two numbers, and otherwise against the score."""

import numpy as np
from matplotlib.axes import Axes

from separatrix.additive.axes import Empty
from separatrix.additive.cells import Cells
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.features.feature_map import FeatureMap
from separatrix.learning.compiled.rows import dense
from separatrix.learning.expansion import Boundary
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.projection import remaining_direction
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.plots.style import COLOURS, INK, MARKERS, caption
from separatrix.workflows.segments import load_segment, updates
from separatrix.workflows.tracing import boundary_of, step_at

MOST_POINTS = 2_000
MOST_IN_LEGEND = 15
GRID = 160
_MOST_SPANS = 10  # The view widens to show a line that is up to this many times the width of the points away.


def draw(axes: Axes, service: Service, model: StoredModel, k: int | None, step: int | None) -> None:
    data = load_segment(service, model).data
    problem = data.problem
    rows = np.unique(np.linspace(0, problem.n - 1, MOST_POINTS).astype(int))
    update = None if step is None else step_at(service, model, k or 0, step)
    causes = _causes(service, model, k or 0, step)
    rows = np.union1d(rows, causes[:MOST_POINTS])
    sample = data.at(rows)
    X = sample.X
    classes = sample.classes
    feature_map = model.preprocessor.feature_map
    is_flat = _has_two_numbers(feature_map) if feature_map.terms else problem.d == 2
    if is_flat:
        # An empty cell may have a weight of its own, and then no point in the plot would match the row's score.
        is_complete = X @ feature_map.design.features_of(Empty).astype(float) == 0
        is_flat = bool(is_complete.any())
    column = None if step is None and k is None and is_flat else k or 0
    label = caption(model.snapshot.hyperplanes[k or 0].label)
    title = "Decision boundary" if column is None else f"Hyperplane of {label}"
    boundary = model.boundary
    if update:
        boundary = boundary_of(model, update)
        column = 0
    if is_flat:
        cells = sample.cells.values
        points = (np.where(np.isnan(cells), feature_map.fills, cells) if feature_map.terms else dense(X))[is_complete]
        classes = classes[is_complete]
        rows = rows[is_complete]
        titles = feature_map.columns if feature_map.terms else feature_map.features
        _regions(axes, model, points, boundary, column, k or 0)
        axes.set(xlabel=caption(titles[0]), ylabel=caption(titles[1]))
    else:
        points = _against_score(axes, model, X, boundary, column or 0)
    shown = np.unique(classes).tolist()
    size = 36 if len(rows) < 100 else 14
    marks = [
        axes.scatter(
            points[classes == c, 0],
            points[classes == c, 1],
            size,
            COLOURS[c % len(COLOURS)],
            marker=MARKERS[c % len(MARKERS)],
            edgecolors="white",
            linewidths=0.4,
            zorder=3,
        )
        for c in shown
    ]
    names = [caption(model.preprocessor.classes[c]) for c in shown[:MOST_IN_LEGEND]]
    marks = marks[:MOST_IN_LEGEND]
    if len(ringed := points[np.isin(rows, causes)]):
        x, y = ringed.T
        marks.append(axes.scatter(x, y, 5 * size, "none", edgecolors=INK, linewidths=1.2, zorder=4, gid="causes"))
        names.append("Caused the step")
    axes.legend(marks, names, title=caption(model.preprocessor.target), loc="upper left", bbox_to_anchor=(1, 1))
    title += "" if model.snapshot.threshold is None else f" at threshold {model.snapshot.threshold:.3g}"
    title += "" if step is None else f" after step {step:,}"
    axes.set_title(title + ("" if len(points) == problem.n else f" ({len(points):,} of {problem.n:,} rows)"))


def _causes(service: Service, model: StoredModel, k: int, step: int | None) -> Integers:
    """Return the positions of the rows that caused a step. Rows that came as feedback are not on the plot."""
    if step:
        update = next(updates(service, model, k, step - 1))
        if update.segment.version == load_segment(service, model).version:
            return update.step.rows
    return np.empty(0, np.int64)


def _has_two_numbers(feature_map: FeatureMap) -> bool:
    return len(feature_map.columns) == 2 and all(reader.holds == "numbers" for reader in feature_map.readers)


def _regions(axes: Axes, model: StoredModel, points: Floats, boundary: Boundary, column: int | None, k: int) -> None:
    if isinstance(boundary, Hyperplanes) and column is not None and not model.preprocessor.feature_map.terms:
        points = np.vstack([points, *_nearest_on_line(points, boundary.W[column])])
    low, high = points.min(axis=0), points.max(axis=0)
    padding = np.where(high > low, (high - low) * 0.15, 1 + np.abs(high) / 10)
    xs, ys = np.meshgrid(*np.linspace(low - padding, high + padding, GRID).T)
    grid = np.column_stack([xs.ravel(), ys.ravel()])
    feature_map = model.preprocessor.feature_map
    scores = boundary.scores(feature_map.expand(Cells(grid)).X if feature_map.terms else grid)
    if not np.isfinite(scores).all():
        raise FloatingPointError
    if column is not None or scores.shape[1] == 1:
        margins = {int(model.preprocessor.positive_classes[k]): scores[:, column or 0] - model.cutoff}
    else:  # Each class's margin over the best other class is zero on its border.
        second, best = np.sort(scores, axis=1)[:, -2:].T
        margins = {c: np.where(g == best, g - second, g - best) for c, g in enumerate(scores.T)}
    for c, values in margins.items():
        margin = values.reshape(xs.shape)
        if margin.max() > 0:
            axes.contourf(xs, ys, margin, [0, margin.max()], colors=COLOURS[c % len(COLOURS)], alpha=0.1)
        if margin.min() < 0 < margin.max():
            axes.contour(xs, ys, margin, [0], colors=INK, linewidths=1.2).set_gid(f"boundary-{c}")
    axes.set(xlim=(xs.min(), xs.max()), ylim=(ys.min(), ys.max()))


def _nearest_on_line(points: Floats, w: Floats) -> list[Floats]:
    """Return the place on the line that keeps it in view, unless the points would then shrink to a speck."""
    spans = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    scores = points @ w[:-1] + w[-1]
    nearest = np.abs(scores).argmin()
    normal = w[:-1] * spans
    if not abs(scores[nearest]) < _MOST_SPANS * np.hypot(*normal):
        return []
    return [points[nearest] - scores[nearest] / np.hypot(*normal) * (normal / np.hypot(*normal)) * spans]


def _against_score(axes: Axes, model: StoredModel, X: Matrix, boundary: Boundary, column: int) -> Floats:
    """Set up the axes, and return each row's score and its position along the main remaining direction.

    This puts every row on its true side of the boundary, which a projection onto two features cannot guarantee.
    """
    normal = boundary.W[column, :-1] if isinstance(boundary, Hyperplanes) else np.zeros(X.shape[1])
    axes.axvline(model.cutoff, color=INK, linewidth=1.2)
    axes.set(xlabel="Score g(x)", ylabel="Main remaining direction" if X.shape[1] > 1 else "Row")
    if X.shape[1] == 1:
        places = np.arange(X.shape[0], dtype=float)
    elif model.scaling:
        places = remaining_direction(model.scaling.apply(X), normal * model.scaling.scale)
    else:
        places = remaining_direction(X, normal)
    return np.column_stack([boundary.scores(X)[:, column], places])
