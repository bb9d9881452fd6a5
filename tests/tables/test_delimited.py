"""The habits of R, NumPy, Orange, Weka and joined files, in delimited text."""

import pytest

from separatrix.common.errors import Invalid
from separatrix.tables.reader import read_table
from separatrix.tables.source import Expected, Source
from separatrix.tables.table import Reading
from tests.service import ok, running, warned
from tests.tables.samples import as_lines, as_xlsx

NAMES = ["len", "mass", "y"]
ROWS = [(1.5, 20, "no"), (2.5, 31, "yes"), (1.1, 18, "no"), (2.9, 35, "yes")]


def lines(form, numbers=(11, 14, 15, 19)):
    return "".join(form.format(*row, n=n) + "\n" for n, row in zip(numbers, ROWS, strict=True))


def read(text, **source):
    return read_table(text if isinstance(text, bytes) else text.encode(), Source(**source))


def expected(names=NAMES, values=("no", "yes"), **reading):
    usual = Reading(format="delimited", **reading) if reading else None
    return Expected(names, len(names) - 1, frozenset(values), has_words=True, only_text=False, reading=usual)


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


WRITTEN = {
    "spaces then a tab": "len mass\ty\n" + lines("{} {}\t{}"),
    "spaces then a tab, under tabs": "len\tmass\ty\n" + lines("{}  {}\t{}"),
    "orange": "len\tmass\ty\nc\tc\td\n\t\tclass\n" + lines("{}\t{}\t{}"),
    "orange in words": "len\tmass\ty\ncontinuous\tcontinuous\tno yes\n\t\tclass\n" + lines("{}\t{}\t{}"),
    "orange without roles": "len\tmass\ty\nc\tc\td\n\t\t\n" + lines("{}\t{}\t{}"),
    "single quotes": "len,mass,y\n" + lines("{},'{}','{}'"),
    "single quotes everywhere": "'len'; 'mass'; 'y'\n" + lines("'{}'; '{}'; '{}'"),
    "single quotes between spaces": "len mass y\n" + lines("{} {} '{}'"),
    "savetxt": "# len mass y\n" + lines("{} {} {}"),
    "savetxt with commas": "# len,mass,y\n" + lines("{},{},{}"),
    "savetxt with tabs": "# len\tmass\ty\n" + lines("{}\t{}\t{}"),
    "savetxt with remarks": "# Run of May\n# in grams\n# len mass y\n" + lines("{} {} {}"),
    "a remark above the header": "# Run of May\nlen mass y\n" + lines("{} {} {}"),
    "numbered rows of R": '"len" "mass" "y"\n' + lines('"{n}" {} {} "{}"'),
    "named rows of R": '"len" "mass" "y"\n' + lines('"{n}" {} {} "{}"', ("red oak", "elm", "ash", "fir")),
    "named rows of R with tabs": "len\tmass\ty\n" + lines("{n}\t{}\t{}\t{}", ("oak", "elm", "ash", "fir")),
    "a column named #": "#,len,mass,y,\n" + lines("{n},{},{},{}"),
    "a column named #, over longer rows": "#,len,mass,y\n" + lines("{n},{},{},{},"),
    "row.names": "row.names,len,mass,y\n" + lines("{n},{},{},{}"),
    "rownames": "rownames,len,mass,y\n" + lines("{n},{},{},{}", ("oak", "elm", "ash", "fir")),
}


@pytest.mark.parametrize("way", WRITTEN)
def test_a_table_as_a_program_writes_it(api, way):
    model = ok(api.upload(WRITTEN[way], "y", "perceptron"), 201)
    assert (model["features"], model["classes"]) == (["len", "mass"], ["no", "yes"])
    assert [row["x"] for row in api.read(model, "/rows")["rows"]] == [list(row[:2]) for row in ROWS]
    answers = ok(api.form(f"/models/{model['id']}/predict", WRITTEN[way]))["predictions"]
    without_row_names = [{name: value for name, value in row.items() if name != "inputs"} for row in answers]
    assert without_row_names == api.predict(model, [row[:2] for row in ROWS])


@pytest.mark.parametrize("way", WRITTEN)
def test_the_header_is_found_without_a_target(way):
    assert read(WRITTEN[way]).frame.select(NAMES).rows() == ROWS


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (lines("{} {}\t{}"), ROWS[0]),
        ("# Made by a tool today\n" + lines("{} {} {}"), ROWS[0]),
        ("New York\t1\nSan Jose\t0\nLas Vegas\t1\n", ("New York", 1)),
        ("1 234\tp\n12 500\tq\n3 000\tp\n", (1234, "p")),
        ("phone\ty\n" + "555 123 4567\tp\n556 124 4568\tq\n" * 9, ("555 123 4567", "p")),
        ("a,y\n'90s,p\n'80s,q\n", ("'90s", "p")),
        ("a,y\n'O\\'Neil, Jo',p\n'Li',q\n", ("O'Neil, Jo", "p")),
        ('a,y\n"Hi" she said,p\n"b, c",q\n', ('"Hi" she said', "p")),
        ('a,y\n"b,""c"" d" ,p\n5" pipe,q\n', ('b,"c" d', "p")),
        ("a,b\nd,c\nc,m\nd,m\nc,c\nd,c\n", ("d", "c")),
    ],
)
def test_the_first_row(text, first):
    assert read(text, target="a").frame.row(0) == first


@pytest.mark.parametrize("mark", ["", "\ufeff", "#", "# "])
@pytest.mark.parametrize(
    ("header", "form"),
    [("len,mass,y", "{},{},{}"), ("len mass y", "{} {} {}"), ("len,mass,y", "a{},b{},{}")],
)
def test_a_repeated_header_is_passed_over_and_reported(mark, header, form):
    body = lines(form) * 2
    table = read(f"{header}\n{body}{mark}{header}\n{body}")
    assert table.frame.equals(read(f"{header}\n{body}{body}").frame)
    assert table.names == NAMES
    assert table.lines.tolist() == [*range(2, 10), *range(11, 19)]
    assert [warning.code for warning in table.warnings] == ["header_repeated"]


def test_joined_files_of_r():
    assert read(WRITTEN["numbered rows of R"] * 2).frame.select(NAMES).rows() == ROWS * 2


def test_a_repeated_header_in_another_order_is_refused():
    with pytest.raises(Invalid, match="Line 6 repeats the header with its columns in another order"):
        read("len,mass,y\n" + lines("{},{},{}") + "mass,len,y\n" + lines("{1},{0},{2}"))


def test_values_that_are_also_names_are_data():
    assert len(read("a,b\na,b\nb,c\nc,a\na,a\n", target="b")) == 4


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x,k\n1,yes\n2,NA\n3,no\n", ["yes", None, "no"]),
        ("x,k\n1,YES\n2,NA\n3,NO\n", ["YES", None, "NO"]),
        ("k,x,y\nmale,1,p\nNA,2,q\nfemale,NA,p\n", ["male", None, "female"]),
        ('"k","y"\n"US","p"\nNA,"q"\n"NA","p"\n', ["US", None, "NA"]),
        ("k,x,y\nUS,1,p\nNA,2,q\nDE,NA,p\n", ["US", "NA", "DE"]),
        ("x,k\n1,EU\n2,NA\n3,APAC\n", ["EU", "NA", "APAC"]),
        ("k,x,y\nEurope,1,p\nNA,2,q\nAsia,,p\n", ["Europe", "NA", "Asia"]),
    ],
)
def test_whether_na_is_an_empty_cell(text, cells):
    assert read(text).cells("k").to_list() == cells


@pytest.mark.parametrize(("values", "cell"), [(("no", "yes"), None), (("no", "yes", "na"), "NA")])
def test_na_stays_if_the_model_knows_it(values, cell):
    table = read('"len","mass","y"\n1,NA,"no"\n2,3,NA\n', expected=expected(values=values))
    assert table.cells("y").to_list() == ["no", cell]


def test_quotes_stay_if_the_model_knows_them():
    assert read(WRITTEN["single quotes"], expected=expected(values=["'no'", "'yes'"])).cells("y")[0] == "'no'"


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("len,mass,y\n1,20,no\n2,30,no\n,,\n3,35,no\n1,18,no\n", 5),
        ("len,mass\n,\n2,30\n\n , \n3,35\n,\n,\n\n", 4),
        ('len;mass\n1;20\n"";""\n  \n3;35\n', 3),
        ("len\tmass\n1\t20\n\t\n3\t35\n", 3),
        (",\n1,20\n,\n3,35\n", 4),
    ],
)
def test_each_row_gets_an_answer_in_its_place(api, text, answers):
    model = ok(api.upload(WRITTEN["savetxt"], "y"), 201)
    predictions = ok(api.form(f"/models/{model['id']}/predict", text))["predictions"]
    assert len(predictions) == answers
    assert predictions[2 if answers != 3 else 1] == api.predict(model, [[None, None]])[0]


def test_one_column_has_empty_cells_in_quotes_and_reports_blank_lines(api):
    model = ok(api.upload("len,y\n" + lines("{0},{2}"), "y"), 201)
    answer = ok(api.form(f"/models/{model['id']}/predict", 'len\n1\n""\n2\n\n3\n'))
    assert answer["predictions"] == api.predict(model, [[1], [None], [2], [3]])
    assert "line 5" in warned(answer)["blank_lines_left_out"]


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("len:mass:y\n" + lines("{}:{}:{}"), {"delimiter": ":"}),
        (lines("{}:{}:{}"), {"delimiter": ":"}),
        ("len,mass,y\n" + lines("{},{},{}"), {"delimiter": ":", "header": False, "skip_rows": 2}),
        (lines("{}, {}, {}"), {"delimiter": "whitespace"}),
        (lines("{};{};{}").replace(".", ","), {"delimiter": ","}),
        ("7,7\n" + lines("{},{},{}"), {"delimiter": ",", "header": False, "skip_rows": 1}),
    ],
)
def test_a_model_reads_as_it_was_taught_where_that_fits(text, usual):
    table = read(text, expected=expected(**usual))
    assert [row[1:] for row in table.frame.rows()] == [(str(mass), y) for _, mass, y in ROWS]


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("cp1252", [word, "tea"]) for word in ("café", "Café", "año", "Málaga", "°C", "Ångström")),
        ("cp1250", ["Plzeň", "Třebíč", "Děčín", "běžný"]),
        ("cp1250", ["Łódź", "Kraków"]),
        ("cp1254", ["İstanbul", "Muğla", "Eskişehir", "hayır"]),
        ("cp1251", ["да", "нет"]),
        ("cp1251", ["Москва", "Paris"]),
        ("cp932", ["東京", "大阪", "京都"]),
        ("cp949", ["서울", "부산", "대구"]),
        ("utf-16-le", ["café", "tea"]),
    ],
)
def test_an_encoding_shows_in_a_few_words(encoding, words, copies):
    text = "a,b,y\n" + "".join(f"1,{word},p\n" for word in words) * copies
    assert read(text.encode(encoding)).cells("b").to_list() == words * copies


@pytest.mark.parametrize("save", [as_lines, lambda rows: as_xlsx(data=rows)])
def test_na_in_other_formats(save):
    table = read(save([["sex", "x", "country"], ["male", 1, "US"], ["NA", "NA", "NA"], ["female", 2, "DE"]]))
    assert table.frame.row(1) == (None, None, "NA")


def test_a_dataset_keeps_its_empty_rows():
    assert read("a,b\n1,2\n,\n3,4\n,\n").frame.rows() == [(1, 2), (None, None), (3, 4)]
