"""Formats that have types: what a workbook, Parquet, ARFF, JSON or a frame says about a cell or an index is final."""

import gzip
import io
import json
import re
import struct
import uuid
import zipfile
from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from separatrix.client.payloads import labelled
from separatrix.estimator import Classifier
from tests.service import npz, ok, plane, refused, running, warned
from tests.tables.expanding import zipped
from tests.tables.samples import as_csv, as_lines, customers

FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


class Error(str):
    """The value of a formula that failed."""


def cells_of(rows):
    return ((i, j, value) for i, row in enumerate(rows) for j, value in enumerate(row) if value is not None)


def xlsx(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, j, value in cells_of(rows):
                if type(value) is Error:
                    sheet.write_formula(i, j, "=1/0", None, "#DIV/0!")
                else:
                    sheet.write(i, j, value, book.add_format({"num_format": FORMATS.get(type(value), "General")}))
    errors = [value for rows in sheets.values() for *_, value in cells_of(rows) if type(value) is Error]
    return edited(file.getvalue(), "#DIV/0!", errors[0]) if errors else file.getvalue()


def xls(**sheets):
    book = xlwt.Workbook()
    styles = {kind: xlwt.easyxf(num_format_str=written) for kind, written in FORMATS.items()}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for i, j, value in cells_of(rows):
            if type(value) is Error:
                sheet.row(i).set_cell_error(j, "#DIV/0!")
            else:
                number = value / timedelta(1) if type(value) is timedelta else value
                sheet.write(i, j, number, styles.get(type(value), xlwt.Style.default_style))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods_cell(value):
    match value:
        case None:
            return table.TableCell()
        case bool():
            return table.TableCell(valuetype="boolean", booleanvalue=value)
        case int() | float():
            return table.TableCell(valuetype="float", value=value)
        case date():
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        case time():
            return table.TableCell(valuetype="time", timevalue=value.strftime("PT%HH%MM%SS"))
        case timedelta():
            return table.TableCell(valuetype="time", timevalue=f"PT{value.total_seconds():.0f}S")
    cell = table.TableCell(valuetype="string")
    if type(value) is Error:
        cell.setAttrNS("urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0", "value-type", "error")
    cell.addElement(text.P(text=value))
    return cell


def ods(**sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for values in rows:
            sheet.addElement(row := table.TableRow())
            for value in values:
                row.addElement(ods_cell(value))
    book.write(file := io.BytesIO())
    return file.getvalue()


def edited(file, old, new):
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old.encode() in xml for xml in members.values())
    return zipped({name: xml.replace(old.encode(), new.encode()) for name, xml in members.items()})


def parquet(data):
    pq.write_table(pa.table(data), file := io.BytesIO())
    return file.getvalue()


def frame_of(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


def sent(frame):
    with labelled(frame, None, {}) as body:
        return body["files"]["file"][1]


WORKBOOKS = pytest.mark.parametrize("write", [xlsx, xls, ods])
CELL_BY_CELL = {
    "xlsx": lambda rows: xlsx(data=rows),
    "xls": lambda rows: xls(data=rows),
    "ods": lambda rows: ods(data=rows),
    "jsonl": as_lines,
    "client": lambda rows: sent(frame_of(rows)),
}
SIMPLE = [["a", "b", "y"], [1, 5, "p"], [2, 3, "q"], [4, 4, "p"], [8, 1, "q"]]


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


def trained(api, file, **fields):
    return ok(api.upload(file, **fields), 201)


def dataset(api, file, **fields):
    return ok(api.form("/datasets", file, **fields), 201)


def predicted(api, model, file, **fields):
    return api.form(f"/models/{model['id']}/predict", file, **fields)


def scores(api, model, file, **fields):
    return [prediction["score"] for prediction in ok(predicted(api, model, file, **fields))["predictions"]]


def assert_same(model, other):
    assert model["features"] == other["features"]
    assert model["classes"] == other["classes"]
    assert plane(model) == pytest.approx(plane(other), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("way", CELL_BY_CELL)
@pytest.mark.parametrize(("other", "value"), [("2,5", 2.5), ("n/a", None)])
def test_a_number_beside_text_is_not_parsed_again(api, way, other, value):
    def rows(third, commas):
        return [["a", "b", "y"], *zip([1.234, 2.125, third, 3.375], commas, "pqpq", strict=True)]

    clean = as_csv(rows(value, [0.5, 1.5, 4.5, 2.5]))
    file = CELL_BY_CELL[way](rows(other, ["0,5", "1,5", "4,5", "2,5"]))
    model = trained(api, clean)
    assert_same(trained(api, file), model)
    assert scores(api, model, file) == scores(api, model, clean)


@pytest.mark.parametrize("way", ["xlsx", "jsonl"])
def test_a_decimal_comma_is_only_for_text(api, way):
    file = CELL_BY_CELL[way]([["a", "y"], [1.234, "p"], ["1.234", "q"], [-0.125, "p"]])
    assert [row[0] for row in dataset(api, file, decimal=",")["preview"]] == [1.234, 1234, -0.125]


@WORKBOOKS
def test_a_workbook_gives_the_model_of_its_csv(api, write):
    rows = customers()
    file = write(cover=[["About"]], data=[["Customers"], [], *([None, *row] for row in rows)])
    assert_same(trained(api, file), trained(api, as_csv(rows)))


@WORKBOOKS
def test_a_repeated_header_is_no_class(api, write):
    assert_same(trained(api, write(data=SIMPLE + SIMPLE)), trained(api, as_csv(SIMPLE + SIMPLE[1:])))


@WORKBOOKS
def test_na_in_a_sheet_is_as_in_a_csv(api, write):
    rows = [*SIMPLE, ["NA", 2, "q"], [3, 3, "NA"]]
    assert trained(api, write(data=rows))["classes"] == ["p", "q"]


@pytest.mark.parametrize("way", ["xlsx", "jsonl"])
def test_a_model_that_knows_decimal_commas_leaves_typed_numbers_alone(api, way):
    model = trained(api, "a;b;y\n1,5;2,5;p\n2,25;0,5;q\n7,5;3,5;p\n")
    rows = [[1.234, 2.125], [None, 1.5]]
    expected = [prediction["score"] for prediction in api.predict(model, rows)]
    assert scores(api, model, CELL_BY_CELL[way]([["a", "b"], rows[0], ["n/a", 1.5]])) == pytest.approx(expected)


@WORKBOOKS
def test_totals_and_other_sheets_are_both_reported(api, write):
    model = trained(api, write(first=[*SIMPLE, [15, 13, "Total"]], second=SIMPLE))
    assert {"totals_left_out", "other_sheets"} <= warned(model).keys()


@WORKBOOKS
@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#N/A", "#NEWER!"])
def test_error_cells_are_empty_and_counted(api, write, error):
    found = dataset(api, write(data=[*SIMPLE, [Error(error), 2, "p"], [3, 2, Error(error)]]))
    assert found["preview"][4:] == [[None, 2, "p"], [3, 2, None]]
    assert re.search(r"\b2\b.*row 6, column .a.", warned(found)["error_cells"])


@WORKBOOKS
def test_an_empty_row_between_others_gets_an_answer(api, write):
    model = trained(api, write(data=[*SIMPLE[:3], [], *SIMPLE[3:]]))
    assert "unlabelled_rows" not in warned(model)
    rows = [[None, None], [1, 5], [None, None], [8, 1]]
    expected = [prediction["score"] for prediction in api.predict(model, rows)]
    assert scores(api, model, write(data=[["a", "b"], *rows, [" ", None]])) == pytest.approx(expected)


@pytest.mark.parametrize("file", ['{}\n{"a":1,"b":5}\n{}\n', '[{}, {"a":1,"b":5}, {"a":NaN}]'])
def test_an_empty_record_gets_an_answer(api, file):
    model = trained(api, as_csv(SIMPLE))
    expected = [prediction["score"] for prediction in api.predict(model, [[None, None], [1, 5], [None, None]])]
    assert scores(api, model, file) == pytest.approx(expected)


def moments(as_text=False):
    rng = np.random.default_rng(0)
    rows = [["day", "moment", "clock", "spent", "member", "y"]]
    for day, second, clock, spent, member, y in rng.integers(
        [900, 10**7, 86_400, 200_000, 2, 2], size=(40, 6)
    ).tolist():
        rows.append(
            [
                date(2020, 1, 1) + timedelta(day),
                datetime.fromisoformat("2021-01-01") + timedelta(seconds=second),
                time(clock // 3600, clock // 60 % 60, clock % 60),
                f"{spent // 3600}:{spent // 60 % 60:02}:{spent % 60:02}" if as_text else timedelta(seconds=spent),
                bool(member),
                "pq"[y],
            ]
        )
    return rows


@pytest.mark.parametrize("way", ["xlsx", "xls", "ods", "client", "parquet"])
def test_typed_dates_times_durations_and_truth_values_are_as_their_text(api, way):
    file = CELL_BY_CELL.get(way, lambda rows: frame_of(rows).to_parquet())(moments())
    text = as_csv(moments(as_text=True))
    model = trained(api, text)
    typed = trained(api, file)
    assert [name.lower() for name in typed["features"]] == [name.lower() for name in model["features"]]
    assert plane(typed) == pytest.approx(plane(model), rel=1e-5)
    assert scores(api, model, file) == pytest.approx(scores(api, model, text))
    assert scores(api, typed, text) == pytest.approx(scores(api, model, text), abs=1e-6)


INDEXED = {
    "sampled": lambda frame: frame.sample(frac=1, random_state=0),
    "joined": lambda frame: pd.concat([frame, frame]),
    "joined with keys": lambda frame: pd.concat([frame, frame], keys=["old", "new"]),
    "named": lambda frame: frame.set_axis(pd.Index(list("wxyz"), name="patient")),
    "a named range": lambda frame: frame.rename_axis("patient"),
}


@pytest.mark.parametrize("way", INDEXED)
@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, sent])
def test_an_index_is_neither_feature_nor_label(api, way, write):
    frame = INDEXED[way](frame_of(SIMPLE))
    model = trained(api, write(frame))
    assert_same(model, trained(api, frame.to_csv(index=False)))
    assert scores(api, model, write(frame)) == scores(api, model, frame.to_csv(index=False))
    assert write is sent or "row index" in warned(model)["column_left_out"]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, sent])
def test_an_index_can_be_named_as_the_target(api, write):
    assert_same(trained(api, write(frame_of(SIMPLE).set_index("y")), target="y"), trained(api, as_csv(SIMPLE)))


def test_structs_are_as_json_objects(api):
    records = [
        {"home": {"city": city, "at": {"floor": a}}, "y": y} for (a, _, y), city in zip(SIMPLE[1:], "ABBA", strict=True)
    ]
    records.append({"home": None, "y": "p"})
    model = trained(api, json.dumps(records))
    assert model["features"] == ["home.city=A", "home.city=B", "home.at.floor"]
    assert_same(trained(api, parquet(pa.Table.from_pylist(records))), model)
    assert_same(trained(api, sent(records)), model)


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([[0.5], [2.5, 3], [], None]),
        pa.array([[{"a": b"\xff"}]] * 4),
        pa.array([b"\xff\xd8"] * 4),
        pa.array([[("k", 1)]] * 4, pa.map_(pa.string(), pa.int8())),
        pa.array([1, 2**31 - 1, 3, None], pa.date32()),
        pa.array([1, 1 - 2**63, 3, None], pa.timestamp("us", "UTC")),
        pa.array([1, 2**63 - 1, 3, None], pa.timestamp("ns")),
        pa.array([[2**31 - 1]] * 4, pa.list_(pa.date32())),
    ],
    ids=[
        "vector",
        "list of structs",
        "binary",
        "map",
        "infinity",
        "-infinity",
        "infinite nanoseconds",
        "list of infinity",
    ],
)
def test_an_odd_column_fails_only_a_fit_that_uses_it(api, odd):
    file = parquet({"odd": odd, **frame_of(SIMPLE).to_dict("list")})
    refused(api.upload(file), "odd_cell", "odd", "ignore")
    model = trained(api, file, ignore="odd")
    assert_same(model, trained(api, as_csv(SIMPLE)))
    assert len(scores(api, model, file)) == 4


def test_uuids_and_offset_zones_are_read(api):
    ids = [uuid.UUID(int=2**127 + at) for at in range(4)]
    zone = timezone(timedelta(hours=5, minutes=30))
    instants = [datetime(2024, 1, day, 3, tzinfo=zone) for day in (1, 9, 4, 20)]
    columns = {"key": ids, "at": instants, "y": list("pqpq")}
    file = parquet(columns | {"key": pa.array([each.bytes for each in ids], pa.uuid())})
    assert_same(trained(api, file), trained(api, pd.DataFrame(columns).to_csv(index=False)))


def varied_frame():
    rng = np.random.default_rng(1)
    numbers = [pd.Series(rng.integers(1, 90, 40)) for _ in range(6)]
    frame = pd.DataFrame(
        {
            "spent": pd.to_timedelta(numbers[0], unit="h").astype("m8[s]"),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(numbers[1], unit="D")).astype("M8[s]"),
            "zoned": pd.Timestamp("2024-01-01T00:00+05:30") + pd.to_timedelta(numbers[2], unit="h"),
            "grade": pd.Categorical(numbers[3] % 3),
            "code": pd.Categorical((numbers[4] % 2).astype(str)),
            "count": numbers[4].astype("Int64"),
            "share": (numbers[5] / 7).astype("Float32"),
            "member": (numbers[5] % 2 == 0).astype("boolean"),
            "city": (numbers[0] % 2).map({0: "Oslo", 1: "Rome"}).astype("string"),
        }
    )
    frame.iloc[3] = None
    return frame.assign(y=rng.integers(2, size=40)).sample(frac=1, random_state=0)


def test_the_client_and_the_estimator_read_a_frame_as_its_parquet(api):
    frame = varied_frame()
    model = trained(api, frame.to_parquet())
    assert {"spent", "day", "zoned", "grade=2", "code=1", "count", "share"} <= set(model["features"])
    assert_same(trained(api, sent(frame)), model)
    estimator = Classifier("least_squares").fit(frame.drop(columns="y"), frame["y"])
    assert estimator.features_ == model["features"]
    assert estimator.decision_function(frame) == pytest.approx(scores(api, model, frame.to_parquet()), abs=1e-6)


def libsvm(X, zero_based):
    dump_svmlight_file(X, np.ones(len(X)), file := io.BytesIO(), zero_based=zero_based)
    return file.getvalue()


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("is_sparse", [True, False])
def test_libsvm_for_a_model_from_npz_is_right_or_refused(api, zero_based, is_sparse):
    X = np.random.default_rng(0).integers(1, 9, (20, 4)).astype(float)
    csr = sparse.csr_array(X)
    arrays = {name: getattr(csr, name) for name in ("data", "indices", "indptr", "shape")} if is_sparse else {"x": X}
    model = trained(api, npz(**arrays, y=np.arange(20) % 2))
    *weights, bias = plane(model)
    assert scores(api, model, libsvm(X, zero_based)) == pytest.approx(X @ weights + bias)
    X[:, [0, -1]] = 0
    refused(predicted(api, model, libsvm(X, zero_based)), "ambiguous_index", "zero_based")
    assert scores(api, model, libsvm(X, zero_based), zero_based=zero_based) == pytest.approx(X @ weights + bias)


ARFF = """% Boxes, by size
@RELATION 'two words'

@attribute\t'side length'  REAL % in cm
@attribute grade {1, 2,3}
@attribute origin {NA,'New York',"it's",'?'}
@attribute code string
@attribute made date "dd/MM/yyyy HH:mm"
@attribute y{no,yes}
@Data
1.5, 2, NA, '007', "01/02/2024 10:30", no % the first
% between rows
?,3,'it\\'s',12,?,yes
{1 3, 2 'New York', 5 yes}
{0 2.125,2 '?'}
"""


def test_arff_is_read_as_it_is_declared(api):
    found = dataset(api, ARFF)
    assert found["reading"]["format"] == "arff"
    assert [column["type"] for column in found["columns"]] == ["number", *["category"] * 3, "date", "category"]
    assert found["preview"] == [
        [1.5, "2", "NA", "007", "2024-02-01T10:30:00", "no"],
        [None, "3", "it's", "12", None, "yes"],
        [0, "3", "New York", None, None, "yes"],
        [2.125, "1", "?", None, None, "no"],
    ]
    model = trained(api, ARFF)
    assert {"side length", "grade=3", "origin=NA", "made"} <= set(model["features"])
    assert len(scores(api, model, ARFF + "?,?,?,?,?,?\n{}\n")) == 6


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("1,4,NA,a,?,no", "odd_cell"),
        ("x,1,NA,a,?,no", "odd_cell"),
        ("1,1,NA,a,2024-01-01,no", "odd_cell"),
        ("1,1,NA,no", "ragged_row"),
        ("1,1,NA,'a,?,no", "unreadable_file"),
        ("1,1,NA,a,?,no,{2}", "unreadable_file"),
        ("{6 1}", "unreadable_file"),
        ("{0 1, 0 2}", "unreadable_file"),
    ],
)
def test_a_faulty_arff_row_is_refused_with_its_line(api, line, code):
    refused(api.upload(ARFF + line), code, "Line 16")


@pytest.mark.parametrize("way", ["csv", "gzip", "xlsx", "ods"])
def test_a_zip_that_holds_one_table_is_read(api, way):
    file = CELL_BY_CELL.get(way, lambda rows: as_csv(rows).encode())(SIMPLE)
    members = {"data/": b"", "data/t": gzip.compress(file) if way == "gzip" else file, "data/README.txt": b"Hello"}
    litter = {"__MACOSX/data/._t": b"\0\5", "data/.DS_Store": b"\0"}
    assert_same(trained(api, zipped(members | litter)), trained(api, as_csv(SIMPLE)))


def test_a_zip_of_two_tables_is_refused(api):
    refused(api.upload(zipped({"a.csv": "a,y", "b.csv": "a,y"})), "unreadable_file", "a.csv", "b.csv")


def ods_with_run(rows, columns, cell='office:value-type="float" office:value="1"/>', after=""):
    run = f'<table:table-cell table:number-columns-repeated="{columns}" {cell}'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{run}</table:table-row>'
    return edited(ods(data=SIMPLE), "</table:table>", f"{row}{after}</table:table>")


def test_runs_in_an_ods_are_expanded_unless_they_are_empty(api):
    assert dataset(api, ods_with_run(2, 2))["preview"][4:] == [[1, 1, None]] * 2
    assert len(dataset(api, ods_with_run(10**6, 10**6, "/>"))["preview"]) == 4


ONE_CELL = '<table:table-row><table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
SPARSE_ARFF = "@relation r\n" + "".join(f"@attribute a{at} real\n" for at in range(2_000)) + "@data\n"
TOO_LARGE = {
    "ods of one run": lambda: ods_with_run(10**6, 10**6),
    "ods of a long run": lambda: ods_with_run(10**6, 9),
    "ods that repeats a text": lambda: ods_with_run(10**5, 1, f"><text:p>{'a' * 10_000}</text:p></table:table-cell>"),
    "ods with a far cell": lambda: ods_with_run(10**9, 1, "/>", after=ONE_CELL),
    "xls with a far cell": lambda: xls(data=[*SIMPLE, *[[]] * 65_000, [None] * 255 + [1]]),
    "xls that repeats a text": lambda: xls(data=[["a" * 30_000]] * 3_000),
    "zip of one repeated row": lambda: zipped({"t.csv": b"a,y\n" + b"1,0\n" * 9_000_000}),
    "arff of empty sparse rows": lambda: SPARSE_ARFF + "{}\n" * 20_000,
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_the_limits_on_unpacking_hold(api, name):
    refused(api.upload(TOO_LARGE[name]()), "too_large", "SEPARATRIX_MAX_", status=413)


def circular_xls():
    """A workbook whose stream is said to be short, and whose first short sector is followed by itself."""
    file = bytearray(xls(data=SIMPLE))
    entry = file.index("Workbook".encode("utf-16-le"))
    struct.pack_into("<ii", file, entry + 116, 0, 100)
    struct.pack_into("<ii", file, entry - 128 + 116, 0, 512)
    struct.pack_into("<ii", file, 60, 7, 1)
    return bytes(file)


@pytest.mark.parametrize(
    "build",
    [
        lambda: xls(data=SIMPLE)[:1_500],
        circular_xls,
        lambda: edited(ods(data=SIMPLE), "</table:table>", ""),
        lambda: edited(ods(data=SIMPLE), "<office:document-content", "<!DOCTYPE a []><office:document-content"),
    ],
    ids=["xls cut short", "xls with a circle", "ods with bad XML", "ods with a doctype"],
)
def test_a_damaged_workbook_is_refused(api, build):
    refused(api.upload(build()), "unreadable_file")
