"""The model as a scikit-learn estimator. It runs in the caller's process, and needs no server."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from separatrix.common.errors import Refusal, listed, quoted
from separatrix.common.frames import from_pandas
from separatrix.common.schema import Floats, Label, Matrix
from separatrix.datasets.parts import Parts
from separatrix.features.columns import Selection
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.learning.hyperplanes import Hyperplanes
from separatrix.learning.options import Options
from separatrix.limits import Limits
from separatrix.model.effects import effects_of
from separatrix.model.model import Model
from separatrix.model.prediction import Scored
from separatrix.model.request import as_sent, with_request
from separatrix.model.snapshot import OPTIONS, Snapshot
from separatrix.model.training import prepare, reads_dates_as_written, train
from separatrix.tables.formats.frame_columns import frame_table
from separatrix.tables.formats.matrices import matrix_table
from separatrix.tables.parsing.json_labels import checked
from separatrix.tables.source import Expected, Source
from separatrix.tables.table import Column, Table, positional_names
from separatrix.validation.threshold import ThresholdGoal, WantedThreshold

# The limits protect a server from its clients, so none applies here.
_UNLIMITED = Limits().model_copy(update=dict.fromkeys(Limits.model_fields, math.inf))
_WARNINGS = {"not_converged": ConvergenceWarning, "diverged": ConvergenceWarning, "column_left_out": UserWarning}
_THRESHOLD: TypeAdapter[float | ThresholdGoal | None] = TypeAdapter(WantedThreshold | None)
_BLAS = ThreadpoolController().select(user_api="blas")


@contextmanager
def _refusals_as_value_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise ValueError(refusal.detail) from refusal


def _has_probabilities(estimator: "Classifier") -> bool:
    """Return whether the algorithm gives probabilities. Before fitting, `auto` is assumed to give them."""
    algorithm = estimator.model_.algorithm if hasattr(estimator, "model_") else ALGORITHMS.get(estimator.algorithm)
    return algorithm is None or algorithm.probabilities is not None


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear classifier over arrays, sparse matrices, and pandas or polars frames.

    The parameters are those of `POST /models`. A frame may hold numbers, dates, categories and text.
    `time_column` is a column's name, False for none, or None to find it from the data. An array's columns are named
    `x1`, `x2` and so on. In `fit`, `sample_weight` is a number or one for each row, and acts as a `weight_column` does.

    >>> Classifier("perceptron").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).coef_.tolist()
    [[1.0, 1.0]]
    """

    def __init__(
        self,
        algorithm: str = "auto",
        options: dict[str, Any] | None = None,
        threshold: float | dict[str, Any] | None = None,
        positive_label: Label | None = None,
        time_column: str | Literal[False] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.options = options
        self.threshold = threshold
        self.positive_label = positive_label
        self.time_column = time_column

    @classmethod
    def from_snapshot(cls, path: str | PathLike[str]) -> Self:
        """Load a file from `GET /models/{id}/snapshot`. It scores bit for bit as the service does.

        It takes frames, arrays, and the lists and records that `/predict` takes. `classes_` is always sorted. So if the
        `positive_label` is the first of two classes, `decision_function` and `coef_` have the opposite sign to the
        service's scores and weights.
        """
        snapshot = Snapshot.model_validate_json(Path(path).read_bytes())
        estimator = cls(snapshot.algorithm, snapshot.options.model_dump(mode="json"), snapshot.threshold)
        estimator.time_column = (snapshot.request or {}).get("time_column")
        if snapshot.preprocessor.positive == 0:
            estimator.positive_label = snapshot.preprocessor.classes[0]
        estimator.model_ = Model(snapshot)
        estimator.classes_ = np.array(snapshot.preprocessor.classes)
        estimator._matches_by_name = True
        return estimator

    @_refusals_as_value_errors()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = self._checked_options()
        threshold = _THRESHOLD.validate_python(self.threshold)
        is_frame = _has_column_names(X)
        if is_frame:
            validate_data(self, X, y, skip_check_array=True)
            y = column_or_1d(y, warn=True)
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        labels, classes = _labels_and_classes(y)
        if is_frame:
            table = _with_column(_frame_table(X), "y", labels)
        else:
            table = matrix_table("inline", _canonical(X), labels, positional_names(X.shape[1]))
        selection = Selection(
            target=table.names[-1],
            classes=checked(classes.tolist(), "y"),
            positive_label=None if self.positive_label is None else np.asarray(self.positive_label).item(),
            time_column=self.time_column,
        )
        if sample_weight is not None:
            table = _with_column(table, "sample_weight", pl.Series(_checked_weights(sample_weight, len(y))))
            selection = selection.replaced(weight_column=table.names[-1])
        tables = Parts.of(table, len(table))
        with _BLAS.limit(limits=1):  # Training spreads its own work over the cores, and BLAS threads would fight it.
            trained = train(
                prepare(tables, selection, _UNLIMITED, reads_dates_as_written(options)),
                tables,
                self.algorithm,
                options,
                heeds_time=selection.time_column is not False,
                positive_label=selection.positive_label,
                threshold=threshold,
            )
        request = as_sent(
            algorithm=self.algorithm,
            options=options,
            threshold=threshold,
            positive_label=selection.positive_label,
            time_column=selection.time_column,
        )
        self.model_ = Model(with_request(_without_weight_column(trained.snapshot), request))
        self.classes_ = classes
        self._matches_by_name = is_frame
        for notice in self.model_.snapshot.warnings:
            if notice.code in _WARNINGS:
                warnings.warn(notice.message, _WARNINGS[notice.code], stacklevel=3)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        classes = self._score(X).decisions.classes
        return self.classes_[classes]

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each class. With two classes, return only the score of `classes_[1]`."""
        scores = self._score(X).class_scores()
        return scores[:, 1] if len(self.classes_) == 2 else scores

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats | None:
        return self._score(X).probabilities()

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        return np.asarray(log_softmax(scores if scores.ndim > 1 else np.outer(scores, [0, 1]), axis=1))

    @property
    def coef_(self) -> Floats:
        """Return a weight for each column of X, and 0 for one that was left out. A model with curves has none.

        A frame with categories or text can never have one weight for each column, and so it gets `weights_`.
        """
        weights = self.weights_
        feature_map = self.model_.preprocessor.feature_map
        if any(column["type"] in ("category", "text") for column in feature_map.inputs):
            return weights
        if feature_map.features != feature_map.columns:
            raise AttributeError("A model with curves has no coef_. See weights_ and feature_importances_.")
        return self._by_input(weights)

    @property
    def feature_importances_(self) -> Floats:
        """Return the importance of each column of X, as `/effects` has it. A pair gives half to each of its columns."""
        importances = dict.fromkeys(self.model_.preprocessor.feature_map.columns, 0.0)
        planes = len(self.weights_)
        for k in range(planes):
            for term in effects_of(self.model_, k).terms:
                for column in term.columns:
                    importances[column] += term.importance / len(term.columns) / planes
        return self._by_input(np.array([*importances.values()]))

    @property
    def weights_(self) -> Floats:
        """Return the weights in the data's units, with a row per hyperplane and a column per entry of `features_`."""
        return self._weights()[:, :-1]

    @property
    def intercept_(self) -> Floats:
        return self._weights()[:, -1]

    @property
    def features_(self) -> list[str]:
        check_is_fitted(self)
        return self.model_.preprocessor.feature_map.features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _by_input(self, values: Floats) -> Floats:
        """Spread values for the model's columns over the columns of X."""
        preprocessor = self.model_.preprocessor
        if not hasattr(self, "n_features_in_"):  # A model from a snapshot has seen no X.
            return values
        positions = {name: j for j, name in enumerate(preprocessor.file_inputs)}
        spread = np.zeros((*values.shape[:-1], self.n_features_in_))
        spread[..., [positions[name] for name in preprocessor.feature_map.columns]] = values
        return spread

    def _checked_options(self) -> Options:
        """Validate the options.

        They pass through JSON first, since a parameter grid may hold numpy scalars and `class_weight` may have numeric
        keys.
        """
        if self.algorithm not in OPTIONS:
            raise ValueError(f"algorithm is {quoted(self.algorithm)}. Choose one of {listed(OPTIONS)}.")
        text = orjson.dumps(self.options or {}, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
        return OPTIONS[self.algorithm].model_validate(orjson.loads(text))

    def _weights(self) -> Floats:
        """Return the weights, with the bias in the last column.

        With two classes, a positive score means `classes_[1]`, even if the other class was the `positive_label`.
        """
        check_is_fitted(self)
        if not isinstance(self.model_.boundary, Hyperplanes):
            raise AttributeError("A model with a nonlinear kernel has no weights.")
        return self.model_.boundary.W * (-1 if self.model_.preprocessor.positive_classes.tolist() == [0] else 1)

    @_refusals_as_value_errors()
    def _score(self, X: Any) -> Scored:
        check_is_fitted(self)
        preprocessor = self.model_.preprocessor
        if self._matches_by_name and _has_column_names(X):
            return self.model_.predict_table(_frame_table(X, preprocessor.expected), _UNLIMITED)
        if self._matches_by_name and isinstance(X, list):
            return self.model_.predict_rows(X, _UNLIMITED)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return self.model_.predict_table(matrix_table("npz", _canonical(X), None), _UNLIMITED)


def _labels_and_classes(y: NDArray[Any]) -> tuple[pl.Series, NDArray[Any]]:
    if y.dtype.kind in "OU" and set(map(type, texts := y.tolist())) == {str}:
        # numpy finds distinct texts by sorting them all, so scikit-learn checks their codes instead.
        labels = pl.Series(texts)
        classes = labels.unique().sort()
        check_classification_targets(labels.cast(pl.Enum(classes)).to_physical().to_numpy())
        return labels, np.array(classes.to_list(), y.dtype)
    check_classification_targets(y)
    return pl.Series(y.astype(np.int64) if y.dtype.kind == "i" else checked(y.tolist(), "y")), np.unique(y)


def _checked_weights(sample_weight: Any, rows: int) -> Floats:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or (weights < 0).any() or not weights.any():
        raise ValueError(f"sample_weight needs {rows} weights, one for each row: none negative, and not all zero.")
    return weights


def _without_weight_column(snapshot: Snapshot) -> Snapshot:
    """Take `sample_weight` out of the training table's layout, so that arrays are matched to the columns of X."""
    preprocessor = snapshot.preprocessor
    layout = [name for name in preprocessor.file_columns if name != preprocessor.weight_column]
    is_plain = layout == [*preprocessor.feature_map.columns, preprocessor.target]
    return snapshot.replaced(preprocessor=preprocessor.replaced(layout=None if is_plain else layout))


def _canonical(X: Any) -> Matrix:
    """Return `X` as the compiled code needs it: in C order, or as CSR with sorted and distinct indices."""
    if not sparse.issparse(X):
        return np.require(X, requirements=["C", "A", "W"])
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    return X


def _has_column_names(X: Any) -> bool:
    """Return whether `X` has string column names. As in scikit-learn, any other frame is treated as an array."""
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def _frame_table(X: Any, expected: Expected | None = None) -> Table:
    """Convert a frame to a table, inferring column types by the same rules as for a Parquet file."""
    frame = X if isinstance(X, pl.DataFrame) else from_pandas(X)
    return frame_table(frame, "inline", Source(limits=_UNLIMITED, expected=expected))


def _with_column(table: Table, name: str, cells: pl.Series) -> Table:
    """Append a column, under a name that the table does not have yet."""
    while table.find(name):
        name += "_"
    column = Column(name=name, type="number" if cells.dtype.is_float() else "category", missing=0)
    return replace(table, frame=table.frame.with_columns(cells.alias(name)), columns=[*table.columns, column])
