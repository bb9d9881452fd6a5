"""The page for everyone: beyond localhost, by keyboard, with a screen reader and on a phone."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.playground.pages import (
    EXAMPLES,
    KEY,
    REMOTE_HOST,
    button,
    choose_file,
    click,
    csv_file,
    previewed,
    shown_model,
    shown_rows,
    shows_a_step,
    train_on,
)
from tests.servers import require

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# Returns the text that reaches beyond its own box or the window. A box that scrolls cuts nothing off.
CUT_OFF = """() => [...document.querySelectorAll("main :is(h2, h3, p, li > span, th, td, dt, dd, label > span)")]
  .filter((element) => element.checkVisibility() && element.clientWidth > 1)
  .filter((element) => element.scrollWidth > element.clientWidth + 1
    || (!element.closest(".scroll") && element.getBoundingClientRect().right > innerWidth))
  .map((element) => element.textContent)"""


def tab_to(page, target):
    expect(target).to_be_enabled()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def test_the_key_and_copying_work_on_plain_http_beyond_localhost(blank, server):
    page = blank
    page.goto(f"http://{REMOTE_HOST}:{server.port}/")
    assert page.evaluate("navigator.clipboard") is None
    page.get_by_label("API key", exact=True).press("Escape")
    click(page, "Enter the key")
    page.get_by_label("API key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key was refused.")
    page.get_by_label("API key", exact=True).fill(KEY)
    click(page, "Continue")

    def copied(name):
        click(page, name)
        expect(button(page, name)).to_be_focused()
        page.get_by_label("Max epochs").fill("")
        page.keyboard.press("Control+V")
        text = page.get_by_label("Max epochs").input_value()
        page.get_by_label("Max epochs").fill("")
        return text

    click(page, "Blobs")
    model = shown_model(page, server)
    command = copied("Copy as curl")
    assert command.startswith(f"curl 'http://{REMOTE_HOST}")
    assert KEY not in command
    click(page, "Go to the start")
    link = copied("Copy link")
    assert link == f"http://{REMOTE_HOST}:{server.port}/#model={model['id']}&step=0"
    click(page, "Three points")
    shows_a_step(page)
    page.goto(link)
    expect(page.locator("#step-title")).to_have_text(f"Step 0 of {model['training']['updates']}")


def test_both_views_work_by_keyboard(learn, server):
    def press(*keys):
        for key in keys:
            learn.keyboard.press(key)

    tab_to(learn, button(learn, "Clear"))
    press("Enter")
    tab_to(learn, learn.locator("#plot"))
    press("Enter", "ArrowUp", "ArrowUp", "Enter", "ArrowUp", "ArrowUp", "Enter", "Delete", "n", "Shift+ArrowLeft")
    assert [row["x"] for row in shown_rows(learn, server)] == [[1.8, 1.5], [2, 1.9]]
    expect(learn.locator(".inspector")).to_contain_text("Distance to the line")
    press("Control+z")
    assert shown_rows(learn, server)[0]["x"] == [2, 1.5]

    button(learn, "Your data").press("Enter")
    tab_to(learn, button(learn, "Try an example table"))
    press("Enter")
    tab_to(learn, button(learn, "Train"))
    press("Enter")
    expect(learn.locator("#summary")).to_be_focused()
    tab_to(learn, learn.get_by_label("Threshold", exact=True))
    press("ArrowLeft", "ArrowLeft")
    expect(learn.locator("#prediction")).to_contain_text("needs a probability of 48.0%")
    tab_to(learn, learn.get_by_label("Model name"))
    learn.keyboard.type("by keyboard\n")
    expect(learn.locator("#export")).to_contain_text("Saved as “by keyboard”")


def test_axe_finds_nothing_serious(learn, server):
    learn.evaluate(require(AXE.exists() and AXE, "axe-core (make npm-tools)").read_text())

    def check():
        expect(learn.locator(".slow")).to_have_count(0)
        # Only the colours differ between the schemes.
        for scheme, options in ("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}):
            learn.emulate_media(color_scheme=scheme)
            script = "options => axe.run({ ...options, resultTypes: ['violations'] }).then((all) => all.violations)"
            serious = [each for each in learn.evaluate(script, options) if each["impact"] in ("serious", "critical")]
            assert [(each["id"], node["html"]) for each in serious for node in each["nodes"]] == []

    learn.select_option("#algorithm", "dual_perceptron")
    click(learn, "XOR")
    expect(button(learn, "Try a kernel")).to_be_visible()
    learn.locator("#plot").press("n")
    learn.get_by_label("Compare with").select_option("svm")
    expect(learn.locator(".side")).to_have_count(2)
    check()
    click(learn, "Type points…")
    check()
    click(learn, "Cancel")
    click(learn, "Your data")
    train_on(learn, server, EXAMPLES / "churn.csv")
    learn.get_by_label("Choose a file to score").set_input_files(EXAMPLES / "churn.csv")
    learn.get_by_label("Choose a file to check").set_input_files(EXAMPLES / "churn.csv")
    learn.get_by_label("Break down by").select_option("region")
    click(learn, "Columns and options")
    previewed(learn)
    check()
    click(learn, "Stored models")
    check()


def test_a_phone_long_names_and_ten_classes_are_readable(learn, server):
    learn.set_viewport_size({"width": 390, "height": 780})
    for sample, algorithm in ("Three points", "perceptron"), ("Blobs", "dual_perceptron"):
        learn.select_option("#algorithm", algorithm)
        click(learn, sample)
        shows_a_step(learn)
        learn.evaluate("scrollTo(0, 0)")
        for part in "#plot", ".player", "#update":
            expect(learn.locator(part)).to_be_in_viewport(ratio=1)
    expect(learn.locator("#step").get_by_text("Size: α")).to_be_visible()

    random = np.random.default_rng(0)
    classes = np.arange(150) % 10
    frame = pl.DataFrame(
        {
            "the_mean_monthly_spending_over_the_last_twelve_months_in_euros": classes + random.normal(size=150),
            "How did you first hear about us, if you can remember it?": [f"{'far' * 12} {k % 3}" for k in classes],
            "segment": [f"A customer segment with the long name {k}" for k in classes],
        }
    )
    click(learn, "Your data")
    choose_file(learn, csv_file(frame.write_csv(), f"{'quarterly_' * 8}.csv"))
    learn.get_by_label("Algorithm").select_option("logistic")
    click(learn, "Train")
    expect(learn.locator("#prediction")).to_contain_text("Predicted")
    click(learn, "Columns and options")
    previewed(learn)

    def check():
        expect(learn.locator(".slow")).to_have_count(0)
        for width in 390, 1024, 1280:
            learn.set_viewport_size({"width": width, "height": 780})
            assert learn.evaluate(CUT_OFF) == []
            assert learn.evaluate("document.documentElement.scrollWidth") == width

    check()
    counts = learn.get_by_label("Counts by true and predicted class")
    assert counts.evaluate("element => element.scrollWidth <= element.clientWidth")
    learn.get_by_role("link", name=re.compile("Step through")).click()
    shows_a_step(learn)
    check()
