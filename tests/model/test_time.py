"""Forward folds, blocks, calendar terms and trends, against truths that were planted."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tests.service import in_parts, ok, refused, warned

START = np.datetime64("2021-01-04T00:00")  # This is a Monday.
WEEK = np.array([0.6, 0.2, 0, 0, 0.4, -1.2, -1.5])


def daily(days):
    return 1.2 * np.sin(2 * np.pi * days)


def weekly(days):
    return WEEK[days.astype(int) % 7]


def events(effect, n=6000, span=240, seed=0):
    """Rows in order of time. Return those of the first three quarters, the rest, and the true chances of the rest."""
    rng = np.random.default_rng(seed)
    minutes = np.sort(rng.integers(span * 1440, size=n))
    x = rng.normal(size=n).round(3)
    chances = expit(x + effect(minutes / 1440))
    when = (START + minutes).astype(str)
    frame = pl.DataFrame({"when": when, "x": x, "y": (rng.random(n) < chances).astype(int)})
    return frame[: 3 * n // 4], frame[3 * n // 4 :], chances[3 * n // 4 :]


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0)


def trained(api, frame, algorithm="auto", **fields):
    return ok(api.upload(frame.write_csv(), "y", algorithm, **fields), 201)


def evaluated(api, model, frame):
    return ok(api.form(f"/models/{model['id']}/evaluate", frame.write_csv()))


def regret(api, model, later, chances):
    """Return how much worse the model's log loss is than that of the truth."""
    return evaluated(api, model, later)["log_loss"] - log_loss(later["y"], chances)


def calendar(api, model):
    return {term["period"]: term for term in api.read(model, "/effects")["terms"] if term["kind"] == "calendar"}


def score(api, model, when, x=0.0):
    return ok(api.post(f"/models/{model['id']}/predict", json={"x": [{"when": when, "x": x}]}))


@pytest.mark.parametrize("order", [lambda frame: frame, shuffled, lambda frame: frame.sort("y", "x")])
def test_daily_and_weekly_cycles_come_back_and_hold_on_later_rows(api, order):
    past, later, chances = events(lambda days: daily(days) + weekly(days))
    model = trained(api, order(past))
    assert (model["time_column"], model["cross_validation"]["scheme"]) == ("when", "forward")
    assert "forward_folds" in warned(model)
    terms = calendar(api, model)
    assert terms.keys() == {"day", "week"}
    hours = np.array([point["value"] for point in terms["day"]["points"]])
    assert [point["effect"] for point in terms["day"]["points"]] == pytest.approx(daily(hours / 24), abs=0.35)
    assert terms["week"]["points"][5]["value"] == "Saturday"
    assert [point["effect"] for point in terms["week"]["points"]] == pytest.approx(WEEK - WEEK.mean(), abs=0.25)
    assert regret(api, model, later, chances) < 0.01
    figures = evaluated(api, model, later)
    assert figures["accuracy"] == pytest.approx(model["cross_validation"]["accuracy"], abs=0.035)
    assert not figures["warnings"]


def test_the_time_of_year_needs_two_years(api):
    def seasons(days):
        return 1.5 * np.cos(2 * np.pi * days / 365.25)

    past, later, chances = events(seasons, span=1460)
    model = trained(api, past)
    assert {point["value"]: point["effect"] for point in calendar(api, model)["year"]["points"]}["Jul 3"] < -1
    assert regret(api, model, later, chances) < 0.015
    assert "year" not in calendar(api, trained(api, past[:2000]))


def test_an_hour_that_matters_only_on_weekdays_is_a_pair(api):
    past, later, chances = events(lambda days: 2 * daily(days) * np.where(days % 7 < 5, 1, -1), n=8000)
    past = past.with_columns(when=pl.when(pl.int_range(pl.len()) % 50 > 0).then("when"))
    model = trained(api, past)
    assert ["when (hour)", "when (weekday)"] in model["options"]["pairs"]
    assert regret(api, model, later, chances) < 0.03
    # The reasons read the purified tables, and the score does not.
    rows = [{"when": when, "x": 0.5} for when in (None, "1969-12-27T23:59:59", "2024-02-29")]
    for each in ok(api.post(f"/models/{model['id']}/predict?explain=true", json={"x": rows}))["predictions"]:
        assert sorted(reason["column"] for reason in each["reasons"]) == ["when", "x"]
        assert each["baseline"] + sum(reason["effect"] for reason in each["reasons"]) == pytest.approx(each["score"])
    again = trained(api, past, "logistic", options=model["options"])
    assert again["hyperplanes"] == model["hyperplanes"]
    snapshot = api.read(model, "/snapshot")
    assert api.read(ok(api.post("/models/import", json=snapshot), 201), "/snapshot") == snapshot


@pytest.mark.parametrize("order", [lambda frame: frame, shuffled])
def test_a_lasting_trend_goes_on_but_not_for_ever(api, order):
    past, later, chances = events(lambda days: days / 60 - 2)
    model = trained(api, order(past))
    assert not calendar(api, model)
    assert regret(api, model, later, chances) < 0.01
    far, farther = (score(api, model, when) for when in ("2030-01-01", "2040-01-01"))
    assert far == farther
    assert not far["warnings"]
    assert far["predictions"][0]["score"] == pytest.approx(270 / 60 - 2, abs=0.4)
    assert warned(score(api, model, "1990-01-01")).keys() == {"out_of_range"}


def test_learning_carries_a_trend_forward(api):
    past, later, chances = events(lambda days: days / 100 - 2, n=8000, span=480)
    model = trained(api, past[:3000])
    before = regret(api, model, later, chances)
    for batch in past[3000:].iter_slices(1000):
        learned = ok(api.form(f"/models/{model['id']}/learn", batch.write_csv()))
    assert regret(api, model, later, chances) < 0.01 < before
    total = api.read(model, "/trace", limit=1)["total"]
    [last] = api.read(model, "/trace", offset=total - 1)["steps"]
    assert last["weights"] == pytest.approx(learned["hyperplanes"][0]["weights"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("first_day", [160, 176])
def test_a_passing_shock_is_not_carried_into_the_future(api, first_day, seed):
    past, later, chances = events(lambda days: -1 + 3.0 * ((first_day < days) & (days < 178)), seed=seed)
    model = trained(api, past)
    assert regret(api, model, later, chances) < 0.025


def test_a_serial_number_gets_no_curve_of_luck(api):
    past, later, chances = events(lambda days: -1 + 3.0 * ((days > 172) & (days < 179)))
    model = trained(api, past.with_columns(ticket=3 * pl.int_range(pl.len())))
    later = later.with_columns(ticket=3 * (len(past) + pl.int_range(pl.len())))
    assert regret(api, model, later, chances) < 0.02


def test_each_forward_fold_trains_on_the_past_as_scikit_learn_would(api):
    past, _, _ = events(lambda days: np.sin(days / 20), n=2000)
    past = shuffled(past).with_columns(pl.col("when").str.slice(0, 10))
    fields = {"ignore": "when", "time_column": "WHEN", "cross_validate": True, "options": {"standardize": False}}
    model = trained(api, past, "logistic", **fields)
    assert (model["time_column"], model["features"]) == ("when", ["x"])
    assert "forward_folds" not in warned(model)
    spans = model["cross_validation"]["spans"]
    assert len(spans) == 4
    for span in spans:
        before = past.filter(pl.col("when") < span["start"])
        own = past.filter(pl.col("when").is_between(pl.lit(span["start"]), pl.lit(span["end"])))
        peer = LogisticRegression(tol=1e-10).fit(before[["x"]], before["y"])
        assert span["rows"] == len(own)
        assert span["accuracy"] == pytest.approx(peer.score(own[["x"]], own["y"]))
        assert span["log_loss"] == pytest.approx(log_loss(own["y"], peer.predict_proba(own[["x"]])), abs=1e-5)
    assert model["cross_validation"]["rows"] == sum(span["rows"] for span in spans)
    assert model["cross_validation"]["standard_error"] > 0.9 * np.std([span["accuracy"] for span in spans])


def test_parts_and_one_file_are_validated_alike(api):
    past, _, _ = events(weekly, n=1600)
    dataset = in_parts(api, [part.write_csv() for part in past.iter_slices(500)])
    request = {"dataset_id": dataset[-1]["id"], "target": "y", "ignore": ["when"]}
    spans = ok(api.post("/models", json=request), 201)["cross_validation"]["spans"]
    whole = trained(api, past, ignore="when")["cross_validation"]["spans"]
    assert [pytest.approx(span) for span in spans] == whole


def test_groups_stay_together_in_forward_folds(api, folds):
    past, _, _ = events(daily, n=2000)
    shops = np.random.default_rng(0).integers(40, size=len(past))
    model = trained(api, past.with_columns(shop=shops), group_column="shop")
    assert (model["cross_validation"]["scheme"], model["cross_validation"]["groups"]) == ("forward", 40)
    for before, held_out in map(folds[0].split, range(4)):
        assert before.rows.max() < held_out.rows.min()
        assert not set(shops[before.rows]) & set(shops[held_out.rows])


def test_time_can_be_turned_off_or_be_a_number(api):
    past, _, _ = events(daily, n=1000)
    model = trained(api, past, time_column="false")
    assert (model["time_column"], model["cross_validation"]["scheme"]) == (None, "random")
    assert model["request"]["time_column"] is False
    model = trained(api, past.with_columns(when=2000 + pl.int_range(pl.len()) // 75), time_column="when")
    assert [span["start"] for span in model["cross_validation"]["spans"]] == [2004, 2005, 2007, 2008]


@pytest.mark.parametrize(("name", "cause"), [("y", "is the target"), ("shop", "neither dates nor numbers")])
def test_a_time_column_must_hold_times(api, name, cause):
    file = events(daily, n=40)[0].with_columns(shop=pl.lit("a")).write_csv()
    refused(api.upload(file, "y", "auto", time_column=name), "invalid_columns", cause)


@pytest.mark.parametrize(
    "times", [["2020-01-01"] * 6, [None] * 5 + ["2020-01-01"], [f"2020-01-0{d}" for d in "123456"]]
)
def test_times_that_leave_nothing_to_hold_out_still_give_a_model(api, times):
    frame = pl.DataFrame({"when": times, "x": range(6), "y": [0, 0, 0, 0, 0, 1]})
    model = trained(api, frame, time_column="when")
    assert "cross_validation" not in model
    assert "time_column" in warned(model)["too_few_rows"]


def log(n=4000, seed=0):
    """Six sensors and the label all wander slowly, and only the first sensor has to do with the label."""
    rng = np.random.default_rng(seed)
    walks = np.zeros((n, 7))
    for i, step in enumerate(rng.normal(size=(n - 1, 7)), 1):
        walks[i] = 0.995 * walks[i - 1] + 0.1 * step
    sensors = walks[:, :6] + 0.05 * rng.normal(size=(n, 6))
    return pl.DataFrame(sensors.round(3), list("abcdef")).with_columns(y=(walks[:, 0] + walks[:, 6] > 0).astype(int))


def test_a_log_without_dates_keeps_its_promise(api):
    gaps = {None: [], "false": []}
    for seed in range(3):
        for time_column, own in gaps.items():
            model = trained(api, log(seed=seed), **({"time_column": time_column} if time_column else {}))
            assert model["cross_validation"]["scheme"] == ("random" if time_column else "blocks")
            assert ("blocked_folds" in warned(model)) == (not time_column)
            own.append(model["cross_validation"]["accuracy"] - evaluated(api, model, log(20_000, 9))["accuracy"])
    assert abs(np.mean(gaps[None])) < 0.08
    assert np.mean(gaps["false"]) > 0.15


def people(column="date_of_birth", n=3000):
    rng = np.random.default_rng(0)
    days = rng.integers(-11_000, 11_000, size=n)
    size = rng.normal(size=n)
    score = 2.5 * np.cos(days / 4000) + size
    return pl.DataFrame(
        {column: days.astype("datetime64[D]"), "size": size.round(3), "area": ((size + 5) ** 2).round(2)}
    ).with_columns(height=(size + 0.3 * rng.normal(size=n)).round(2), y=(score > rng.logistic(size=n)).astype(int))


@pytest.mark.parametrize(
    ("column", "sort"),
    [("date_of_birth", None), ("DOB", "DOB"), ("d", None), ("d", "y"), ("d", "size"), ("d", ["y", "height"])],
)
def test_a_date_of_birth_and_a_sorted_file_keep_random_folds(api, column, sort):
    frame = people(column).sort(sort) if sort else people(column)
    model = trained(api, frame)
    assert (model["time_column"], model["cross_validation"]["scheme"]) == (None, "random")
    assert model["hyperplanes"] == trained(api, frame, time_column="false")["hyperplanes"]


def test_a_lasting_step_is_kept_and_not_extended(api):
    past, later, chances = events(lambda days: 2.0 * (days > 50) - 1)
    model = trained(api, past)
    assert model["options"]["trends"] == {"when": 0}
    assert regret(api, model, later, chances) < 0.04
