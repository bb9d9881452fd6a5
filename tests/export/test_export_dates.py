"""The exports read dates as the service does, in every zone, and place them on the calendar alike."""

import sqlite3
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import psycopg
import pytest

from tests.export.test_export_cells import in_postgresql, scores, served
from tests.export.test_exports import Onnx, api, check, engine, everywhere, imported, in_sql, train

__all__ = ["api", "engine"]

both_ways = pytest.mark.parametrize("as_written", [False, True], ids=["utc", "as_written"])

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ZONES = ["", "Z", "+00:00", "+01", "-08", "+05:30", "-0330", "-00:30", "+14:00", "-12:00", "-04:56:02"]
# These are leap days, the ends of years, Sundays and Mondays, and the days that -999, -1 and 0 would count.
DAYS = ["2024-02-29", "2000-02-29", "1904-02-29", "1900-03-01", "2023-12-31", "2024-01-01", "2024-03-10", "2024-03-11"]
DAYS += ["1969-12-28", "1969-12-29", "1967-04-08", "1969-12-31", "1970-01-01", "1582-10-10", "2400-12-31"]
CLOCKS = ["T00:00", " 00:00:00", "T23:59:59.999", " 23:59:59.999999", "T01:00:00", " 16:00:00.000001", "T18:30"]
EMPTY = [None, "", "NA", "unknown", "-999", "9999-12-31"]
PAIRS = [["when (hour)", "when (weekday)"], ["shop", "when (hour)"], ["when (time of year)", "amount"]]
MODELS = {
    "calendar": ("logistic", {"terms": "curves"}),
    "pairs": ("logistic", {"terms": "pairs", "pairs": PAIRS}),
    "trend": ("logistic", {"terms": "curves", "trends": {"when": 90}}),
    "linear": ("logistic", {}),
    "perceptron": ("perceptron", {"max_epochs": 5}),
}


def moments(rng, count):
    seconds = rng.uniform(0, 4 * 365 * 86_400, count)
    times = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=each) for each in seconds]
    return [each.isoformat()[:-6] + rng.choice(ZONES) for each in times]


def days(text, as_written):
    if text in EMPTY:
        return np.nan
    moment = datetime.fromisoformat(text)
    if as_written or not moment.tzinfo:
        moment = moment.replace(tzinfo=UTC)
    return (moment - EPOCH) / timedelta(1)


def with_others(rng, when):
    return pl.DataFrame(
        {"when": when, "shop": rng.choice(list("ABC"), len(when)), "amount": rng.normal(size=len(when))}
    )


@pytest.fixture(scope="module", params=MODELS)
def model(request, api):
    rng = np.random.default_rng(0)
    when = moments(rng, 600)
    t = np.array([days(each, True) for each in when])
    odds = sum(np.sin(2 * np.pi * t / period) for period in (1, 7, 365.25)) + (t - t.mean()) / 700
    frame = with_others(rng, [None] * 30 + when[30:]).with_columns(y=odds + rng.logistic(size=600) > 0)
    algorithm, options = MODELS[request.param]
    model = train(api, frame, algorithm, options=options, missing_values=["unknown", "-999", "-1", "0", "9999-12-31"])
    if options.get("terms"):
        assert {"when (hour)@3", "when (weekday)@Monday", "when (time of year)@Jan 1"} <= set(model["features"])
    return model, "terms" in options


@everywhere
def test_timestamps_score_as_in_the_service(api, engine, model):
    model, as_written = model
    rng = np.random.default_rng(1)
    edges = [day + clock + zone for day in DAYS for clock in CLOCKS for zone in rng.choice(ZONES, 3)]
    frame = with_others(rng, [*DAYS, *edges, *moments(rng, 100), "2024-06-01", *EMPTY])
    if isinstance(engine, Onnx):
        numbers = frame.with_columns(when=np.array([days(each, as_written) for each in frame["when"]]))
        check(api, engine, model, numbers, sent=frame)
    else:
        check(api, engine, model, frame)


def counter(api, as_written):
    """A model whose score is the days since 1970."""
    return imported(api, [[1, 0]], [0, 1], ["c"], {"c": {"type": "date", "as_written": as_written}})


@in_sql
@both_ways
def test_text_gives_the_very_float_that_the_service_reads(api, engine, as_written):
    model = counter(api, as_written)
    cells = [day + clock + zone for day in DAYS[::3] for clock in CLOCKS for zone in ZONES]
    cells += [" 2024-01-01t10:00z ", "2024-01-01 10:00:00 UTC", "2024-01-01 10:00 +0100", "0001-01-01", "0099-01-01"]
    cells += ["0100-01-01", "9999-12-31 23:59:59.123456789", None, "", "n/a"]
    expected = [each["score"] for each in api.predict(model, [[cell] for cell in cells])]
    for kind in "text", "varchar(40)", "char(40)":
        assert scores(engine, model, kind, cells) == expected


@in_sql
def test_other_text_stops_the_query(api, engine):
    model = counter(api, True)
    odd = ["now", "infinity", "01/02/2024", "20240102", "2460000.5", "10:00", "2023-02-29", "2024-13-01", "2024-04-31"]
    ends = [" 24:00", " 10:60", " 10", " 10:00:60", " 10:00:00.", " 10:00:00.1.2", " 10:00:5", " 10:00 PM", " BC", "Z"]
    ends += [" 10:00+1", " 10:00+01:0", " 10:00 EST", " 10:00Z1", " 10:005"]
    for cell in [*odd, *(f"2024-01-02{end}" for end in ends)]:
        with pytest.raises((sqlite3.OperationalError, psycopg.DataError), match=r"not an ISO date|out of range"):
            scores(engine, model, "text", [cell])
    with pytest.raises((sqlite3.OperationalError, psycopg.DataError), match="not an ISO date: 19000"):
        scores(engine, model, "integer", [19000])


@in_postgresql
@both_ways
@pytest.mark.parametrize(("zone", "style"), [("America/New_York", "SQL, DMY"), ("Asia/Kolkata", "Postgres, MDY")])
def test_postgresql_types_under_any_settings(api, engine, as_written, zone, style):
    model = counter(api, as_written)
    engine.connection.execute(f"SET TimeZone = '{zone}'; SET DateStyle = '{style}'")
    engine.connection.execute("CREATE DOMAIN instant AS timestamptz")
    plain = [day + clock for day in DAYS for clock in CLOCKS[2:5]]
    instants = [datetime.fromisoformat(f"{each}+02:00") for each in plain]
    shown = [str(each.astimezone(ZoneInfo(zone))) for each in instants]
    for kind, cells, sent in [
        ("date", DAYS, DAYS),
        ("timestamp", plain, plain),
        ("timestamptz", instants, shown),
        ("instant", instants, shown),
    ]:
        engine.connection.execute(f"CREATE TABLE typed (c {kind})")
        engine.connection.cursor().executemany("INSERT INTO typed VALUES (%s)", [[str(c)] for c in cells] + [[None]])
        query = api.get(f"/models/{model['id']}/sql?dialect=postgresql&table=typed").text
        found = [score for (score,) in engine.connection.execute(f"SELECT score FROM ({query}) AS scored")]
        assert found == served(api, model, [*sent, None])
        engine.connection.execute("DROP TABLE typed")
    for cell in "infinity", "0044-03-15 BC":
        with pytest.raises(psycopg.DataError, match="not an ISO date"):
            scores(engine, model, "timestamptz", [cell])
