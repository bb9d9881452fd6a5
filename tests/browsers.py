"""A real browser, for the tests that need one."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.servers import require

# Without a graphics card, emulating one costs more than drawing on the processor.
_FLAGS = ["--disable-gpu", "--disable-software-rasterizer", "--disable-site-isolation-trials"]


@contextmanager
def chromium(*arguments):
    """Playwright runs an event loop in this thread meanwhile, so no fixture may hold it for the whole session."""
    path = require(shutil.which("chromium") or shutil.which("google-chrome"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_FLAGS, *arguments])
