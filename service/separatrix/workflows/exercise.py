"""What a student needs beside a trace to redo the run: the rule, its settings and the points."""

from dataclasses import dataclass

import numpy as np
import orjson

from separatrix.learning.compiled.rows import dense
from separatrix.learning.options import MarginOptions, StartOptions
from separatrix.model.advice import ROUNDING_DECIDED
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.tables.parsing.cells import text_of
from separatrix.workflows.segments import load_segment
from separatrix.workflows.tracing import Space, Weights

MOST_POINTS = 200
MOST_CELLS = 5_000
_LONGEST_SETTING = 300  # Longer ones, such as a variance for each of many terms, are left to the model's own page.


@dataclass(frozen=True)
class Exercise:
    notes: dict[str, str]
    header: list[str]
    points: list[list[object]]


def exercise_of(service: Service, model: StoredModel, k: int, space: Space, start: Weights) -> Exercise:
    data = load_segment(service, model).data
    n = data.problem.n
    examples = data.at(np.arange(max(1, min(n, MOST_POINTS, MOST_CELLS // data.problem.d))))
    scaling = model.scaling
    X = dense(scaling.apply(examples.X) if scaling and space == "training" else examples.X)
    preprocessor = model.preprocessor
    positive = preprocessor.positive_classes[k]
    header = ["row", *preprocessor.feature_map.features, "class", "y"]
    points: list[list[object]] = [
        [row, *x, preprocessor.classes[at], 1 if at == positive else -1]
        for row, x, at in zip(examples.rows.tolist(), X.tolist(), examples.classes.tolist(), strict=True)
    ]
    notes = _rule_and_settings(model, start)
    notes["Classes"] = f"y = +1 for class {text_of(preprocessor.classes[positive])}, and y = -1 for any other."
    notes["Units"] = _units(model, space)
    if len(points) < n:
        notes["Points"] = f"These are the first {len(points):,} of {n:,}. The model's /rows has them all."
    if model.version > 1:
        notes["Later rows"] = "The rows that the model learned after its first training are not listed."
    for warning in model.snapshot.warnings:
        if warning.code == ROUNDING_DECIDED:
            notes["Warning"] = warning.message
    if (examples.weights != 1).any():
        header.append("weight")
        points = [[*point, weight] for point, weight in zip(points, examples.weights.tolist(), strict=True)]
    if header[-1] == "weight" or model.snapshot.options.class_weight:
        notes["Weights"] = "A row counts as many times as its weight, times that of its class."
    if scaling:
        points += [["mean", *scaling.mean.tolist()], ["scale", *scaling.scale.tolist()]]
    return Exercise(notes, header, [point + [None] * (len(header) - len(point)) for point in points])


def _rule_and_settings(model: StoredModel, start: Weights) -> dict[str, str]:
    options = model.snapshot.options
    rule = model.algorithm.rule
    notes = {
        "Algorithm": model.snapshot.algorithm,
        "Rule": rule(options, len(model.snapshot.hyperplanes)) if rule else model.algorithm.summary,
    }
    for name, value in options.model_dump(mode="json", exclude={"initial", "standardize", "seed"}).items():
        if value is not None and len(text := _setting(value)) <= _LONGEST_SETTING:
            notes[name.replace("_", " ").capitalize()] = text
    if isinstance(options, MarginOptions):
        notes["Margin"] = _setting(options.margin)
    if notes.get("Order") == "shuffled":
        notes["Order"] = "shuffled in each epoch, so follow the rows that the steps name"
    if isinstance(options, StartOptions) and start["weights"] is not None:
        weights = ", ".join(map(_setting, start["weights"][:_LONGEST_SETTING].tolist()))
        text = f"w = ({weights}), b = {_setting(start['bias'])}"
        notes["Start"] = text if len(text) <= _LONGEST_SETTING else "the weights of step 0"
    return notes


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_setting(each)}" for name, each in value.items())
    return value if isinstance(value, str) else orjson.dumps(value).decode().removesuffix(".0")


def _units(model: StoredModel, space: Space) -> str:
    if not model.scaling:
        return "those of the data, which is not standardised"
    shown = "in those units" if space == "training" else "in the data's own units"
    return f"The rule ran on (x - mean) / scale. The points and weights here are {shown}."
