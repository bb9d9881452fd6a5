"""The figures of each slice of the rows."""

from separatrix.common.interruption import poll
from separatrix.common.schema import Count, Omissible
from separatrix.features.preprocessor import Preprocessor
from separatrix.validation.comparison import Comparison, compared
from separatrix.validation.cuts import Cut, Heading
from separatrix.validation.figures import BriefFigures, Outcomes, brief_figures, confusion_of
from separatrix.validation.intervals import Interval, Sampling, accuracy_interval

_MOST_CLASSES = 20  # With more, a confusion matrix for each slice would swamp the answer.


class SliceFigures(BriefFigures):
    accuracy_interval: Interval
    flagged: Omissible[Count] = None
    """For two classes, the number of rows that were given the positive one."""
    confusion: Omissible[list[list[Count]]] = None
    """For up to 20 classes."""


class SliceComparison(Comparison, SliceFigures):
    """The other model's figures on the rows of a slice."""


class Slice(SliceFigures, Heading):
    against: Omissible[SliceComparison] = None


def slices_of(
    preprocessor: Preprocessor, cut: Cut, sampling: Sampling, outcomes: Outcomes, other: Outcomes | None
) -> list[Slice]:
    slices = []
    for heading, rows in cut.slices(outcomes.weights):
        poll()
        own = outcomes.at(rows)
        drawn = sampling.at(rows)
        against = None
        if other:
            theirs = other.at(rows)
            figures = _figures(preprocessor, theirs, drawn)
            against = SliceComparison(**dict(figures), **dict(compared(own, theirs, drawn)))
        slices.append(Slice(**dict(heading), **dict(_figures(preprocessor, own, drawn)), against=against))
    return slices


def _figures(preprocessor: Preprocessor, outcomes: Outcomes, sampling: Sampling) -> SliceFigures:
    size = len(preprocessor.classes)
    counts = confusion_of(outcomes, size)
    return SliceFigures(
        **dict(brief_figures(preprocessor, outcomes, counts)),
        accuracy_interval=accuracy_interval(outcomes.is_right, sampling),
        flagged=float(counts[:, preprocessor.positive].sum()) if size == 2 else None,
        confusion=counts.tolist() if size <= _MOST_CLASSES else None,
    )
