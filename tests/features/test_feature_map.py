"""Columns that are encoded together give what each gives alone, and memory is reserved first."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from separatrix.common.errors import Invalid
from separatrix.common.memory import reserver
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Text
from separatrix.features.request_rows import encode_columns
from separatrix.features.statistics import ColumnStatistics
from separatrix.learning.compiled.rows import dense
from separatrix.limits import Limits
from separatrix.tables.formats.libsvm import read_libsvm
from separatrix.tables.formats.matrices import matrix_table
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import stacking
from separatrix.tables.source import Source
from separatrix.tables.table import Reading, Table

CELLS = {
    "number": ["1.5", "0", "-2", "NA", None],
    "category": ["Red", "red", "blue", "7", "green", None],
    "text": ["a b a", "b c", "免费奖", "!", "d e f g", None],
    "date": ["2020-01-02", "2021/3/4 12:00", "NA", None],
}


def table_of(columns):
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table(Reading(format="delimited"), frame, [], np.arange(frame.height))


def fitted(table, types):
    return FeatureMap.fit(ColumnStatistics.of(table, types))


@pytest.mark.parametrize("size", [15, 100_000])
def test_columns_together_are_encoded_as_each_is_alone(size, monkeypatch):
    rng = np.random.default_rng(0)
    types = {f"c{j}": kind for j, kind in enumerate([*CELLS] * 3)}
    training, fresh = (
        table_of({name: rng.choice(CELLS[kind], 7).tolist() for name, kind in types.items()}) for _ in range(2)
    )
    alone = [fitted(training, {name: kind}) for name, kind in types.items()]
    expected = np.hstack([dense(each.encode(fresh, Limits()).X) for each in alone])
    monkeypatch.setattr(stacking, "_STACK_CELLS", size)
    together = fitted(training, types)
    assert together.features == [feature for each in alone for feature in each.features]
    assert np.array_equal(dense(together.encode(fresh, Limits()).X), expected)


@pytest.mark.parametrize("kind", ["category", "text"])
def test_many_rows_are_encoded_as_a_few_are(kind):
    columns = {"a": CELLS[kind], "b": CELLS[kind][::-1]}
    encoding = fitted(table_of(columns).take(np.arange(3)), dict.fromkeys(columns, kind))
    few = encoding.encode(table_of(columns), Limits())
    many = encoding.encode(table_of({name: cells * 400 for name, cells in columns.items()}), Limits())
    assert np.array_equal(dense(many.X), np.tile(dense(few.X), (400, 1)))


def test_no_column_changes_how_another_is_read():
    numbers = table_of({"a": ["1,234", "0,5"], "b": ["1,234", "0.5"]})
    X = fitted(numbers, dict.fromkeys("ab", "number")).encode(numbers, Limits()).X
    assert X.tolist() == [[1.234, 1234], [0.5, 0.5]]
    dates = table_of({"a": ["01/02/1970", "13/01/1970"], "b": ["01/02/1970", "01/13/1970"]})
    assert fitted(dates, dict.fromkeys("ab", "date")).encode(dates, Limits()).X.tolist() == [[31, 1], [12, 12]]


@pytest.mark.parametrize(("kind", "good", "odd"), [("number", "1", "inf"), ("date", "2020-01-02", "2020-13-45")])
def test_an_odd_cell_names_its_own_column(kind, good, odd):
    with pytest.raises(Invalid, match="Line 1, column 'b'"):
        fitted(table_of({"a": [good, good], "b": [good, odd]}), dict.fromkeys("ab", kind))


def test_a_column_of_a_sparse_matrix_can_be_a_category():
    values = np.diag(np.arange(1.0, 41))
    table = matrix_table("npz", sparse.csr_array(values), None)
    X = fitted(table, dict.fromkeys(table.names, "number") | {"x2": "category"}).encode(table, Limits()).X
    assert np.array_equal(
        dense(X), np.column_stack([values[:, 0], values[:, 1] == 0, values[:, 1] == 2, values[:, 2:]])
    )


def test_memory_is_reserved_for_what_is_made():
    held = {}
    table = table_of({"a": list("abcdefgh") * 100})
    token = reserver.set(lambda purpose, nbytes: held.update({purpose: max(nbytes, held.get(purpose, 0))}))
    try:
        X = fitted(table, {"a": "category"}).encode(table, Limits()).X
        matrix = read_libsvm(b"1 1:1 2:1\n" * 100, Source()).matrix
    finally:
        reserver.reset(token)
    assert X.nbytes <= held["Making the features"] <= 3 * X.nbytes
    assert held["Reading the file"] >= matrix.data.nbytes + matrix.indices.nbytes


def test_memory_is_reserved_for_the_words_of_all_the_text_columns():
    columns = [f"note {at}" for at in range(60)]
    special = {name: Text(values=["a", "b"]) for name in columns}
    feature_map = FeatureMap(columns=columns, fills=[0] * 60, special=special)
    texts = {name: ["a b " * 2_000] * 10 for name in columns}
    encode_columns(feature_map, {name: ["a"] for name in columns}, Limits())
    reserved = {}
    token = reserver.set(lambda purpose, size: reserved.update({purpose: max(size, reserved.get(purpose, 0))}))
    tracemalloc.start()
    try:
        encode_columns(feature_map, texts, Limits())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        reserver.reset(token)
    assert sum(reserved.values()) / 3 < peak < sum(reserved.values())
