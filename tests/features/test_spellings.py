"""Dates, amounts and choices as people and programs write them give the model that the clean file gives."""

import json
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest

from tests.features.test_kinds import ask, features, predict, scores, table, trained
from tests.service import ok, plane, refused, warned
from tests.tables.samples import as_csv

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PLUS_TWO = timezone(timedelta(hours=2))
MOMENTS = [datetime(2023, 1, 5, tzinfo=PLUS_TWO) + timedelta(seconds=1_234_567 * at) for at in range(30)]
AMOUNTS = [-1869.08, 2385.79, 12.5, -340.5, 0.0, 1947.27, -7.25, 1_200_300.4]
CHANNELS = ["App", "Chat", "Email", "Post office", "Web"]


def column(api, model):
    return [row[0] for row in features(api, model)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y/%m/%d %I:%M:%S %p GMT+2",
        "%Y-%m-%d %H:%M:%S,000 EET",
        "%Y-%m-%d %H:%M:%S.000000000 %z EET m=+0.01",
        "%Y-%m-%dT%H:%M:%S+02:00[Europe/Athens]",
        "%a %b %d %Y %H:%M:%S GMT%z (Eastern European Standard Time)",
        "%a %b %e %H:%M:%S EET %Y",
        "%a %b %d %H:%M:%S %z %Y",
        "%a, %d %b %Y %H:%M:%S %z",
        "%Y-%m-%d_%H-%M-%S%z",
        "%d/%b/%Y:%H:%M:%S %z",
        "%B %d, %Y at %I:%M:%S\u202f%p UTC+2",
        "%d-%b-%y %I.%M.%S.000000 %p +02:00",
        "%Y%m%dT%H%M%S%z",
        "%Y. %m. %d. %H:%M:%S %z",
    ],
)
def test_a_timestamp_is_its_instant_in_a_file_and_in_json(api, spelling):
    cells = [moment.strftime(spelling) for moment in MOMENTS]
    model = trained(api, table(cells))
    assert column(api, model) == pytest.approx([(each - EPOCH) / timedelta(1) for each in MOMENTS], abs=1e-9, rel=0)
    assert scores(ask(api, model, [[cell] for cell in cells])) == scores(predict(api, model, table(cells)))


@pytest.mark.parametrize("spelling", ["%Y.%m.%d.", "%d.%m.%Y.", "%Y-%m", "%b-%Y", "%B %Y", "%m/%Y", "%Y %b", "%YM%m"])
def test_a_month_is_its_first_day_and_a_final_stop_is_nothing(api, spelling):
    days = [date(2021 + at // 12, 1 + at % 12, 1) for at in range(30)]
    model = trained(api, table(day.strftime(spelling) for day in days))
    assert column(api, model) == [(day - EPOCH.date()).days for day in days]


def test_months_still_name_columns(api):
    model = ok(api.upload("2023-01,2023-02,2023-03\n1.5,2,0\n3.5,1,1\n2.5,7,0\n"), 201)
    assert model["features"] == ["2023-01", "2023-02"]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{year}-{year % 100 + 1:02}" for year in range(2001, 2016)],
        [f"2023-{week:02}" for week in range(1, 20)],
        ["2-year", "5-year", "10-year"],
        ["CR 101", "CR 230", "CR 17"],
    ],
)
def test_seasons_weeks_and_codes_are_no_months_or_amounts(api, cells):
    assert trained(api, table(cells))["columns"][0]["type"] == "category"


@pytest.mark.parametrize("cells", [["2dr", "4dr", "5dr"], ["2 dB", "4", "5 dB"], ["2.00 C", "4", "5.00 C"]])
def test_a_unit_that_looks_like_a_side_of_an_account_has_no_sign(api, cells):
    assert column(api, trained(api, table(cells), types={"v": "quantity"})) == [2, 4, 5]


def test_a_zone_that_is_unknown_is_refused_where_it_would_count(api):
    refused(api.upload(table(["2023-01-05 10:00 XYT", "2023-01-06 10:00 XYT"])), "odd_cell", "XYT")


NOW = datetime.now(UTC).year


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [("v", 1945, 1999), ("v", 1950, 2010), ("born", NOW - 99, NOW - 70), ("v", NOW, NOW + 30), ("v", NOW - 99, NOW)],
)
def test_two_digit_years_get_the_century_that_fits_and_the_model_keeps_it(api, name, first, last):
    days = [date(year, 6, 15) for year in range(first, last + 1)]
    model = trained(api, table((f"{day:%d/%m/%y}" for day in days), name))
    assert column(api, model) == [(day - EPOCH.date()).days for day in days]
    assert f"{first} to {last}" in warned(model)["two_digit_years"]
    copy = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    clean = trained(api, table((f"{day:%d/%m/%Y}" for day in days), name))
    for each in model, copy, clean:
        short, full = scores(ask(api, each, [[f"{days[0]:%d/%m/%y}"], [f"{days[0]:%d/%m/%Y}"]]))
        assert short == full == scores(predict(api, model, table([f"{days[0]:%d/%m/%y}"], name)))[0]


def test_the_year_1_is_not_2001_except_in_a_model_without_a_century(api):
    model = trained(api, table(["0001-01-01", *(f"{moment:%F}" for moment in MOMENTS)]))
    assert column(api, model)[0] == (date.min - EPOCH.date()).days
    assert "0001-01-01" in warned(model)["suspect_values"]
    snapshot = json.dumps(api.read(model, "/snapshot")).replace(', "first_year": 1974', "")
    older = ok(api.post("/models/import", json=json.loads(snapshot)), 201)
    written = scores(ask(api, older, [["0001-01-01"], ["5 Jan 64"]]))
    assert written == scores(ask(api, older, [["2001-01-01"], ["2064-01-05"]]))


@pytest.mark.parametrize(
    ("positive", "negative", "zero"),
    [
        ("{:.2f} CR", "{:.2f} DR", "0.00"),
        ("${:,.2f}Cr", "${:,.2f}Dr", "$0.00"),
        ("{:.2f} CR", "{:.2f} DB", "0"),
        ("{:.2f} Credit", "{:.2f} Debit", "0"),
        ("{:.2f} C", "{:.2f} D", "0"),
        ("CR {:,.2f}", "DR {:,.2f}", "0"),
        ("{:,.2f}", "{:,.2f} CR", "0"),
        ("USD {:.2f}", "USD -{:.2f}", "USD 0"),
        ("EUR{:,.2f}", "(EUR {:,.2f})", "0"),
        ("Rs. {:,.2f} Cr", "Rs. {:,.2f} Dr", "0"),
        ("{:,.2f} CHF", "({:,.2f}) CHF", "0 CHF"),
        (" $ {:,.2f} ", " $ ({:,.2f})", " $ -   "),
        ("{:,.2f} €", "({:,.2f}) €", "- €"),
        ("£{:,.2f}", "(£{:,.2f})", "£0"),
    ],
)
def test_amounts_are_signed_numbers(api, positive, negative, zero):
    cells = [(positive if value > 0 else negative).format(abs(value)) if value else zero for value in AMOUNTS]
    model = trained(api, table(cells))
    assert column(api, model) == AMOUNTS
    assert plane(model) == plane(trained(api, table(AMOUNTS)))
    alone = [scores(predict(api, model, table([cell])))[0] for cell in cells]
    assert alone == scores(ask(api, model, [[value] for value in AMOUNTS]))


def test_two_currencies_are_not_added_up(api):
    refused(api.upload(table(["USD 5.10", "USD 7.20", "EUR 3.00", "USD 1.00"])), "odd_cell", "EUR 3.00", "in USD")


@pytest.mark.parametrize("cell", ["<0.5", "< LOD", "-Inf"])
@pytest.mark.parametrize("times", [2, 40])
def test_a_limit_or_infinity_among_measurements_is_refused_with_a_remedy_that_works(api, cell, times):
    file = table([cell] * times + [at + 0.25 for at in range(12)])
    refused(api.upload(file), "odd_cell", cell, "infinite or a limit", "missing_values")
    assert trained(api, file, missing_values=cell)["columns"][0]["type"] == "number"


def ticked(rows=120):
    boxes = np.random.default_rng(0).random((rows, len(CHANNELS))) < 0.4
    return boxes[boxes.any(axis=1)]


def listed_in(boxes, names):
    return [[name for name, is_on in zip(names, row, strict=True) if is_on] for row in boxes]


@pytest.mark.parametrize(
    ("names", "write"),
    [(CHANNELS, ";".join), (CHANNELS, ", ".join), (CHANNELS, "|".join), (CHANNELS, str), ("12345", ",".join)],
)
def test_choices_give_the_model_of_a_column_for_each(api, names, write):
    boxes = ticked()
    lists = listed_in(boxes, names)
    file = table(map(write, lists))
    model = trained(api, file)
    assert model["columns"] == [{"name": "v", "type": "text", "kind": "choices", "choices": list(names)}]
    clean = trained(api, as_csv([[*CHANNELS, "y"], *([*map(int, row), "pq"[at % 2]] for at, row in enumerate(boxes))]))
    expected = scores(ask(api, clean, boxes.astype(int).tolist()))
    assert scores(predict(api, model, file)) == pytest.approx(expected, abs=1e-3)
    assert scores(ask(api, model, [{"v": each[::-1]} for each in lists])) == scores(predict(api, model, file))


def test_pairs_of_codes_are_choices_and_leave_the_decimal_mark_alone(api):
    boxes = ticked()
    cells = [",".join(each) for each in listed_in(boxes, "12345") if len(each) < 3]
    file = as_csv([["v", "w", "y"], *([cell, f"1.{at:03}", "pq"[at % 2]] for at, cell in enumerate(cells))])
    model = trained(api, file)
    assert model["columns"][0]["kind"] == "choices"
    assert model["columns"][1] == {"name": "w", "type": "number"}
    assert "decimal=," in warned(model)["read_as_choices"]
    assert scores(predict(api, model, 'v,w\n"1,3",1.002\n')) == scores(ask(api, model, [[[1, 3], 1.002]]))
    assert trained(api, file, decimal=",")["columns"][0]["type"] == "number"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1,3", "1,7", "2", "2,3", "2,7", "3,7", "1", "3"], "number"),
        (["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"], "number"),
        ([f"{at // 10},{at % 10}" for at in range(11, 60)], "number"),
        (["Paris, France", "Lyon, France", "Rome, Italy", "Milan, Italy", "Monaco"], "category"),
        (["Yes, often", "Yes, rarely", "No", "No, never"], "category"),
    ],
)
def test_decimals_and_phrases_with_a_comma_are_no_choices(api, cells, kind):
    [found] = trained(api, table(cells * 5, delimiter=";"))["columns"]
    assert (found["type"], found.get("kind")) == (kind, None)


def test_a_default_model_explains_watches_and_learns_choices(api):
    lists = listed_in(ticked(400), CHANNELS)
    file = as_csv([["v", "y"], *([";".join(each), "pq"["Chat" in each]] for each in lists)])
    model = trained(api, file, algorithm="auto")
    path = f"/models/{model['id']}"
    [term] = api.read(model, "/effects")["terms"]
    assert max(term["points"], key=lambda point: point["effect"])["value"] == "Chat"
    [answer] = api.predict(model, [[["chat", "Web"]]], explain=True)
    assert answer["reasons"][0]["words"][0]["word"] == "Chat"
    drift = ok(api.post(f"{path}/drift", json={"x": [[[*each, "Post office"]] for each in lists]}))
    assert "Post office" in drift["columns"][0]["message"]
    extra = ask(api, model, [[["Chat", "Fax"]], [["Chat"]]])
    assert len(set(scores(extra))) == 1
    assert "1, in 'v' (such as 'Chat; Fax')" in warned(ok(extra))["unseen_choices"]
    assert "Chat;Fax" in warned(ok(predict(api, model, table(["Chat;Fax"]))))["unseen_choices"]
    for export in "sql", "onnx":
        refused(api.get(f"{path}/{export}"), "not_exportable", "choices")
    ok(api.form(f"{path}/learn", "v,y\nFax machine;Web,q\n"))
    assert api.read(model)["columns"][0]["choices"] == [*CHANNELS, "Fax machine"]


def test_a_warning_keeps_the_case_of_the_label_column(api):
    model = ok(api.upload("length,Passed\n1,no\n5,yes\n3,\n"), 201)
    assert "line 4, column 'Passed'" in warned(model)["unlabelled_rows"].replace('"', "'")


def test_the_end_of_a_short_scale_is_not_suspect(api):
    assert "suspect_values" not in warned(trained(api, table([-1] * 10 + [0] * 70 + [1] * 50)))
    assert "-9" in warned(trained(api, table([-9] * 10 + [0] * 70 + [1] * 50)))["suspect_values"]
