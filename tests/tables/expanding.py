"""Small files that could take far more time, memory or disk than their values need. Each trains on its last column."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import xlsxwriter

SMALL = [["a", "y"], *([at, "pq"[at % 2]] for at in range(8))]
# XlsxWriter takes seconds to reach the last row, so a far cell is written here and then moved.
NEAR = "AU999"


def parquet(rows, **columns):
    frame = pl.select(**columns, y=pl.int_range(rows) * 2 // rows)
    frame.write_parquet(file := io.BytesIO(), row_group_size=rows, statistics=False)
    return file.getvalue()


def repeated_text(rows, length, dtype=pl.String):
    """A column whose cells share one copy of their text."""
    return pl.lit(pl.Series(["word " * (length // 5)], dtype=dtype)).gather(pl.repeat(0, rows))


def workbook(change, rows=SMALL, far="AU1048576"):
    """A small table, after `change` has had the book and its sheet."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("data")
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
        change(book, sheet)
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name).replace(NEAR.encode(), far.encode()) for name in archive.namelist()}
    return zipped({name: xml.replace(b'<row r="999"', b'<row r="1048576"') for name, xml in members.items()})


def far_space(book, sheet):
    sheet.write(NEAR, " ")


def far_colour(book, sheet):
    sheet.write_blank(NEAR, None, book.add_format({"bg_color": "yellow"}))


def far_notes(book, sheet):
    for _ in range(3):
        notes = book.add_worksheet()
        notes.write("A1", "Notes")
        notes.write(NEAR, "note")


def edited_workbook(old, new, rows=SMALL):
    """The workbook with a change to its XML."""
    with zipfile.ZipFile(io.BytesIO(workbook(lambda book, sheet: None, rows))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old.encode() in xml for xml in members.values())
    return zipped({name: xml.replace(old.encode(), new.encode()) for name, xml in members.items()})


def with_rows(xml, rows=SMALL):
    return edited_workbook("</sheetData>", xml + "</sheetData>", rows)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npy_header(shape, descr="<f8"):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue()


def zeros(rows, columns, dtype):
    return zipped({"x.npy": npy(np.zeros((rows, columns), dtype)), "y.npy": npy(np.arange(rows) % 2)})


def distinct_keys(rows, keys):
    return "".join(f'{{"k{at % keys}":1,"y":{at % 2}}}\n' for at in range(rows)).encode()


def wide(rows, cell, columns=20_000):
    """A CSV whose cells are `cell(row, column)`."""
    header = ",".join(f"c{at}" for at in range(columns - 1)) + ",y\n"
    body = (",".join(cell(row, at) for at in range(columns - 1)) + f",{row % 2}\n" for row in range(rows))
    return (header + "".join(body)).encode()


# Each of these is refused with a 413 that names the setting.
TOO_LARGE = {
    "gzip of one repeated row": ("EXPANSION", lambda: gzip.compress(b"a,y\n" + b"1,0\n" * 9_000_000)),
    "gzip whose cells widen": ("EXPANSION", lambda: gzip.compress(b"a,y\n" + b"1,0\n" * 2_200_000)),
    "CSV of one line of commas": ("COLUMNS", lambda: b"a,y\n1,0" + b"," * 9_900_000 + b"\n2,1\n"),
    "Parquet that repeats a text": (
        "EXPANSION",
        lambda: parquet(200_000, a=repeated_text(200_000, 10_000, pl.Categorical)),
    ),
    "Parquet of one huge cell": ("EXPANSION", lambda: parquet(1, a=pl.lit("a" * 40_000_000))),
    "Parquet of nulls": ("EXPANSION", lambda: parquet(5_000_000, a=pl.lit(None, pl.Float64))),
    "Parquet of one run": ("EXPANSION", lambda: parquet(5_000_000, a=pl.lit(1))),
    "Parquet of one long list": (
        "EXPANSION",
        lambda: parquet(1, a=pl.repeat(None, 5_000_000, dtype=pl.Int8).implode()),
    ),
    "Parquet that repeats a text in a struct": (
        "EXPANSION",
        lambda: parquet(200_000, a=pl.struct(b=repeated_text(200_000, 10_000, pl.Categorical))),
    ),
    "xlsx with a far space": ("CELLS_PER_VALUE", lambda: workbook(far_space)),
    "xlsx with far notes on other sheets": ("CELLS_PER_VALUE", lambda: workbook(far_notes)),
    "xlsx with far cells that state no place": (
        "CELLS_PER_VALUE",
        lambda: with_rows("<row/>" * 100_000 + "<row>" + "<c/>" * 2_000 + "<c><v>1</v></c></row>"),
    ),
    "xlsx with a far cell in other spelling": (
        "CELLS_PER_VALUE",
        lambda: with_rows("<row><c s='0' r = 'au1048576'><v>1</v></c></row>"),
    ),
    "xlsx that repeats a shared string": (
        "EXPANSION",
        lambda: with_rows('<row><c t="s"><v>0</v></c></row>' * 100_000, [["a" * 30_000, "y"]]),
    ),
    "JSON Lines with 2,000 distinct keys": ("CELLS_PER_VALUE", lambda: distinct_keys(22_000, 2_000)),
    "JSON with 2,000 distinct keys": (
        "CELLS_PER_VALUE",
        lambda: b"[" + distinct_keys(22_000, 2_000).strip().replace(b"\n", b",") + b"]",
    ),
    "npz of zeros": ("EXPANSION", lambda: zeros(5_000, 1_000, float)),
    "npz of int8 zeros": ("EXPANSION", lambda: zeros(5_000, 1_000, np.int8)),
    "npy of one long row": ("EXPANSION", lambda: npy(np.zeros((1, 1_000_000), np.int8))),
    "npz of booleans": ("EXPANSION", lambda: zeros(5_000, 1_000, bool)),
    "npz with wide labels": (
        "EXPANSION",
        lambda: zipped({"x.npy": npy(np.eye(2)), "y.npy": npy(np.array(["p", "q"], "U5000000"))}),
    ),
}

# Each of these promises more than it holds, or hides how much that is, and is refused with a 422.
UNREADABLE = {
    "npy whose header lies": lambda: npy_header((100_000, 4_000)),
    "npz whose header lies": lambda: zipped({"x.npy": npy_header((100_000, 4_000))}),
    "npz of values without a size": lambda: zipped({"x.npy": npy(np.eye(2)), "y.npy": npy_header((10**12,), "<U0")}),
    "npz in bzip2": lambda: zipped({"x.npy": npy(np.eye(2))}, zipfile.ZIP_BZIP2),
    "xlsx whose count of strings lies": lambda: edited_workbook('uniqueCount="4"', 'uniqueCount="99999999999"'),
}
