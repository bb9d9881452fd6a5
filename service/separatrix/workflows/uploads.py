"""The three ways that data arrives: inline, as a file, or as the id of a stored dataset."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Strict, WithJsonSchema

from separatrix.errors import Invalid
from separatrix.limits import Limits
from separatrix.schema import Schema
from separatrix.tables.formats.matrices import read_inline
from separatrix.tables.remembering import read_as_trained
from separatrix.tables.source import Earlier, Expected, Source
from separatrix.tables.table import ReadOptions, Table

_ROWS = {
    "type": "array",
    "minItems": 1,
    "items": {"type": "array", "minItems": 1, "items": {"type": "number"}},
}
_LABELS = {"type": "array", "minItems": 1, "items": {"type": ["integer", "string", "boolean"]}}


class InlineDataset(Schema):
    # The values are checked while they become arrays, which is several times faster than a schema.
    x: Annotated[list[Any], Strict(), WithJsonSchema(_ROWS)]
    y: Annotated[list[Any], Strict(), WithJsonSchema(_LABELS)]
    feature_names: list[str] | None = None

    def read(self) -> Table:
        return read_inline(self.x, self.y, self.feature_names)


@dataclass(frozen=True)
class Upload:
    data: bytes
    options: ReadOptions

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

    def sent(self, limits: Limits, upload: Upload | None, expected: Expected | None = None) -> Table | None:
        """Return the table that came with the request, or None if the request names a stored one."""
        if sum(part is not None for part in (self.dataset, self.dataset_id, upload)) != 1:
            raise Invalid(
                "invalid_request",
                "Send the data in exactly one way: an inline dataset, a dataset_id, or a multipart file "
                "(curl -F file=@table.csv).",
            )
        if upload:
            return upload.read(limits, self.target, expected)
        return self.dataset.read() if self.dataset else None
