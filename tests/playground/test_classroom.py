"""Homework in the Learn view: it is set, worked by hand, and compared with the page."""

import re

import pytest
from playwright.sync_api import expect

from tests.playground.pages import (
    click,
    downloaded,
    go_to_step,
    open_link,
    run_curl,
    set_option,
    shown_id,
    shown_model,
    shown_rows,
    shows_a_step,
    store,
    stored,
    wait,
)
from tests.service import THREE_POINTS

PASTE = """(input, text) => {
  const event = new Event("paste", { bubbles: true, cancelable: true });
  event.clipboardData = { getData: () => text };
  input.dispatchEvent(event);
}"""


def paste(page, text):
    page.get_by_label("Row 0, Class").evaluate(PASTE, text)


def use_points(page, text):
    click(page, "Type points…")
    paste(page, text)
    click(page, "Use these points")
    shows_a_step(page)


def line_of(model):
    [plane] = model["hyperplanes"]
    return [*plane["weights"], plane["bias"]]


def test_homework_is_typed_or_pasted_and_shared_with_its_start(learn, server):
    click(learn, "Type points…")
    expect(learn.get_by_label("Row 1, x1")).to_have_value("4")
    paste(learn, "1, 2\n3, 4")
    expect(learn.get_by_role("alert")).to_contain_text("two coordinates and a class, but one is “1 2”")
    for text in (
        "(0.5, 2), +1\n(−1, 0), −1",
        "|x1|x2|y|\n|-|-|-|\n|0.5|2|+1|\n|−1|0|−1|",
        "a\tb\ty\n0,5\t2\t+1\n−1\t0\t−1",
    ):
        click(learn, "Empty the table")
        paste(learn, text)
        cells = learn.locator("#point-table input").evaluate_all("inputs => inputs.map(({ value }) => value)")
        assert cells[1:] == ["2", "+1", "−1", "0", "−1", "", "", ""]
    learn.get_by_label("Row 2, a").click()
    for key in "2", "Tab", "x", "Tab", "-", "1", "Enter":
        learn.keyboard.press(key)
    expect(learn.get_by_role("alert")).to_contain_text("Row 2 needs a number for b")
    learn.get_by_label("Row 2, b").fill("1")
    learn.keyboard.press("Enter")
    expect(learn.locator("#point-table")).to_have_count(0)
    rows = [(row["x"], row["label"]) for row in shown_rows(learn, server)]
    assert rows == [([0.5, 2], 1), ([-1, 0], -1), ([2, 1], -1)]

    set_option(learn, "Start w₁", "one")
    expect(learn.locator(".start").get_by_role("alert")).to_contain_text("“Start w₁” needs a number")
    for name, value in ("Start w₁", "−1"), ("Start b", "0.25"), ("Learning rate", "0.5"):
        set_option(learn, name, value)
    go_to_step(learn, 1)
    click(learn, "Copy link")
    learn.wait_for_url(re.compile("step=1"))
    link = learn.url
    learn.goto(f"{server.url}/static/playground/icon.svg")
    learn.goto(link)
    expect(learn.locator("#update")).to_contain_text("w ← (−1, 0) + 0.5·1·(0.5, 2) = (−0.75, 1)b ← 0.25 + 0.5·1 = 0.75")
    expect(learn.get_by_label("Start w₁")).to_have_value("-1")
    click(learn, "Type points…")
    expect(learn.get_by_label("Row 2, a")).to_have_value("2")


def test_the_page_its_command_and_its_handout_match_a_hand_calculation(learn, server):
    set_option(learn, "Learning rate", "0.7")
    learn.select_option("#algorithm", "batch_perceptron")
    expect(learn.locator("#step-title")).to_contain_text("Step 12 of 12")
    assert line_of(shown_model(learn, server)) == [2.1, 0.7, -4.9]

    set_option(learn, "Learning rate", "0.1")
    use_points(learn, "0, 0, -1\n0, 1, -1\n1, 0, -1\n1, 1, +1")
    for algorithm in "dual_perceptron", "perceptron":
        learn.select_option("#algorithm", algorithm)
        expect(learn.locator("#step-title")).to_contain_text("Step 18 of 18")
    assert line_of(run_curl(learn, server)) == [0.3, 0.2, -0.4]
    handout = downloaded(learn, "Download CSV").decode()
    assert not re.search(r"\de-|0000|9999", handout)
    for fact in "Learning rate,0.1", "w = (0, 0), b = 0", "y = +1 for class 1", "not standardised", "row,x1,x2,class,y":
        assert fact in handout

    set_option(learn, "Margin", "0.25")
    go_to_step(learn, 2)
    expect(learn.locator("#update")).to_contain_text(re.compile("≤ the margin 0.25.* = 0.1 ≤ 0.25"))

    learn.select_option("#algorithm", "svm")
    click(learn, "Make the margin hard")
    assert line_of(shown_model(learn, server)) == pytest.approx([2, 2, -3], abs=1e-3)


def test_float64_is_used_openly_and_its_tiny_scores_are_not_zero(learn, server):
    inexact = learn.locator(".inexact")
    learn.get_by_label("Standardize").select_option("yes")
    expect(inexact).to_contain_text(re.compile("in float64.*standardize"))
    assert "exact" not in learn.inner_text("#curl")
    learn.get_by_label("Standardize").select_option("no")
    expect(learn.locator("#curl")).to_contain_text('"arithmetic":"exact"')
    expect(inexact).to_have_count(0)
    set_option(learn, "Max epochs", "100000000")
    expect(inexact).to_contain_text("The work of an exact run")

    # In float64, 0.1 + 0.2 − 0.3 is not 0. A link to such a run shows it as it was.
    options = {"initial": {"weights": [0.1, 0.2], "bias": -0.3}}
    earlier = store(server, algorithm="perceptron", options=options, dataset={"x": [[1, 1], [5, 5]], "y": [-1, 1]})
    open_link(learn, f"model={earlier['id']}&step=1")
    expect(learn.get_by_label("Arithmetic")).to_have_value("float64")
    expect(learn.locator("#update")).to_contain_text("= −5.55e−17 ≤ 0")
    expect(learn.locator("#handout")).to_contain_text("−5.55e−17")


def test_options_stay_errors_are_beside_their_fields_and_the_svm_is_the_books(learn, server):
    set_option(learn, "Learning rate", "0")
    expect(learn.locator("label:has([name=learning_rate]) + [role=alert]")).to_contain_text("greater than 0")
    expect(learn.get_by_role("alert")).to_have_count(1)
    set_option(learn, "Learning rate", "0.5")
    learn.select_option("#algorithm", "svm")
    assert line_of(shown_model(learn, server)) == pytest.approx([0.5, 0.5, -2], abs=1e-5)
    expect(learn.locator("#update")).to_contain_text(re.compile(r"α0.250.25.* = \(0.5, 0.5\)b = −2"))
    learn.select_option("#algorithm", "least_squares")
    expect(learn.locator("#curve svg")).to_have_attribute("aria-label", re.compile(r"It ends at 0\.$"))
    learn.select_option("#algorithm", "dual_perceptron")
    assert line_of(shown_model(learn, server)) == [0.5, 0.5, -1.5]

    # A link to a standardised model still shows that model, and Train gives it again.
    earlier = store(server, algorithm="svm", dataset=THREE_POINTS)
    open_link(learn, f"model={earlier['id']}")
    expect(learn.get_by_label("Standardize")).to_have_value("yes")
    click(learn, "Train")
    assert line_of(shown_model(learn, server)) == line_of(earlier)


def test_a_far_point_one_class_and_a_phone(learn):
    def spread():
        first, second = (learn.locator("#plot .mark").nth(at).bounding_box()["x"] for at in (0, 1))
        return second - first

    usual = spread()
    use_points(learn, "3 3 1\n4 3 1\n1 1 -1\n500 500 1")
    assert spread() < usual / 20
    learn.locator("#plot").press("p")
    click(learn, "Remove point")
    assert spread() == pytest.approx(usual, abs=1)

    use_points(learn, "3 3 1\n4 3 1")
    for card in "#outcome", "#verdict":
        expect(learn.locator(card)).to_contain_text("nothing to separate")
        assert not re.search("It separated|Yes", learn.inner_text(card))

    learn.set_viewport_size({"width": 360, "height": 740})
    assert learn.locator("#scrubber").bounding_box()["width"] > 280


def test_two_rules_lie_side_by_side_and_leave_no_model(learn, server):
    before = stored(server) | {shown_id(learn)}
    learn.get_by_label("Compare with").select_option("batch_perceptron")
    sides = learn.locator(".side .sums")
    expect(sides).to_have_text(["w = (1, 1), b = −3", "w = (3, 1), b = −7"])
    learn.get_by_label("Move both").fill("1")
    expect(sides).to_have_text(["w = (3, 3), b = 1", "w = (6, 5), b = 1"])
    expect(learn.locator(".side .boundary")).to_have_count(2)

    for algorithm in "ho_kashyap", "dual_perceptron", "svm":
        learn.get_by_label("Compare with").select_option(algorithm)
        expect(learn.locator(".side h3").last).to_contain_text(algorithm)
    learn.wait_for_url(re.compile("versus=svm"))
    expect(sides).to_have_count(2)
    wait(learn, lambda: stored(server) == before)
    learn.reload()
    expect(sides).to_have_text(["w = (1, 1), b = −3", "w = (0.5, 0.5), b = −2"])
    wait(learn, lambda: stored(server) == before)
