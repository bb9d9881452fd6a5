"""What a user does on the page, and ways to hold back the service's answers."""

import os
import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.servers import until
from tests.service import ok

KEY = "sesame"
REMOTE_HOST = "classroom.test"
EXAMPLES = Path(__file__).parents[2] / "examples"
MODELS = re.compile("/models$")
ONE_MODEL = re.compile("/models/[0-9a-f]{32}$")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click(page, name):
    button(page, name).click()


def shows_a_step(page):
    expect(page.locator("#step-title")).to_contain_text("Step")


def go_to_step(page, step):
    page.get_by_label("Step", exact=True).fill(str(step))
    expect(page.locator("#step-title")).to_contain_text(f"Step {step:,} of")


def set_option(page, name, value):
    page.get_by_label(name).fill(value)
    page.get_by_label(name).blur()


def shown_id(page):
    return page.evaluate("new URLSearchParams(location.hash.slice(1)).get('model')")


def shown_model(page, server):
    expect(page.locator("#outcome, #summary")).to_be_visible()
    return ok(server.http.get(f"/models/{shown_id(page)}"))


def shown_rows(page, server):
    return ok(server.http.get(f"/models/{shown_model(page, server)['id']}/rows"))["rows"]


def open_link(page, fragment):
    page.evaluate("fragment => { location.hash = fragment }", fragment)


def wait(page, condition):
    """The page's requests and routes go on meanwhile, as they would not in a plain sleep."""
    until(lambda: page.evaluate("false") or condition(), seconds=30)


def round_trip(page):
    """Give the answers that are on their way the time to arrive."""
    page.evaluate("fetch('health').then(() => new Promise(requestAnimationFrame))")


def stored(server, kind="models"):
    return {each["id"] for each in ok(server.http.get(f"/{kind}?limit=1000"))["items"]}


def store(server, **request):
    return ok(server.http.post("/models", json=request), 201)


def csv_file(text, name="table.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def choose_file(page, file):
    page.get_by_label(re.compile("Choose (a file,|another file)")).set_input_files(file)


def previewed(page):
    expect(page.get_by_role("form", name="Preview")).to_have_attribute("aria-busy", "false")


def train_on(page, server, file):
    choose_file(page, file)
    click(page, "Train")
    return shown_model(page, server)


def downloaded(page, name):
    with page.expect_download() as download:
        click(page, name)
    return download.value.path().read_bytes()


def run_curl(page, server):
    """Run the command that the page shows, and return the model that it makes."""
    before = stored(server)
    command = page.inner_text("#curl") + " --fail --silent --noproxy '*'"
    environment = os.environ | {"SEPARATRIX_API_KEY": KEY}
    subprocess.run(command, shell=True, cwd=EXAMPLES, env=environment, check=True, capture_output=True)
    [made] = stored(server) - before
    return ok(server.http.get(f"/models/{made}"))


def hold(page, url, action):
    """Do `action`, and return the first request to `url` that follows. It waits until it is told to go on."""
    held = []

    def keep_first(route):
        if held:
            route.fallback()
        else:
            held.append(route)

    page.route(url, keep_first)
    action()
    wait(page, lambda: held)
    return held[0]


class SlowFits:
    """Until `finish`, the page is told that every model is still training."""

    def __init__(self, page):
        self.is_slow = True
        page.route(ONE_MODEL, self._answer)

    def _answer(self, route):
        if self.is_slow and route.request.method == "GET":
            id = route.request.url.rpartition("/")[2]
            route.fulfill(json={"id": id, "status": "training", "progress": 0.5, "dataset_id": "some"})
        else:
            route.fallback()

    def finish(self):
        self.is_slow = False
