"""Files as pandas, DuckDB and other programs write them give the table of the clean file."""

import json

import pytest

from separatrix.tables.formats.inline import read_rows
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source
from tests.tables.samples import as_lines, as_parquet, as_records
from tests.tables.test_typed_formats import frame_of, sent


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
