"""Warnings about what changes for callers when a name moves to another model."""

from collections.abc import Iterator

from separatrix.common.errors import listed
from separatrix.common.schema import Notice
from separatrix.features.preprocessor import Preprocessor
from separatrix.model.snapshot import Snapshot


def differences(old: Snapshot, new: Snapshot) -> Iterator[Notice]:
    yield from _preprocessor_changes(old.preprocessor, new.preprocessor)
    if _threshold(old) != _threshold(new):
        message = (
            f"This model has {_described(new)}. The one that it replaced had {_described(old)}. "
            "Recall and precision may differ, even where the scores are alike."
        )
        yield Notice(code="threshold_changed", message=message)


def _threshold(snapshot: Snapshot) -> float:
    """Return a model's threshold. Without one, it decides where the classes are equally likely."""
    return 0.5 if snapshot.threshold is None else snapshot.threshold


def _described(snapshot: Snapshot) -> str:
    return "no threshold" if snapshot.threshold is None else f"the threshold {snapshot.threshold:g}"


def _preprocessor_changes(old: Preprocessor, new: Preprocessor) -> Iterator[Notice]:
    if changes := _column_changes(old, new):
        message = f"This model needs other columns than the one that it replaced: it {'; it '.join(changes)}."
        yield Notice(code="columns_changed", message=f"{message} Requests that suited that one may fail or be misread.")
    # Classes are compared by repr, since True equals 1 in Python but not in JSON.
    if list(map(repr, old.classes)) != list(map(repr, new.classes)):
        message = f"This model gives the classes {listed(new.classes)}. The one it replaced gave {listed(old.classes)}."
        yield Notice(code="classes_changed", message=message)
    elif old.positive != new.positive and len(new.classes) == 2:
        message = f"The positive class is now {listed([new.classes[new.positive]])}, so scores have the opposite sign."
        yield Notice(code="classes_changed", message=message)


def _column_changes(old: Preprocessor, new: Preprocessor) -> list[str]:
    before = {column["name"]: column["type"] for column in old.feature_map.inputs}
    after = {column["name"]: column["type"] for column in new.feature_map.inputs}
    kept = [name for name in after if name in before]
    named = {
        "adds": [name for name in after if name not in before],
        "drops": [name for name in before if name not in after],
        "has another type for": [name for name in kept if before[name] != after[name]],
    }
    changes = [f"{verb} {listed(names)}" for verb, names in named.items() if names]
    if kept != [name for name in before if name in after]:
        changes.append("takes them in another order")
    return changes
