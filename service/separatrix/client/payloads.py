"""The request body that best suits each kind of data, and large answers. Libraries load only when needed."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from separatrix.common.garbage import collection_paused

# A path; rows as lists or dictionaries; a numpy array; a scipy sparse matrix; or a pandas or polars data frame.
Data = Any
Body = dict[str, Any]  # Arguments for httpx.

RESET = object()  # A field with this value is sent as null. One that is None is left out.

_MOST_INLINE_RECORDS = 1_000
_JSON_TYPES = (str, int, float, bool, type(None))


@contextmanager
def labelled(data: Data, y: Any, fields: Mapping[str, Any]) -> Iterator[Body]:
    """Yield the request body for labelled data.

    The labels are `y`, or else the column that the field `target` names. Without `data`, the fields must hold a
    `dataset_id`.
    """
    fields = {name: value for name, value in fields.items() if value is not None}
    if isinstance(data, str | PathLike):
        if y is not None:
            raise TypeError("A file holds its own labels. Name their column with target=, and leave y out.")
        with Path(data).open("rb") as file:
            yield _form(file, fields)
    elif data is None:
        yield as_json(fields)
    elif hasattr(data, "columns") or _are_records(data):
        frame, index = _frame(data)
        if y is not None:
            unused = next(name for name in ("y" + "_" * n for n in count()) if name not in frame.columns)
            fields = {"target": unused} | fields
            frame = frame.with_columns(**{fields["target"]: _series("", y)})
        yield _form(_parquet(frame, index), fields)
    elif y is None:
        raise TypeError("Rows without column names need their labels as y.")
    elif hasattr(data, "shape") and "feature_names" not in fields:
        yield _form(_npz(data, y=_plain(y)), fields)
    else:
        names = fields.pop("feature_names", None)
        yield as_json({"dataset": {"x": data, "y": y, "feature_names": names}, **fields})


@contextmanager
def feedback(data: Data, y: Any, fields: Mapping[str, Any]) -> Iterator[Body]:
    """Yield a body as `labelled` does, but send a few plain records as JSON, which is faster than making a file."""
    is_few = y is not None and not fields and _are_records(data) and len(data) <= _MOST_INLINE_RECORDS
    if is_few and all(type(row) is dict and _is_plain(row) for row in data):
        yield as_json({"dataset": {"x": data, "y": y}})
    else:
        with labelled(data, y, fields) as body:
            yield body


def _is_plain(record: dict[Any, Any]) -> bool:
    return all(type(name) is str and type(value) in _JSON_TYPES for name, value in record.items())


@contextmanager
def unlabelled(data: Data, fields: Mapping[str, Any]) -> Iterator[Body]:
    if isinstance(data, str | PathLike) or hasattr(data, "columns"):
        with labelled(data, None, fields) as body:
            yield body
    elif hasattr(data, "tocsr"):
        yield _form(_npz(data), fields)
    elif hasattr(data, "dtype") and data.dtype.kind in "fiub" and (data == data).all():
        import numpy as np

        np.save(file := io.BytesIO(), data)
        yield {"content": file.getvalue(), "headers": {"Content-Type": "application/x-npy"}}
    else:
        yield as_json({"x": data})


def as_json(document: Any) -> Body:
    """Return a JSON request body. NaN becomes null, which is an empty cell."""
    import orjson

    return {"content": orjson.dumps(document, default=_for_json), "headers": {"Content-Type": "application/json"}}


def _for_json(value: Any) -> Any:
    """Write an array of float64 whole. A float32 would get its own shortest digits, which are another number."""
    import orjson

    if type(value).__name__ == "ndarray" and value.dtype == "float64" and value.ndim:
        return orjson.Fragment(orjson.dumps(value.copy(order="C"), option=orjson.OPT_SERIALIZE_NUMPY))
    return _plain(value)


def parse_large(content: bytes) -> Any:
    """Parse JSON that may have an object for each of many rows. orjson would round a long id to a float."""
    from pydantic_core import from_json

    with collection_paused():
        return from_json(content)


def _plain(value: Any) -> Any:
    if value is RESET:
        return None
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _are_records(data: Data) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)


def _form(file: Any, fields: Mapping[str, Any]) -> Body:
    text = {
        name: json.dumps(value, default=_plain) if isinstance(value, Mapping) or value is RESET else value
        for name, value in fields.items()
    }
    return {"files": {"file": ("data", file)}, "data": text, "headers": {}}


def _frame(data: Data) -> tuple[Any, list[str]]:
    """Return the data as a polars frame, and the names of its former index columns. An unnamed index is dropped."""
    import polars as pl

    from separatrix.common.frames import from_pandas, from_records, from_series

    if isinstance(data, pl.DataFrame):
        return data, []
    if _are_records(data):
        return from_records(data), []
    frame = from_pandas(data)
    levels = {str(name): at for at, name in enumerate(data.index.names) if name is not None}
    index = [from_series(name, data.index.get_level_values(at)) for name, at in levels.items() if name not in frame]
    return frame.with_columns(index), [level.name for level in index]


def _series(name: str, values: Any) -> Any:
    import polars as pl

    from separatrix.common.frames import from_series

    return from_series(name, values) if hasattr(values, "notna") else pl.Series(name, _plain(values))


def _parquet(frame: Any, index: list[str]) -> bytes:
    """Serialize a frame as Parquet, listing the index columns in the metadata as pandas does."""
    frame.write_parquet(file := io.BytesIO(), metadata={"pandas": json.dumps({"index_columns": index})})
    return file.getvalue()


def _npz(X: Any, **arrays: Any) -> bytes:
    import numpy as np

    if hasattr(X, "tocsr"):
        X = X.tocsr()
        arrays |= {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
    else:
        arrays["x"] = X
    if len(set(map(type, arrays.get("y", [])))) > 1:
        raise TypeError("The labels in y must all be of one type.")  # numpy would merge 1 and "1".
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()
