"""What a reader is told besides the bytes."""

from dataclasses import dataclass, field

from separatrix.limits import Limits
from separatrix.tables.table import ReadOptions


@dataclass(frozen=True)
class Expected:
    """What a model knows about the files that it will be sent."""

    names: list[str]  # Of the training file's columns.
    needed: int  # How many of them a prediction needs.
    values: frozenset[str]  # Its categories and labels, as cells.key gives them.
    has_words: bool  # Whether some cells must stay text, however much they look like numbers.
    only_text: bool


@dataclass(frozen=True)
class Source:
    options: ReadOptions = field(default_factory=ReadOptions)
    limits: Limits = field(default_factory=Limits)
    target: str | None = None
    expected: Expected | None = None
