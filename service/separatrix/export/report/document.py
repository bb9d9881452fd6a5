"""The report's templates, and the facts that they are filled with. Jinja escapes every value."""

import base64
import hashlib
import json
import math
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import jinja2

from separatrix.export.report import charts, formats, panels
from separatrix.model.effects import Effects
from separatrix.model.model import Model
from separatrix.tables.parsing.cells import text_of
from separatrix.validation.figures import CrossValidation, ThresholdReport

_FOLDER = Path(__file__).with_name("templates")
_STYLE = (_FOLDER / "report.css").read_text("utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
# The file repeats this policy, so that it still holds once the file is saved.
POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; form-action 'none'"
_MOST_LISTED = 200
_MOST_MISTAKES = 12

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "number": formats.number,
    "signed": formats.signed,
    "percent": formats.percent,
    "cell": formats.cell,
    "label": text_of,
    "json": partial(json.dumps, ensure_ascii=False),
}


@dataclass(frozen=True)
class Identity:
    """What the store knows of a model, beyond its snapshot."""

    id: str
    name: str | None
    created_at: datetime
    is_imported: bool
    has_learned: bool  # A later version may have changed only the threshold.


def to_html(model: Model, identity: Identity, effects: list[Effects]) -> str:
    """Write the report. `effects` has those of each class that is shown, and is empty if the model has none."""
    snapshot = model.snapshot
    preprocessor = model.preprocessor
    feature_map = preprocessor.feature_map
    validation = _usable(snapshot.cross_validation, len(preprocessor.classes))
    used = {*feature_map.columns, preprocessor.target, preprocessor.weight_column}
    shown = feature_map.only(feature_map.columns[:_MOST_LISTED])
    options = snapshot.options.model_dump(mode="json", exclude_none=True)
    return _TEMPLATES.get_template("report.html").render(
        style=_STYLE,
        policy=POLICY,
        most_listed=_MOST_LISTED,
        charts=charts,
        panels=panels,
        identity=identity,
        snapshot=snapshot,
        preprocessor=preprocessor,
        feature_map=feature_map,
        classes=preprocessor.class_names,
        positive=preprocessor.class_names[preprocessor.positive] if len(preprocessor.classes) == 2 else None,
        has_probabilities=model.algorithm.probabilities is not None,
        columns=list(zip(shown.readers, shown.fills, strict=True)),
        left_out=[name for name in preprocessor.file_columns if name not in used],
        options=options,
        monotone=options.get("monotone", {}),
        validation=validation,
        mistakes=_commonest_mistakes(validation, preprocessor.class_names),
        thresholds=_some_thresholds(validation),
        class_log_loss=_class_log_loss(validation),
        effects=effects,
        without_effect=_without_effect(feature_map.columns, effects),
    )


def _usable(validation: CrossValidation | None, classes: int) -> CrossValidation | None:
    """Drop the figures by class unless they match the classes, since a snapshot may come from anywhere."""
    if validation is None:
        return None
    confusion = validation.confusion or []
    if {len(validation.per_class or []), len(confusion), *map(len, confusion)} == {classes}:
        return validation
    return validation.replaced(per_class=None, confusion=None)


def _without_effect(columns: list[str], effects: list[Effects]) -> list[str]:
    used = {name for each in effects for term in each.terms for name in term.columns}
    return [name for name in columns if name not in used]


def _class_log_loss(validation: CrossValidation | None) -> float:
    """Return the log loss of giving every row the classes' shares as its probabilities."""
    counts = [each.rows for each in validation.per_class or [] if each.rows] if validation else []
    total = sum(counts)
    return sum(count / total * math.log(total / count) for count in counts)


def _commonest_mistakes(validation: CrossValidation | None, names: list[str]) -> list[tuple[str, str, float, float]]:
    """Return the true class, the predicted one, the rows, and their share of the true class."""
    confusion = validation.confusion if validation and validation.confusion else []
    mistakes = [
        (true, predicted, rows, rows / total)
        for true, counts, total in zip(names, confusion, map(sum, confusion), strict=False)
        for predicted, rows in zip(names, counts, strict=False)
        if rows and predicted != true
    ]
    return sorted(mistakes, key=lambda mistake: -mistake[2])[:_MOST_MISTAKES]


def _some_thresholds(validation: CrossValidation | None) -> list[ThresholdReport]:
    """Return about ten of the thresholds, at even steps over those that some row reaches."""
    table = validation.thresholds if validation and validation.thresholds else []
    step = 10 if len(table) > 60 else 5 if len(table) > 25 else 2 if len(table) > 12 else 1
    return table[step::step]
