"""The three ways that data arrives: inline, as a file, or as the id of a stored dataset."""

from dataclasses import dataclass
from functools import cached_property
from typing import IO, Annotated, Any, Self

from pydantic import Strict, WithJsonSchema, model_validator

from separatrix.common.errors import Invalid, quoted
from separatrix.common.schema import Floats, Schema
from separatrix.features.columns import Selection
from separatrix.limits import Limits
from separatrix.tables.formats.inline import read_rows, unused_target
from separatrix.tables.formats.matrices import inline_matrix, labelled_matrix
from separatrix.tables.remembering import read_as_trained
from separatrix.tables.source import Earlier, Expected, Source
from separatrix.tables.table import ReadOptions, Table

_VALUE = {"type": ["number", "string", "boolean", "null"]}
_ROW = {"anyOf": [{"type": "array", "items": _VALUE}, {"type": "object", "additionalProperties": _VALUE}]}
ROWS = {"type": "array", "minItems": 1, "items": _ROW}
_LABELS = {"type": "array", "minItems": 1, "items": {"type": ["integer", "string", "boolean"]}}


class InlineDataset(Schema):
    # The values are checked while they become arrays, which is several times faster than a schema.
    x: Annotated[list[Any], Strict(), WithJsonSchema(ROWS)]
    """Lists, or objects that name their columns. null is an empty cell."""
    y: Annotated[list[Any], Strict(), WithJsonSchema(_LABELS)]
    feature_names: list[str] | None = None

    @cached_property
    def matrix(self) -> Floats | None:
        """Return the rows as a matrix, or None unless they are lists of numbers."""
        try:
            return inline_matrix(self.x)
        except Invalid:
            return None

    def read(
        self,
        limits: Limits,
        target: str | None = None,
        expected: Expected | None = None,
        earlier: Earlier | None = None,
    ) -> Table:
        """Read the rows into a table. Unless they form a matrix, the labels become the column named `target`."""
        if self.matrix is not None:
            return labelled_matrix(self.matrix, self.y, self.feature_names)
        source = Source(limits=limits, expected=expected, earlier=earlier)
        return read_rows(
            self.x, self.y, self.feature_names, target or unused_target(self.x, self.feature_names), source
        )


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]  # Closing it frees the bytes, whoever still holds the upload.
    options: ReadOptions

    @property
    def data(self) -> bytes:
        self.file.seek(0)
        return self.file.read()  # A file in memory gives its bytes without a copy.

    def read(
        self,
        limits: Limits,
        target: str | None = None,
        expected: Expected | None = None,
        earlier: Earlier | None = None,
    ) -> Table:
        return read_as_trained(self.data, Source(self.options, limits, target, expected, earlier))


class LabelledData(Schema):
    dataset: InlineDataset | None = None
    dataset_id: str | None = None
    target: str | None = None
    """The column of labels: its name, `first` or `last`."""

    @model_validator(mode="after")
    def _with_inline_target(self) -> Self:
        """Set `target` for inline rows that are not a matrix, since their labels become a named column of a table."""
        if self.dataset is None or self.dataset.matrix is not None:
            return self
        if self.target not in (None, "y", "last"):
            raise Invalid("unknown_column", f"Inline labels are always y, not {quoted(self.target)}. Leave target out.")
        return self.replaced(target=self._inline_target(self.dataset))

    def _inline_target(self, dataset: InlineDataset) -> str:
        """Return a name for the column of labels. It is not plain `y`, since the model may have a column named y."""
        return "dataset.y"

    def sent(self, limits: Limits, upload: Upload | None, expected: Expected | None = None) -> Table | None:
        """Return the table that came with the request, or None if the request names a stored one."""
        if sum(part is not None for part in (self.dataset, self.dataset_id, upload)) != 1:
            raise Invalid(
                "invalid_request",
                "Send the data in exactly one way: an inline dataset, a dataset_id, or a multipart file "
                "(curl -F file=@table.csv).",
            )
        data = upload or self.dataset
        return data.read(limits, self.target, expected) if data else None


class TrainingData(Selection, LabelledData):
    """Labelled data, and which of its columns a new model learns from."""

    def _inline_target(self, dataset: InlineDataset) -> str:
        return unused_target(dataset.x, dataset.feature_names)
