"""The playground in a real browser."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.learning.problems import noisy
from tests.model.test_terms import bent
from tests.servers import Server, require
from tests.service import listed, ok

FRUIT = Path(__file__).parent.parent / "examples/fruit.csv"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = require(shutil.which("chromium") or shutil.which("google-chrome"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def blank(browser):
    """A page that may raise no error, and talk to no other host."""
    faults, page = [], browser.new_page(viewport={"width": 1366, "height": 768})
    # The browser itself reports each 4xx in the console, also one that the page handles.
    page.on(
        "console", lambda m: m.type == "error" and not re.search("status of 4(01|22)", m.text) and faults.append(m.text)
    )
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def page(blank, server):
    blank.goto(server.url)
    expect(blank.locator("#verdict")).to_contain_text("at most 117 updates")
    return blank


def after(page, server, action):
    """The model that `action` leads to."""
    page.wait_for_url(re.compile("model="))
    before = re.search("model=(\\w+)", page.url)[1]
    action()
    page.wait_for_url(re.compile(f"model=(?!{before})"))
    return ok(server.http.get("/models/" + re.search("model=(\\w+)", page.url)[1]))


def test_the_seven_updates_and_a_link_to_one(page):
    page.click("#first")
    for step, (w, b) in enumerate([(3, 1), (2, 0), (1, -1), (0, -2), (3, -1), (2, -2), (1, -3)], 1):
        page.get_by_label("Next step").click()
        expect(page.locator("#step-title")).to_contain_text(f"Step {step} of 7")
        expect(page.locator("#update")).to_contain_text(
            re.compile(f"= \\({w}, {w}\\)\\s+b ← .* = {str(b).replace('-', '−')}$")
        )
    page.locator("#scrubber").press("ArrowLeft")
    page.wait_for_url(re.compile("step=6"))
    page.reload()
    expect(page.locator("#update")).to_contain_text("g(x) = 3·1 + 3·1 + (−1) = 5")
    page.click("#play")
    expect(page.locator("#step-title")).to_contain_text("Step 7 of 7")


def test_adding_dragging_and_removing_a_point(page, server):
    def rows(action):
        return ok(server.http.get(f"/models/{after(page, server, action)['id']}/rows"))["rows"]

    def drag():
        page.mouse.down()
        page.mouse.move(500, 250, steps=3)
        page.mouse.up()

    page.get_by_role("button", name="Add -1").click()
    added = rows(lambda: page.mouse.click(500, 200))
    assert (len(added), added[3]["label"]) == (4, -1)
    moved = rows(drag)[3]["x"]
    assert (moved[0], moved[1] < added[3]["x"][1]) == (added[3]["x"][0], True)
    assert rows(lambda: page.mouse.click(500, 250)) == added[:3]
    assert len(rows(lambda: page.locator("#plot").press("Enter"))) == 4


def test_a_file_from_preview_to_prediction_and_curl(page, server):
    page.select_option("#algorithm", "logistic")
    page.set_input_files("#file", FRUIT)
    page.select_option("#target", "fruit")
    page.get_by_role("checkbox", name="skin").uncheck()
    model = after(page, server, page.get_by_text("Train on this file").click)
    assert model["features"] == ["weight", "length", "width"]
    expect(page.locator("#confusion")).to_contain_text("lemon")
    for name, value in ("weight", "104"), ("length", "8.4"), ("width", "6.1"):
        page.fill(f"#inputs [name={name}]", value)
    page.click("#try button")
    expect(page.locator("#prediction")).to_contain_text("Predicted lemon")
    subprocess.run(page.inner_text("#curl") + " --fail --noproxy '*'", shell=True, cwd=FRUIT.parent, check=True)
    [copy] = ok(server.http.get("/models?limit=1"))["items"]
    assert (copy["id"] != model["id"], copy["training"]["loss"]) == (True, model["training"]["loss"])


def test_errors_are_the_api_s_own_and_text_stays_text(page, server):
    page.fill("[name=learning_rate]", "7")
    page.click("#train")
    expect(page.get_by_role("alert")).to_contain_text("options.learning_rate: Input should be less than or equal to 1")
    page.fill("[name=learning_rate]", "1")
    content = b"<img src=x>,b,y\n1,1,<i>no</i>\n2,2,yes\n"
    page.set_input_files("#file", {"name": "<b>.csv", "mimeType": "text/csv", "buffer": content})
    page.select_option("#target", "y")
    after(page, server, page.get_by_text("Train on this file").click)
    expect(page.locator("#weights")).to_contain_text("<img src=x>")
    expect(page.locator("#confusion")).to_contain_text("<i>no</i>")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_every_algorithm_shows_its_steps_at_phone_width(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    after(page, server, page.get_by_text("Three classes").click)
    for algorithm in ok(server.http.get("/algorithms")):
        page.select_option("#algorithm", algorithm["name"])
        after(page, server, page.locator("#train").click)
        page.locator("#scrubber").fill("1")
        expect(page.locator("#step-title")).to_contain_text("Step 1 of")
        expect(page.locator("#curve-note")).to_contain_text("dashed line")
        assert not re.search("NaN|undefined|null", page.inner_text("main"))
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_million_steps_are_scrubbed_page_by_page(blank, server):
    dataset = listed(dict(zip("xy", noisy(0, 3000, 4, noise=0.9), strict=True)))
    model, pages = ok(server.http.post("/models", json={"algorithm": "perceptron", "dataset": dataset}), 201), []
    blank.on("request", lambda request: "/trace?" in request.url and pages.append(request.url))
    blank.goto(f"{server.url}/#model={model['id']}")
    expect(blank.locator("#step-title")).to_contain_text("epoch 1,000")
    for step in 1_000_000, 5, 654_321:
        blank.locator("#scrubber").fill(str(step))
        expect(blank.locator("#step-title")).to_contain_text(f"Step {step:,} of")
    assert len(pages) < 10


def test_it_asks_for_the_key(blank, tmp_path):
    with Server(tmp_path, api_key="sesame") as server:
        blank.goto(server.url)
        for key in "wrong", "sesame":
            expect(blank.locator("#key-refused")).to_be_visible(visible=key == "sesame")
            blank.locator("#key input").fill(key)
            blank.get_by_text("Continue").click()
        expect(blank.locator("#verdict")).to_contain_text("Yes")
        assert "sesame" not in blank.inner_text("#curl")
        blank.wait_for_load_state("networkidle")


@pytest.mark.parametrize("options", [{"clip": True}, {"terms": "pairs", "pairs": [["b", "a"]]}])
def test_derived_terms_are_drawn_with_the_scores_of_the_service(blank, server, options):
    frame = bent(200).select("a", "b", "y")
    dataset = {"x": frame.drop("y").rows(), "y": frame["y"].to_list(), "feature_names": ["a", "b"]}
    model = ok(server.http.post("/models", json={"algorithm": "logistic", "options": options, "dataset": dataset}), 201)
    blank.goto(f"{server.url}/#model={model['id']}")
    expect(blank.locator("#step-title")).to_contain_text("epoch")
    points = [[0.3, -1.1], [-9, 0.5], [9, 9]]
    script = """async (points) => {
      const { view } = await import(new URL("viewer.js", document.querySelector("script[type=module]").src));
      const score = (x) => x.reduce((sum, value, j) => sum + value * view.step.weights[j], view.step.bias);
      return [points.map(view.axes.encode).map(score), view.axes.place(view.rows[0].x)];
    }"""
    scores, place = blank.evaluate(script, points)
    served = ok(server.http.post(f"/models/{model['id']}/predict", json={"x": points}))["predictions"]
    assert scores == pytest.approx([each["score"] for each in served])
    assert place == pytest.approx(dataset["x"][0])
    again = after(blank, server, lambda: blank.locator("#setup").evaluate("form => form.requestSubmit()"))
    assert again["features"] == model["features"]
