"""Turns a logistic model's options into its terms. Unset options are decided by the data's size, or by screening."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.additive.placement import Placement
from separatrix.additive.selection import MOST_NUMBERS, TrainingRows, best_pairs
from separatrix.common.errors import Invalid, listed
from separatrix.datasets.dataset import EncodedDataset
from separatrix.datasets.sample import Sample
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.options import Direction, Options, TermOptions

KNOT_ROWS = 50_000  # Knots are placed on this many rows at most, evenly spaced.
DEFAULT_PAIRS = 20
MOST_PAIRED_COLUMNS = 100

_CURVE_FEATURES = 640  # By default, all the curves together have at most this many knots.
_FEWEST_KNOTS = 6
_MOST_CURVE_FEATURES = 4_000
_PAIR_VALUES = 16_000_000  # Beyond this many values in all rows, a model has fewer pairs.


def resolved(options: LogisticOptions, data: EncodedDataset) -> LogisticOptions:
    """Fill in every option about terms but `pairs`, which takes a fit to choose."""
    feature_map = data.preprocessor.feature_map
    check_monotone(options.monotone, data.preprocessor)
    if options.selected_columns is not None:
        if unknown := sorted(set(options.selected_columns).difference(feature_map.columns)):
            message = f"options.selected_columns names {listed(unknown)}. It can use {listed(feature_map.columns)}."
            raise Invalid("invalid_options", message)
        feature_map = feature_map.only(options.selected_columns)
    if unknown := [name for name in options.trends or {} if not feature_map.is_number(name)]:
        raise Invalid("invalid_options", f"options.trends names {listed(unknown)}. It can use only numbers and dates.")
    numbers = int(feature_map.is_measure.sum())
    is_narrow = numbers <= MOST_NUMBERS and not feature_map.came_sparse
    terms = options.terms if is_narrow else "linear"
    changes: dict[str, Any] = dict.fromkeys(["knots", "curve_variance", "pair_variance", "pairs"])
    changes["terms"] = terms
    changes["clip"] = (options.clip and terms == "linear" and is_narrow) or None
    changes["trends"] = options.trends if is_narrow else None
    if options.tf_idf is None and options.terms != "linear" and feature_map.text_readers:
        changes["tf_idf"] = True
    if terms != "linear":
        by_rows = min(64, max(24, int(data.problem.class_totals.sum()) // 100))
        knots = options.knots or max(_FEWEST_KNOTS, min(by_rows, _CURVE_FEATURES // max(1, numbers)))
        changes["knots"] = min(knots, _MOST_CURVE_FEATURES // max(1, numbers))
        changes["curve_variance"] = options.curve_variance or (None if options.variances else options.default("curve"))
    if terms == "pairs":
        changes["pairs"] = options.pairs
        changes["pair_variance"] = options.pair_variance or (None if options.variances else options.default("pair"))
    return options.model_copy(update=changes)


def check_monotone(monotone: Mapping[str, Direction] | None, preprocessor: Preprocessor) -> None:
    if not monotone:
        return
    feature_map = preprocessor.feature_map
    if len(preprocessor.classes) > 2:
        raise Invalid(
            "invalid_options", f"options.monotone is for two classes, and there are {len(preprocessor.classes)}."
        )
    if feature_map.came_sparse:
        raise Invalid("invalid_options", "options.monotone is not for a sparse file. Send a table, such as a CSV file.")
    if unknown := [name for name in monotone if not feature_map.is_number(name)]:
        numbers = listed(name for name in feature_map.columns if feature_map.is_number(name)) or "none"
        message = f"options.monotone names {listed(unknown)}. It can use the model's numbers and dates: {numbers}."
        raise Invalid("invalid_options", message)


def most_pairs(data: EncodedDataset, columns: int) -> int:
    """Return how many pairs the size limits allow. A pair adds up to four values to each row."""
    if columns > MOST_PAIRED_COLUMNS:
        return 0
    return int(np.clip(room_after_curves(data, columns) / 4, 0, max(5, _PAIR_VALUES // (4 * data.problem.n))))


def room_after_curves(data: EncodedDataset, columns: int) -> float:
    """Return how many more values per row `max_cells` allows the largest part, after two for each curve."""
    numbers = min(columns, int(data.preprocessor.feature_map.is_measure.sum()))
    return data.limits.max_cells / max(data.part_sizes) - columns - 2 * numbers


def with_terms(data: EncodedDataset, options: LogisticOptions) -> tuple[EncodedDataset, LogisticOptions]:
    """Return the dataset with the terms that the options ask for, and the options with their defaults filled in."""
    options = resolved(options, data).balanced(data.problem)
    term_options = (options.clip, options.trends, options.monotone, options.tf_idf, options.selected_columns)
    if options.terms == "linear" and not any(term_options):
        return data, options
    n = data.problem.n
    sample = Sample.read(data, np.arange(0, n, math.ceil(n / KNOT_ROWS))).only(options.selected_columns)
    rows = training_rows(sample, options, keeps_fills=True)
    options = with_pairs(options, rows, most_pairs(data, len(sample.preprocessor.feature_map.columns)))
    return data.with_terms(options.selected_columns, rows.placement.design(options).given), options


def with_pairs(options: LogisticOptions, rows: TrainingRows, most: int) -> LogisticOptions:
    """Return the options with pairs chosen, if they ask for pairs and name none."""
    if options.terms != "pairs" or options.pairs is not None:
        return options
    return options.model_copy(update={"pairs": best_pairs(rows, options, min(most, DEFAULT_PAIRS))})


def training_rows(
    sample: Sample, options: Options, dispersion: float | None = None, keeps_fills: bool = False
) -> TrainingRows:
    """Prepare a sample for choosing terms. Its empty cells take its own means, unless it `keeps_fills` of the dataset.

    The weights are divided by the `dispersion`, or without one by their mean.
    """
    feature_map = sample.preprocessor.feature_map
    design = feature_map.design
    values = sample.cells.values
    if not keeps_fills and isinstance(values, np.ndarray) and (is_empty := np.isnan(values)).any():
        shares = sample.weights / sample.weights.sum()
        totals = shares @ ~is_empty
        means = shares @ np.where(is_empty, 0, values) / np.where(totals, totals, 1)
        design = replace(design, fills=np.where(totals, means, design.fills))
    extents = {name: each.high - each.low for name, each in feature_map.ranges.items()}
    terms = options if isinstance(options, TermOptions) else TermOptions()
    placement = Placement(
        design, sample.cells, sample.weights, terms.knots, extents, terms.trends or {}, terms.monotone or {}
    )
    labels = options.weigh(sample.labels)
    weights = labels.sample_weight / (dispersion or labels.sample_weight.mean())
    return TrainingRows(placement, replace(labels, sample_weight=weights), options.standardize)
