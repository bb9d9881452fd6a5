"""Reads a target column as class labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Integers, Label
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import WHOLE, commonest_spellings, distinct_texts, key, read_numbers, text_of
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.json_labels import checked, fractional_label
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.parsing.truths import TRUTHS, are_truths
from separatrix.tables.table import Table

# In a file, these mean "no label" even among words.
_UNLABELLED = {"?", "#n/a", "nan"}
# Programs write these formats, so labels that are spelt differently are meant to differ.
EXACT_LABELS = ("inline", "npz")


@dataclass(frozen=True)
class Labels:
    values: list[Label]  # Distinct, in sort order.
    codes: Integers  # (n,) into `values`; -1 for a row without a label
    merged: list[str]  # Spellings that were merged into a more common one.


def from_text(texts: Sequence[str]) -> list[Label]:
    """Return the labels as integers if all are whole numbers, or else as text.

    >>> from_text(["+1", "-1.0"]), from_text(["007", "1"])
    ([1, -1], ['007', '1'])
    """
    return [int(key(text)) for text in texts] if all(map(WHOLE.fullmatch, texts)) else list(texts)


def read_labels(table: Table, target: str, classes: Sequence[Label] = ()) -> Labels:
    """Read the target column. Among numbers, a word such as None means no label, unless it is in `classes`."""
    cells = table.cells(target)
    is_plain_text = cells.dtype == pl.String and target not in table.respelled
    distinct = distinct_texts(table, target) if is_plain_text else Distinct.of(cells)
    counts = distinct.counted()
    merged: list[str] = []
    if cells.dtype.is_float():
        _refuse_fractions(table, target, cells)
        meaning: dict[object, Label] = {value: int(value) for value in counts}
    elif cells.dtype != pl.String or table.reading.format in EXACT_LABELS:
        meaning = {value: value for value in counts}
    else:
        gaps = set(GAPS).difference(map(key, classes))
        present = [text for text in counts if text.lower() not in gaps]
        if all(re.search(r"\d", text) for text in present):
            numeric = read_numbers(distinct.values, table.reading).values.gather(distinct.codes)
            if numeric.count() == sum(counts[text] for text in present):
                _refuse_fractions(table, target, numeric)
        if present and all(map(WHOLE.fullmatch, present)):
            meaning = dict(zip(present, from_text(present), strict=True))
        else:
            spelling = commonest_spellings(counts)
            meaning = {text: spelling[key(text)] for text in counts if text.lower() not in _UNLABELLED}
            merged = sorted(str(text) for text, label in meaning.items() if text != label)
    values = sorted(set(meaning.values()))
    positions = {label: position for position, label in enumerate(values)}
    return Labels(values, distinct.coded({cell: positions[label] for cell, label in meaning.items()}), merged)


def common_classes(counts: Counter[Label], exact: bool) -> list[Label]:
    """Return the sorted classes for labels from several files, which may differ in type and spelling.

    >>> common_classes(Counter([1, 2, "Yes", "yes", "yes"]), False), common_classes(Counter([1, "NA"]), False)
    (['1', '2', 'yes'], [1])
    """
    if (others := [label for label in counts if type(label) is not str]) and all(
        label.lower() in GAPS for label in counts if isinstance(label, str)
    ):
        return sorted(checked(others, "labels"))
    texts = Counter({text_of(label): count for label, count in counts.items()})
    return sorted(texts if exact else commonest_spellings(texts).values())


def positions_in(classes: list[Label], labels: Sequence[Label]) -> list[int]:
    """Return each label's position in `classes`, or -1. A label also matches if a form or file spelt it as text."""
    exact = {(type(label), label): at for at, label in enumerate(classes)}
    loose = {key(label): at for at, label in enumerate(classes)}
    return [exact.get((type(label), label), loose.get(key(label), -1)) for label in labels]


def respelled(labels: list[Label], classes: list[Label]) -> list[Label]:
    """Replace each spelling of true or false with the matching class, if the two classes are truth values.

    >>> respelled([0, 1], ["No", "Yes"]), respelled([0, 1], ["no", "maybe"])
    (['No', 'Yes'], [0, 1])
    """
    by_truth = {TRUTHS.get(key(label).lower()): label for label in classes}
    if len(classes) != 2 or by_truth.keys() != {True, False} or not are_truths(map(key, classes)):
        return labels
    return [by_truth.get(TRUTHS.get(key(label).lower()), label) for label in labels]


def class_of(classes: list[Label], label: Label, role: str) -> int:
    position = positions_in(classes, [label])[0]
    if position < 0:
        raise Invalid("unknown_label", f"{role} is {quoted(label)}, but the classes are {listed(classes)}.")
    return position


def _refuse_fractions(table: Table, target: str, values: pl.Series) -> None:
    fractional = (values != values.floor()).arg_true()
    if len(fractional):
        raise fractional_label(table.place(fractional[0], target), table.cells(target)[fractional[0]])
