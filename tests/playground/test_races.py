"""What is shown belongs together, whenever and in whichever order the service answers."""

import re

from playwright.sync_api import expect

from tests.playground.pages import (
    EXAMPLES,
    MODELS,
    ONE_MODEL,
    SlowFits,
    choose_file,
    click,
    csv_file,
    hold,
    open_link,
    round_trip,
    set_option,
    shown_id,
    shown_model,
    shown_rows,
    shows_a_step,
    store,
    stored,
    train_on,
    wait,
)
from tests.service import THREE_POINTS, ok

FRUIT = EXAMPLES / "fruit.csv"


def shows_no_result(page):
    expect(page.locator("#plot .boundary, #outcome, #summary, #verdict, #curl")).to_have_count(0)
    assert "100%" not in page.inner_text("main")


def test_no_edit_is_lost_when_answers_come_late_and_out_of_order(learn, server):
    before = stored(server)
    # Each edit comes at another stage of the fit before it: the request, a poll, or the loading of its trace.
    stages = [MODELS, ONE_MODEL, re.compile("/trace\\?.*limit=20$")]
    held = []
    for edit in range(10):
        held.append(hold(learn, stages[edit % 3], lambda edit=edit: learn.mouse.click(400 + 40 * edit, 150)))
        expect(learn.locator("#plot .mark")).to_have_count(4 + edit)
    for route in reversed(held):
        route.continue_()
    assert len(shown_rows(learn, server)) == 13

    plot = learn.locator("#plot")
    plot.press("n")
    held = [hold(learn, stage, lambda: plot.press("Shift+ArrowRight")) for stage in stages]
    for route in reversed(held):
        route.continue_()
    rows = shown_rows(learn, server)
    assert (len(rows), rows[0]["x"]) == (13, [3.6, 3])
    wait(learn, lambda: stored(server) - before == {shown_id(learn)})
    expect(learn.locator("#plot .mark")).to_have_count(13)


def test_an_old_result_never_stands_beside_new_data(learn, server):
    click(learn, "Clear")
    shows_no_result(learn)
    expect(learn.locator("#plot")).to_contain_text("Click to add points")
    click(learn, "Undo")
    shows_a_step(learn)

    set_option(learn, "Learning rate", "7")
    expect(learn.get_by_role("alert")).to_contain_text("“Learning rate”: Input should be less than or equal to 1")
    shows_no_result(learn)

    before = stored(server)
    fits = SlowFits(learn)
    set_option(learn, "Learning rate", "1")
    learn.wait_for_url(re.compile("model="))
    click(learn, "Cancel")
    expect(learn.locator("#step")).to_contain_text("cancelled")
    shows_no_result(learn)
    wait(learn, lambda: stored(server) <= before)
    fits.finish()

    click(learn, "Your data")
    train_on(learn, server, FRUIT)
    choose_file(learn, csv_file(""))
    expect(learn.get_by_role("alert")).to_contain_text("empty")
    shows_no_result(learn)


def test_late_answers_are_dropped(data, server):
    first = hold(data, "**/previews", lambda: choose_file(data, FRUIT))
    click(data, "Cancel")
    choose_file(data, EXAMPLES / "churn.csv")
    expect(data.get_by_label("Column to predict")).to_have_value("churn")
    first.continue_()
    round_trip(data)
    expect(data.get_by_label("Column to predict")).to_have_value("churn")

    wanted = store(server, name="wanted", algorithm="perceptron", dataset=THREE_POINTS)
    other = store(server, algorithm="pocket", dataset=THREE_POINTS)
    click(data, "Learn")
    shows_a_step(data)
    before = stored(server)
    fit = hold(data, MODELS, lambda: click(data, "Blobs"))
    link = hold(data, f"**/models/{other['id']}", lambda: open_link(data, f"model={other['id']}"))
    click(data, "Stored models")
    data.get_by_role("link", name="wanted").click()
    expect(data.locator("#outcome")).to_contain_text("wanted")
    link.continue_()
    with data.expect_response(lambda response: response.request.method == "DELETE"):
        fit.continue_()
    assert (shown_id(data), stored(server)) == (wanted["id"], before)
    expect(data.locator("#plot .mark")).to_have_count(3)


def test_quick_edits_keep_the_chosen_class(learn):
    click(learn, "Three classes")
    learn.get_by_label("Line of class").select_option("C")
    learn.wait_for_url(re.compile("label=C"))
    first = hold(learn, MODELS, lambda: learn.mouse.click(400, 150))
    learn.mouse.click(440, 150)
    first.continue_()
    expect(learn.get_by_label("Line of class")).to_have_value("C")


def test_an_old_entry_of_the_history_does_not_make_a_kept_model_a_draft_again(learn, server):
    click(learn, "Blobs")
    kept = shown_model(learn, server)["id"]
    learn.get_by_role("link", name="Predict and export").click()
    expect(learn.locator("#summary")).to_be_visible()
    learn.goto(f"{server.url}/health")
    learn.evaluate("history.go(-2)")
    shows_a_step(learn)
    click(learn, "Three points")
    assert shown_model(learn, server)["id"] != kept
    assert kept in stored(server)


def test_a_saved_threshold_leaves_a_newer_one_and_a_new_version_is_asked_again(data, server):
    model = store(server, algorithm="logistic", cross_validate=True, dataset={"x": [[1], [2]] * 10, "y": [0, 1] * 10})
    open_link(data, f"model={model['id']}")
    slider = data.get_by_label("Threshold", exact=True)
    slider.fill("0.2")
    saving = hold(data, ONE_MODEL, lambda: click(data, "Save this threshold"))
    slider.fill("0.7")
    saving.continue_()
    expect(data.locator("#decision")).to_contain_text("The stored model has 0.2")
    expect(slider).to_have_value("0.7")

    saved = shown_id(data)
    click(data, "Reset")
    expect(data.locator("#prediction")).to_contain_text("Predicted 0")
    ok(server.http.post(f"/models/{saved}/learn", json={"dataset": {"x": [[1]] * 200, "y": [1] * 200}}))
    open_link(data, f"view=data&model={saved}")
    expect(data.locator("#prediction")).to_contain_text("Predicted 1")


def test_a_fit_outlives_a_lost_poll_and_a_reload(data, server):
    choose_file(data, FRUIT)
    fits = SlowFits(data)
    poll = hold(data, ONE_MODEL, lambda: click(data, "Train"))
    job = shown_id(data)
    retry = hold(data, ONE_MODEL, poll.abort)
    expect(data.get_by_text("Trying again")).to_be_visible()
    retry.fallback()
    data.reload()
    expect(data.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    fits.finish()
    assert shown_model(data, server)["id"] == job


def test_cancelling_an_upload_stops_it_at_once_and_stores_nothing(data, server):
    before = stored(server), stored(server, "datasets")
    choose_file(data, FRUIT)
    upload = hold(data, MODELS, lambda: click(data, "Train"))
    click(data, "Cancel")
    expect(data.get_by_text("Training was cancelled")).to_be_visible()
    with data.expect_response(lambda response: response.request.method == "DELETE"):
        upload.continue_()  # A small file may have arrived already.

    choose_file(data, csv_file("x,y\n" + "1.000000000001,a\n2.000000000002,b\n" * 40_000))
    hold(data, MODELS, lambda: click(data, "Train"))
    with data.expect_event("requestfailed", lambda request: MODELS.search(request.url)):
        click(data, "Cancel")
    assert (stored(server), stored(server, "datasets")) == before


def test_a_link_to_a_missing_model_leaves_a_page_that_works(blank, server):
    blank.goto(f"{server.url}/#model=gone&step=3")
    expect(blank.get_by_role("alert")).to_contain_text("no model “gone”")
    expect(blank.locator("#step-title")).to_contain_text("Step 7 of 7")
