"""Whole pandas columns convert as their cells do one by one."""

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal

from separatrix.common.frames import from_pandas, from_records

TIMES = pd.to_datetime(["2024-01-05 10:00", None, "2024-07-05 23:30:01.25", "1890-01-01"], format="mixed", utc=True)
TEXTS = ["é", None, "", "b"]
COLUMNS = {
    "arrow text": pd.Series(TEXTS, dtype="string[pyarrow]"),
    "default text": pd.Series(TEXTS),
    "chunks": pd.concat([pd.Series(TEXTS)] * 2)[1:],
    "python text": pd.Series(TEXTS, dtype="string[python]"),
    "objects": pd.Series(["a", np.nan, pd.NA, np.str_("b")], dtype=object),
    "no text": pd.Series([None, None], dtype="string"),
    "whole": pd.Series([1, None, -3], dtype="Int64"),
    "long": pd.Series([2**53 + 1, None, 1], dtype="Int64"),
    "fractions": pd.Series([0.1, None, np.inf], dtype="Float32"),
    "arrow numbers": pd.Series([1, None], dtype="uint8[pyarrow]"),
    "sparse": pd.Series([0, 1.5, np.nan], dtype="Sparse[float]"),
    "truths": pd.Series([True, None], dtype="boolean"),
    "utc": pd.Series(TIMES),
    "summer time": pd.Series(TIMES.tz_convert("America/St_Johns")),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_converts_as_its_cells_do(name):
    column = COLUMNS[name]
    records = [{"x": None if pd.isna(cell) else cell} for cell in column.tolist()]
    assert_frame_equal(from_pandas(column.to_frame("x")), from_records(records), check_exact=True)
