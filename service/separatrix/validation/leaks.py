"""Finds the columns that give the label away, which were most likely filled in after it was known."""

import math

import numpy as np
from scipy import sparse

from separatrix.additive.cells import Bags, Cells
from separatrix.common.errors import listed
from separatrix.common.schema import Flags, Floats, Integers, Matrix, Notice
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Reader

# A leak leaves at most this share of the errors that always giving the commonest class makes.
_ERRORS_OF_A_LEAK = 0.02
_ERRORS_OF_A_COPY = 0.06
_FEWEST_ERRORS = 10  # With fewer errors to remove, a column could remove them all by chance.
_FEWEST_ROWS_OF_A_VALUE = 5
_MOST_CLASSES_FOR_WORDS = 30
_MOST_CHANCE = 1e-8  # A column marks a class only if it is less likely than this to do so by chance.


def leak_warnings(feature_map: FeatureMap, cells: Cells, classes: Integers) -> list[Notice]:
    """Warn about columns that alone predict the label, by their values or by which of their cells are empty."""
    _, classes = np.unique(classes, return_inverse=True)
    bags = dict(zip(feature_map.text_readers, cells.bags, strict=True))
    columns = enumerate(zip(feature_map.readers, cells.values.T, strict=True))
    names = [reader.column for j, (reader, values) in columns if _leaks(reader, values, bags.get(j), classes)]
    if not names:
        return []
    message = (
        f"The label, or one of its classes, can largely be read from one column alone: {listed(names)}. If such a "
        "column is not known before the label is, the accuracy will not hold for new rows. Leave it out with ignore."
    )
    return [Notice(code="possible_leak", message=message)]


def _leaks(reader: Reader, values: Floats, bags: Bags | None, classes: Integers) -> bool:
    is_empty = np.isnan(values)
    # A number that does not apply to a row is as often 0 as empty.
    is_set = ~is_empty & (values != 0) if reader.holds == "numbers" else ~is_empty
    if _marks_a_class(is_set, classes, 0.5) or _marks_a_class(~is_set, classes, 0.9):
        return True
    if _baseline_errors(classes) < _FEWEST_ERRORS:
        return False
    if any(_error_share(flags.astype(int), classes) <= _ERRORS_OF_A_COPY for flags in (is_empty, is_set)):
        return True
    class_count = int(classes.max()) + 1
    if bags is not None:
        has_word = sparse.csr_array((bags.weights > 0, bags.words, bags.ends), (len(values), max(1, reader.width)))
        return class_count <= _MOST_CLASSES_FOR_WORDS and _words_leak(has_word, classes, class_count)
    distinct, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A copy of the label has one value per class, and perhaps empty cells. An id has too many values to be a copy.
    if len(distinct) <= min(class_count + 1, len(values) // 2):
        return _error_share(groups, classes) <= _ERRORS_OF_A_COPY
    if reader.holds != "categories":
        return _intervals_leak(_class_counts(groups, classes), bool(is_empty.any()), _baseline_errors(classes))
    # A rare value fits its own rows whatever their labels are, so all rare values count as one.
    groups[counts[groups] < _FEWEST_ROWS_OF_A_VALUE] = len(distinct)
    return _error_share(groups, classes) <= _ERRORS_OF_A_LEAK


def _marks_a_class(is_marked: Flags, classes: Integers, least_share: float) -> bool:
    """Return whether nearly all the marked rows are of one class, and are at least this share of that class."""
    marked = np.bincount(classes[is_marked], minlength=1)
    hits = int(marked.max())
    strays = int(marked.sum()) - hits
    size = int(np.count_nonzero(classes == marked.argmax()))
    others = len(classes) - size
    # Any mark falls mostly on a class that has most of the rows, so the strays must be few among the others too.
    are_strays_few = strays <= _ERRORS_OF_A_LEAK * hits * min(1, others / size)
    if hits < least_share * size or not are_strays_few:
        return False
    return math.comb(size, hits) * math.comb(others, strays) / math.comb(len(classes), hits + strays) < _MOST_CHANCE


def _intervals_leak(counts: Integers, has_empty: bool, baseline: int) -> bool:
    """Return whether a number predicts the label once it is cut into as many intervals as there are classes.

    `counts` has the classes of each value in ascending order, and then those of the empty cells if there are any.
    """
    allowed = _ERRORS_OF_A_LEAK * baseline
    if has_empty:
        allowed -= counts[-1].sum() - counts[-1].max()
        counts = counts[:-1]
    class_count = counts.shape[1]
    # One error explains at most two changes of class. This rules out most columns cheaply.
    if np.count_nonzero(np.diff(counts.argmax(axis=1))) > class_count + 2 * allowed:
        return False
    if counts.sum() - counts.max(axis=1).sum() > allowed:
        return False
    below = np.vstack([np.zeros(class_count), counts.cumsum(axis=0)])
    right = np.zeros((len(below), 1))  # The most rows below each cut that the intervals so far can get right.
    for _ in range(class_count):
        right = (below + np.maximum.accumulate(right - below)).max(axis=1, keepdims=True)
    return bool(counts.sum() - right[-1, 0] <= allowed)


def _class_counts(groups: Integers, classes: Integers) -> Integers:
    """Return how many rows each group has of each class."""
    shape = (groups.max() + 1, classes.max() + 1)
    return np.bincount(groups * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def _error_share(groups: Integers, classes: Integers) -> float:
    """Return the errors of predicting each group's commonest class, as a share of the baseline's errors."""
    return float(len(classes) - _class_counts(groups, classes).max(axis=1).sum()) / _baseline_errors(classes)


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
