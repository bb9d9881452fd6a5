"""pandas frames and Python values as polars columns, with the types that they would have in Parquet.

The conversion that polars offers needs pyarrow, and refuses some of what pandas allows.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

_THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")


def from_pandas(frame: Any) -> pl.DataFrame:
    """Convert a pandas frame to polars, without its index."""
    return pl.DataFrame([from_series(str(name), column) for name, column in frame.items()])


def from_series(name: str, column: Any) -> pl.Series:
    if column.dtype.name == "category":
        categories = _as_categories(from_series(name, column.dtype.categories))
        return categories.gather(pl.Series(getattr(column, "array", column).codes).cast(pl.Int64).replace(-1, None))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiubMm":
        array = column.to_numpy()
        if array.dtype.name.endswith("[s]"):  # polars has no unit coarser than the millisecond.
            array = array.astype(f"{array.dtype.kind}8[ms]")
        return pl.Series(name, array, nan_to_null=True)
    is_empty = np.asarray(column.isna())
    if not is_empty.all() and (whole := _from_extension(column.array)) is not None:
        return whole.alias(name)
    values = column.tolist()
    for at in np.flatnonzero(is_empty).tolist():
        values[at] = None
    return _from_values(name, values)


def from_records(records: Sequence[Mapping[Any, Any] | None]) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record or ())
    return pl.DataFrame([_from_values(str(key), [(record or {}).get(key) for record in records]) for key in keys])


def _from_extension(array: Any) -> pl.Series | None:
    """Convert the usual extension types of pandas without visiting each cell. Return None for any other."""
    dtype = array.dtype
    if dtype.type is str and getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(array.__arrow_array__()).cast(pl.String)
    if dtype.kind in "fiu":
        floats = array.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind == "f" or not (np.abs(floats) >= 2**53).any():
            return pl.Series(floats, nan_to_null=True)
    return _zoned(array) if getattr(dtype, "tz", None) else None


def _zoned(times: Any) -> pl.Series:
    """Write times that have a zone as `_plain` does."""
    local, utc = (
        pl.Series(each.to_numpy().astype("M8[us]")) for each in (times.tz_localize(None), times.tz_convert(None))
    )
    offsets = local - utc
    suffixes = {
        each: str(time(tzinfo=timezone(each))).removeprefix("00:00:00") for each in offsets.drop_nulls().unique()
    }
    clocks = local.dt.to_string("%F %T%.6f").str.strip_suffix(".000000")
    return clocks + offsets.replace_strict(suffixes, return_dtype=pl.String)


def _as_categories(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration:
        column = column.dt.total_seconds(fractional=True)
    texts = column.cast(pl.String)
    return (texts.str.strip_suffix(".0") if column.dtype.is_float() else texts).cast(pl.Categorical)


def _from_values(name: str, values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if not types <= {str, bool, int, date}:
        values = list(map(_plain, values))
        types = set(map(type, values)) - {type(None)}
    if types == {dict} and any(values):
        return from_records(values).to_struct(name)
    if types == {list}:
        if {type(item) for value in values for item in value or ()} == {float}:
            return pl.Series(name, values, pl.List(pl.Float64))
        texts = [value and [_text(_plain(item), False) for item in value if item is not None] for value in values]
        return pl.Series(name, texts, pl.List(pl.String))
    if types <= {int, float} and all(abs(value) < 2**53 for value in values if type(value) is int):
        return pl.Series(name, values, pl.Float64)
    if len(types) == 1 and types <= {str, bool, bytes, date, datetime, time, timedelta}:
        return pl.Series(name, values)
    has_commas = any("," in value for value in values if type(value) is str)
    return pl.Series(name, [None if value is None else _text(value, has_commas) for value in values], pl.String)


def _plain(value: Any) -> Any:
    """Convert a numpy or pandas value to the matching built-in Python type.

    A time with a zone becomes text, which keeps both its hour and its offset. A polars column has only one zone.
    """
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float | Decimal | datetime) and value != value:
        return None
    if isinstance(value, datetime):
        moment = datetime.combine(value.date(), value.time())
        offset = value.utcoffset()
        return moment if offset is None else str(moment.replace(tzinfo=timezone(offset)))
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, tuple | set):
        return list(value)
    return getattr(value, "ordinal", value)  # Parquet stores a pandas Period as its ordinal.


def _text(value: Any, has_commas: bool) -> str:
    """Format a value for a column of mixed types.

    If the column has text with commas, such as 2,5, then 1.234 is written as 1.2340, so that the point is not read as a
    thousands separator.
    """
    if type(value) is float:
        text = str(value).removesuffix(".0")
        return f"{text}0" if has_commas and _THREE_DECIMALS.fullmatch(text) else text
    return str(value).lower() if type(value) is bool else str(value)
