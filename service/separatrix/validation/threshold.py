"""A model's threshold: how it is requested, and how its value is chosen."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, TypeAdapter, WrapValidator, model_validator

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Floats, Number, Schema
from separatrix.features.preprocessor import Preprocessor
from separatrix.learning.options import Options
from separatrix.tables.parsing.cells import key
from separatrix.tables.parsing.truths import TRUTHS
from separatrix.validation.cross_validation import OutOfFold
from separatrix.validation.figures import reaching

_Share = Annotated[Number, Field(gt=0, le=1)]
_Cost = Annotated[Number, Field(gt=0, le=1e100)]
_Fixed = Annotated[Number, Field(ge=0, le=1)]
_WORDS_FOR_YES = {"positive", "pos", *(word for word, truth in TRUTHS.items() if truth)}
_FIXED: TypeAdapter[float] = TypeAdapter(_Fixed)


class Costs(Schema):
    false_positive: _Cost
    false_negative: _Cost


class ThresholdGoal(Schema):
    """What a threshold should achieve. It has exactly one of these fields."""

    recall: _Share | None = None
    """The highest threshold that finds this share of the positive rows in cross-validation."""
    precision: _Share | None = None
    """The threshold that finds the most positive rows with this precision in cross-validation."""
    costs: Costs | None = None
    """The threshold with the least expected cost."""

    @model_validator(mode="after")
    def _has_one_field(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give exactly one of recall, precision and costs")
        return self


def _number_or_goal(value: object, handler: object) -> float | ThresholdGoal:
    """Validate a threshold as either a goal or a number. A plain union would report the errors of both."""
    if isinstance(value, dict | ThresholdGoal):
        return ThresholdGoal.model_validate(value)
    return _FIXED.validate_python(value)


WantedThreshold = Annotated[_Fixed | ThresholdGoal, WrapValidator(_number_or_goal)]


def check_positive_is_evident(preprocessor: Preprocessor, class_totals: Floats, remedy: str = "Say") -> None:
    """Refuse to pursue a goal for the default positive class if the other class is more likely to be meant."""
    first, later = preprocessor.classes
    if class_totals[1] > class_totals[0] and key(later).lower() not in _WORDS_FOR_YES:
        raise Invalid(
            "positive_label_needed",
            f"{remedy} in positive_label which class the threshold's goal is for: {quoted(first)}, with "
            f"{class_totals[0]:,.12g} rows, or {quoted(later)}, with {class_totals[1]:,.12g}.",
        )


def settled(
    wanted: float | ThresholdGoal, preprocessor: Preprocessor, options: Options, held_out: OutOfFold | None
) -> float:
    if not isinstance(wanted, ThresholdGoal):
        return wanted
    if costs := wanted.costs:
        # Class weights have multiplied the model's odds by their ratio, so the threshold's odds must follow.
        factors = options.class_weight if isinstance(options.class_weight, dict) else {}
        weights = [factors.get(name, 1.0) for name in preprocessor.class_names]
        false_positive = costs.false_positive * weights[preprocessor.positive]
        return false_positive / (false_positive + costs.false_negative * weights[1 - preprocessor.positive])
    if held_out is None:
        raise Invalid(
            "invalid_threshold",
            "A recall or a precision is settled by cross-validation, for which there were too few rows or groups of "
            "each class, or too little time. Send threshold as a probability, or as costs.",
        )
    probabilities = held_out.outcomes.positive_probabilities
    is_positive = held_out.outcomes.classes == preprocessor.positive
    if not is_positive.any():
        raise Invalid(
            "invalid_threshold",
            "A recall or a precision is settled on the later rows, and none of them is positive. "
            "Send threshold as a probability or as costs, or set time_column to false.",
        )
    candidates = np.unique(probabilities[is_positive])
    found, flagged = reaching(is_positive, probabilities, held_out.outcomes.weights, candidates)
    if wanted.recall is not None:
        return float(candidates[found / found[0] >= wanted.recall][-1])
    assert wanted.precision is not None
    precisions = found / flagged
    if precisions.max() < wanted.precision:
        raise Invalid(
            "invalid_threshold",
            f"No threshold gives {quoted(preprocessor.classes[preprocessor.positive])} a precision of "
            f"{wanted.precision:g} in cross-validation. The best is {np.floor(1000 * precisions.max()) / 1000:g}. "
            "Ask for less, or add rows or columns that say more about the label.",
        )
    return float(candidates[precisions >= wanted.precision][0])
