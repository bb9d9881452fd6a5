import re

import pytest
from playwright.sync_api import expect

from tests.browsers import chromium
from tests.playground.pages import KEY, REMOTE_HOST, shows_a_step
from tests.servers import ForkedServer

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    server = ForkedServer(tmp_path_factory.mktemp("playground"), api_key=KEY)
    server.http.headers["authorization"] = f"Bearer {KEY}"
    with server:
        yield server


@pytest.fixture(scope="package")
def tab():
    """The tests share it, because Chromium takes longer to open a tab than most of them take to run."""
    with chromium(f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1", "--no-proxy-server") as browser:
        yield browser.new_page(has_touch=True)


@pytest.fixture
def blank(tab, server):
    """The tab, holding the key. It may report no error, which a request that breaks the page's policy would be."""
    faults = []

    def check(message):
        # The browser itself reports each failed request, also one that the page handles.
        if message.type == "error" and not re.search("status of 4(01|04|09|22)|ERR_FAILED", message.text):
            faults.append(message.text)

    def record(error):
        faults.append(error.stack)

    tab.goto(f"{server.url}/static/playground/icon.svg")
    tab.evaluate("key => sessionStorage.setItem('apiKey', key)", KEY)
    tab.set_viewport_size({"width": 1366, "height": 768})
    tab.on("console", check)
    tab.on("pageerror", record)
    yield tab
    tab.remove_listener("console", check)
    tab.remove_listener("pageerror", record)
    tab.unroute_all(behavior="ignoreErrors")
    assert faults == []


@pytest.fixture
def learn(blank, server):
    blank.goto(server.url)
    shows_a_step(blank)
    return blank


@pytest.fixture
def data(blank, server):
    blank.goto(f"{server.url}/#view=data")
    return blank
