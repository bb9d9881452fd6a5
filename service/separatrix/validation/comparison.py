"""Two models' outcomes on the same rows, side by side."""

from dataclasses import replace

import numpy as np

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Count, Integers, Omissible, Schema
from separatrix.features.labels import positions_in, respelled
from separatrix.features.preprocessor import Preprocessor
from separatrix.validation.figures import Outcomes, losses
from separatrix.validation.intervals import Estimate, Sampling, accuracy_difference, mean_difference


class Differences(Schema):
    """This model's figures less the other's, each with its paired 95% interval."""

    accuracy: Estimate
    log_loss: Omissible[Estimate] = None
    """If both models give probabilities."""


class Comparison(Schema):
    changed: Count
    """The number of rows to which the two models give different labels."""
    difference: Differences


def compared(outcomes: Outcomes, other: Outcomes, sampling: Sampling) -> Comparison:
    log_loss = None
    if len(outcomes.true_probabilities) and len(other.true_probabilities):
        log_loss = mean_difference(losses(outcomes.true_probabilities) - losses(other.true_probabilities), sampling)
    accuracy = accuracy_difference(outcomes.is_right, other.is_right, sampling)
    changed = float(outcomes.weights[outcomes.predictions != other.predictions].sum())
    return Comparison(changed=changed, difference=Differences(accuracy=accuracy, log_loss=log_loss))


def matched_classes(preprocessor: Preprocessor, other: Preprocessor) -> Integers:
    """Return the position of each of the other model's classes among this one's."""
    classes = preprocessor.classes
    positions = positions_in(classes, respelled(other.classes, classes))
    if sorted(positions) != list(range(len(classes))):
        raise Invalid(
            "different_classes",
            f"This model has the classes {listed(classes)}, and the one in against has {listed(other.classes)}. "
            "Evaluate each alone, or declare the same classes when training both.",
        )
    return np.array(positions)


def restated(outcomes: Outcomes, positions: Integers, is_reversed: bool) -> Outcomes:
    """Return the outcomes with their classes at these positions and, if reversed, for the other positive class."""
    outcomes = replace(outcomes, classes=positions[outcomes.classes], predictions=positions[outcomes.predictions])
    if not is_reversed:
        return outcomes
    return replace(outcomes, scores=-outcomes.scores, positive_probabilities=1 - outcomes.positive_probabilities)
