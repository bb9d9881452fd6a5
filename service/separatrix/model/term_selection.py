"""Chooses a logistic model's terms from its options. Unset options are decided by the data's size, or by screening."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Flags, Floats, Integers, Matrix
from separatrix.datasets.dataset import EncodedDataset, encode
from separatrix.datasets.parts import Parts
from separatrix.datasets.sample import Sample, rows_of
from separatrix.features.derived_terms import PAIR_KNOTS, TermFitter
from separatrix.features.design_matrix import VALUE
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import AnyDerivedTerm
from separatrix.learning import screening
from separatrix.learning.algorithms.logistic import LogisticOptions, own_probabilities
from separatrix.learning.fit import as_the_rule_sees
from separatrix.learning.problem import Problem
from separatrix.learning.solvers.refit import Refitter
from separatrix.tables.table import Table

KNOT_ROWS = 50_000  # Knots are placed on this many rows at most, evenly spaced.
MOST_CURVES = 200  # A table with more numbers than this stays linear.
MOST_PAIRS = 20
MOST_PAIRED_COLUMNS = 100

_CURVE_FEATURES = 640  # The default knots of all curves together. The solver factorises a matrix of this size.
_MOST_CURVE_FEATURES = 4_000
_PAIR_VALUES = 16_000_000  # Beyond this many values in all rows, a model has fewer pairs.
_SCREENING_WORK = 50_000_000
_SELECTION_ROUNDS = 12


def resolved(options: LogisticOptions, data: EncodedDataset) -> LogisticOptions:
    """Fill in every option about terms but `pairs`, which takes a fit to choose."""
    feature_map = data.preprocessor.feature_map
    if options.selected_columns is not None:
        _check_columns("selected_columns", options.selected_columns, feature_map.columns)
        feature_map = feature_map.only(options.selected_columns)
    measures = int((feature_map.design.bases == VALUE).sum())
    is_narrow = measures <= MOST_CURVES and not feature_map.came_sparse
    terms = options.terms if is_narrow else "linear"
    changes: dict[str, Any] = dict.fromkeys(["knots", "curve_variance", "pair_variance", "pairs"])
    changes["terms"] = terms
    changes["clip"] = (options.clip and terms == "linear" and is_narrow) or None
    if options.tf_idf is None and options.terms != "linear" and feature_map.text_readers:
        changes["tf_idf"] = True
    if terms != "linear":
        by_rows = min(128, max(24, int(data.problem.class_totals.sum()) // 100))
        knots = options.knots or max(PAIR_KNOTS, min(by_rows, _CURVE_FEATURES // max(1, measures)))
        changes["knots"] = min(knots, _MOST_CURVE_FEATURES // max(1, measures))
        changes["curve_variance"] = options.curve_variance or 4.0
    if terms == "pairs":
        changes["pairs"] = options.pairs
        changes["pair_variance"] = options.pair_variance or 0.25
    return options.model_copy(update=changes)


def pair_count(data: EncodedDataset, columns: int) -> int:
    """Return how many pairs to choose within the size limits. A pair adds up to four values to each row."""
    if columns > MOST_PAIRED_COLUMNS:
        return 0
    count = min(MOST_PAIRS, max(5, _PAIR_VALUES // (4 * data.problem.n)))
    return int(np.clip(room_after_curves(data, columns) / 4, 0, count))


def room_after_curves(data: EncodedDataset, columns: int) -> float:
    """Return how many more values per row `max_cells` allows the largest part, after two for each curve."""
    measures = min(columns, int(data.preprocessor.feature_map.is_measure.sum()))
    return data.limits.max_cells / max(data.problem.sizes) - columns - 2 * measures


def with_terms(
    data: EncodedDataset, tables: Parts[Table], options: LogisticOptions, sample: Sample | None = None
) -> tuple[EncodedDataset, LogisticOptions]:
    """Encode the dataset as the options ask. If `sample` holds every row, the tables are not read again for it."""
    options = resolved(options, data).balanced(data.problem)
    if options.terms == "linear" and not (options.clip or options.tf_idf or options.selected_columns):
        return data, options
    n = data.problem.n
    if sample is None or not len(sample) == n <= KNOT_ROWS:
        sample = Sample.read(data, tables, np.arange(0, n, math.ceil(n / KNOT_ROWS)))
    rows = TrainingRows(sample.only(options.selected_columns), np.ones(len(sample), bool), keeps_fills=True)
    options = rows.with_pairs(options, pair_count(data, len(rows.sample.preprocessor.feature_map.columns)))
    preprocessor = rows.sample.preprocessor.with_feature_map(rows.feature_map(options))
    preprocessor.check_size(data.limits)
    return data.encoded_as(encode(tables, preprocessor, data.limits)), options


@dataclass(frozen=True, eq=False)
class Split:
    """Training rows and held-out rows, both weighted and scaled as the rule sees them."""

    training: Refitter
    held_out: Problem | None


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The rows of a sample that one fold trains on, or all of them. Terms are chosen and fitted on these alone."""

    sample: Sample
    is_training: Flags
    keeps_fills: bool = False  # The final model fills its gaps with the means of the whole dataset.

    @cached_property
    def _fitter(self) -> TermFitter:
        return TermFitter(
            self.sample.preprocessor.feature_map, self.sample.cells, self.is_training, self.sample.examples.weights
        )

    def feature_map(self, options: LogisticOptions | None = None) -> FeatureMap:
        """Fit the terms that the resolved `options` ask for. Without options, each column keeps its plain term."""
        plain = self.sample.preprocessor.feature_map
        derived: list[AnyDerivedTerm] = []
        if options and options.knots:
            derived += self._fitter.curves(options.knots)
        if options and options.clip:
            derived += self._fitter.clipped_lines()
        if options and options.tf_idf:
            derived += self._fitter.weighted_texts()
        if options and options.pairs:
            _check_columns("pairs", [name for pair in options.pairs for name in pair], list(self._fitter.sides))
            derived += self._fitter.pairs(options.pairs)
        has_gaps = not (self.keeps_fills or plain.came_sparse) and np.isnan(self.sample.cells.values.sum())
        return plain.with_derived(derived, self._fitter.means() if has_gaps else None)

    def split(self, options: LogisticOptions, without_pairs: Split | None = None) -> Split:
        """Encode the training and held-out rows. `without_pairs`, the same split without pairs, saves work."""
        problem = self.sample.problem(self.feature_map(options))
        training = rows_of(problem, self.is_training)
        scaling = training.moments.scaling(training.roles) if options.standardize else None
        training = as_the_rule_sees(training, options, scaling).collect()
        refitter = without_pairs.training.with_pairs(training) if without_pairs else Refitter.of(training)
        if self.is_training.all():
            return Split(refitter, None)
        held_out = as_the_rule_sees(rows_of(problem, ~self.is_training), options, scaling).collect()
        return Split(refitter, held_out)

    def with_pairs(self, options: LogisticOptions, count: int) -> LogisticOptions:
        """Return the options with up to `count` pairs chosen, if they ask for pairs and name none."""
        if options.terms != "pairs" or options.pairs is not None:
            return options
        curves = self.split(options).training
        return options.model_copy(update={"pairs": self.best_pairs(curves.problem, curves.fit(options), count)})

    def best_pairs(self, training: Problem, W: Floats, count: int) -> list[list[str]]:
        """Return up to `count` pairs of columns that best explain the residuals of the weights W."""
        names = list(self._fitter.sides)
        if len(names) < 2 or not count:
            return []
        X, widths = self._fitter.side_features()
        step = math.ceil(training.n * training.K * len(names) ** 2 / _SCREENING_WORK)
        rows = slice(None, None, min(step, 1 + training.n // 2_000))
        r, h = _residuals(training, W)
        starts = np.cumsum([0, *widths[:-1]])
        gains = screening.product_gains(X[rows], r[rows], h[rows])
        gains = np.tril(np.add.reduceat(np.add.reduceat(gains, starts, axis=0), starts, axis=1), -1)
        best = np.argsort(-gains, axis=None, kind="stable")[:count]
        return [
            [names[a], names[b]] for b, a in zip(*np.unravel_index(best, gains.shape), strict=True) if gains[b, a] > 0
        ]

    def best_columns(self, options: LogisticOptions, count: int) -> list[str]:
        """Choose `count` columns by forward selection: each round adds those that best explain the residuals."""
        coarse = options.model_copy(update={"knots": options.knots and PAIR_KNOTS, "pairs": None})
        feature_map = self.feature_map(coarse)
        every = self.split(coarse).training.problem
        plain = LogisticOptions(c=1 / float(every.sample_weight.mean()))
        chosen = np.zeros(len(feature_map.columns), bool)
        while chosen.sum() < count:
            features = np.flatnonzero(chosen[feature_map.feature_columns])
            some = replace(every, X=_columns(every.X, features), roles=every.roles[features], curves={})
            W = Refitter.of(some).fit(plain)
            by_feature = screening.feature_gains(every.X, *_residuals(some, W))
            gains = np.where(chosen, -np.inf, np.bincount(feature_map.feature_columns, by_feature, len(chosen)))
            more = min(count - chosen.sum(), math.ceil(count / _SELECTION_ROUNDS))
            chosen[np.argsort(-gains, kind="stable")[:more]] = True
        return [feature_map.columns[j] for j in np.flatnonzero(chosen)]


def _residuals(problem: Problem, W: Floats) -> tuple[Floats, Floats]:
    return screening.residuals(problem, own_probabilities(problem, W))


def _check_columns(option: str, names: list[str], known: list[str]) -> None:
    if unknown := sorted(set(names).difference(known)):
        raise Invalid("invalid_options", f"options.{option} names {listed(unknown)}. It can use {listed(known)}.")


def _columns(X: Matrix, features: Integers) -> Matrix:
    return X.take(features, axis=1) if isinstance(X, np.ndarray) else X[:, features]
