"""Whatever surrounds a table, it gives the clean file's model and says what was passed over, or it is refused."""

import io
import random

import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from tests.service import ok, plane, refused, running, warned
from tests.tables.random_tables import ods, ods_attributes, xls
from tests.tables.samples import as_csv, as_xlsx

NAMES = ["length", "weight", "passed"]
RNG = random.Random(0)
BODY = [[round(RNG.gauss(6, 1), 1), round(RNG.gauss(25, 5), 1), label] for label in ["no"] * 20 + ["yes"] * 20]
ROWS = [NAMES, *BODY]
ANSWERS = [[RNG.choice(["Poor", "Fair", "Good"]), RNG.choice(["Weekly", "Monthly"]), row[2]] for row in BODY]
QUESTIONS = ["How do you rate the service?", "How often do you visit?", "Would you renew?"]
IMPORT_IDS = [f'{{"ImportId":"QID{n}"}}' for n in (1, 2, 3)]
WRITERS = {
    "commas": as_csv,
    "semicolons": lambda rows: as_csv(rows, delimiter=";", quoting=1),
    "padded tabs": lambda rows: as_csv(
        [[*row, *[""] * (max(map(len, rows)) - len(row))] for row in rows], delimiter="\t"
    ),
    "xlsx": lambda rows: as_xlsx(data=rows),
    "xls": xls,
    "ods": ods,
}


def total(rows, title):
    return [round(sum(row[0] for row in rows), 1), round(sum(row[1] for row in rows), 1), title]


ABOVE = {
    "title": [["Results of May"], []],
    "bank": [["Account:", "Everyday 000-111"], ["Balance", "1,250.00"], ["Ledger", "1,250.00"], [], ["History"]],
    "settings": [["Run", 7, "of", 12, "today"], ["Gain", 2.5, "at", 40, "Hz"]],
    "another table": [["Account", "Currency", "Balance"], [123, "EUR", 5.5], []],
    "wide preamble": [["From", "2024-01-01", "EUR"], ["To", "2024-02-01", "USD"], []],
}
UNDER_HEADER = {"units": [["cm", "kg", ""]], "questions": [QUESTIONS, IMPORT_IDS]}
BELOW = {
    "end mark": [["***END OF FILE***"]],
    "source": [[], ["Source: the laboratory"], ["Printed on 2 May"]],
    "source with commas": [["Source: the laboratory", 2020, "table 3", "revised"]],
    "count": [["Rows", 40]],
    "statistics": [[], [6.0, 27.0, "Average"], [1.4, 5.0, "SD"]],
    "statistics without a gap": [[6.0, 27.0, "Mean"], [1.4, 5.0, "Std. Dev."]],
    "total": [total(BODY, "Total")],
    "total and note": [total(BODY, "Grand Total"), [], ["All in metric units."]],
    "second table": [[], ["class", "rows"], ["no", 20], ["yes", 20]],
}
LAYOUTS = {
    **{name: ([*rows, *ROWS], "1") for name, rows in ABOVE.items()},
    **{name: ([NAMES, *rows, *BODY], "2") for name, rows in UNDER_HEADER.items()},
    **{name: ([*ROWS, *rows], str(41 + len(rows))) for name, rows in BELOW.items()},
    "subtotals": (
        [
            NAMES,
            *BODY[:20],
            total(BODY[:20], "no Total"),
            *BODY[20:],
            total(BODY[20:], "yes Total"),
            total(BODY, "Total"),
        ],
        "22, 43, 44",
    ),
    "subtotal, and a total apart": (
        [NAMES, *BODY[:20], total(BODY[:20], "no Total"), *BODY[20:], [], total(BODY, "Total")],
        "22",
    ),
    "equal subtotals": ([NAMES, *BODY[:20], total(BODY[:20], "Sum"), *BODY[20:], total(BODY[20:], "Sum")], "22, 43"),
    "side note": ([[*row, "", "check this" * (at == 5)] for at, row in enumerate(ROWS)], "6"),
    "side table": ([[*row, "", {0: "Key", 1: "no: failed"}.get(at, "")] for at, row in enumerate(ROWS)], "1, 2"),
    "trailing separator": ([[*row, "CR" * (at == 5)] for at, row in enumerate(ROWS)], "6"),
}


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


def trained(api, file, target="passed", **fields):
    return ok(api.upload(file, target, "least_squares", **fields), 201)


def assert_alike(api, file, clean, **fields):
    """Check that the file gives the model of the clean rows, and that the model reads it again unchanged."""
    model = trained(api, file, clean[0][-1], **fields)
    wanted = trained(api, as_csv(clean), clean[0][-1], header_rows=1, skip_footer=0)
    assert (model["features"], model["classes"]) == (wanted["features"], wanted["classes"])
    assert plane(model) == pytest.approx(plane(wanted))
    assert len(ok(api.form(f"/models/{model['id']}/predict", file))["predictions"]) == len(clean) - 1
    return model


@pytest.mark.parametrize("way", ["commas", "padded tabs", "xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_surrounds_the_table_is_passed_over_and_reported(api, layout, way):
    rows, lines = LAYOUTS[layout]
    warnings = warned(assert_alike(api, WRITERS[way](rows), ROWS))
    assert f" {lines}" in warnings.get("lines_passed_over", "") + warnings.get("totals_left_out", "")


@pytest.mark.parametrize("seed", range(30))
def test_any_file_that_trains_can_be_sent_again(api, seed):
    rng = random.Random(seed)
    above, under, below = (rng.choice([[], *parts.values()]) for parts in (ABOVE, UNDER_HEADER, BELOW))
    file = WRITERS[rng.choice(list(WRITERS))]([*above, NAMES, *under, *rng.sample(BODY, 40), *below])
    model = ok(api.upload(file, "passed", "logistic"), 201)
    assert (model["training"]["rows"], model["classes"]) == (40, ["no", "yes"])
    path = f"/models/{model['id']}"
    assert len(ok(api.form(f"{path}/predict", file))["predictions"]) == 40
    assert [ok(api.form(f"{path}/{action}", file))["rows"] for action in ("evaluate", "drift")] == [40, 40]
    ok(api.form(f"{path}/learn", file))
    assert ok(api.form(f"{path}/evaluate", as_csv(ROWS)))["rows"] == 40


@pytest.mark.parametrize("further", [[QUESTIONS], [QUESTIONS, IMPORT_IDS]])
def test_a_survey_of_words(api, further):
    header = [["Q1", "Q2", "Q3"], *further]
    model = assert_alike(api, as_csv([*header, *ANSWERS]), [header[0], *ANSWERS])
    for rows in ([*header, ANSWERS[0]], [header[0], ANSWERS[0]]):
        assert len(ok(api.form(f"/models/{model['id']}/predict", as_csv(rows)))["predictions"]) == 1
    assert_alike(api, as_csv([*header, *ANSWERS] * 2), [header[0], *ANSWERS * 2])


@pytest.mark.parametrize("title", ["rare", "Total", "Average", "Total loss", "max"])
@pytest.mark.parametrize("places", [[0], [17], [0, 40], [17, 41]])
def test_a_rare_class_is_data(api, title, places):
    body = list(BODY)
    for at in places:
        body.insert(at, [9.5 + at / 100, 41.0, title])
    model = trained(api, as_csv([NAMES, *body]))
    assert (model["training"]["rows"], title in model["classes"]) == (len(body), True)


@pytest.mark.parametrize(
    ("rows", "at", "code", "keep", "drop"),
    [
        ([*ROWS, [5.0, 20.0, "Average"]], 41, "ambiguous_footer", {"skip_footer": 0}, {"skip_footer": 1}),
        ([*ROWS, [5.0, 20.0, "Total"]], 41, "ambiguous_footer", {"skip_footer": 0}, {"skip_footer": 1}),
        ([*ROWS, [], [5.0, 20.0, "target"]], 42, "ambiguous_footer", {"skip_footer": 0}, {"skip_footer": 1}),
        ([NAMES, ["Rate", "Visits", "renew"], *ANSWERS], 1, "ambiguous_header", {"header_rows": 1}, {"header_rows": 2}),
    ],
)
def test_an_unclear_line_is_refused_and_the_choice_is_remembered(api, rows, at, code, keep, drop):
    refused(api.upload(as_csv(rows), "passed"), code, f"Line {at + 1} ", *keep)
    others = [row for row in rows if row and row is not rows[at]]
    assert_alike(api, as_csv(rows), list(filter(None, rows)), **keep)
    model = assert_alike(api, as_csv(rows), others, **drop)
    assert len(ok(api.form(f"/models/{model['id']}/predict", as_csv(others)))["predictions"]) == 40


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ([["Size", "", "passed"], ["length", "weight", ""]], ["Size length", "Size weight"]),
        ([["Before", "After", "passed"], ["cm", "cm", ""]], ["Before", "After"]),
        ([["Before", "After", ""], ["cm", "cm", "passed"]], ["Before cm", "After cm"]),
        ([["Sales", "", "passed"], [2023, 2024, ""]], ["Sales 2023", "Sales 2024"]),
        ([["size", "size", "passed"]], ["size", "size.1"]),
    ],
)
@pytest.mark.parametrize("way", ["commas", "xlsx"])
def test_names(api, header, names, way):
    assert_alike(api, WRITERS[way]([*header, *BODY]), [[*names, "passed"], *BODY])


def merged_xlsx(cells):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for (i, j), (value, height, width) in cells.items():
            if height * width > 1:
                sheet.merge_range(i + 1, j + 2, i + height, j + 1 + width, value)
            else:
                sheet.write(i + 1, j + 2, value)
    return file.getvalue()


def merged_xls(cells):
    sheet = (book := xlwt.Workbook()).add_sheet("table")
    for (i, j), (value, height, width) in cells.items():
        sheet.write_merge(i, i + height - 1, j, j + width - 1, value)
    book.save(file := io.BytesIO())
    return file.getvalue()


def merged_ods(cells):
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := table.Table(name="table"))
    for i in range(max(cells)[0] + 1):
        sheet.addElement(line := table.TableRow())
        for j in range(3):
            if (i, j) not in cells:
                line.addElement(table.CoveredTableCell())
                continue
            value, height, width = cells[i, j]
            cell = table.TableCell(numberrowsspanned=height, numbercolumnsspanned=width, **ods_attributes(value))
            cell.addElement(text.P(text=str(value)))
            line.addElement(cell)
    book.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("write", [merged_xlsx, merged_xls, merged_ods])
def test_a_merged_cell_fills_its_range(api, write):
    cells = {(0, 0): ("Results", 1, 3), (1, 0): ("Size", 1, 2), (1, 2): ("passed", 2, 1)}
    cells |= {(2 + i, j): (row[j], 1, 1) for i, row in enumerate(ROWS) for j in (0, 1)}
    cells |= {(3, 2): ("no", 20, 1), (23, 2): ("yes", 20, 1)}
    assert_alike(api, write(cells), [["Size length", "Size weight", "passed"], *BODY])


@pytest.mark.parametrize("step", [2, 7, 40])
def test_missing_last_cells_are_empty(api, step):
    rows = [[label, length, *[weight][: at % step < 1]] for at, (length, weight, label) in enumerate(BODY)]
    rows[3].append(20.0)
    header = ["passed", "length", "weight"]
    model = trained(api, as_csv([header, *rows]))
    assert plane(model) == plane(trained(api, as_csv([header, *([*row, ""][:3] for row in rows)])))
    assert "3" in warned(model)["short_rows"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("cut", [7, 10, 11])
def test_a_file_that_is_cut_short_is_refused(api, order, cut):
    file = as_csv([row[::order] for row in [*ROWS, [6.5, 22.5, "yes"]]])
    refused(api.upload(file[:-cut], "passed"), "ragged_row", "Line 42 ")


def test_a_remark_among_the_rows_is_no_class(api):
    rows = [row[::-1] for row in ROWS]
    refused(api.upload(as_csv([*rows[:9], ["Page 2"], *rows[9:]]), "passed"), "ragged_row", "Line 10 ")
    assert trained(api, as_csv([*rows, ["END"]]))["classes"] == ["no", "yes"]


def test_a_header_without_a_first_title(api):
    model = trained(api, as_csv([NAMES[:2], *([label, *sizes] for *sizes, label in BODY)]), "first")
    assert (model["target"], plane(model)) == ("Unnamed: 0", plane(trained(api, as_csv(ROWS))))


@pytest.mark.parametrize(
    ("written", "value"),
    [(r'"pipe 3\", steel"', 'pipe 3", steel'), (r'"a \"b\" c:\d"', r'a "b" c:\d'), ('"c:\\d\\"', "c:\\d\\")],
)
def test_a_backslash_before_a_quote(api, written, value):
    file = f'length,item,passed\n1,{written},no\n2,"plain",yes\n3,"plain",no\n'
    assert [row[1] for row in ok(api.form("/datasets", file), 201)["preview"]] == [value, "plain", "plain"]


@pytest.mark.parametrize("footer", [[], [[6.0, 21.0, "aim"]]])
def test_like_passes_over_a_footer_only_where_there_is_one(api, footer):
    first = trained(api, as_csv([*ROWS, [5.0, 20.0, "aim"]]), skip_footer=1)
    model = ok(api.form("/models", as_csv([*ROWS, *footer]), like=first["id"]), 201)
    assert (model["training"]["rows"], model["classes"]) == (40, ["no", "yes"])
