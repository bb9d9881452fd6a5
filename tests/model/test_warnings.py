"""Leaks, suspect values and rows out of range are named, and ordinary tables pass without a word."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import log_loss

from separatrix.datasets.parts import Parts
from separatrix.features.columns import Selection
from separatrix.features.encoded import Cells
from separatrix.features.feature_map import FeatureMap
from separatrix.features.request_rows import encode_array, encode_rows
from separatrix.limits import Limits
from separatrix.model.training import prepare
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source
from tests.service import in_parts, ok, warned

N = 300
ROWS = np.arange(N)
YES = np.random.default_rng(7).random(N) < 0.4
LIMITS = Limits()


def labelled(is_yes=YES, **columns):
    return pl.DataFrame({**columns, "y": np.where(is_yes, "yes", "no")}, nan_to_null=True)


def prepared(frame, **selection):
    table = read_table(frame.write_csv().encode(), Source(target="y"))
    return prepare(Parts.of(table, len(table)), Selection(target="y", **selection), LIMITS)


def messages(result):
    return {warning.code: warning.message for warning in result.warnings}


def map_of(values):
    return prepared(labelled(v=values)).preprocessor.feature_map


def trained(api, frame, algorithm="auto"):
    return ok(api.upload(frame.write_csv(), "y", algorithm), 201)


def evaluated(api, model, frame):
    return ok(api.form(f"/models/{model['id']}/evaluate", frame.write_csv()))


def predicted(api, model, frame):
    return ok(api.form(f"/models/{model['id']}/predict", frame.write_csv()))


def texts(rng, endings, length=8):
    return [" ".join([*(f"w{word}" for word in rng.integers(400, size=length)), ending]) for ending in endings]


LEAKS = {
    "copy": lambda rng: np.where(YES, "yes", "no"),
    "copy with slips": lambda rng: np.where(YES ^ (ROWS < 4), "gone", "here"),
    "number": lambda rng: np.where(YES, 2, 7),
    "date": lambda rng: np.where(YES, "2024-01-01", "2023-05-05"),
    "finer categories": lambda rng: np.where(YES, rng.choice(["aa", "bb"], N), rng.choice(["cc", "dd", "ee"], N)),
    "filled for one class": lambda rng: [f"r{i % 7}" if yes else None for i, yes in enumerate(YES)],
    "words": lambda rng: texts(rng, np.where(YES, rng.choice(["refunded", "cancelled"], N), "")),
    "separating measurement": lambda rng: YES + rng.random(N),
}
NO_LEAKS = {
    "unique": lambda rng: [f"k{i}" for i in ROWS],
    "unique texts": lambda rng: texts(rng, [f"k{i}" for i in ROWS], 100),
    "strong category": lambda rng: np.where(YES ^ (ROWS < 25), "gone", "here"),
}


@pytest.mark.parametrize("kind", LEAKS | NO_LEAKS)
def test_a_leak_is_named(kind):
    rng = np.random.default_rng(0)
    frame = labelled(x=rng.normal(size=N), v=(LEAKS | NO_LEAKS)[kind](rng))
    message = messages(prepared(frame)).get("possible_leak", "")
    assert ("alone: 'v'." in message) if kind in LEAKS else not message


@pytest.mark.parametrize("algorithm", ["auto", "perceptron"])
def test_a_model_reports_a_copy_of_its_label(api, algorithm):
    frame = labelled(x=np.sin(ROWS)).with_columns(y_copy="y")
    assert "'y_copy'" in warned(trained(api, frame, algorithm))["possible_leak"]


@pytest.mark.parametrize(
    ("low", "high", "odd", "named"),
    [
        (10, 30, [99999], "99999"),
        (10, 30, [-4000, 7000, 7100], "-4000 and 7000 and 7100"),
        (10, 30, [-999] * 90, "-999"),
        (18, 90, [999] * 5, "999"),
        (18, 90, [-1] * 20, "-1"),
        (1, 6, [99] * 10, "99"),
        (1000, 1050, [0] * 60, None),
        (1, 99, [99] * 30, None),
        (-1, 12, [], None),
    ],
)
def test_suspect_values_are_named(low, high, odd, named):
    frame = labelled(v=[*odd, *np.random.default_rng(0).integers(low, high, N - len(odd)).tolist()])
    message = messages(prepared(frame)).get("suspect_values", "")
    assert (f"'v' has {named}." in message) if named else not message
    assert "suspect_values" not in messages(prepared(frame, missing_values=sorted(set(odd))))


ORDINARY = {
    "normal": lambda rng: rng.normal(50, 10, N),
    "uniform": lambda rng: rng.random(N),
    "exponential": lambda rng: rng.exponential(size=N),
    "lognormal": lambda rng: rng.lognormal(3, 1.5, N),
    "counts": lambda rng: rng.poisson(5, N),
    "mostly zero": lambda rng: rng.lognormal(5, 1, N) * (rng.random(N) < 0.2),
    "powers of ten": lambda rng: 10 ** rng.integers(5, size=N),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_numbers_raise_no_warning(kind):
    rng = np.random.default_rng(0)
    data = prepared(labelled(**{f"v{j}": ORDINARY[kind](rng) for j in range(5)}))
    fresh = np.column_stack([ORDINARY[kind](rng) for _ in range(5)]).tolist()
    assert data.warnings + encode_rows(data.preprocessor.feature_map, fresh, LIMITS).warnings == []


def test_a_stray_is_found_outside_the_sample():
    values = np.random.default_rng(0).normal(size=60_000).round(3)
    values[31_234] = 5000
    assert "'v' has 5000." in messages(prepared(labelled(values > 0, v=values)))["suspect_values"]


def test_data_in_parts_gets_all_three_warnings(api):
    values = np.where(ROWS == 170, 99999, 20 + ROWS % 13)
    frame = labelled(v=values, w=ROWS * 2.0, y_copy=YES.astype(int))
    dataset = in_parts(api, [part.write_csv() for part in frame.iter_slices(100)])[-1]
    model = ok(api.post("/models", json={"dataset_id": dataset["id"], "target": "y", "algorithm": "logistic"}), 201)
    assert {"possible_leak", "suspect_values"} <= set(warned(model))
    assert "'w' ran from 0 to 598" in warned(predicted(api, model, frame.with_columns(w=5000)))["out_of_range"]


def temperatures(seed):
    values = np.random.default_rng(seed).normal(20, 5, N).round(1)
    return labelled(values > 20, temp=values)


@pytest.mark.parametrize(("value", "rows"), [(-999, 15), (99999, 1)])
def test_auto_withstands_suspect_values(api, value, rows):
    frame = temperatures(0)
    model = trained(api, frame.with_columns(temp=np.where(rows > ROWS, value, frame["temp"])))
    assert f"'temp' has {value}." in warned(model)["suspect_values"]
    assert "missing_values" in warned(model)["suspect_values"]
    assert evaluated(api, model, temperatures(1))["accuracy"] > 0.93


def test_auto_learns_from_which_cells_are_empty(api):
    def incomes(seed):
        rng = np.random.default_rng(seed)
        is_empty = YES ^ (rng.random(N) < 0.06)
        return labelled(income=np.where(is_empty, np.nan, rng.normal(50, 10, N).round()), z=rng.normal(size=N))

    assert evaluated(api, trained(api, incomes(0)), incomes(1))["accuracy"] > 0.87


def test_a_model_of_one_week_holds_half_a_year_later(api):
    def week(start, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=N)
        days = [start + timedelta(int(day)) for day in ROWS * 7 // N]
        return labelled(x + rng.normal(0, 0.3, N) > 0, day=days, x=x)

    model = trained(api, week(date(2024, 3, 1), 0))
    later = evaluated(api, model, week(date(2024, 9, 1), 1))
    assert later["accuracy"] > 0.8
    assert "out_of_range" not in warned(later)
    assert not warned(evaluated(api, model, week(date(2024, 3, 5), 1)))


@pytest.mark.parametrize(
    ("values", "near", "far", "named"),
    [
        (ROWS % 73, 80, 720, "0 to 72"),
        (2700 + 12 * ROWS, 2000, 4.2, "2700 to 6288"),
        (-2700 - 12 * ROWS, -2000, -4.2, "-6288 to -2700"),
        ([f"{9 + i % 3:02}:30" for i in ROWS], "12:00", "23:00", "09:30:00 to 11:30:00"),
        ([f"{i % 2}h {5 + i % 26}m" for i in ROWS], "2 h", "50 h", "0:05:00 to 1:30:00"),
        ([f"{50 + i % 40} kg" for i in ROWS], "95 kg", 70_000, "50 kg to 89 kg"),
    ],
)
def test_a_far_value_is_named_with_the_range(values, near, far, named):
    feature_map = map_of(values)
    assert not encode_rows(feature_map, [[near]], LIMITS).warnings
    encoded = encode_rows(feature_map, [[far], [near], [None], [far]], LIMITS)
    assert f"'v' ran from {named}." in messages(encoded)["out_of_range"]
    assert encoded.rows_out_of_range == 2


def test_arrays_and_sparse_rows_are_checked_too():
    feature_map = map_of(ROWS % 73)
    X = np.array([[5.0], [900.0]])
    file = io.BytesIO()
    np.save(file, X)
    assert encode_array(feature_map, file.getvalue(), LIMITS).rows_out_of_range == 1
    assert feature_map.expand(Cells(sparse.csr_array(X))).rows_out_of_range == 1


def test_a_model_without_ranges_is_silent():
    stored = map_of(ROWS % 73).model_dump(exclude={"ranges"})
    assert not encode_rows(FeatureMap.model_validate(stored), [[1e9]], LIMITS).warnings


def test_learning_widens_the_range(api):
    model = trained(api, temperatures(0), "perceptron")
    hot = temperatures(1).with_columns(pl.col("temp") + 500)
    assert "out_of_range" in warned(predicted(api, model, hot))
    ok(api.form(f"/models/{model['id']}/learn", hot.write_csv()))
    assert "out_of_range" not in warned(predicted(api, model, hot))


def test_auto_gives_probabilities_where_a_margin_would_do(api):
    x = np.random.default_rng(0).normal(size=(2, N))
    frame = labelled(x[0] > x[1], a=x[0], b=x[1])
    rows = predicted(api, trained(api, frame), frame)["predictions"]
    assert all(0.5 <= row["probability"] <= 1 for row in rows)


def test_long_texts_get_a_log_loss_well_under_a_coins(api):
    def reviews(seed):
        rng = np.random.default_rng(seed)
        leanings = np.where(YES ^ (rng.random(N) < 0.08), 1, -1)
        weights = np.exp(0.3 * np.outer(leanings, np.resize([1, -1], 600)))
        words = [rng.choice(600, 300, p=row / row.sum()) for row in weights]
        return labelled(review=[" ".join(f"w{word}" for word in row) for row in words])

    rows = predicted(api, trained(api, reviews(0)), reviews(1))["predictions"]
    chances = [row["probability"] if row["label"] == "yes" else 1 - row["probability"] for row in rows]
    assert log_loss(YES, chances) < 0.45
