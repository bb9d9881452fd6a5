"""A model that may have calendar terms reads the hour in the cell. Any other model reads the instant."""

import math
import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from separatrix.estimator import Classifier
from separatrix.features.readers import Date
from separatrix.tables.parsing.dates import DateStyle, parse_dates
from tests.export.test_exports import api, imported
from tests.service import ok
from tests.tables.test_typed_formats import sent

__all__ = ["api"]

both_ways = pytest.mark.parametrize("as_written", [False, True], ids=["utc", "as_written"])
SAME_HOUR = ["2024-01-20T09:00", "2024-01-20T09:00+09:00", "20 Jan 2024 09:00 -0500"]
SAME_INSTANT = ["2024-01-20T09:00", "2024-01-20T18:00+09:00", "20 Jan 2024 04:00 -0500"]


def mornings():
    """The label is true before noon on the local clock, in zones around the world."""
    rng = np.random.default_rng(0)
    hours = rng.integers(24, size=400)
    parts = zip(rng.integers(1, 29, 400), hours, rng.integers(-11, 12, 400), strict=True)
    return pd.DataFrame({"at": [f"2024-01-{d:02}T{h:02}:30{z:+03}:00" for d, h, z in parts], "y": hours < 12})


def is_constant(scores):
    return np.ptp(scores) < 1e-9


def test_only_models_that_may_have_calendar_terms_ignore_the_zone(api):
    dataset = ok(api.form("/datasets", mornings().to_csv(index=False)), 201)["id"]
    for algorithm, options, as_written in [
        ("perceptron", {"max_epochs": 3}, False),
        ("auto", {}, True),
        ("logistic", {}, False),
        ("logistic", {"terms": "curves"}, True),
    ]:
        request = {"dataset_id": dataset, "target": "y", "algorithm": algorithm, "options": options}
        model = ok(api.post("/models", json=request), 201)
        hour, instant = ([p["score"] for p in api.predict(model, [[c] for c in x])] for x in (SAME_HOUR, SAME_INSTANT))
        assert (is_constant(hour), is_constant(instant)) == (as_written, not as_written)
        assert ("as_written" in api.get(f"/models/{model['id']}/snapshot").text) == as_written


def test_the_estimator_learns_the_local_hour():
    frame = mornings()
    X = pd.DataFrame({"at": [datetime.fromisoformat(text) for text in frame["at"]]})
    assert Classifier().fit(X, frame["y"]).score(X, frame["y"]) > 0.95


@both_ways
@pytest.mark.parametrize(
    "zone",
    [ZoneInfo("America/New_York"), UTC, *(timezone(timedelta(hours=hours)) for hours in (5.5, -3.5, 2))],
    ids=str,
)
def test_frames_and_files_give_the_same_time(api, as_written, zone):
    model = imported(api, [[1, 0]], [0, 1], ["at"], {"at": {"type": "date", "as_written": as_written}})
    texts = ["2024-11-03 05:30Z", "2024-11-03 06:30Z", "2024-02-29 23:59:59.25Z", "1965-07-01 02:00Z"]
    times = [datetime.fromisoformat(text).astimezone(zone) for text in texts]
    expected = [(each.replace(tzinfo=UTC) if as_written else each).timestamp() / 86_400 for each in times]
    frame = pd.DataFrame({"at": [*times, None], "other": 1})
    files = [frame.to_csv(index=False), frame.to_parquet(), sent(frame), sent(frame.astype(object))]
    files.append(sent(frame.to_dict("records")))
    if isinstance(zone, ZoneInfo):
        files.append(sent(pl.DataFrame({"at": [*times, None], "other": 1})))
    for file in files:
        predictions = ok(api.form(f"/models/{model['id']}/predict", file))["predictions"]
        assert [each["score"] for each in predictions] == pytest.approx([*expected, 0.5], abs=1e-10, rel=0)


def nearly_iso(rng):
    """Return an ISO date, or often one that is slightly wrong."""

    def two(most):
        return f"{rng.randint(0, most):02}"

    year = rng.choice([rng.randint(1890, 2110), rng.randint(0, 9999), rng.randint(0, 120)])
    fraction = "".join(rng.choices("0123456789", k=rng.randint(0, 12)))
    seconds = rng.choice(["", f":{two(61)}", f":{two(59)}.{fraction}"])
    offset = rng.choice("+-") + two(26) + rng.choice(["", two(61), f":{two(61)}", f":{two(59)}:{two(61)}"])
    clock = f"{rng.choice('TT t')}{two(24)}:{two(60)}{seconds}{rng.choice(['', 'Z', offset, offset])}"
    text = f"{year:04}-{two(13)}-{two(32)}{rng.choice(['', clock, clock, clock])}"
    at = rng.randrange(len(text))
    return text if rng.random() < 0.8 else text[:at] + rng.choice(["", *"0:-+.,TZW٣"]) + text[at + 1 :]


@both_ways
@pytest.mark.parametrize("order", [None, "month_first"])
def test_a_cell_is_read_or_refused_exactly_as_in_a_table(as_written, order):
    rng = random.Random(0)
    texts = [nearly_iso(rng) for _ in range(10_000)]
    read = Date(order=order, is_settled=True, as_written=as_written).cell_reader()
    dates = 0
    for text, expected in zip(
        texts, parse_dates(pl.Series(texts), DateStyle(order, as_written), alone=True).values, strict=True
    ):
        if expected is None:
            with pytest.raises(ValueError):  # noqa: PT011
                read(text)
        else:
            assert read(text) == expected, text
            dates += 1
    assert 2_000 < dates < 8_000
    assert math.isnan(read(" NA "))
