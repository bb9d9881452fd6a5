import re

import pytest
from playwright.sync_api import expect

from tests.browsers import chromium
from tests.playground.pages import KEY, REMOTE_HOST, shows_a_step
from tests.servers import Server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("playground"), api_key=KEY)
    server.http.headers["authorization"] = f"Bearer {KEY}"
    with server:
        yield server


@pytest.fixture(scope="package")
def context():
    with chromium(f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1", "--no-proxy-server") as browser:
        yield browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True)


@pytest.fixture
def stranger(context, server):
    """A page without the key. It may raise no error, and talk to no other host."""
    page = context.new_page()
    faults = []
    own = (f"{server.url}/", f"http://{REMOTE_HOST}:{server.port}/", "blob:")

    def check(message):
        # The browser itself reports each failed request, also one that the page handles.
        if message.type == "error" and not re.search("status of 4(01|04|09|22)|ERR_FAILED", message.text):
            faults.append(message.text)

    page.on("console", check)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.close()
    assert faults == []


@pytest.fixture
def blank(stranger):
    stranger.add_init_script(f"sessionStorage.apiKey = '{KEY}'")
    return stranger


@pytest.fixture
def learn(blank, server):
    blank.goto(server.url)
    shows_a_step(blank)
    return blank


@pytest.fixture
def data(blank, server):
    blank.goto(f"{server.url}/#view=data")
    return blank
