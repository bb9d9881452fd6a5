"""What a column is, and that a model reads every later row by it."""

import io
import json

import numpy as np
import onnxruntime
import polars as pl
import pytest
from scipy import sparse

from tests.service import in_parts, npz, ok, plane, refused, warned
from tests.tables.samples import as_csv


def table(cells, name="v", delimiter=","):
    return as_csv([[name, "y"], *([cell, "pq"[at % 2]] for at, cell in enumerate(cells))], delimiter=delimiter)


def trained(api, file, **fields):
    return ok(api.upload(file, target="y", **fields), 201)


def features(api, model):
    return [row["x"] for row in api.all(model, "/rows", "rows")]


def predict(api, model, file, **fields):
    return api.form(f"/models/{model['id']}/predict", file, **fields)


def ask(api, model, rows):
    return api.post(f"/models/{model['id']}/predict", json={"x": rows})


def scores(response):
    return [prediction["score"] for prediction in ok(response)["predictions"]]


def as_parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


MEASURES = [
    ("time", "s", {"00:01:30": 90, "12:00:00.5": 43_200.5, "7:05": 25_500, "23:59:59": 86_399}),
    ("time", "s", {"12:30 AM": 1_800, "1:00 pm": 46_800, "3 PM": 54_000, "12:00 p.m.": 43_200}),
    ("duration", "s", {"26:00:00": 93_600, "1:00:01": 3_601, "0:00:05": 5, "-0:01:00": -60}),
    ("duration", "s", {"58:10": 3_490, "1:02:30": 3_750, "23:10": 1_390, "19:00": 1_140}),
    ("duration", "s", {"0 days 00:01:00": 60, "1 day, 1:00:00": 90_000, "-1 days +23:00:00": -3_600}),
    ("duration", "s", {"PT1H30M": 5_400, "P1DT2S": 86_402, "PT0.5S": 0.5}),
    ("duration", "s", {"1h 30m": 5_400, "45 min": 2_700, "2 hours": 7_200, "10s": 10}),
    ("quantity", "kg", {"74.2kg": 74.2, "80 kg": 80, "1,200.5 KG": 1_200.5, "1,250kg": 1_250, "3": 3}),
    ("quantity", "°C", {"-3,5 °C": -3.5, "21°C": 21, "1,250 °C": 1.25}),
    ("quantity", "days", {"1 day": 1, "2 days": 2, "30 days": 30}),
]


@pytest.mark.parametrize(("kind", "unit", "values"), MEASURES)
def test_a_measure_is_one_number_alone_in_any_batch_and_in_any_format(api, kind, unit, values):
    cells = list(values)
    model = trained(api, table(cells))
    assert model["columns"] == [{"name": "v", "type": "number", "kind": kind, "unit": unit}]
    assert features(api, model) == [[value] for value in values.values()]
    expected = scores(ask(api, model, [[value] for value in values.values()]))
    assert scores(ask(api, model, [[cell] for cell in cells])) == expected
    assert scores(predict(api, model, as_parquet(v=cells))) == expected
    assert scores(predict(api, model, json.dumps([{"v": cell} for cell in cells]))) == expected
    assert [scores(predict(api, model, table([cell])))[0] for cell in cells] == expected
    copy = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    assert scores(predict(api, copy, table(cells))) == expected


def test_another_unit_is_an_error(api):
    refused(api.upload(table(["70 kg", "81.5 kg", "160 lb", "64 kg"])), "odd_cell", "Line 4", "160 lb", "kg")
    model = trained(api, table(["70 kg", "81.5 kg", "64 kg"]))
    refused(predict(api, model, table(["160 lb"])), "odd_cell", "160 lb")
    refused(ask(api, model, [["500 g"]]), "odd_cell", "500 g")
    refused(api.upload(table(["5 min", "1 h", "90", "2 h", "30 s"])), "odd_cell", "'90'")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("v", ["1st", "2nd", "3rd", "4th"]),
        ("v", ["12A", "14B", "3C", "7F"]),
        ("v", ["1 year", "2 years", "10+ years"] * 3),
        ("ticket", ["113803", "PC 17599", "373450", "A/5 21171", "330877", "17463"]),
        ("customerZip", [40867, 32552, 98101, 10001]),
        ("v", [40867, 32552, 98101, 10003, 60614, 73305] * 8),
    ],
)
def test_codes_are_categories(api, name, cells):
    assert trained(api, table(cells, name))["columns"][0]["type"] == "category"


@pytest.mark.parametrize(
    ("name", "cells"),
    [("salary", [30_000, 45_000, 52_500, 61_000, 90_000] * 9), ("lines_of_code", [10, 25, 300] * 4)],
)
def test_numbers_that_repeat_stay_numbers(api, name, cells):
    assert trained(api, table(cells, name))["columns"] == [{"name": name, "type": "number"}]


def test_one_stray_word_is_an_error_that_names_the_way_out(api):
    refused(api.upload(table([12, "QX 220", 40, 8, 55])), "odd_cell", "missing_values")


@pytest.mark.parametrize("pair", [("True", "False"), ("yes", "no"), ("Y", "N"), ("t", "f"), (1, 0)])
def test_truth_values_take_every_usual_spelling(api, pair):
    model = trained(api, table([*pair, *pair]))
    assert model["features"] == (["v"] if pair == (1, 0) else [f"v={pair[1]}", f"v={pair[0]}"])
    expected = scores(ask(api, model, [[cell] for cell in pair]))
    assert expected[0] != expected[1]
    others = ["TRUE", "false", "Yes", "NO", "y", "N", "T", "f", 1, 0, "1", "0"]
    assert scores(predict(api, model, table(others))) == expected * 6
    assert scores(ask(api, model, [[cell] for cell in [*others, True, False]])) == expected * 7
    assert scores(predict(api, model, as_parquet(v=[True, False]))) == expected


def test_other_numbers_take_no_words(api):
    model = trained(api, table([0, 1, 2, 1]))
    refused(ask(api, model, [[True]]), "not_a_number")
    refused(predict(api, model, table(["yes"])), "odd_cell")


def test_missing_and_error_cells_are_empty(api):
    model = trained(api, "a,c,y\n1,u,p\nmissing,v,q\n#DIV/0!,#REF!,p\n5,u,q\n")
    assert features(api, model) == [[1, 1, 0], [3, 0, 1], [3, 0, 0], [5, 1, 0]]
    assert "2, in 'a', 'c'" in warned(model)["error_cells"]


GAPPY = "a,b,c,y\n1,unknown,u,p\n-999,unknown,v,q\n5,Unknown,unknown,p\n3,2,u,q\n7,8,v,-999\n3,6,-999,q\n"


@pytest.mark.parametrize("parts", [0, 1, 2])
def test_missing_values_hold_for_numbers_categories_and_labels(api, parts):
    if parts:
        dataset = in_parts(api, [GAPPY] * parts)[-1]
        request = {"dataset_id": dataset["id"], "target": "y", "missing_values": [-999, "unknown"]}
        model = ok(api.post("/models", json=request | {"algorithm": "least_squares"}), 201)
    else:
        model = trained(api, GAPPY, missing_values=["-999", "unknown"])
    assert model["classes"] == ["p", "q"]
    expected = [[1, 4, 1, 0], [3, 4, 0, 1], [5, 4, 0, 0], [3, 2, 1, 0], [3, 6, 0, 0]]
    assert np.allclose(features(api, model)[:5], expected)
    empty = scores(ask(api, model, [[None] * 3]))
    assert scores(ask(api, model, [[-999, "unknown", -999]])) == empty
    assert scores(predict(api, model, "a,b,c\n-999.0,UNKNOWN,unknown\n")) == empty


@pytest.mark.parametrize("form", ["inline", "npz", "libsvm"])
def test_missing_values_hold_in_a_matrix(api, form):
    X = np.array([[1, 2], [-999, 1], [5, 4], [3, -999.0]])
    y = [0, 1, 0, 1]
    if form == "inline":
        model = api.train({"x": X, "y": y}, "least_squares", {"missing_values": [-999]})
    else:
        lines = "".join(f"{label} 1:{a} 2:{b}\n" for (a, b), label in zip(X, y, strict=True))
        model = trained(api, npz(x=X, y=y) if form == "npz" else lines, missing_values="-999")
    filled = api.train({"x": [[1, 2], [3, 1], [5, 4], [3, 7 / 3]], "y": y}, "least_squares")
    assert plane(model) == pytest.approx(plane(filled))
    expected = pytest.approx(scores(ask(api, model, [[None, 1]])))
    row = sparse.csr_array([[-999.0, 1]])
    np.save(array := io.BytesIO(), row.toarray())
    headers = {"Content-Type": "application/x-npy"}
    assert scores(ask(api, model, [[-999, 1]])) == expected
    assert scores(api.post(f"/models/{model['id']}/predict", content=array.getvalue(), headers=headers)) == expected
    session = onnxruntime.InferenceSession(api.get(f"/models/{model['id']}/onnx").content)
    assert session.run(["score"], {"x": row.toarray()})[0].tolist() == expected


def test_measures_and_truth_values_export_to_onnx(api):
    model = trained(api, "t,m,b,y\n9:00,5kg,yes,p\n17:30,7kg,no,q\n8:00,9kg,no,p\n")
    session = onnxruntime.InferenceSession(api.get(f"/models/{model['id']}/onnx").content)
    inputs = {"t": np.array([[3_600.0]]), "m": np.array([[6.0]]), "b": np.array([["no"]], object)}
    assert session.run(["score"], inputs)[0].tolist() == pytest.approx(
        scores(ask(api, model, [["1:00", "6 kg", "no"]]))
    )


def test_dates_follow_the_models_order_or_are_refused(api):
    model = trained(api, table(["03/01/2023", "13/12/2023", "25/06/2023"]))
    december, january = scores(ask(api, model, [["2023-12-01"], ["2023-01-12"]]))
    assert scores(predict(api, model, table(["01/12/2023"]))) == scores(ask(api, model, [["01/12/2023"]])) == [december]
    mixed = ["01/12/2023", "01/25/2023"]
    refused(predict(api, model, table(mixed)), "ambiguous_date", "Line 3", "date_order")
    refused(ask(api, model, [[cell] for cell in mixed]), "ambiguous_date", "date_order")
    assert scores(predict(api, model, table(mixed), date_order="month_first"))[0] == january


def test_each_column_keeps_its_own_date_order_and_decimal_mark(api):
    model = trained(api, "d\te\ta\tb\ty\n13/01/1970\t01/13/1970\t0,5\t0.5\tp\n14/01/1970\t01/20/1970\t1,5\t2.5\tq\n")
    expected = scores(ask(api, model, [["1970-02-01", "1970-01-02", 1_234, 1.234]]))
    assert scores(predict(api, model, "d\te\ta\tb\n01/02/1970\t01/02/1970\t1.234\t1.234\n")) == expected


def test_no_row_changes_how_a_number_is_read(api):
    model = trained(api, table([0.5, "2,000.25"]))
    assert scores(predict(api, model, table(["1,234"]))) == scores(ask(api, model, [[1_234]]))
    refused(predict(api, model, table(["1,234", "0,5"])), "ambiguous_number", "decimal")
    expected = scores(ask(api, model, [[1.234], [0.5]]))
    assert scores(predict(api, model, table(["1,234", "0,5"]), decimal=",")) == expected
    assert scores(predict(api, model, table(["1,234", "0,5"], delimiter=";"))) == expected


@pytest.mark.parametrize(
    ("training", "cells", "value", "code"),
    [
        (["2023-01-03", "2023-12-13"], ["01/12/2023", "13/01/2023", "14/01/2023", "25/06/2023"], "2023-12-01", "date"),
        ([0.5, 2.25], ["1,234", "0,5", "1,5", "2,25"], 1.234, "number"),
    ],
)
def test_what_a_model_never_saw_takes_several_rows_to_show(api, training, cells, value, code):
    model = trained(api, table(training))
    for count in (1, 2):
        refused(predict(api, model, table(cells[:count])), f"ambiguous_{code}")
    assert scores(predict(api, model, table(cells)))[:1] == scores(ask(api, model, [[value]]))


def test_cross_validation_reads_each_fold_as_the_whole(api):
    days = [f"{1 + at % 12}/{1 + at % 7}/2020" for at in range(19)]
    file = as_csv([["d", "e", "y"], ["25/1/2020", "1/25/2020", "p"], *([d, d, "pq"[d < "5"]] for d in days)])
    assert trained(api, file, algorithm="auto")["cross_validation"]["rows"] == 20


@pytest.mark.parametrize(
    ("file", "fields"),
    [
        ("a~b~y\n1~2~p\n4~1~q\n", {"delimiter": "~"}),
        ("made,by,us\nm,s,-\na,b,y\n1,2,p\n4,1,q\n", {"skip_rows": 2}),
        ("mm,ms,kind\n1,2,p\n4,1,q\n", {"skip_rows": 1, "header": "false"}),
    ],
)
def test_overrides_are_remembered_and_not_forced_on_other_files(api, file, fields):
    model = ok(api.upload(file, **fields), 201)
    expected = scores(ask(api, model, [[1, 2], [4, 1]]))
    assert scores(predict(api, model, file)) == expected
    assert scores(predict(api, model, "1,2\n4,1\n1,2\n4,1\n")) == expected * 2
    assert scores(predict(api, model, "{},{}\n1,2\n4,1\n".format(*model["features"]))) == expected
