"""Why a row got its score: each column's part of it, less the mean of that part over the training rows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from separatrix.additive.positions import UNKNOWN
from separatrix.common.interruption import poll
from separatrix.common.memory import object_bytes, reserve
from separatrix.common.schema import Floats, Integers, Matrix
from separatrix.features.feature_map import FeatureMap
from separatrix.learning.compiled.rows import band, dense
from separatrix.learning.fit import overflow_refused
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.model.model import Model
from separatrix.model.prediction import Reason, Scored

LEADING = 3
LEADING_WORDS = 5
_MOST_LISTED_ZEROS = 100  # With more columns than this, a sparse row lists only its stored columns.
_BLOCK_CELLS = 1 << 19


class Leaders(NamedTuple):
    """The reasons that most favour each row's label. Each array has a row for each row, and three columns."""

    columns: Integers  # It is −1 where fewer columns favour the label.
    values: NDArray[Any]  # Each is a float or a string. NaN stands for an empty cell, and for no reason.
    effects: Floats  # It is NaN where there is no reason.


def resolution(W: Floats) -> float:
    """Return the unit to which effects are rounded for ranking, so that no rounding error decides a tie or a sign."""
    return 1e-9 * float(np.clip(np.abs(W).max(), 1e-200, 1))


@overflow_refused()
def reasons(model: Model, scored: Scored, rows: slice) -> tuple[list[float], list[list[Reason]]] | None:
    """Return each row's baseline, and its reasons with the largest first. Together they sum to its score."""
    if model.feature_means is None or not isinstance(scored.boundary, Hyperplanes):
        return None
    feature_map = model.preprocessor.feature_map
    W = scored.boundary.W
    X = scored.encoded.values
    rows = slice(*rows.indices(X.shape[0])[:2])
    planes = scored.decisions.planes[rows]
    count = band(X, rows).size if _is_wide(feature_map, X) else len(planes) * len(feature_map.columns)
    reserve("Finding the reasons", object_bytes(3 * count) + 16 * W.size)
    baselines = (W[:, :-1] @ model.feature_means + W[:, -1])[planes]
    found: list[list[Reason]] = []
    for block, effects in _effects(model, model.feature_means, scored.boundary, scored, rows):
        if isinstance(effects, np.ndarray):
            values = scored.encoded.shown([] if feature_map.is_numeric else feature_map.readers, block)
            found += _of_every_column(feature_map.columns, values, effects)
            for j in feature_map.text_readers:
                words, parts = _leading_words(scored, W, np.arange(block.start, block.stop), j)
                for row, *own in zip(found[block.start - rows.start :], words.tolist(), parts.tolist(), strict=True):
                    row[j]["words"] = [{"word": word, "effect": part} for word, part in zip(*own, strict=True) if part]
        else:
            gains = scored.decisions.scores[block] - baselines[block.start - rows.start : block.stop - rows.start]
            found += _of_stored_columns(feature_map.columns, scored.encoded.band(block).X, effects, gains)
    return baselines.tolist(), [sorted(row, key=lambda reason: -abs(reason["effect"])) for row in found]


@overflow_refused()
def leading_reasons(model: Model, scored: Scored, rows: slice) -> Leaders | None:
    """Return the reasons that most favour each row's label. Of equal effects, the earlier column's comes first."""
    if model.feature_means is None or not isinstance(scored.boundary, Hyperplanes):
        return None
    W = scored.boundary.W
    decisions = scored.decisions
    rows = slice(*rows.indices(len(decisions.scores))[:2])
    reserve("Finding the reasons", object_bytes(5 * (rows.stop - rows.start)) + 16 * W.size)
    unit = resolution(W)
    found = []
    for block, effects in _effects(model, model.feature_means, scored.boundary, scored, rows):
        is_positive = decisions.classes[block] == model.preprocessor.positive_classes[decisions.planes[block]]
        signs = np.where(is_positive, 1.0, -1.0)
        columns = _leaders(effects, signs / unit)
        found.append((columns, _values(scored, W, block, columns, signs), _picked(effects, columns)))
    return Leaders(*map(np.concatenate, zip(*found, strict=True)))


def _values(scored: Scored, W: Floats, block: slice, columns: Integers, signs: Floats) -> NDArray[Any]:
    """Return the cells of these columns for display. A text shows those of its leading words that favour the label."""
    feature_map = scored.preprocessor.feature_map
    encoded = scored.encoded
    cells = _picked(encoded.cells.values[block], columns)
    values = cells.astype(object)
    for j in [] if feature_map.is_numeric else np.unique(columns[~np.isnan(cells)]).tolist():
        reader = feature_map.readers[j]
        at, places = np.nonzero((columns == j) & ~np.isnan(cells))
        if reader.holds == "words":
            words, parts = _leading_words(scored, W, block.start + at, j)
            words[parts * signs[at, None] <= 0] = ""
            values[at, places] = [" ".join(filter(None, row)) for row in words.tolist()]
        elif reader.type != "number":
            distinct, which = np.unique(cells[at, places], return_inverse=True)
            is_unknown = (distinct == UNKNOWN) & (reader.holds == "categories")
            shown = [
                "" if unknown else reader.shown(cell)
                for cell, unknown in zip(distinct.tolist(), is_unknown, strict=True)
            ]
            values[at, places] = np.array(shown, object)[which]
            if encoded.texts and is_unknown.any():
                at, places = at[is_unknown[which]], places[is_unknown[which]]
                values[at, places] = np.array(encoded.texts(j, block), object)[at]
    return values


def _leading_words(scored: Scored, W: Floats, rows: Integers, j: int) -> tuple[NDArray[Any], Floats]:
    """Return the words of column j that move each row's score most, and their effects. Padding has the effect 0."""
    feature_map = scored.preprocessor.feature_map
    span = feature_map.design.spans[j]
    design = feature_map.design
    bags = scored.encoded.bags[own := list(feature_map.text_readers).index(j)]
    ends, known, weights = design.words[own].weigh(bags.at(rows))
    part = sparse.csr_array((weights, known, ends), (len(rows), span.stop - span.start))
    planes = np.repeat(scored.decisions.planes[rows], np.diff(part.indptr))
    part.data = part.data * W[planes, span.start + part.indices]
    leaders = _largest(part, np.abs(part.data), LEADING_WORDS)
    vocabulary = feature_map.readers[j].levels
    words = np.array(["" if at < 0 else vocabulary[at] for at in leaders.ravel().tolist()], object)
    return words.reshape(leaders.shape), np.nan_to_num(_picked(part, leaders))


def _picked(matrix: Matrix, columns: Integers) -> Floats:
    """Return each row's entries in its own `columns`, with NaN for the column −1."""
    picked = np.full(columns.shape, np.nan)
    at, places = np.nonzero(columns >= 0)
    if len(at):
        picked[at, places] = matrix[at, columns[at, places]]
    return picked


def _is_wide(feature_map: FeatureMap, X: Matrix) -> bool:
    return feature_map.is_identity and sparse.issparse(X) and X.shape[1] > _MOST_LISTED_ZEROS


def _effects(
    model: Model, means: Floats, boundary: Hyperplanes, scored: Scored, rows: slice
) -> Iterator[tuple[slice, Matrix]]:
    """Yield blocks of rows with their effects by column. Those of wide sparse rows are sparse, as the rows are."""
    feature_map = model.preprocessor.feature_map
    X = scored.encoded.values
    is_wide = _is_wide(feature_map, X)
    tables = None  # A model of plain numbers may have millions of columns, and their effects are simply w·(x − mean).
    if not feature_map.is_identity:
        tables = model.effect_tables if boundary is model.boundary else model.tables_of(boundary)
    stored = X.size + sum(len(bags.words) for bags in scored.encoded.bags)
    height = 1 + _BLOCK_CELLS // max(1 if is_wide else feature_map.design.values_per_row, stored // max(1, X.shape[0]))
    for start in range(rows.start, rows.stop, height):
        poll()
        block = slice(start, min(start + height, rows.stop))
        planes = scored.decisions.planes[block]
        if tables:
            features = tables.features(scored.encoded.band(block).cells)
            yield block, tables.effects(features, planes) @ tables.column_shares
        elif is_wide:
            part = scored.encoded.band(block).X
            weights = boundary.W[np.repeat(planes, np.diff(part.indptr)), part.indices]
            yield (
                block,
                sparse.csr_array((weights * (part.data - means[part.indices]), part.indices, part.indptr), part.shape),
            )
        else:
            yield block, (dense(scored.encoded.band(block).X) - means) * boundary.W[planes, :-1]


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


def _leaders(effects: Matrix, factors: Floats) -> Integers:
    """Return the columns whose effects, times their row's factor and rounded, are largest and positive."""
    if not isinstance(effects, np.ndarray):
        return _largest(effects, np.rint(effects.data * np.repeat(factors, np.diff(effects.indptr))), LEADING)
    leaders = np.full((len(factors), LEADING), -1)
    favour = np.rint(effects * factors[:, None])
    every = np.arange(len(factors))
    for place in range(LEADING):
        best = favour.argmax(axis=1)
        leaders[:, place] = np.where(favour[every, best] > 0, best, -1)
        favour[every, best] = 0
    return leaders


def _largest(X: Matrix, keys: Floats, count: int) -> Integers:
    """Return the columns of each sparse row's largest positive keys, padded with −1. Each stored value has a key."""
    leaders = np.full((X.shape[0], count), -1)
    owners = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    order = np.lexsort((-keys, owners))
    places = np.arange(len(order)) - X.indptr[owners]
    is_kept = (places < count) & (keys[order] > 0)
    leaders[owners[is_kept], places[is_kept]] = X.indices[order[is_kept]]
    return leaders
