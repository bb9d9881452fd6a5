"""What a model does with each column and pair of columns, in the user's units and measured from the training mean."""

from typing import Literal

from pydantic import Field

from separatrix.common.schema import Count, Label, Omissible, Schema


class Point(Schema):
    value: float | str | list[float | str]
    """A number, a date, a category or a word. A pair has one for each of its columns."""
    effect: float
    """What the score gains here, against the mean of the training rows. For a word it is the word's weight."""
    rows: Count
    """The training rows that have the value. A row between two knots is shared, and the nearer gets more of it."""
    position: Omissible[float] = None
    """The number that a date or a time is read as."""


class EmptyCells(Schema):
    effect: float
    rows: Omissible[Count] = None
    """It is left out if the model does not tell empty cells from their fill."""


class TermEffects(Schema):
    columns: list[str]
    """One column, or the two of a pair."""
    kind: Literal["line", "curve", "categories", "words", "pair"]
    importance: float
    """The mean magnitude of its effect on the training rows."""
    points: list[Point]
    """Knots ascend, and the effect is straight between them. Categories and words have the most telling first."""
    empty: Omissible[EmptyCells] = None
    """The effect of an empty cell. A pair has none."""


class Effects(Schema):
    label: Label
    """The class that a positive effect favours."""
    baseline: float
    """The mean score of the training rows."""
    rows: Count
    terms: list[TermEffects] = Field(description="Most important first. A very wide model shows at most 1,000.")
