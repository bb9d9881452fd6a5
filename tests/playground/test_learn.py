"""The Learn view, as a student uses it."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.learning.problems import noisy
from tests.model.test_terms import bent
from tests.playground.pages import (
    button,
    click,
    downloaded,
    go_to_step,
    open_link,
    set_option,
    shown_id,
    shown_model,
    shown_rows,
    shows_a_step,
    store,
    stored,
    wait,
)
from tests.service import THREE_POINTS, listed, ok


def numbers(text):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text.replace("−", "-"))]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_seven_updates_a_link_to_one_and_the_handout(learn, server):
    expect(learn.locator("#verdict")).to_contain_text("at most 117 updates")
    expect(learn.locator("#outcome")).to_contain_text("Accuracy on training rows100%")
    click(learn, "Go to the start")
    textbook = [(3, 1), (2, 0), (1, -1), (0, -2), (3, -1), (2, -2), (1, -3)]
    for step, (w, b) in enumerate(textbook, 1):
        button(learn, "Next step").press("Enter")
        expect(learn.locator("#step-title")).to_contain_text(f"Step {step} of 7")
        sums = re.compile(f"= \\({w}, {w}\\)b ← .* = {str(b).replace('-', '−')}$")
        expect(learn.locator("#update")).to_contain_text(sums)

    rows = list(csv.DictReader(downloaded(learn, "Download CSV").decode().split("\r\n\r\n")[0].splitlines()))
    assert [(float(row["w(x1)"]), float(row["bias"])) for row in rows] == [(0, 0), *textbook]
    assert [float(row["y·g(x)"]) for row in rows[1:]] == [0, -7, -4, -1, -2, -5, -2]

    learn.get_by_label("Step", exact=True).press("ArrowLeft")
    learn.wait_for_url(re.compile("step=6"))
    learn.reload()
    expect(learn.locator("#update")).to_contain_text("g(x) = 3·1 + 3·1 + (−1) = 5")
    learn.get_by_label("Speed").select_option("Fast")
    click(learn, "Play")
    expect(learn.locator("#step-title")).to_contain_text("Step 7 of 7")

    before = stored(server)
    learn.goto(server.url)
    shows_a_step(learn)
    assert stored(server) == before


def test_points_are_added_dragged_measured_and_removed(learn, server):
    marks = learn.locator("#plot .mark")
    learn.mouse.click(*centre(marks.nth(2)))
    expect(learn.locator(".inspector")).to_contain_text("Distance to the line: |g(x)| / ‖w‖ = 1 / 1.414 = 0.7071")

    click(learn, "Add -1")
    learn.touchscreen.tap(450, 300)
    added = shown_rows(learn, server)
    assert (len(added), added[3]["label"]) == (4, -1)
    learn.mouse.move(*centre(marks.nth(3)))
    learn.mouse.down()
    learn.mouse.move(450, 380, steps=3)
    learn.mouse.up()
    moved = shown_rows(learn, server)[3]["x"]
    assert moved[0] == added[3]["x"][0]
    assert moved[1] < added[3]["x"][1]

    set_option(learn, "x1 of row 3", "-12.5")
    assert shown_rows(learn, server)[3]["x"] == [-12.5, moved[1]]
    click(learn, "Erase")
    learn.mouse.click(*centre(marks.nth(3)))
    assert shown_rows(learn, server) == added[:3]
    for _ in range(3):
        click(learn, "Undo")
    assert shown_rows(learn, server) == added


def test_each_classic_algorithm_shows_its_own_mathematics(learn):
    update = learn.locator("#update")
    x = np.array(THREE_POINTS["x"])
    y = np.array(THREE_POINTS["y"])

    learn.select_option("#algorithm", "dual_perceptron")
    expect(update).to_contain_text("Σ αⱼ·yⱼ·K(xⱼ, x₂) + b = 2·1·6 + 0·1·7 + 4·(−1)·2 + (−2) = 2")
    expect(update).to_contain_text("α = (2, 0, 5)")
    assert numbers(update.locator("tr", has_text="Gram").inner_text()) == list(x @ x[2])

    learn.select_option("#algorithm", "batch_perceptron")
    learn.get_by_label("Schedule").select_option("inverse")
    go_to_step(learn, 1)
    expect(update).to_contain_text("M = {0, 1, 2}Σ y·x = (6, 5) and Σ y = 1")
    go_to_step(learn, 2)
    expect(update).to_contain_text("M = {2}")
    expect(update).to_contain_text("ρₜ = ρ/(t + 1) = 1/2 = 0.5w ← (6, 5) + 0.5·(−1, −1) = (5.5, 4.5)")
    learn.get_by_label("Class weight").select_option("balanced")
    go_to_step(learn, 1)
    expect(update).to_contain_text("Σ weight·y·x = (3.75, 3) and Σ weight·y = 0")

    learn.select_option("#algorithm", "least_squares")
    learn.get_by_label("Class weight").select_option("equal")
    expect(update).to_contain_text("R⁻¹·E[xy]")
    rows = np.column_stack([x, np.ones(3)])
    assert numbers(update.get_by_label("R = E").inner_text()) == pytest.approx((rows.T @ rows / 3).ravel(), rel=1e-3)
    assert numbers(update.get_by_label("E[xy]").inner_text()) == pytest.approx(y @ rows / 3, rel=1e-3)
    expect(update).to_contain_text("R⁻¹·E[xy]w = (0, 1)b = −2")


def test_advice_is_for_a_student_and_has_a_button(learn, server):
    outcome = learn.locator("#outcome")
    for sample in "XOR", "Rings":
        learn.select_option("#algorithm", "perceptron")
        click(learn, sample)
        expect(outcome).to_contain_text("No straight line can")
        assert not re.search("max_epochs|/models", outcome.inner_text())
        click(learn, "Try a kernel")
        assert shown_model(learn, server)["training"]["accuracy"] == 1

    click(learn, "Rings")
    learn.select_option("#algorithm", "auto")
    expect(learn.locator("#verdict")).to_contain_text("There is a hyperplane over the model's features")
    expect(button(learn, "Try the perceptron")).to_have_count(0)  # Its straight line could not separate them.

    click(learn, "Three points")
    learn.select_option("#algorithm", "perceptron")
    set_option(learn, "Max epochs", "2")
    click(learn, "Allow 100 epochs")
    expect(outcome).to_contain_text("It separated the classes")


def test_automatic_options_stay_automatic(learn, server):
    def gamma_suits_the_points():
        variance = np.var([row["x"] for row in shown_rows(learn, server)], axis=0).sum()
        return shown_model(learn, server)["options"]["kernel"]["gamma"] == pytest.approx(1 / variance)

    learn.select_option("#algorithm", "dual_perceptron")
    learn.get_by_label("Kernel").select_option("rbf")
    learn.get_by_label("Class weight").select_option("balanced")
    click(learn, "Train")
    first = shown_model(learn, server)
    learn.reload()
    expect(learn.get_by_label("Class weight")).to_have_value("balanced")
    click(learn, "Three classes")
    assert shown_model(learn, server)["options"]["class_weight"] == {"A": 1, "B": 1, "C": 1}
    assert gamma_suits_the_points()

    open_link(learn, f"model={first['id']}")
    expect(learn.get_by_label("Class weight")).to_have_value("balanced")
    click(learn, "Rings")
    assert shown_model(learn, server)["request"]["options"]["class_weight"] == "balanced"
    assert gamma_suits_the_points()


def test_every_algorithm_shows_its_steps_and_leaves_no_drafts(learn, server):
    models = stored(server)
    datasets = stored(server, "datasets")
    learn.set_viewport_size({"width": 360, "height": 740})
    click(learn, "Three classes")
    for algorithm in ok(server.http.get("/algorithms")):
        learn.select_option("#algorithm", algorithm["name"])
        go_to_step(learn, 1)
        assert not re.search("NaN|undefined|null", learn.inner_html("main"))
        assert learn.evaluate("document.documentElement.scrollWidth") == 360
    expect(learn.locator("#curve")).to_contain_text("dashed line")
    wait(learn, lambda: stored(server) - models == {shown_id(learn)})
    assert len(stored(server, "datasets") - datasets) == 1


def test_released_links_open_and_a_long_trace_is_scrubbed_page_by_page(blank, server):
    three = {"x": [[0, 0], [4, 0], [0, 4], [1, 1]], "y": ["w", "x", "y", "x"]}
    model = store(server, name="three labels", algorithm="perceptron", dataset=three)
    blank.goto(f"{server.url}/#model=three+labels&step=3&label=x")
    trace = ok(server.http.get(f"/models/{model['id']}/trace?label=x"))
    expect(blank.locator("#step-title")).to_contain_text(f"Step 3 of {trace['total']},")
    expect(blank.get_by_label("Line of class")).to_have_value("x")

    dataset = listed(dict(zip("xy", noisy(0, 3000, 4, noise=0.9), strict=True)))
    model = store(server, algorithm="perceptron", dataset=dataset)
    open_link(blank, f"model={model['id']}")
    expect(blank.locator("#step-title")).to_contain_text("epoch 1,000")
    for step in 1_000_000, 5, 654_321:
        go_to_step(blank, step)
    requested = blank.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert 3 <= sum(f"{model['id']}/trace?" in url for url in requested) < 10


@pytest.mark.parametrize("options", [{"clip": True}, {"terms": "pairs", "pairs": [["b", "a"]]}])
def test_derived_terms_are_drawn_with_the_scores_of_the_service(blank, server, options):
    frame = bent(200).select("a", "b", "y")
    dataset = {"x": frame.drop("y").rows(), "y": frame["y"].to_list(), "feature_names": ["a", "b"]}
    model = store(server, algorithm="logistic", options=options, dataset=dataset)
    blank.goto(f"{server.url}/#model={model['id']}")
    shows_a_step(blank)
    blank.locator("#plot").press("n")
    assert float(blank.get_by_label("a of row 0").input_value()) == pytest.approx(dataset["x"][0][0])

    set_option(blank, "a of row 0", "0.3")
    again = shown_model(blank, server)
    row = {"x": [[0.3, dataset["x"][0][1]]]}
    [served] = ok(server.http.post(f"/models/{again['id']}/predict", json=row))["predictions"]
    [score] = numbers(re.search(r"g\(x\) = (\S+),", blank.inner_text(".inspector"))[1])
    assert score == pytest.approx(served["score"], rel=1e-3)
    assert len(again["features"]) == len(model["features"])
