"""Open a report in a real browser that has no network."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_BROKEN_IMAGES = "[...document.images].filter(image => !image.naturalWidth).map(image => image.alt)"


@contextmanager
def opened(report, width=1100):
    """Yield a Playwright page. Fail on a console error, a dialog, a request for anything but the
    file itself, an image that does not decode, or a page wider than the window."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    address, faults = Path(report).resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(offline=True, viewport={"width": width, "height": 900})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        assert page.evaluate(_BROKEN_IMAGES) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        yield page
        browser.close()
    assert faults == []
