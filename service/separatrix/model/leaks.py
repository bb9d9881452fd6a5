"""Finds the columns that give the label away, which were most likely filled in after it was known."""

import numpy as np
from scipy import sparse

from separatrix.errors import listed
from separatrix.features.design_matrix import ONE_HOT, WORDS
from separatrix.features.feature_map import Block
from separatrix.schema import Integers, Matrix, Notice

# A leak leaves at most this share of the errors that always giving the commonest class makes.
_ERRORS_OF_A_LEAK = 0.02
_ERRORS_OF_A_COPY = 0.06
_FEWEST_ERRORS = 10  # With fewer errors to remove, a column could remove them all by chance.
_FEWEST_ROWS_OF_A_VALUE = 5
_MOST_CLASSES_FOR_WORDS = 30


def leak_warnings(columns: list[tuple[Block, Matrix]], classes: Integers) -> list[Notice]:
    """Warn about columns that alone predict the label. `columns` pairs each block with its features for the rows."""
    present, classes = np.unique(classes, return_inverse=True)
    if _baseline_errors(classes) < _FEWEST_ERRORS:
        return []
    names = [block.axes[0].column for block, X in columns if X.shape[1] and _leaks(block, X, classes, len(present))]
    if not names:
        return []
    message = (
        f"The label can all but be read from one column alone: {listed(names)}. If such a column is not known "
        "before the label is, the accuracy will not hold for new rows. Leave it out with ignore."
    )
    return [Notice(code="possible_leak", message=message)]


def _leaks(block: Block, X: Matrix, classes: Integers, class_count: int) -> bool:
    if block.term.basis == WORDS:
        return class_count <= _MOST_CLASSES_FOR_WORDS and _words_leak(sparse.csr_array(X > 0), classes, class_count)
    values = X @ np.arange(1.0, X.shape[1] + 1)  # This is the number, or the position of the category from 1.
    distinct, counts = np.unique(values, return_counts=True)
    # A copy of the label has one value per class, and perhaps empty cells. An id has too many values to be a copy.
    if len(distinct) <= min(class_count + 1, len(values) // 2):
        return _error_share(distinct.searchsorted(values), classes) <= _ERRORS_OF_A_COPY
    if block.term.basis != ONE_HOT:
        return False
    # A rare value fits its own rows whatever their labels are, so all rare values count as one.
    groups = distinct.searchsorted(values)
    groups[counts[groups] < _FEWEST_ROWS_OF_A_VALUE] = len(distinct)
    return _error_share(groups, classes) <= _ERRORS_OF_A_LEAK


def _error_share(groups: Integers, classes: Integers) -> float:
    """Return the errors of predicting each group's commonest class, as a share of the baseline's errors."""
    shape = (groups.max() + 1, classes.max() + 1)
    counts = np.bincount(groups * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)
    return float(len(classes) - counts.max(axis=1).sum()) / _baseline_errors(classes)


def _words_leak(has_word: Matrix, classes: Integers, class_count: int) -> bool:
    """Return whether a few words predict the label, by a decision list built on half the rows, tested on the rest."""
    is_training = np.random.default_rng(0).random(len(classes)) < 0.5
    is_open = np.ones(len(classes), bool)
    predicted = np.zeros_like(classes)
    one_hot = np.eye(class_count)[classes]
    for _ in range(4 + 2 * class_count):
        hits = has_word.T @ (one_hot * (is_training & is_open)[:, None])
        gains = hits - 10 * (hits.sum(axis=1, keepdims=True) - hits)
        word, label = np.unravel_index(gains.argmax(), gains.shape)
        if gains[word, label] < 2:
            break
        decided = is_open & has_word[:, [word]].toarray().ravel()
        predicted[decided] = label
        is_open &= ~decided
    predicted[is_open] = np.bincount(classes[is_training & is_open], minlength=1).argmax()
    baseline = _baseline_errors(classes[~is_training])
    errors = (predicted != classes)[~is_training].sum()
    return bool(baseline >= _FEWEST_ERRORS and errors <= _ERRORS_OF_A_LEAK * baseline)


def _baseline_errors(classes: Integers) -> int:
    return len(classes) - int(np.bincount(classes, minlength=1).max())
