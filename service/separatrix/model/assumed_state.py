"""Estimates the online state of a logistic model whose snapshot has none, as in snapshots from the first release."""

import numpy as np

from separatrix.additive.axes import Words
from separatrix.learning.algorithms.online_logistic import BIAS_PRECISION, new_feature
from separatrix.learning.options import PenaltyOptions
from separatrix.model.snapshot import Snapshot, State

_WORDS_IN_A_TEXT = 20


def assumed_state(snapshot: Snapshot) -> State:
    """Estimate each precision from the number of training rows and their loss, so that no row is needed.

    A calibrated model's mean p·(1 − p) is about a third of its log loss. The categories or words of a column are taken
    to be equally common.
    """
    assert isinstance(snapshot.options, PenaltyOptions)
    feature_map = snapshot.preprocessor.feature_map
    columns = feature_map.design.feature_columns
    values_in_a_cell = np.where(feature_map.design.features_of(Words), _WORDS_IN_A_TEXT, 1)
    mean_squares = np.minimum(1.0, values_in_a_cell / np.bincount(columns)[columns])
    if not snapshot.scaling:
        means = np.clip(np.array(feature_map.fills)[columns], -1e100, 1e100)
        mean_squares += feature_map.is_measure * means**2
    training = snapshot.training
    curvature = max(0, training.rows) * np.clip(training.loss / 3, 0, 0.25) if training.epochs else 0.0
    prior = np.where(feature_map.is_measure, 1 / snapshot.options.c, new_feature(snapshot.options)["precision"])
    precision = np.append(prior + curvature * mean_squares, BIAS_PRECISION + curvature)
    return State(epochs=training.epochs, precision=[precision.tolist()] * len(snapshot.hyperplanes))
