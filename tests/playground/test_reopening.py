"""A stored model is opened in the page and trained again."""

import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.playground.pages import click, open_link, previewed, shown_id, shown_model, shows_a_step, store, wait
from tests.service import THREE_POINTS, ok

# The names are spelt loosely, as the service allows.
FIELDS = {
    "target": "first",
    "group_column": "patient_no",
    "weight_column": "COUNT",
    "threshold": json.dumps({"recall": 0.8}),
    "positive_label": "ill",
    "columns": ["ward", "dose", "spare"],
    "ignore": ["Spare"],
    "types": json.dumps({"Ward": "category"}),
    "missing_values": ["-1"],
    "classes": ["ill", "well"],
    "skip_rows": "1",
}


def visits(server, algorithm="logistic"):
    """Each patient has four visits, which are much alike."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 4)
    dose = rng.normal(size=40)
    frame = pd.DataFrame(
        {
            "state": np.where(dose + rng.normal(size=40) > 0, "ill", "well")[patient],
            "Patient No": patient,
            "dose": dose[patient] + rng.normal(0, 0.1, 160),
            "ward": patient % 5 - 1,
            "spare": rng.normal(size=160),
            "age": rng.normal(size=160),
            "count": rng.integers(1, 3, 160),
        }
    )
    options = {"c": 0.3} if algorithm == "logistic" else {"terms": "linear", "seed": 3}
    fields = FIELDS | {"algorithm": algorithm, "options": json.dumps(options)}
    files = {"file": ("visits.csv", "Visits\n" + frame.to_csv(index=False))}
    return ok(server.http.post("/models", files=files, data=fields), 201)


def reopen(page, model):
    open_link(page, f"model={model['id']}&view=data")
    click(page, "Columns and options")
    previewed(page)


def train_again(page, server):
    before = shown_id(page)
    click(page, "Train")
    wait(page, lambda: shown_id(page) not in (None, before))
    return shown_model(page, server)


def result(model):
    return [model.get(name) for name in ("columns", "hyperplanes", "threshold", "cross_validation")]


@pytest.mark.parametrize("algorithm", ["logistic", "auto"])
def test_your_data_gives_the_same_model(data, server, algorithm):
    model = visits(server, algorithm)
    reopen(data, model)
    expect(data.get_by_label("Keep rows together by")).to_have_value("Patient No")
    expect(data.locator("#kept")).to_contain_text("threshold (recall 0.8)")
    again = train_again(data, server)
    assert result(again) == result(model)
    assert again["request"].keys() >= model["request"].keys()


def test_what_was_kept_can_be_changed(data, server):
    reopen(data, visits(server))
    data.get_by_label("Use age").check()
    click(data, "Remove threshold")
    again = train_again(data, server)
    assert [column["name"] for column in again["columns"]] == ["ward", "dose", "age"]
    assert ("threshold" in again, again["cross_validation"]["groups"]) == (False, 40)


def test_another_algorithm_keeps_the_groups_and_takes_no_threshold(data, server):
    reopen(data, visits(server))
    data.get_by_label("Algorithm").select_option("svm")
    assert train_again(data, server)["cross_validation"]["groups"] == 40


def test_learn_gives_the_same_model(learn, server):
    points = store(server, algorithm="logistic", dataset=THREE_POINTS, threshold=0.2)
    for model in visits(server), points:
        open_link(learn, f"model={model['id']}&step=0")
        wait(learn, lambda model=model: learn.inner_text("body").count(model["dataset_id"]))
        shows_a_step(learn)
        assert result(train_again(learn, server)) == result(model)


def test_moving_a_name_says_that_the_threshold_changes(data, server):
    store(server, name="cautious", algorithm="logistic", dataset=THREE_POINTS, threshold=0.2)
    open_link(data, f"model={store(server, algorithm='logistic', dataset=THREE_POINTS)['id']}&view=data")
    data.get_by_label("Model name").fill("cautious")
    click(data, "Save name")
    click(data, "Move the name to this model")
    expect(data.locator("#export")).to_contain_text("had the threshold 0.2")
