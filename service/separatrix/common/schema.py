"""The base of every document that is checked, stored or sent, and the types that all layers share."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainSerializer,
    Strict,
)
from pydantic_core import CoreSchema, core_schema

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# A C-ordered float64 array or a canonical scipy.sparse.csr_array, of shape (rows, features).
Matrix = Any


def _whole(value: object) -> object:
    """Convert a whole float to an int. JSON has one number type, so 1e5 is a valid count."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


Whole = Annotated[int, Strict(), BeforeValidator(_whole)]
Number = Annotated[float, Strict()]
Flag = Annotated[bool, Strict()]
Label = Flag | Annotated[int, Strict(), Field(ge=-(2**63), lt=2**63)] | str
# A number of rows, each counted by its weight. It is an int if it is whole.
Count = Annotated[float, Field(ge=0), AfterValidator(_whole), PlainSerializer(_whole, int | float)]


@dataclass(frozen=True)
class ListOf:
    """Marks a numpy array that is checked, written and documented as a list of `item`.

    A document keeps one number for each feature in an array, which is far quicker to copy than a list of objects.
    """

    item: Any
    dtype: type = np.float64

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        numbers = handler.generate_schema(list[self.item])  # type: ignore[name-defined]
        as_list = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist, return_schema=numbers)
        as_array = partial(np.array, dtype=self.dtype)
        return core_schema.no_info_after_validator_function(as_array, numbers, serialization=as_list)


Vector = Annotated[Floats, ListOf(float)]
PositiveVector = Annotated[Floats, ListOf(Annotated[float, Field(gt=0)])]

T = TypeVar("T")
# A field that is left out of a document, and not sent as null, where it does not apply.
Omissible = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
    # These fields hold plain JSON values, and may have a million entries. orjson writes them several times sooner.
    long_fields: ClassVar[tuple[str, ...]] = ()

    def replaced(self, **changes: Any) -> Self:
        """Return an unvalidated copy with some fields changed, and without the cached properties."""
        copy = self.model_copy(update=changes)
        for name in vars(copy).keys() - self.__pydantic_fields__.keys():
            del vars(copy)[name]
        return copy

    def json_bytes(self) -> bytes:
        """Return what `model_dump_json` does, without decoding it to text."""
        if not self.long_fields:
            return self.__pydantic_serializer__.to_json(self)
        others = self.model_dump(mode="json", exclude=set(self.long_fields))
        fields = {name: others.get(name, value) for name, value in self if name in others or name in self.long_fields}
        return orjson.dumps(fields)


class Notice(Schema):
    """Something worth knowing that did not stop the work."""

    code: str
    message: str
