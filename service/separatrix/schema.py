"""The base of every document that is checked, stored or sent, and the types that all layers share."""

from typing import Annotated, Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, Strict

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# A C-ordered float64 array or a canonical scipy.sparse.csr_array, of shape (rows, features).
Matrix = Any


def _whole(value: object) -> object:
    """Convert a whole float to an int. JSON has one number type, so 1e5 is a valid count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, Strict(), BeforeValidator(_whole)]
Number = Annotated[float, Strict()]
Flag = Annotated[bool, Strict()]
Label = Flag | Annotated[int, Strict(), Field(ge=-(2**63), lt=2**63)] | str

# A C-ordered array that orjson writes as it is. To pydantic, and so to OpenAPI, it is a list of numbers.
Vector = Annotated[Floats, GetPydanticSchema(lambda _, handler: handler(list[float]))]

T = TypeVar("T")
# A field that is left out of a document, and not sent as null, where it does not apply.
Omissible = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    def replaced(self, **changes: Any) -> Self:
        """Return an unvalidated copy with some fields changed. `model_copy` would keep stale cached properties."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return cast(Self, self.model_construct(**fields | changes))


class Notice(Schema):
    """Something worth knowing that did not stop the work."""

    code: str
    message: str
