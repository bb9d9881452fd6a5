"""Files as pandas, DuckDB and other programs write them give the table of the clean file."""

import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from separatrix.common.errors import Invalid
from separatrix.tables.formats.inline import read_rows
from separatrix.tables.reader import read_table
from separatrix.tables.source import Expected, Source
from tests.service import ok, refused, running
from tests.tables.expanding import zipped
from tests.tables.samples import as_csv, as_lines, as_parquet, as_records, as_xlsx, customers
from tests.tables.test_typed_formats import SIMPLE, frame_of, sent


def read(file, **source):
    file = file.read() if hasattr(file, "read") else file
    return read_table(file.encode() if isinstance(file, str) else file, Source(**source))


def assert_same(table, other):
    assert table.columns == other.columns
    assert table.frame.rows() == other.frame.rows()


LISTS = {
    "json": lambda rows: read(json.dumps(as_records(rows))),
    "jsonl": lambda rows: read(as_lines(rows)),
    "parquet": lambda rows: read(as_parquet(rows)),
    "frame": lambda rows: read(sent(frame_of(rows))),
    "inline": lambda rows: read_rows(as_records([row[:1] for row in rows]), list("pqpq"), None, "y", Source()),
}


@pytest.mark.parametrize("way", LISTS)
@pytest.mark.parametrize(("a", "b"), [("tea", "milk"), (1, 3)])
def test_a_list_is_its_items_joined(way, a, b):
    table = LISTS[way]([["likes", "y"], *zip([[a, b], [], [b, None, a], None], "pqpq", strict=True)])
    assert table.cells("likes").to_list() == [f"{a}; {b}", None, f"{b}; {a}", None]


def test_a_model_that_knows_lists_as_categories_still_gets_them_as_json():
    older = Expected(["likes", "y"], 1, frozenset(['["tea"]']), has_words=True, only_text=True)
    assert read('[{"likes": ["tea", "milk"]}]', expected=older).cells("likes").to_list() == ['["tea","milk"]']


def test_lists_train_and_predict_as_choices():
    likes = [[item for bit, item in enumerate(("tea", "milk", "rum")) if at >> bit & 1] for at in range(40)]
    records = [{"likes": items} for items in likes]
    labels = ["pq"["tea" in items] for items in likes]
    with running() as api:
        file = as_lines([["likes", "y"], *zip(likes, labels, strict=True)])
        model = ok(api.upload(file), 201)
        assert sorted(model["features"]) == ["likes:milk", "likes:rum", "likes:tea"]
        from_file = ok(api.form(f"/models/{model['id']}/predict", file))["predictions"]
        for answers in (from_file, api.predict(model, records), api.predict(model, [[items] for items in likes])):
            assert [answer["label"] for answer in answers] == labels


FRAME = pd.DataFrame(as_records(customers()))
INDICES = {
    "counted": FRAME,
    "shuffled": FRAME.sample(frac=1, random_state=0),
    "worded": FRAME.set_axis([f"row {at}" for at in FRAME.index]),
    "dated": FRAME.set_axis(pd.date_range("2024-01-01", periods=len(FRAME))),
    "levelled": FRAME.set_axis(pd.MultiIndex.from_product([range(10), range(3)])),
    "short": FRAME[:3],
}


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("target", ["bought", None])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "values"])
def test_each_orient_of_pandas_is_its_csv(orient, target, index):
    frame = INDICES[index]
    clean = frame.set_axis([f"x{at}" for at in range(1, 8)], axis=1) if orient == "values" else frame
    table = read(frame.to_json(orient=orient, date_format="iso"), target=target)
    assert_same(table, read(clean.to_csv(index=False)))
    assert table.reading.header == (orient != "values")


@pytest.mark.parametrize(
    "document",
    [
        frame_of(SIMPLE).to_dict("list"),
        SIMPLE,
        {"range": "A:C", "values": SIMPLE},
        {"headers": SIMPLE[0], "rows": SIMPLE[1:]},
        {"fields": [{"name": name} for name in SIMPLE[0]], "data": SIMPLE[1:]},
    ],
)
def test_lists_of_columns_or_of_rows_are_their_csv(document):
    assert_same(read(json.dumps(document)), read(as_csv(SIMPLE)))


def test_an_object_of_objects_that_reads_both_ways_is_refused():
    with pytest.raises(Invalid, match="records"):
        read(pd.DataFrame([[1, 2], [3, 4]]).to_json())


def test_each_orient_that_trains_also_predicts():
    with running() as api:
        for orient in ("columns", "index", "split", "table", "values"):
            file = FRAME.to_json(orient=orient)
            model = ok(api.upload(file), 201)
            for part, count in ((file, len(FRAME)), (FRAME[:1].to_json(orient=orient), 1)):
                assert len(ok(api.form(f"/models/{model['id']}/predict", part))["predictions"]) == count


def test_a_workbook_may_lie_at_the_root_of_its_archive():
    with zipfile.ZipFile(io.BytesIO(as_xlsx(data=SIMPLE))) as book:
        members = {name.removeprefix("xl/"): book.read(name).replace(b"xl/", b"") for name in book.namelist()}
    assert_same(read(zipped(members)), read(as_csv(SIMPLE)))


def annotated(odd, fields):
    """A Parquet file whose column `odd` has these further Thrift fields in its schema, as DuckDB would write them."""
    pq.write_table(pa.table({"odd": odd, **frame_of(SIMPLE).to_dict("list")}), file := io.BytesIO(), store_schema=False)
    data = file.getvalue()
    length = int.from_bytes(data[-8:-4], "little")
    end = data.index(b"\0", data.index(b"\3odd", len(data) - 8 - length))
    return data[:end] + fields + data[end:-8] + (length + len(fields)).to_bytes(4, "little") + b"PAR1"


UNKNOWN_TYPES = {
    "interval": (pa.array([bytes(12)] * 4, pa.binary(12)), b"\x25\x2a"),
    "variant": (pa.array([{"metadata": b"\1", "value": b"\0"}] * 4), b"\x5c\x0c\x20\0\0"),
    "long decimal": (pa.array([1] * 4, pa.decimal256(50, 2)), b""),
}


@pytest.mark.parametrize("name", UNKNOWN_TYPES)
def test_an_unknown_parquet_type_fails_only_a_fit_that_uses_it(name):
    odd, fields = UNKNOWN_TYPES[name]
    file = annotated(odd, fields)
    assert read(file).frame.drop("odd").equals(read(as_csv(SIMPLE)).frame)
    with running() as api:
        refused(api.upload(file), "odd_cell", "odd", "unsupported Parquet type", "ignore")
        ok(api.upload(file, ignore="odd"), 201)
