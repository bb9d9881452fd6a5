"""The options and context that a reader gets with the bytes, and its checks of size and memory before unpacking."""

import math
from dataclasses import dataclass, field

from separatrix.common.memory import reserve
from separatrix.limits import MB, Limits
from separatrix.tables.table import Reading, ReadOptions, folded

# Any file may unpack to this much, however small or empty it is.
ALWAYS_ALLOWED_BYTES = 32 * MB

EVERY_COLUMN = ["*"]  # As the included columns, this asks for all of them.


@dataclass(frozen=True)
class Expected:
    """What a model knows about the files that it will be sent."""

    names: list[str]  # The training file's column names.
    needed: int  # How many of them a prediction needs.
    values: frozenset[str]  # Its categories and labels, as cells.key gives them.
    has_words: bool  # Whether some cells must stay text, however much they look like numbers.
    only_text: bool
    reading: Reading | None = None  # How the training file was read. Older models do not know.
    overrides: ReadOptions | None = None  # The part of `reading` that the request gave.
    columns: list[str] = field(default_factory=list)  # The columns that a prediction needs.
    included: list[str] = field(default_factory=list)  # The columns whose cells are also wanted as they were written.
    numbers: frozenset[str] = frozenset()  # With `has_words`, these columns may still be parsed straight to floats.
    choices: frozenset[str] = frozenset()  # The folded names of its columns of choices.


@dataclass(frozen=True)
class Earlier:
    """What a dataset already knows about a part that is appended to it, which may have too few rows to infer from."""

    names: list[str]
    reading: Reading  # How the first part was read.
    worded: frozenset[str]  # The folded names of the columns that are not numbers.


@dataclass(frozen=True)
class Source:
    options: ReadOptions = field(default_factory=ReadOptions)
    limits: Limits = field(default_factory=Limits)
    target: str | None = None
    expected: Expected | None = None
    earlier: Earlier | None = None
    sent_bytes: int = 0  # The size of the file as it arrived.

    def stays_text(self, name: str) -> bool:
        return self.earlier is not None and folded(name) in self.earlier.worded

    def admit_bytes(self, nbytes: int, *, peak: float) -> None:
        """Check the size of what is about to be decompressed, and reserve the `peak` bytes that this takes."""
        self.limits.check("max_file_bytes", nbytes, "Bytes in the file once unpacked")
        self._check_expansion(nbytes)
        reserve("Unpacking the file", peak)

    def admit_cells(
        self,
        cells: int,
        *,
        peak: float,
        text_bytes: int = 0,
        filled: int | None = None,
        what: str = "the file",
        remedy: str = "Send sparse data as LIBSVM or a sparse .npz",
    ) -> None:
        """Check the size of the table that is about to be built, and reserve the `peak` bytes that this takes.

        A format that omits empty cells passes the count of `filled` cells, since the table stores the empty ones too.
        """
        if filled is not None and 8 * cells > ALWAYS_ALLOWED_BYTES:
            ratio = math.ceil(cells / max(filled, 1))
            self.limits.check("max_cells_per_value", ratio, f"Cells for each one with a value in {what}", remedy)
        self.limits.check("max_cells", cells, f"Cells in {what}")
        self._check_expansion(8 * cells + text_bytes)
        reserve("Reading the file", peak)

    @property
    def most_unpacked_bytes(self) -> int:
        """The most that `admit_bytes` accepts."""
        return min(self.limits.max_file_bytes, max(ALWAYS_ALLOWED_BYTES, self.limits.max_expansion * self.sent_bytes))

    def _check_expansion(self, nbytes: int) -> None:
        if self.sent_bytes and nbytes > ALWAYS_ALLOWED_BYTES:
            self.limits.check(
                "max_expansion",
                math.ceil(nbytes / self.sent_bytes),
                f"The file unpacks to {nbytes:,} bytes or more. Times its own size",
                "Send it without compression, or in a sparse format",
            )
