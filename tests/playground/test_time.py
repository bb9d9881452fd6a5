"""A table with dates: the choice of its time column, its forward figures and its calendar terms."""

import json

from playwright.sync_api import expect

from tests.clock import PAIRED, TERMS, events
from tests.playground.pages import click, csv_file, open_link, train_on
from tests.playground.test_reopening import reopen, train_again
from tests.service import ok

FITS = "boxes => boxes.map((box) => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight)"


def test_the_time_column_is_found_named_or_turned_off_and_stays_so(data, server):
    model = train_on(data, server, csv_file(events(300).to_csv(index=False)))
    accuracies = [f"{span['accuracy']:.1%}" for span in model["cross_validation"]["spans"]]
    expect(data.locator(".spans td:nth-child(3)")).to_have_text(accuracies)
    for card in "#summary", "#decision":
        expect(data.locator(card)).to_contain_text("validated forward in time")
    click(data, "Stored models")
    expect(data.locator("#library li").first).to_contain_text("on later rows")
    click(data, "Close")

    click(data, "Columns and options")
    for label, sent in ("size", "size"), ("none", False):
        expect(data.get_by_label("Time column").locator("option")).to_have_text(["automatic", "none", "when", "size"])
        data.get_by_label("Time column").select_option(label=label)
        model = train_again(data, server)
        data.evaluate("history.replaceState(null, '', '#view=data')")  # The tab forgets what it asked for.
        data.reload()
        reopen(data, model)
        assert data.get_by_label("Time column").input_value() == json.dumps(sent)
        assert model["request"]["time_column"] == sent
    assert train_again(data, server)["request"]["time_column"] is False
    expect(data.locator("#summary")).to_contain_text("validated in random folds")
    expect(data.locator(".spans")).to_have_count(0)


def test_each_cycle_has_its_own_picture(data, server):
    fields = {"target": "y", "algorithm": "logistic", "options": json.dumps(PAIRED)}
    model = ok(server.http.post("/models", files={"file": events(1500).to_csv(index=False).encode()}, data=fields), 201)
    open_link(data, f"model={model['id']}&view=data")
    expect(data.locator("#effects .band")).to_have_count(5)
    assert set(data.locator("#effects h3").all_inner_texts()) == TERMS
    for name, ticks in ("hour", "0:004:00"), ("weekday", "MonTueWedThuFriSatSun"), ("time of year", "JanMar"):
        expect(data.get_by_role("img", name=f"The effect of when ({name})")).to_contain_text(ticks)
    assert data.locator(".pair .scroll").evaluate_all(FITS) == [True]
    # The planted weekend is high in the evening, and low in the morning.
    sunday = data.locator(".pair tr", has_text="Sunday").locator("td")
    expect(sunday.nth(18)).to_have_class("raises")
    expect(sunday.nth(6)).to_have_class("lowers")
