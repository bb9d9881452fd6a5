"""A table has the same features in every format, and a row has the same score in every format and batch."""

import datetime as dt
import random
import re

import numpy as np
import pytest

from tests.service import ok, plane, running
from tests.tables.random_tables import WRITERS, Kilograms, columns_of, random_table, records

# A model cannot know these habits of a few rows unless its own file had them.
HABITS = {
    "decimal commas": {"decimal": ","},
    "quoted decimal commas": {"decimal": ","},
    "day first": {"date_order": "day_first"},
}
# A few accents from several languages fit other code pages too. The model remembers this one for later files.
ENCODINGS = {"windows-1252": {"encoding": "cp1252"}}
# Spreadsheets keep a time as a fraction of a day, so its last digits differ.
CLOSE = {"rel": 1e-6, "abs": 1e-6}


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


def train(api, way, rows):
    fields = ENCODINGS.get(way, {})
    return ok(api.upload(WRITERS[way](rows), "y", "lms", options={"max_epochs": 2}, **fields), 201)


def predict(api, model, way, rows, query="", **fields):
    return ok(api.form(f"/models/{model['id']}/predict{query}", WRITERS[way](rows), **fields))["predictions"]


def scores(predictions):
    return [prediction["score"] for prediction in predictions]


def features_of(api, model, way, rows):
    """Each feature's values, which are its contributions divided by its weight."""
    contributions = [row["contributions"] for row in predict(api, model, way, rows, "?explain=true")]
    return {
        name.lower(): np.array([row.get(name, 0) for row in contributions]) / weight
        for name, weight in zip(model["features"], plane(model), strict=False)
    }


def as_number(cell):
    match cell:
        case dt.datetime():
            return cell.replace(tzinfo=dt.UTC).timestamp() / 86_400
        case dt.date():
            return (cell - dt.date(1970, 1, 1)).days
        case dt.time():
            return cell.hour * 3600 + cell.minute * 60 + cell.second
        case dt.timedelta():
            return cell.total_seconds()
        case Kilograms():
            return cell.amount
    return cell


def expected_features(name, cells):
    if name in ("city", "member"):
        return {f"{name}={value}".lower(): [cell == value for cell in cells] for value in set(cells) - {None}}
    if name == "note":
        words = [re.findall(r"\w+", cell or "") for cell in cells]
        return {f"note:{word}": [row.count(word) for row in words] for word in set().union(*words)}
    numbers = np.array(list(map(as_number, cells)), float)
    return {name: np.nan_to_num(numbers, nan=np.nanmean(numbers))}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", WRITERS)
def test_the_features_are_the_values_that_were_written(api, way, seed):
    rows = random_table(random.Random(f"{way} {seed}"), columns_of(way))
    model = train(api, way, rows)
    assert (model["classes"], model["training"]["rows"]) == (["lost", "won"], len(rows) - 1)
    expected = {}
    for name, *cells in zip(*rows, strict=True):
        if name != "y":
            expected |= expected_features(name, cells)
    actual = features_of(api, model, way, rows)
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert actual[name] == pytest.approx(np.array(values, float), rel=1e-9, abs=1e-6), name


@pytest.mark.parametrize("way", WRITERS)
def test_a_score_does_not_depend_on_the_batch(api, way):
    rng = random.Random(way)
    header, *body = rows = random_table(rng, columns_of(way))
    model = train(api, way, rows)
    wanted = scores(predict(api, model, way, rows))
    for size in (1, 1, 2, 8):
        chosen = rng.sample(range(len(body)), size)
        batch = [header, *(body[at] for at in chosen)]
        assert scores(predict(api, model, way, batch)) == pytest.approx([wanted[at] for at in chosen], rel=1e-12)
        assert scores(api.predict(model, records(batch))) == pytest.approx([wanted[at] for at in chosen], **CLOSE)


@pytest.mark.parametrize("way", WRITERS)
def test_a_score_does_not_depend_on_the_format(api, way):
    rng = random.Random(way)
    others = rng.sample([other for other in WRITERS if other != way], 2)
    for other in others:
        header, *body = rows = random_table(rng, columns_of(way, other))
        model = train(api, other, rows)
        for batch in (rows, [header, rng.choice(body)]):
            wanted = scores(api.predict(model, records(batch)))
            actual = scores(predict(api, model, way, batch, **HABITS.get(way, {}), **ENCODINGS.get(way, {})))
            assert actual == pytest.approx(wanted, **CLOSE), f"trained on {other}"
