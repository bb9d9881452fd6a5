"""Time, memory and disk follow the values that a file holds, and not the size that it claims."""

import gzip
import io
import zipfile
import zlib

import numpy as np
import pytest
import zstandard

from separatrix.common.errors import Invalid, TooLarge
from separatrix.common.memory import reserver
from separatrix.datasets.pieces import from_pieces, to_pieces
from separatrix.limits import Limits
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source
from separatrix.tables.table import ReadOptions
from tests.service import refused, running
from tests.tables import expanding as make
from tests.tables.samples import as_csv, as_lines, as_parquet, as_xlsx, customers


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


@pytest.mark.parametrize("name", make.TOO_LARGE)
def test_a_file_that_unpacks_to_far_more_is_refused(api, name):
    setting, build = make.TOO_LARGE[name]
    refused(api.upload(build()), "too_large", f"SEPARATRIX_MAX_{setting} ", status=413)


@pytest.mark.parametrize("name", make.UNREADABLE)
def test_a_size_that_cannot_be_trusted_is_refused(api, name):
    refused(api.upload(make.UNREADABLE[name]()), "unreadable_file")


def test_a_sheet_that_is_longer_than_its_archive_says_is_refused():
    with zipfile.ZipFile(io.BytesIO(make.workbook(make.far_space))) as honest:
        members = {name: honest.read(name) for name in honest.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in members.items():
            archive.writestr(name, xml)
        sheet = archive.getinfo("xl/worksheets/sheet1.xml")
        sheet.file_size = 100
        sheet.CRC = zlib.crc32(members[sheet.filename][:100])
    with pytest.raises(Invalid, match="damaged or encrypted zip"):
        read_table(file.getvalue(), Source())


def test_a_long_name_is_not_repeated_for_each_key_inside_it():
    with pytest.raises(TooLarge, match="Shorten it"):
        read_table(b'[{"%b": {"a": 1}}]' % (b"n" * 2_000), Source())


def test_raising_the_limit_admits_the_file():
    table = read_table(make.zeros(5_000, 1_000, np.int8), Source(limits=Limits(max_expansion=10_000)))
    assert table.matrix.shape == (5_000, 1_000)


def test_a_large_file_that_compresses_well_is_read():
    one_hot = np.eye(20, dtype=bool)[np.random.default_rng(0).integers(20, size=250_000)]
    assert np.array_equal(read_table(make.zipped({"x.npy": make.npy(one_hot)}), Source()).matrix, one_hot)


def hidden_notes(book, sheet):
    make.far_notes(book, sheet)
    for notes in book.worksheets()[1:]:
        notes.hide()


@pytest.mark.parametrize(("change", "sheet"), [(make.far_colour, None), (make.far_notes, "data"), (hidden_notes, None)])
def test_far_cells_that_are_not_loaded_do_not_count(change, sheet):
    table = read_table(make.workbook(change, far="BA1048576"), Source(ReadOptions(sheet=sheet)))
    assert table.frame.rows() == [tuple(row) for row in make.SMALL[1:]]


def test_a_table_below_a_million_blank_lines_is_refused(api):
    refused(api.upload("\n" * 1_000_001 + "a,y\n1,p\n2,q\n", delimiter=","), "no_rows", "line 1,000,002")


def test_columns_that_are_typed_together_are_each_read_as_if_alone():
    columns = {
        "comma": ["1,234", "0,5", "?"],
        "point": ["1,234", "0.5", "2"],
        "unclear": ["1,234", "2,345", ""],
        "code": ["007", "1", "2"],
        "day": ["2024-01-02", "", "2024-01-03"],
        "word": ["p", "q", "p"],
    }
    table = read_table(as_csv([list(columns), *zip(*columns.values(), strict=True)], delimiter="|").encode(), Source())
    assert [column["type"] for column in table.columns] == ["number"] * 3 + ["category", "date", "category"]
    assert table.frame.row(0) == (1.234, 1234, "1,234", "007", "2024-01-02", "p")


def test_blank_lines_are_not_cells_and_keep_their_numbers():
    file = b"\n,\na,y\n1,p\n" + b"\n" * 1_000 + b" , \n2,q\n\n"
    table = read_table(file, Source(ReadOptions(delimiter=","), Limits(max_cells=4), "y"))
    assert table.frame.rows() == [(1, "p"), (2, "q")]
    assert table.lines.tolist() == [4, 1_006]


@pytest.mark.parametrize(
    "file", [make.zeros(2_000, 1_000, np.int8), make.distinct_keys(4_000, 200)], ids=["npz", "json"]
)
def test_repeats_are_stored_compressed(file):
    table = read_table(file, Source())
    pieces = list(to_pieces(table))
    assert sum(map(len, pieces)) < table.nbytes / 20
    plain = [pieces[0], *map(zstandard.decompress, pieces[1:])]  # As version 0.1.0 stored them.
    for stored in pieces, plain:
        loaded = from_pieces(stored)
        assert loaded.frame.equals(table.frame)
        assert np.array_equal(loaded.matrix, table.matrix)


def reserved_by(action):
    amounts = {}
    token = reserver.set(lambda purpose, nbytes: amounts.update({purpose: max(nbytes, amounts.get(purpose, 0))}))
    try:
        return action(), sum(amounts.values())
    finally:
        reserver.reset(token)


SAVERS = {
    "csv": lambda rows: as_csv(rows).encode(),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "xlsx": lambda rows: as_xlsx(data=rows),
    "parquet": as_parquet,
    "json lines": lambda rows: as_lines(rows).encode(),
    "libsvm": lambda rows: b"1 1:1 2:3\n" * len(rows),
    "npy": lambda rows: make.npy(np.ones((len(rows), 9), np.int8)),
    "npz": lambda rows: make.zeros(len(rows), 9, np.int8),
}


@pytest.mark.parametrize("format", SAVERS)
def test_reading_and_loading_reserve_what_the_table_holds(format):
    file = SAVERS[format](customers(1_000))
    table, reading = reserved_by(lambda: read_table(file, Source()))
    _, loading = reserved_by(lambda: from_pieces(to_pieces(table)))
    assert 0.8 * table.nbytes < reading < 50 * table.nbytes
    assert 0.8 * table.nbytes < loading < 5 * table.nbytes
