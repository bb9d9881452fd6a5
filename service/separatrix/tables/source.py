"""What a reader is told besides the bytes."""

from dataclasses import dataclass, field

from separatrix.limits import Limits
from separatrix.tables.table import Reading, ReadOptions, folded


@dataclass(frozen=True)
class Expected:
    """What a model knows about the files that it will be sent."""

    names: list[str]  # Of the training file's columns.
    needed: int  # How many of them a prediction needs.
    values: frozenset[str]  # Its categories and labels, as cells.key gives them.
    has_words: bool  # Whether some cells must stay text, however much they look like numbers.
    only_text: bool


@dataclass(frozen=True)
class Earlier:
    """What a dataset knows about a part that is appended to it. A few rows say little about themselves."""

    names: list[str]
    reading: Reading  # Of the first part.
    worded: frozenset[str]  # The folded names of the columns that are not numbers.


@dataclass(frozen=True)
class Source:
    options: ReadOptions = field(default_factory=ReadOptions)
    limits: Limits = field(default_factory=Limits)
    target: str | None = None
    expected: Expected | None = None
    earlier: Earlier | None = None

    def stays_text(self, name: str) -> bool:
        return self.earlier is not None and folded(name) in self.earlier.worded
