"""However a table is saved, it gives the clean file's model, or a message that names the cause."""

import datetime
import gzip
import json

import pytest

from tests.service import ok, plane, refused, running, warned
from tests.tables.samples import as_csv, as_lines, as_parquet, as_records, as_xlsx, changed, customers

ROWS = customers()
CLEAN = as_csv(ROWS)
TITLES = [["Customers, spring"], ["Exported", "today"], []]


def dated(spelling):
    return changed(ROWS, datetime.date, lambda day: day.strftime(spelling))


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "xlsx": as_xlsx(data=ROWS),
    "xlsx with titles and blank rows": as_xlsx(data=[*TITLES, *ROWS[:9], [], *ROWS[9:]]),
    "xlsx away from the corner": as_xlsx(data=[[], *([None, None, *row] for row in ROWS)]),
    "xlsx after a cover": as_xlsx(cover=[["About"], ["Some prose"]], data=ROWS),
    "xlsx with numbers as text": as_xlsx(data=changed(ROWS, float, str)),
    "parquet": as_parquet(ROWS),
    "json": json.dumps(as_records(ROWS), indent=1),
    "json in a wrapper": json.dumps({"count": 30, "data": as_records(ROWS)}),
    "json lines": as_lines(ROWS),
    "json lines with NaN and blank lines": as_lines(ROWS).replace("null", "NaN").replace("\n", "\r\n\r\n"),
    "json lines with a key in another case": as_lines(ROWS).replace('"age"', '"Age"', 3),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "bars": as_csv(ROWS, delimiter="|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "all quoted": as_csv(ROWS, quoting=1),
    "decimal commas": as_csv(changed(ROWS, float, european), delimiter=";"),
    "quoted decimal commas": as_csv(changed(ROWS, float, european)),
    "thousands": as_csv(changed(ROWS, float, "{:,}".format)),
    "currency": as_csv(changed(ROWS, float, "{} €".format)),
    "titles": as_csv([*TITLES, *ROWS]),
    "padded titles": as_csv([[*row, *[""] * (7 - len(row))] for row in TITLES + ROWS]),
    "blank rows": as_csv([[], *ROWS[:4], [], ["  "], *ROWS[4:], [], [""] * 7]),
    "trailing separators": as_csv([[*row, ""] for row in ROWS]),
    "trailing separators below the header": as_csv([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "spaces": as_csv([[f" {'' if cell is None else cell} " for cell in row] for row in ROWS]),
    "header in capitals": as_csv([[name.upper() for name in ROWS[0]], *ROWS[1:]]),
    "some values in capitals": CLEAN.replace("Köln", "KÖLN", 1).replace("yes", "Yes", 2),
    "line break in a cell": CLEAN.replace("again, ", "again,\n", 1),
    "totals": as_csv([*ROWS, ["Total", 1e5, 3.5, "", "", "", ""]]),
    "index of pandas": as_csv([["", *ROWS[0]], *([at, *row] for at, row in enumerate(ROWS[1:]))]),
    "row names of R": as_csv([ROWS[0], *([at, *row] for at, row in enumerate(ROWS[1:], 1))]),
    "xlsx with the header again": as_xlsx(data=[*ROWS[:9], ROWS[0], *ROWS[9:]]),
    "header again": as_csv([*ROWS[:9], ROWS[0], *ROWS[9:]]),
    "single quotes": as_csv(ROWS, quotechar="'", quoting=2),
    "n/a": as_csv(changed(ROWS, type(None), lambda _: "N/A")),
    **{
        spelling: as_csv(dated(spelling))
        for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y年%m月%d日")
    },
}


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


@pytest.fixture(scope="module")
def clean(api):
    return ok(api.upload(CLEAN, "bought", "perceptron"), 201)


@pytest.mark.parametrize("way", SAVED)
def test_the_same_table_gives_the_same_weights_and_predictions(api, clean, way):
    model = ok(api.upload(SAVED[way], "bought", "perceptron"), 201)
    assert (plane(model), model["classes"], model["training"]["rows"]) == (plane(clean), ["no", "yes"], 30)
    assert [name.lower() for name in model["features"]] == [name.lower() for name in clean["features"]]
    predictions = ok(api.form(f"/models/{clean['id']}/predict", SAVED[way]))["predictions"]
    records = as_records(ROWS)
    if way == "xlsx with titles and blank rows":  # An empty row of a sheet gets an answer in its place.
        records.insert(8, dict.fromkeys(ROWS[0]))
    assert predictions == api.predict(clean, records)


def test_columns_in_another_order(api, clean):
    reversed_file = as_csv([row[::-1] for row in ROWS])
    assert ok(api.form(f"/models/{clean['id']}/predict", reversed_file))["predictions"] == api.predict(
        clean, as_records(ROWS)
    )


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("gbk", ("北京", "上海", "广州", "深圳")),
        ("big5", ("台北", "高雄", "臺中", "新竹")),
        ("cp1251", ("Москва", "Казань", "Самара", "Омск")),
    ],
)
def test_other_encodings(api, encoding, cities):
    model = ok(api.upload(as_csv(customers(cities=cities)).encode(encoding), "bought"), 201)
    assert set(model["columns"][3]["categories"]) == set(cities)


def test_an_accent_far_down_a_file(api):
    text = "size,city,kind\n" + "1.5,Bern,a\n" * 30_000 + "2.5,Zürich café,b\n"
    assert ok(api.upload(text.encode("cp1252")), 201)["features"][-1] == "city=Zürich café"


@pytest.mark.parametrize(
    "text",
    [
        "3 3 1\n4 3 1\n1 1 -1\n",
        "  3   3\t 1\n  4 3  1 \n 1\t\t1 -1\n",
        "3\t3\t1\n4\t\t3\t1\n1\t1\t-1\n",
        "3, 3, 1\n4, 3, 1\n1, 1, -1",
    ],
)
def test_runs_of_spaces_and_tabs(api, text):
    assert plane(ok(api.upload(text, algorithm="perceptron"), 201)) == [1, 1, -3]


def test_the_description_says_how_the_file_was_read(api):
    file = as_csv([*TITLES, *changed(dated("%d/%m/%Y"), float, european)], delimiter=";").encode("cp1252")
    dataset = ok(api.form("/datasets", gzip.compress(file)), 201)
    assert dataset["reading"] == {
        **{"format": "delimited", "gzip": True, "encoding": "windows-1252", "delimiter": ";", "decimal": ","},
        **{"date_order": "day_first", "header": True, "skip_rows": 3, "sheet": None, "zero_based": None},
        **{"header_rows": 1, "skip_footer": 0, "checksums": []},
    }
    assert [column["type"] for column in dataset["columns"]] == [
        *["number"] * 3,
        "category",
        "date",
        "text",
        "category",
    ]
    assert dataset["columns"][1]["missing"] == 1


@pytest.mark.parametrize(
    ("text", "code", "settles", "first_x"),
    [
        ("a;y\n1,234;p\n5,678;q\n", "ambiguous_number", {"decimal": ","}, 1.234),
        ("a;y\n1.234;p\n950;q\n", "ambiguous_number", {"decimal": ","}, 1234),
        ("a,y\n01/02/1970,p\n03/04/1970,q\n", "ambiguous_date", {"date_order": "month_first"}, 1),
        ("400.5,401.5,class\n" + "0.1,0.2,p\n0.3,0.4,q\n" * 12, "ambiguous_header", {"header": "true"}, 0.1),
    ],
)
def test_ambiguity_names_the_field_that_settles_it(api, text, code, settles, first_x):
    refused(api.upload(text), code, *settles, "Line")
    assert api.read(ok(api.upload(text, **settles), 201), "/rows")["rows"][0]["x"][0] == first_x


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1,2,label\n5,3,1,a\n4,4,2,b\n" + "1,2,2,a\n3,2,2,b\n" * 10, ["0", "1", "2", "label"]),
        ("0,1,2\n.5,.3,1\n.4,.4,0\n", ["0", "1", "2"]),
        ("region,2023,2024,grew\nnorth,5,6,1\nsouth,4,3,0\n", ["region", "2023", "2024", "grew"]),
        ("3,3,spam\n4,3,ham\n1,1,ham\n", ["x1", "x2", "x3"]),
        ("?,3,a\n4,3,a\n1,1,b\n", ["x1", "x2", "x3"]),
        ("5.1,,\n4,3,a\n1,1,b\n", ["x1", "x2", "x3"]),
        ("sky,play\nsunny,no\nsunny,yes\nrain,yes\n", ["sky", "play"]),
    ],
)
def test_whether_the_first_line_is_a_header(api, text, names):
    dataset = ok(api.form("/datasets", text), 201)
    assert [column["name"] for column in dataset["columns"]] == names
    assert dataset["rows"] == text.count("\n") - (names[0] != "x1")


def test_fields_override_what_is_detected(api):
    dataset = ok(
        api.form(
            "/datasets",
            "1:2\n3:4\n5:6\né:8\n".encode("cp850"),
            delimiter=":",
            skip_rows=1,
            header=True,
            encoding="cp850",
        ),
        201,
    )
    assert ([column["name"] for column in dataset["columns"]], dataset["preview"]) == (["3", "4"], [["5", 6], ["é", 8]])


def test_sheets(api):
    book = as_xlsx(first=ROWS, second=ROWS[:11])
    assert "'second'" in warned(ok(api.upload(book, "bought"), 201))["other_sheets"]
    assert [ok(api.form("/datasets", book, sheet=sheet), 201)["rows"] for sheet in ("Second", "2")] == [10, 10]
    refused(api.upload(book, sheet="third"), "unknown_sheet", "'first', 'second'")


def test_a_workbook_keeps_every_digit(api):
    values = [0.1234567890123456, 1e-12, "NA"]
    model = ok(api.upload(as_xlsx(data=[["a", "b", "y"], *zip(values, [*values[:2], 1], "pqp", strict=True)])), 201)
    assert [row["x"] for row in api.read(model, "/rows")["rows"][:2]] == [[value] * 2 for value in values[:2]]


@pytest.mark.parametrize("way", ["xlsx", "parquet", "gzip"])
def test_a_file_cut_short(api, way):
    refused(api.upload(SAVED[way][:-40]), "unreadable_file")


@pytest.mark.parametrize(
    ("file", "code", "mention"),
    [
        (b"", "no_rows", "empty"),
        ("a,b\n", "no_rows", "no rows"),
        ('a,y\n1,p\n2,"q\n3,p\n4,q\n', "unbalanced_quote", "Line 3"),
        ('{"a": 1, "y": 0}\n{"a": 2, "y": \n', "invalid_json", "line 2"),
        ('{"a": 1, "y": 0}\n{"a": 1, "y": 1}\n[1]\n', "unreadable_file", "Line 3"),
        ("+1 1:3 2:3\n-1 1:1 2:x\n", "odd_cell", "Line 2"),
        ("+1 1:3 2:3\n\n-1 1:1 1:2\n", "odd_cell", "Line 3"),
        (bytes(range(256)) * 4, "unreadable_file", "not text"),
        ("a,y\n1,0\n2,1\n3,1\n4,0,stray\n", "ragged_row", "Line 5"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files(api, file, code, mention):
    refused(api.upload(file), code, mention)
