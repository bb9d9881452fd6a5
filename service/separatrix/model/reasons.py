"""Why a row got its score: each column's part of it, less the mean of that part over the training rows."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from separatrix.common.interruption import poll
from separatrix.common.memory import reserve
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.features.feature_map import FeatureMap
from separatrix.learning.compiled.rows import band, dense
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.model import Model
from separatrix.model.prediction import Reason, Scored

LEADING = 3
_MOST_LISTED_ZEROS = 100  # With more columns than this, a sparse row lists only its stored columns.
_BLOCK_CELLS = 1 << 19


@overflow_refused()
def reasons(model: Model, scored: Scored, rows: slice) -> tuple[list[float], list[list[Reason]]] | None:
    """Return each row's baseline, and its reasons with the largest first. Together they sum to its score."""
    if model.feature_means is None or not isinstance(scored.boundary, Hyperplanes):
        return None
    feature_map = model.preprocessor.feature_map
    W = scored.boundary.W
    X = scored.encoded.X
    rows = slice(*rows.indices(X.shape[0])[:2])
    planes = scored.decisions.planes[rows]
    count = band(X, rows).size if _is_wide(feature_map, X) else len(planes) * len(feature_map.columns)
    reserve("Finding the reasons", 400 * count + 16 * W.size)
    baselines = (W[:, :-1] @ model.feature_means + W[:, -1])[planes]
    found: list[list[Reason]] = []
    for block, effects in _effects(model, model.feature_means, scored.boundary, scored, rows):
        if isinstance(effects, np.ndarray):
            values = scored.encoded.shown([] if feature_map.is_numeric else feature_map.readers, block)
            found += _of_every_column(feature_map.columns, values, effects)
        else:
            gains = scored.decisions.scores[block] - baselines[block.start - rows.start : block.stop - rows.start]
            found += _of_stored_columns(feature_map.columns, band(X, block), effects, gains)
    return baselines.tolist(), [sorted(row, key=lambda reason: -abs(reason["effect"])) for row in found]


@overflow_refused()
def leading_columns(model: Model, scored: Scored, rows: slice) -> list[list[str]] | None:
    """Return the columns that most favour each row's label. A row has three, or fewer if fewer favour it."""
    if model.feature_means is None or not isinstance(scored.boundary, Hyperplanes):
        return None
    feature_map = model.preprocessor.feature_map
    decisions = scored.decisions
    rows = slice(*rows.indices(len(decisions.scores))[:2])
    reserve("Finding the reasons", 100 * (rows.stop - rows.start) + 16 * scored.boundary.W.size)
    found: list[list[str]] = []
    for block, effects in _effects(model, model.feature_means, scored.boundary, scored, rows):
        is_positive = decisions.classes[block] == model.preprocessor.positive_classes[decisions.planes[block]]
        leaders = _leaders(effects, np.where(is_positive, 1.0, -1.0))
        found += [[feature_map.columns[j] for j in row if j >= 0] for row in leaders.tolist()]
    return found


def _is_wide(feature_map: FeatureMap, X: Matrix) -> bool:
    return feature_map.is_identity and sparse.issparse(X) and X.shape[1] > _MOST_LISTED_ZEROS


def _effects(
    model: Model, means: Floats, boundary: Hyperplanes, scored: Scored, rows: slice
) -> Iterator[tuple[slice, Matrix]]:
    """Yield blocks of rows with their effects by column. Those of wide sparse rows are sparse, as the rows are."""
    feature_map = model.preprocessor.feature_map
    X = scored.encoded.X
    is_wide = _is_wide(feature_map, X)
    tables = None  # A model of plain numbers may have millions of columns, and their effects are simply w·(x − mean).
    if not feature_map.is_identity:
        tables = model.effect_tables if boundary is model.boundary else model.tables_of(boundary)
    height = 1 + _BLOCK_CELLS // max(1 if is_wide else len(feature_map.columns), X.size // max(1, X.shape[0]))
    for start in range(rows.start, rows.stop, height):
        poll()
        block = slice(start, min(start + height, rows.stop))
        planes = scored.decisions.planes[block]
        if tables:
            features = tables.features(scored.encoded.cells.at(np.arange(block.start, block.stop)))
            yield block, tables.effects(features, planes) @ tables.column_shares
        elif is_wide:
            part = band(X, block)
            weights = boundary.W[np.repeat(planes, np.diff(part.indptr)), part.indices]
            yield (
                block,
                sparse.csr_array((weights * (part.data - means[part.indices]), part.indices, part.indptr), part.shape),
            )
        else:
            yield block, (dense(band(X, block)) - means) * boundary.W[planes, :-1]


def _of_every_column(names: list[str], values: list[list[float | str | None]], effects: Floats) -> list[list[Reason]]:
    return [
        [{"column": name, "value": value, "effect": effect} for name, value, effect in zip(names, *row, strict=True)]
        for row in zip(values, (effects + 0.0).tolist(), strict=True)  # Adding 0 turns −0 into 0.
    ]


def _of_stored_columns(names: list[str], X: Matrix, effects: Matrix, gains: Floats) -> list[list[Reason]]:
    """List a reason for each stored column, and one for all the rest. `gains` are the scores less their baselines."""
    stored: list[Reason] = [
        {"column": names[j], "value": value, "effect": effect}
        for j, value, effect in zip(X.indices.tolist(), X.data.tolist(), effects.data.tolist(), strict=True)
    ]
    rests = (gains - effects.sum(axis=1)).tolist()
    return [
        [*stored[start:stop], {"column": None, "value": 0.0, "effect": rest}]
        for (start, stop), rest in zip(pairwise(X.indptr.tolist()), rests, strict=True)
    ]


def _leaders(effects: Matrix, signs: Floats) -> Integers:
    """Return the columns of each row's largest effects in the direction of its sign, padded with −1."""
    leaders = np.full((len(signs), LEADING), -1)
    if isinstance(effects, np.ndarray):
        favour = effects * signs[:, None]
        every = np.arange(len(signs))
        for place in range(LEADING):
            best = favour.argmax(axis=1)
            leaders[:, place] = np.where(favour[every, best] > 0, best, -1)
            favour[every, best] = 0
        return leaders
    owners = np.repeat(np.arange(len(signs)), np.diff(effects.indptr))
    favour = effects.data * signs[owners]
    order = np.lexsort((-favour, owners))
    places = np.arange(len(order)) - effects.indptr[owners]
    is_kept = (places < LEADING) & (favour[order] > 0)
    leaders[owners[is_kept], places[is_kept]] = effects.indices[order[is_kept]]
    return leaders
